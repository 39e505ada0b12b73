import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

import noiseless as nl

NEW = dict(zip(["alpha (deg)", "Mach"], np.random.default_rng(0).random((2, 200)), strict=True))


def table(n, seed=0):
    return pd.DataFrame(qmc.Halton(2, seed=seed).random(n), columns=list(NEW))


def lift(x):
    return np.sin(6 * x["alpha (deg)"] + x["Mach"])


def error(truth):
    return np.abs(nl.load("m.npz")(NEW) - truth).mean()


def test_columns_named_as_derivatives_are_gradients(run):
    x = table(14)
    slope = np.cos(6 * x["alpha (deg)"] + x["Mach"])
    x.assign(CL=lift(x), **{"dCL/dalpha": 6 * slope, "dCL/dMach": slope}).to_csv(
        "r.csv", index=False
    )
    summary = json.loads(run("fit", "r.csv", "-o", "m.npz", "--effort", "low", "--json").stdout)
    assert (summary["inputs"], summary["outputs"]) == (list(NEW), ["CL"])
    assert summary["gradients"] == ["dCL/dalpha", "dCL/dMach"]
    assert error(lift(NEW)) < 1e-3
    result = run("fit", "r.csv", "--outputs", "CL,dCL/dMach", "--effort", "low", "--json")
    assert json.loads(result.stdout)["outputs"] == ["CL", "dCL/dMach"]


@pytest.fixture
def fit(run):
    for name, n, scale in (("fine", 7, 1.5), ("medium", 15, 1.2), ("coarse", 50, 1)):
        x = table(n, seed=n)
        runs = x.assign(CL=scale * lift(x) + (scale - 1) * x["Mach"])
        runs = runs.rename(columns=str.upper).iloc[:, ::-1] if name == "coarse" else runs
        runs.to_csv(f"{name}.csv", index=False)
    return lambda *more: run("fit", "fine.csv", "--effort", "low", "-o", "m.npz", *more)


def test_cheap_tables_chain_and_are_matched_by_name(fit, run):
    assert "takes the error" in fit("--cheap", "medium.csv", "--cheap", "coarse.csv").stdout
    assert error(1.5 * lift(NEW) + 0.5 * NEW["Mach"]) < 0.01
    run("fit", "medium.csv", "--cheap", "coarse.csv", "--effort", "low", "-o", "medium.npz")
    Path("m.npz").unlink()
    fit("--cheap", "medium.npz")
    assert error(1.5 * lift(NEW) + 0.5 * NEW["Mach"]) < 0.01


@pytest.mark.parametrize(
    ("header", "words"),
    [("alpha (rad),Mach,CL", "units are not converted"), ("alpha,Mach,CD", "no column 'CL'")],
)
def test_a_cheap_table_that_does_not_match_is_refused(fit, header, words):
    Path("odd.csv").write_text(f"{header}\n0,1,2\n1,0,3\n1,1,5\n")
    result = fit("--cheap", "odd.csv")
    assert result.exit_code == 2
    assert words in " ".join(result.stderr.split())
