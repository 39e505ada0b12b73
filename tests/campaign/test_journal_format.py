"""Journals of every release open whole, whatever becomes of the classes."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import noiseless as nl
from noiseless.campaign.journal import database as journal
from noiseless.campaign.journal import identity

HERE = Path(__file__).parent

STUDY = """command = ["{python}", "-Sc", "import math; print('y =', math.exp({x}))"]
tol = 1e-12
max_runs = 4
effort = "low"
inputs.x = { bounds = [0.1, 1], log = true }
templates.case = "case.template"
outputs.y = { pattern = 'y = (.*)' }
"""


@pytest.fixture
def study(tmp_path):
    """Its journal holds three runs, which the first release made."""
    shutil.copy(HERE / "version1-study.journal", tmp_path / "study.journal")
    (tmp_path / "case.template").write_bytes(b"x = {x}\n")
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


@pytest.mark.parametrize(
    ("domain", "written"),
    [
        (
            nl.Box({"a": (0.01, 1), "b": (0, 1)}, ["a"], lambda x: x[0] + x[1] < 1.5),
            '{"kind": "Box", "bounds": [[0.01, 1.0], [0.0, 1.0]], "log": [0], '
            '"constraint": "c952603121be96d3"}',
        ),
        (nl.Normal([0, 1], [0.5, 2]), '{"kind": "Normal", "mean": [0.0, 1.0], "std": [0.5, 2.0]}'),
        (nl.Sphere(), '{"kind": "Sphere"}'),
        (nl.Cloud([[0, 1], [2, 3], [4, 5.5]]), '{"kind": "Cloud", "points": "6dff1276d7849326"}'),
    ],
)
def test_a_domain_is_recorded_as_the_first_release_did_whatever_fields_it_gains(domain, written):
    object.__setattr__(domain, "field_of_a_later_release", 1)
    assert identity.of_function(domain, None, "")["domain"] == json.loads(written)


def test_a_study_of_the_first_release_resumes(study):
    s = nl.run_study(study)
    np.testing.assert_allclose(s.y, np.exp(s.x[:, 0]), rtol=1e-15)
    assert s.report.runs == 4
    assert [path.name for path in study.parent.glob("study.runs/0*")] == ["00004"]


@pytest.mark.parametrize("version", [2, 3])
def test_a_journal_with_gradients_and_an_open_check_reads_whole_and_resumes(tmp_path, version):
    def f(x):
        calls.append(x[0])
        return {"growth": np.exp(x[0])}, np.exp(x)

    calls, path = [], shutil.copy(HERE / f"version{version}.journal", tmp_path)
    runs = nl.read_journal(path)
    assert runs.failure.tolist() == [""] * 2 + ["an output is not finite"] + [""] * 10
    for column in ("growth", "dgrowth/dx"):
        np.testing.assert_allclose(runs[column].drop(3), np.exp(runs.x.drop(3)), rtol=1e-15)
    assert nl.approximate(f, [(0, 1)], gradients=True, effort="low", journal=path).report.converged
    resumed = nl.read_journal(path)
    assert resumed[:13].equals(runs)
    assert resumed.x[13:].tolist() == calls


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (", log = true", "", "x was from 0.1 to 1.0 on a log scale and is now from 0.1 to 1.0."),
        ("-Sc", "-c", "the command was `{python} -Sc \"import math; print('y =', math.exp({x}))"),
        ("templates.case", "templates.deck", "of case is gone; the template of deck is new."),
        ("outputs.y", "outputs.z", "the outputs were y and are now z."),
        (
            "pattern = 'y = (.*)'",
            "file = 'out', key = 'y'",
            "y was read from the pattern 'y = (.*)' in stdout.log and is now read from the key "
            "'y' in out.",
        ),
    ],
)
def test_a_change_to_a_study_is_put_in_words(study, old, new, words):
    study.write_text(STUDY.replace(old, new))
    with pytest.raises(nl.InputError, match="has changed") as caught:
        nl.run_study(study)
    assert words in str(caught.value)


def test_a_migration_is_whole_or_not_at_all_and_a_reader_leaves_the_file_alone(study, monkeypatch):
    path, released = study.with_suffix(".journal"), journal.MIGRATIONS
    before, runs = path.read_bytes(), nl.read_journal(path)
    step = "ALTER TABLE runs ADD COLUMN host TEXT; UPDATE runs SET log = 'migrated'"

    monkeypatch.setattr(journal, "MIGRATIONS", [*released, f"{step}; DROP TABLE absent"])
    with pytest.raises(OSError, match="runs in it are safe"):
        nl.run_study(study)
    monkeypatch.setattr(journal, "MIGRATIONS", [*released, step])
    assert nl.read_journal(path).log.tolist() == ["migrated"] * 3
    assert path.read_bytes() == before

    nl.run_study(study)
    assert nl.read_journal(path).y[:3].equals(runs.y)
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (len(released) + 1,)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_does_not_keep_the_lock_of_a_driver_that_died(tmp_path):
    release, hold = os.pipe()
    has_started, started = os.pipe()
    if not (driver := os.fork()):
        try:
            with journal.locked(tmp_path / "journal"):
                if not os.fork():
                    os.write(started, b"!")
                    os.read(release, 1)
                os._exit(0)
        finally:
            os._exit(1)
    try:
        assert os.waitpid(driver, 0)[1] == 0
        os.read(has_started, 1)
        assert nl.approximate(sum, [(0, 1)], max_runs=1, journal=tmp_path / "journal").report.runs
    finally:
        os.write(hold, b"!")
