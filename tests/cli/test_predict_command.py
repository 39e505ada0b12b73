import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import noiseless
from noiseless.tables import body
from noiseless.tables.formats import read_table


def points(content):
    Path("points.csv").write_text(content)
    return "points.csv"


def frame(result):
    assert result.exit_code == 0, result.stderr
    names, *rows = csv.reader(result.stdout.splitlines())
    return pd.DataFrame([[float(cell or "nan") for cell in row] for row in rows], columns=names)


def test_predictions_are_the_librarys_to_the_last_bit(run, model):
    result = run("predict", model, points("note,B,A\nx,0.6,0.3\ny,0.25,0.5\n"), "--level", 0.9)
    table = frame(result)
    assert result.stdout.startswith(
        "a (m),b,g,lift,lift_low,lift_high,drag,drag_low,drag_high,outside\n"
    )
    assert result.stderr == ""

    surrogate, x = noiseless.load(model), [[0.3, 0.6, 9.81], [0.5, 0.25, 9.81]]
    low, high = surrogate.interval(x, 0.9)
    np.testing.assert_array_equal(table[["a (m)", "b", "g"]], x)
    np.testing.assert_array_equal(table[["lift", "drag"]], surrogate(x))
    np.testing.assert_array_equal(table[["lift_low", "drag_low"]], low)
    np.testing.assert_array_equal(table[["lift_high", "drag_high"]], high)
    np.testing.assert_allclose(table.lift, np.sin(3 * table["a (m)"]) + table.b**2, atol=1e-3)


def test_points_outside_the_runs_are_flagged_and_counted(run, model):
    result = run("predict", model, points("a,b,g\n0.5,0.5,9.81\n3,0.5,9.81\n0.5,0.5,1.62\n"))
    assert frame(result).outside.tolist() == [0, 1, 1]
    assert "2 of 3 points (lines 3, 4)" in result.stderr


@pytest.mark.parametrize("block_rows", [1, 2, 100])
def test_rows_with_missing_inputs_keep_their_places(run, model, monkeypatch, block_rows):
    monkeypatch.setattr(body, "BLOCK_ROWS", block_rows)
    result = run("predict", model, points("a,b\n0.4,\n0.5,0.5\n\nn/a,0.2\n0.6,0.4\n"))
    table = frame(result)
    np.testing.assert_array_equal(table.b, [np.nan, 0.5, 0.2, 0.4])
    np.testing.assert_allclose(table.drag, [np.nan, 0.25, np.nan, 0.4], atol=1e-3)
    assert "2 of 4 points (lines 2, 5)" in result.stderr
    assert "just above line 5" in result.stderr


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx", "out.parquet"])
def test_every_format_holds_the_same_numbers(run, model, runs_csv, name):
    expected = frame(run("predict", model, runs_csv))
    result = run("predict", model, runs_csv, "-o", name)
    assert (result.exit_code, result.stdout) == (0, "")
    np.testing.assert_array_equal(read_table(name).numbers(range(10)), expected)


def test_a_missing_column_fails_before_any_output(run, model):
    result = run("predict", model, points("a,c\n0.5,0.5\n"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "no column 'b'" in result.stderr


def test_a_late_fault_leaves_no_partial_file(run, model, monkeypatch):
    monkeypatch.setattr(body, "BLOCK_ROWS", 1)
    result = run("predict", model, points("a,b\n0.5,0.5\n0.2,0.3\n0.1,half\n"), "-o", "out.csv")
    assert result.exit_code == 2
    assert "line 4, column 2 (b)" in result.stderr
    assert [path.name for path in Path().iterdir()] == ["points.csv"]


def test_the_inputs_are_not_overwritten(run, model, runs_csv):
    for source in (model, runs_csv):
        result = run("predict", model, runs_csv, "-o", source)
        assert result.exit_code == 2
        assert "would overwrite the input" in result.stderr


@pytest.mark.parametrize("level", ["95", "0", "nan"])
def test_a_level_must_be_a_probability(run, model, runs_csv, level):
    result = run("predict", model, runs_csv, "--level", level)
    assert result.exit_code == 2
    assert "--level must lie between 0 and 1" in result.stderr
