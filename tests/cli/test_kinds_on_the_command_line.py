"""Categories, whole numbers, angles and distributions in tables and commands."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.stats import qmc

import noiseless as nl
from noiseless.tables.formats import read_table
from noiseless.tables.runs import select_runs

STIFFNESS = {"steel": 1.0, "brass": 1.4, "none": 0.3}
SPAN = qmc.Halton(1, scramble=False).random(25)[1:, 0]
RUNS = pd.DataFrame(
    {
        "tag": [f"beam-{k}" for k in range(24)],
        "span": SPAN,
        "material": [*STIFFNESS] * 8,
        "flap": [True, False, False, True, True, False] * 2 + [False, True] * 6,
    }
)
RUNS["stress"] = RUNS["material"].map(STIFFNESS) * (1 + SPAN) + 0.2 * RUNS["flap"]
WRITERS = {".csv": "to_csv", ".xlsx": "to_excel", ".parquet": "to_parquet"}
READERS = {".csv": pd.read_csv, ".xlsx": pd.read_excel, ".parquet": pd.read_parquet}


def written(frame, path):
    getattr(frame, WRITERS[path.suffix])(path, index=False)
    return path


def table_in(result):
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.fixture(scope="module")
def beams(tmp_path_factory):
    path = tmp_path_factory.mktemp("beams") / "beams.npz"
    nl.fit(RUNS.drop(columns="stress"), RUNS["stress"], effort="low").save(path)
    return path


@pytest.mark.parametrize("suffix", WRITERS)
def test_text_and_truth_values_that_repeat_are_inputs(tmp_path, suffix):
    runs = select_runs(read_table(written(RUNS, tmp_path / f"runs{suffix}")))
    assert runs.inputs == ["span", "material", "flap"] and runs.unused == {"tag": "labels"}
    assert runs.levels == {"material": ("brass", "none", "steel"), "flap": (False, True)}
    assert runs.x[:, 1:].tolist() == RUNS[["material", "flap"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["steel", "6061", "316L"] * 8, (6061, "316L", "steel")),
        (["né", "ne\u0301", "oak\0", "oak"] * 6, ("né", "oak")),
        (["TRUE", "false"] * 12, (False, True)),
        (["Na", "K", "N/A", " K "] * 6, ("K", "Na")),
        (["2024-01-05", "2024-01-06"] * 12, None),
        (["rerun", "check"] * 2 + [""] * 20, None),
        (["same"] * 24, None),
    ],
)
def test_which_text_is_a_category(tmp_path, cells, levels):
    frame = RUNS[["span"]].assign(extra=cells, stress=RUNS["stress"])
    runs = select_runs(read_table(written(frame, tmp_path / "runs.csv")))
    assert runs.levels.get("extra") == levels
    assert ("extra" in runs.inputs) == bool(levels)


def test_a_category_is_never_the_guessed_output_and_slips_are_pointed_out(run):
    frame = RUNS[["span", "stress"]].assign(metal=["Steel", "steel", "tin"] * 8)
    result = run("fit", written(frame, Path("runs.csv")), "--effort", "low")
    warned = " ".join(result.stderr.split())
    assert "the runs give stress" in warned and "may be a result of the runs: metal" in warned
    assert "'Steel', 'steel' for different levels of metal" in warned


def test_a_table_is_fitted_as_its_frame_is(run, beams):
    written(RUNS, Path("runs.csv"))
    result = run("fit", "runs.csv", "--effort", "low", "-o", "model.npz")
    assert "material: brass, none, steel" in result.stdout
    assert nl.load("model.npz").x.tolist() == nl.load(beams).x.tolist()


def test_numbers_can_be_declared_a_category_or_whole(run):
    frame = pd.DataFrame({"mesh": [30, 10, 20] * 4, "dims": ["2D", "3D"] * 6, "n": range(3, 15)})
    written(frame.assign(y=frame["n"] * frame["mesh"]), Path("runs.csv"))
    assert "declare the input with --categories" in run("fit", "runs.csv").stderr
    declared = ["--categories", "mesh", "--domain", "DIMS=3D,2D", "--domain", "n=3:20:int"]
    result = run("fit", "runs.csv", *declared, "--effort", "low", "--json", "-o", "model.npz")
    assert json.loads(result.stdout)["levels"] == {"mesh": [10, 20, 30], "dims": ["3D", "2D"]}
    batch = table_in(run("suggest", "model.npz", "-n", 6))
    assert batch["n"].dtype == int and batch["n"].max() > 14 and set(batch["mesh"]) <= {10, 20, 30}


@pytest.mark.parametrize("suffix", WRITERS)
def test_predictions_keep_the_levels_names(run, beams, suffix):
    points = RUNS.iloc[:4, [3, 2, 1]].assign(material=["STEEL", "brass", "none", None])
    result = run("predict", beams, written(points, Path(f"in{suffix}")), "-o", f"out{suffix}")
    assert "want of an input: 1 of 4" in result.stderr
    out = READERS[suffix](f"out{suffix}")
    assert out["material"][:3].tolist() == [*STIFFNESS] and out["flap"].dtype == bool
    assert np.allclose(out["stress"], [*RUNS["stress"][:3], np.nan], atol=1e-3, equal_nan=True)


def test_an_unknown_level_is_placed_and_the_known_ones_are_listed(run, beams):
    points = written(RUNS[:2].assign(material=["steel", "oak"]), Path("in.csv"))
    result = run("predict", beams, points)
    assert result.exit_code == 2 and not result.stdout
    message = " ".join(result.stderr.split())
    assert "line 3, column 3 (material)" in message and "'brass', 'none', 'steel'" in message


def test_a_design_takes_every_kind(run):
    ranges = ["m=1:100:log", "n=2:5:int", "turn=0:360:angle", "fuel=CH4,jet A,@home", "g=9.81"]
    points = table_in(run("design", "-n", 12, *ranges, "E (Pa)=lognorm(0.1, scale=2e11)"))
    domain = {"m": stats.loguniform(1, 100), "n": nl.Integer(2, 5), "turn": nl.Angle(0, 360)}
    domain |= {"fuel": nl.Category(["CH4", "jet A", "'@home"]), "g": 9.81}
    expected = nl.design(domain | {"E (Pa)": stats.lognorm(0.1, scale=2e11)}, 12).named_columns()
    pd.testing.assert_frame_equal(points, pd.DataFrame(expected), check_dtype=False)


def test_suggestions_keep_to_given_levels_and_candidates(run, beams):
    batch = table_in(run("suggest", beams, "-n", 5, "Material=steel,none", "flap=true"))
    assert set(batch["material"]) <= {"steel", "none"} and batch["flap"].all()
    options = written(RUNS.iloc[:8, 1:4].assign(span=0.01 + SPAN[:8]), Path("options.csv"))
    for command in (("suggest", beams), ("design",)):
        batch = table_in(run(*command, "-n", 3, "--candidates", options))
        assert len(batch.merge(pd.read_csv(options))) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("material=oak", "no level 'oak'; its levels are 'brass', 'none', 'steel'"),
        ("material=0:1", "material is a category; give one of its levels"),
        ("span=a,b", "span is a Category here, but the model took it for a number"),
        ("span=0-1", "is not a range"),
        ("span=0:1:whole", "is not a range"),
        ("span=0:1.5:int", "must be whole numbers"),
        ("span=normal(0,1)", "did you mean norm"),
    ],
)
def test_a_wrong_input_is_named(run, beams, text, message):
    result = run("suggest", beams, text)
    assert result.exit_code == 2 and message in " ".join(result.stderr.split())
