import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import noiseless as nl


def table(text):
    return pd.read_csv(io.StringIO(text), dtype=str).map(float)  # exact in every version


def test_it_writes_the_librarys_design(run):
    points = table(run("design", "speed (m/s)=-2:8", "mass=0.1:1e3:log", "-n", 6).stdout)
    box = nl.Box({"speed (m/s)": (-2, 8), "mass": (0.1, 1e3)}, log=["mass"])
    assert tuple(points) == box.names
    assert np.array_equal(points, nl.design(box, 6).points)


def test_leverage_adds_the_density(run):
    kernel = ("--kernel", "gaussian", "--lengthscale", 0.3)
    points = table(run("design", "0:1", "-n", 8, "--method", "leverage", *kernel).stdout)
    design = nl.design([(0, 1)], 8, nl.kernels.Gaussian(0.3), method="leverage")
    assert np.array_equal(points[["x", "density"]], np.c_[design.points, design.density])


def test_it_chooses_among_candidates_and_keeps_a_name_from_being_a_formula(run):
    Path("options.csv").write_text("=a\n" + "\n".join(map(str, range(11))))
    assert run("design", "--candidates", "options.csv", "-n", 1).stdout.split() == ["'=a", "5"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give one of"),
        (["a=1"], "'a=1' is not a range"),
        (["a=2:1"], "bounds of a"),
        (["a=0:1:log"], "log: 'a'"),
        (["a=0:1", "a=0:2"], "more than one range"),
        (["a=0:1", "--kernel", "gaussian"], "go together"),
    ],
)
def test_bad_input_is_named(run, arguments, message):
    result = run("design", "-n", 3, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_labels_and_counters_among_candidates_are_not_inputs(run):
    rows = [f"{(7 * k) % 11},fine,{k}" for k in range(11)]
    Path("options.csv").write_text("\n".join(["run,mesh,a", *rows]))
    result = run("design", "--candidates", "options.csv", "-n", 1)
    assert result.stdout.split() == ["a", "5"]
    assert "run (run counter)" in result.stderr and "mesh (labels)" in result.stderr
