import json
from math import inf
from pathlib import Path

import numpy as np
import pytest

import noiseless as nl

STUDY = """command = ["{python}", "-Sc", "print('a', 1 + {x}, 'b', 3 + {x})"]
tol = 1e-3
max_runs = 3
effort = "low"
inputs.x = [0, 1]
outputs.a = { pattern = 'a (\\S+)' }
outputs.b = { pattern = 'b (\\S+)' }
"""


@pytest.fixture
def fit(run):
    rows = [f"{x},{np.exp(x)},{x - 0.5},{1 + x}" for x in np.linspace(0, 1, 9)]
    Path("runs.csv").write_text("\n".join(["x,Flow (kg/s),slip,p=1", *rows]))
    return lambda *more: run("fit", "runs.csv", "--outputs", "2:4", "--effort", "low", *more)


def test_a_named_option_overrules_a_bare_one(fit):
    transforms = ["--transform", "flow=log", "--transform", "none", "--transform", "p=1=log"]
    result = fit(*transforms, "--bounds", "0:", "--bounds", "slip=-1:1", "-o", "m.npz", "--json")
    outputs = json.loads(result.stdout)["report"]["outputs"]
    assert [each["transform"] for each in outputs.values()] == ["log", "none", "log"]
    assert nl.load("m.npz").fitted.settings.bounds == ((0, inf), (-1, 1), (0, inf))
    assert outputs["slip"]["relative_error"] is None
    assert {"absolute_error", "relative_error", "where"} <= outputs["p=1"].keys()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--bounds", "0:"], "bounds: slip is -0.5 in row 2, which is below its lower bound of 0"),
        (["--bounds", "slip=1:0"], "'1:0' is not LOW:HIGH"),
        (["--bounds", "0"], "'0' is not LOW:HIGH"),
        (["--bounds", "x=0:1"], "--bounds: there is no output named 'x'; use one of Flow (kg/s)"),
        (["--transform", "slop=log"], "Did you mean 'slip'?"),
        (["--transform", "slip=root"], "'--transform': 'root' is not one of"),
    ],
)
def test_mistakes_in_them_are_named(fit, options, words):
    result = fit(*options)
    assert result.exit_code == 2
    assert words in " ".join(result.stderr.split())


def test_options_overrule_a_study_file_output_by_output(run):
    keys = 'relative = true\ntransform = { a = "log" }\nbounds = [0, inf]\n'
    Path("study.toml").write_text(keys + STUDY)
    result = run("run", "study.toml", "--transform", "b=none", "--bounds", "b=3:4")
    assert "The relative tolerance of 0.001 was not confirmed" in result.stderr
    s = nl.load("study.npz")
    assert s.report.transform.tolist() == ["log", "none"]
    assert s.fitted.settings.bounds == ((0, inf), (3, 4))
    assert "The tolerance of 0.001 was not" in run("run", "study.toml", "--no-relative").stderr
    Path("study.toml").write_text(STUDY)
    assert "is on the relative error" in " ".join(
        run("run", "study.toml", "--relative").stdout.split()
    )
    assert len(list(Path("study.runs").glob("0*"))) == 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("bounds = { c = [0, 1] }", "study.toml: bounds: there is no output named 'c'"),
        ("bounds = { a = [0] }", "study.toml: bounds of a must be (low, high)"),
        ('relative = "yes"', "relative must be true or false"),
    ],
)
def test_a_study_file_is_checked_before_any_run(run, line, words):
    Path("study.toml").write_text(f"{line}\n{STUDY}")
    assert words in " ".join(run("run", "study.toml").stderr.split())
    assert not Path("study.runs").exists()
