"""The wrong file in the wrong place: it is named for what it is, and it survives."""

import shutil
import zipfile
from pathlib import Path

import pytest

STUDY = """command = ["{python}", "-Sc", "print({x})"]
tol = 1e-3
max_runs = 4
inputs.x = [0, 1]
outputs.y = {}"""


@pytest.fixture
def command(run, model, runs_csv):
    shutil.copy(model, "model.npz")
    shutil.copy(runs_csv, "runs.csv")
    Path("study.toml").write_text(STUDY)
    return lambda line: run(*line.split())


@pytest.mark.parametrize("name", ["results.csv", "solver.py"])
@pytest.mark.parametrize(
    "line",
    [
        "fit runs.csv",
        "run study.toml",
        "report model.npz",
        "export model.npz --to c",
        "export model.npz --to onnx",
    ],
)
def test_a_file_of_another_kind_is_not_replaced(command, line, name):
    Path(name).write_text("a week of work")
    result = command(f"{line} -o {name}")
    assert result.exit_code == 2 and name in result.stderr
    assert Path(name).read_text() == "a week of work"


@pytest.mark.parametrize(
    "line",
    [
        "fit runs.csv --effort low",
        "report model.npz --no-forecast --effort low",
        "export model.npz --to c",
        "export model.npz --to onnx --tol 1",
    ],
)
def test_an_earlier_result_is_replaced_whatever_its_name(command, line):
    Path("result").touch()
    assert [command(f"{line} -o result").exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict runs.csv model.npz", "the model comes first: noiseless predict model.npz runs"),
        ("report runs.csv", "`noiseless fit` makes one"),
        ("export model.npz --to c -o model.onnx", "--to c does not go with"),
        ("fit runs.csv --encoding hex", "not a known encoding"),
        ("fit study.journal", "noiseless run STUDY --export"),
        ("fit study.toml", "noiseless run study.toml"),
    ],
)
def test_the_message_says_what_to_do(command, line, message):
    Path("study.journal").write_bytes(b"SQLite format 3\0\xff")
    result = command(line)
    assert result.exit_code == 2 and message in result.stderr


def test_a_workbook_with_a_damaged_cell_is_bad_input(command):
    command("predict model.npz runs.csv -o whole.xlsx")
    with zipfile.ZipFile("whole.xlsx") as whole, zipfile.ZipFile("bad.xlsx", "w") as bad:
        for name in whole.namelist():
            bad.writestr(name, whole.read(name).replace(b"<v>9.81", b"<v>x"))
    result = command("fit bad.xlsx")
    assert result.exit_code == 2 and "is damaged" in result.stderr
