import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import noiseless

QUICK = ("--outputs", "lift", "--inputs", "a:b", "--effort", "low")


def with_lift(runs_csv, line, cell, append=False):
    """Write runs.csv with the lift on one line replaced, in place or in a copy of that line."""
    lines = runs_csv.read_text().splitlines()
    cells = lines[line - 1].split(",")
    cells[5] = cell
    lines[slice(len(lines), None) if append else slice(line - 1, line)] = [",".join(cells)]
    Path("runs.csv").write_text("\n".join(lines))
    return "runs.csv"


def test_the_summary_says_what_was_used_and_what_was_not(run, runs_csv):
    result = run("fit", runs_csv, *QUICK, "-o", "model.npz")
    assert result.exit_code == 0
    for phrase in ["30 rows", "a (m), b", "run: run counter", "mesh: labels", "g, drag: not asked"]:
        assert phrase in result.stdout
    assert str(noiseless.load("model.npz").report) in result.stdout


def test_json_is_all_that_goes_to_standard_output(run, runs_csv):
    result = run("fit", with_lift(runs_csv, 6, "******"), *QUICK, "--json")
    summary = json.loads(result.stdout)
    assert (summary["inputs"], summary["outputs"]) == (["a (m)", "b"], ["lift"])
    assert summary["unused_columns"]["run"] == "run counter"
    assert summary["model"] is None
    assert "Warning: Read as missing: '******' at line 6, column 6 (lift)." in result.stderr


def test_declared_failures_give_the_model_of_a_missing_value(run, runs_csv):
    values = []
    for cell, options in [("", []), ("-1", ["--failed", "-1"]), ("lost", ["--failed", "lost"])]:
        result = run("fit", with_lift(runs_csv, 6, cell), *QUICK, *options, "-o", "model.npz")
        assert result.exit_code == 0
        values.append(noiseless.load("model.npz")([[0.3, 0.6]]).item())
    assert values == pytest.approx([values[0]] * 3, rel=1e-12)


def test_conflicting_runs_are_named_by_their_lines(run, runs_csv):
    table = with_lift(runs_csv, 7, "0.123", append=True)
    result = run("fit", table, *QUICK, "-o", "model.npz")
    assert result.exit_code == 2
    assert "7 and 32" in result.stderr
    assert not Path("model.npz").exists()
    assert run("fit", table, *QUICK, "--duplicates", "average").exit_code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--outputs", "lyft"], "Did you mean 'lift'"),
        (["--outputs", "mesh"], "line 2, column 2 (mesh): 'fine' is not a number"),
        (["-o", "nowhere/model.npz"], "there is no folder nowhere"),
        (["-o", "results.csv"], "-o names the model file"),
        (["--sheet", "Runs"], "applies to Excel workbooks"),
    ],
)
def test_bad_input_exits_2_with_the_cause(run, runs_csv, options, message):
    result = run("fit", runs_csv, *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_table_is_not_overwritten_even_through_a_link(run, runs_csv):
    Path("model.npz").symlink_to(runs_csv)
    result = run("fit", runs_csv, "-o", "model.npz")
    assert result.exit_code == 2
    assert "would overwrite the input" in result.stderr


def test_the_json_summary_says_what_was_guessed(run, runs_csv):
    summary = json.loads(
        run("fit", runs_csv, "--inputs", "a:b", "--effort", "low", "--json").stdout
    )
    assert (summary["outputs"], summary["guessed"]) == (["drag"], ["outputs"])
    assert summary["warnings"][-1].startswith("Guessed that the runs give drag from a (m), b.")


def test_a_result_that_is_not_asked_for_is_no_input(run, runs_csv):
    result = run("fit", runs_csv, "--outputs", "drag", "--effort", "low", "--json")
    summary = json.loads(result.stdout)
    assert (summary["inputs"], summary["outputs"]) == (["a (m)", "b", "g"], ["drag"])
    assert "Not used, as results of the runs: lift." in result.stderr


def test_an_unclear_table_is_not_fitted_until_an_offer_is_pasted(run):
    values = np.random.default_rng(0).random((9, 5))
    np.savetxt("runs.csv", values, delimiter=",", header='"a,v","b,v",c d,e,f', comments="")
    result = run("fit", "runs.csv", "-o", "model.npz")
    assert (result.exit_code, result.stdout) == (2, "")
    assert not Path("model.npz").exists()
    result = run("fit", "runs.csv", *shlex.split(result.stderr.splitlines()[1]), "--effort", "low")
    assert result.exit_code == 0
    assert '"a,v", "b,v", c d' in result.stdout
