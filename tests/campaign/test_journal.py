"""A run that has ended is never lost or paid for twice."""

import errno
import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import noiseless as nl
from noiseless.campaign.journal.journal import Journal
from noiseless.campaign.records import Outcome


class Counted:
    """exp(x), which may be interrupted on entering one of its calls."""

    def __init__(self, interrupt_at=None):
        self.points, self.interrupt_at = [], interrupt_at

    def __call__(self, x):
        if len(self.points) == self.interrupt_at:
            self.interrupt_at = None
            raise KeyboardInterrupt
        self.points.append(x[0])
        return np.exp(x[0])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.journal"


def campaign(f, path, **options):
    options = {"domain": [(0, 1)], "tol": 1e-6, "effort": "low", **options}
    return nl.approximate(f, journal=path, **options)


@pytest.mark.parametrize("moment", [0, 5, 17])
def test_an_interrupted_campaign_resumes_and_a_finished_one_pays_nothing(path, moment):
    f = Counted(moment)
    with pytest.raises(KeyboardInterrupt):
        campaign(f, path)
    assert nl.read_journal(path).x.tolist() == f.points
    first, paid = campaign(f, path), len(f.points)
    again = campaign(f, path)
    assert first.report.converged and again.report.converged
    assert len(set(f.points)) == len(f.points) == paid == again.report.runs
    assert again(0.37) == first(0.37)
    assert paid == campaign(Counted(), None).report.runs


def test_budget_and_tolerance_may_change(path):
    f = Counted()
    assert campaign(f, path, max_runs=5).report.converged is False
    assert campaign(f, path, max_runs=5).report.runs == 5
    assert campaign(f, path, tol=1e-3).report.converged
    assert campaign(f, path, tol=1e-13).report.runs == len(set(f.points)) == len(f.points)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"domain": [(0, 2)]}, "x was from 0.0 to 1.0 and is now from 0.0 to 2.0"),
        ({"domain": nl.Box([(0, 1)], constraint=lambda x: x[0] < 0.9)}, "the constraint is new"),
        ({"domain": nl.Normal()}, "the domain was a Box and is now a Normal"),
        ({"domain": {"t": (0, 1)}}, "the inputs were x and are now t"),
        ({"version": "finer mesh"}, "the version was '' and is now 'finer mesh'"),
    ],
)
def test_a_changed_study_is_refused_and_the_journal_untouched(path, change, named):
    campaign(Counted(), path, max_runs=2)
    before = path.read_bytes()
    with pytest.raises(nl.InputError, match=f"has changed.*: {named}. Undo"):
        campaign(Counted(), path, **change)
    assert path.read_bytes() == before


def test_a_file_system_without_locks_is_refused(path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(nl.InputError, match="file system without locks"):
        campaign(Counted(), path)


def test_a_second_driver_is_refused_but_a_reader_is_not(path):
    def f(x):
        with pytest.raises(nl.InputError, match="in use by another campaign"):
            campaign(Counted(), path)
        return len(nl.read_journal(path))

    assert campaign(f, path, max_runs=2).y.tolist() == [0, 1]


@contextmanager
def writes_can_fail():
    """Yields a function after which the system refuses to write past the start of any file."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def fail_to_write(path, counted, room):
    with writes_can_fail() as limit, pytest.raises(OSError, match="journal") as caught:
        campaign(lambda x: (len(counted.points) == 3 and limit(room), counted(x))[1], path)
    return str(caught.value)


def test_a_result_that_the_journal_cannot_take_is_set_aside_for_it(path):
    f = Counted()
    assert "run 4 will be taken in" in fail_to_write(path, f, room=1000)
    assert len(nl.read_journal(path)) == 3
    assert campaign(f, path, max_runs=6).x[:, 0].tolist() == f.points
    assert not Path(f"{path}.unsaved").exists()


def test_a_result_that_cannot_be_written_at_all_is_in_the_message(path):
    f = Counted()
    message = fail_to_write(path, f, room=0)
    assert repr(float(np.exp(f.points[3]))) in message
    assert nl.read_journal(path).x.tolist() == f.points[:3]


def test_failed_runs_are_made_again_only_on_request(path):
    campaign(lambda x: np.nan if x[0] < 0.5 else np.exp(x[0]), path, max_runs=4)
    failed, f = nl.read_journal(path).query("failure != ''").x.tolist(), Counted()
    assert campaign(f, path, max_runs=4).report.runs == 4 - len(failed) < 4
    assert campaign(f, path, max_runs=4, retry_failed=True).report.runs == 4
    assert f.points == failed


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_journal_exports_to_a_table_and_another_starts_from_it(path, tmp_path, outputs):
    def f(x):
        calls.append(x)
        return np.nan if len(calls) == 2 else np.exp(x[0] * np.arange(1, 1 + outputs))

    calls, table = [], tmp_path / "runs.csv"
    first = campaign(f, path, max_runs=5)
    assert nl.export_journal(path, table) == 5
    for _ in range(2):  # the second time, the table's runs are known
        second = campaign(f, tmp_path / "new", start=table, max_runs=2)
    assert np.array_equal(second.y[:4], first.y[:4])  # the failed run is kept after these
    assert (len(calls), second.report.runs) == (7, 6)
    with pytest.raises(nl.InputError, match="overwrite"):
        nl.export_journal(path, path)


def test_enough_earlier_runs_leave_only_a_check_to_pay_for():
    x, f = np.linspace(0, 1, 25), Counted()
    assert campaign(f, None, start=(x, np.exp(x))).report.converged
    assert len(f.points) == 20


def test_a_version_1_journal_still_resumes(path):
    shutil.copy(Path(__file__).with_name("version1.journal"), path)
    runs, f = nl.read_journal(path), Counted()
    assert runs.failure.tolist() == [""] * 2 + ["RuntimeError: no licence"] + [""] * 11
    assert np.allclose(runs.y.dropna(), np.exp(runs.x[runs.failure == ""]), rtol=1e-15, atol=0)
    s = campaign(f, path)
    assert s.report.converged
    assert s.report.runs == 13 + len(f.points)
    assert nl.read_journal(path).x[15] == f.points[0]  # the run that was left unfinished


def test_other_files_are_refused_and_left_alone(path):
    def execute(statement):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(statement)

    def refused(reason):
        before = path.read_bytes()
        with pytest.raises(nl.InputError, match=reason):
            campaign(Counted(), path)
        assert path.read_bytes() == before
        path.unlink()

    path.write_text("x,y\n" * 100)
    refused("not a journal")
    execute("CREATE TABLE other (a)")
    refused("not a journal")
    campaign(Counted(), path, max_runs=1)
    execute("PRAGMA user_version = 4")
    execute("UPDATE seal SET version = 4")
    refused("newer noiseless")
    campaign(Counted(), path, max_runs=1)
    path.write_bytes(path.read_bytes()[:5000])
    refused("damaged")


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=3), st.floats(), st.text())
def test_every_double_and_any_log_read_back_exactly(tmp_path_factory, point, value, log):
    path = tmp_path_factory.mktemp("journal") / "runs"
    with Journal(path) as journal:
        journal.end(journal.begin(np.array(point), 1).number, Outcome.of(np.array(value), log))
    with Journal(path, read_only=True) as journal:
        (run,) = journal.runs
    assert run.point.tobytes() == np.array(point).tobytes()
    assert np.array_equal(run.outcome.values, value, equal_nan=True)
    assert (run.outcome.log, run.succeeded) == (log, np.isfinite(value))
