"""What Windows does to the commands, simulated: a narrow code page, and files held open."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

import noiseless
from noiseless.atomic import replacing

ALPHA = "\N{GREEK SMALL LETTER ALPHA}"


def test_redirected_output_holds_any_name(tmp_path):
    table = tmp_path / "runs.csv"
    table.write_text(f"{ALPHA},y\n0.1,1\n0.4,2\n0.5,4\n0.9,5\n", encoding="utf-8")
    result = subprocess.run(
        [sys.executable, "-m", "noiseless", "fit", table, "--effort", "low"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert f"inputs    {ALPHA} (a guess;" in result.stdout
    assert f"Warning: Guessed that the runs give y from {ALPHA}." in result.stderr


@pytest.fixture
def held_open(monkeypatch):
    def refuse(source, target):
        raise PermissionError(errno.EACCES, "Access is denied", str(source), None, str(target))

    monkeypatch.setattr(Path, "replace", refuse)


def test_predictions_outlive_a_file_that_cannot_be_replaced(run, model, runs_csv, held_open):
    Path("out.csv").write_text("old")
    result = run("predict", model, runs_csv, "-o", "out.csv")
    (kept,) = set(Path().iterdir()) - {Path("out.csv")}
    assert result.exit_code == 2
    assert "Error: out.csv: Access is denied." in result.stderr
    assert f"The result is in {kept.resolve()}" in result.stderr
    assert kept.match("out-*.csv")
    assert kept.read_text() == run("predict", model, runs_csv).stdout
    assert Path("out.csv").read_text() == "old"


def test_a_model_outlives_a_file_that_cannot_be_replaced(run, model, held_open):
    Path("map.csv").write_text("a \\ b,1,2,4\n1,2,3,5\n2,3,4,6\n4,5,6,8\n")
    result = run("fit", "map.csv", "--cross-table", "--effort", "low", "-o", "sum.npz")
    (kept,) = Path().glob("sum-*.npz")
    assert result.exit_code == 2
    assert noiseless.load(kept)({"a": 2, "b": 4}) == pytest.approx(6)


def test_a_failed_write_names_the_real_file_and_leaves_nothing(tmp_path):
    with pytest.raises(OSError, match=r"out\.csv"), replacing(tmp_path / "out.csv") as temporary:
        raise OSError(errno.ENOSPC, "No space left", str(temporary))
    assert not list(tmp_path.iterdir())
