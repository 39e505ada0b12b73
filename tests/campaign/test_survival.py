"""Studies of a real program, with drivers and workers that are interrupted and killed."""

import os
import signal
import sqlite3
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import noiseless as nl
from noiseless.campaign.journal import journal
from noiseless.campaign.program import lease

# A helper that leaves the simulator's session and its family, and lives until it is killed.
DAEMON = """
if not (helper := os.fork()):
    os.setsid()
    if not os.fork():
        note("child", os.getpid())
        time.sleep(300)
    os._exit(0)
os.waitpid(helper, 0)
"""


def assert_complete(bench, runs):
    table = nl.read_journal(bench.journal)
    assert table.index.tolist() == list(range(1, runs + 1))
    np.testing.assert_allclose(table.y, np.exp(table.x), rtol=1e-15)
    assert not bench.survivors()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_driver_and_the_study_resumes(bench, ending):
    bench.write(f"if run > 2:\n{DAEMON.replace(chr(10), chr(10) + '    ')}hold()")
    (bench.folder / "hold").touch()
    driver = bench.in_background(lambda: nl.run_study(bench.study))
    bench.until(lambda: len(bench.noted("child")) == 2)
    with pytest.raises(nl.InputError, match="in use by another campaign"):
        nl.run_study(bench.study)
    assert len(bench.survivors()) == 4
    os.kill(driver.pid, ending)
    driver.join()
    assert driver.exitcode == (130 if ending == signal.SIGINT else -ending)
    if ending == signal.SIGKILL:
        bench.until(lambda: not bench.survivors())
    assert_complete(bench, 2)

    (bench.folder / "hold").unlink()
    nl.run_study(bench.study)
    assert_complete(bench, 4)
    assert Counter(run for run, _ in bench.noted("start")) == {1: 1, 2: 1, 3: 2, 4: 2}


def test_a_driver_killed_at_random_moments_never_repeats_a_run_that_ended(bench):
    bench.write(max_runs=12)
    rng, ended = np.random.default_rng(0), Counter()
    for _ in range(5):
        starts = len(bench.noted("start"))
        driver = bench.in_background(lambda: nl.run_study(bench.study))
        bench.until(lambda: len(bench.noted("start")) > starts or not driver.is_alive())  # noqa: B023
        time.sleep(rng.uniform(0, 0.15))
        driver.kill()
        driver.join()
        receipts = {int(p.parent.name) for p in bench.folder.glob("study.runs/?????/.receipt.json")}
        assert receipts >= set(nl.read_journal(bench.journal).index)
        attempts = Counter(run for run, _ in bench.noted("start"))
        ended.update({run: attempts[run] for run in receipts - set(ended)})
    nl.run_study(bench.study)
    assert_complete(bench, 12)
    attempts = Counter(run for run, _ in bench.noted("start"))
    assert all(attempts[run] == count for run, count in ended.items())


def test_a_run_whose_record_failed_is_recovered_from_its_folder(bench, monkeypatch):
    bench.write(max_runs=2, workers=1)
    with monkeypatch.context() as patch:
        patch.setattr(journal, "_END_RUN", "UPDATE nowhere SET a = ?, b = ?, c = ?, d = ?, e = ?")
        with pytest.raises(OSError, match="journal cannot be used") as caught:
            nl.run_study(bench.study)
    assert isinstance(caught.value.__cause__, sqlite3.OperationalError)
    Path(f"{bench.journal}.unsaved").unlink()
    assert nl.read_journal(bench.journal).empty
    nl.run_study(bench.study)
    assert_complete(bench, 2)
    assert len(bench.noted("start")) == 2


def test_crashes_hangs_and_nans_are_recorded_with_their_logs(bench):
    body = """
    print("mesh", run, file=sys.stderr, flush=True)
    if run == 1: sys.exit(3)
    if run == 2: os.kill(os.getpid(), 9)
    if run == 3: x = math.nan
    if run == 4: sys.exit()
    """
    nl.run_study(bench.write(body, max_runs=5))
    table = nl.read_journal(bench.journal)
    reasons = [
        "exit status 3",
        "ended by signal 9",
        "an output is not finite",
        "stdout.log has",
        "",
    ]
    assert [
        got[: len(want) or None] for got, want in zip(table.failure, reasons, strict=True)
    ] == reasons
    assert all(f"mesh {run}" in log for run, log in table.log.items())


def test_a_run_that_hangs_is_ended_with_its_helpers(bench):
    with pytest.raises(nl.InputError, match=r"timed out after 0\.5 s"):
        nl.run_study(bench.write(DAEMON + "time.sleep(300)", max_runs=1, timeout=0.5))
    assert not bench.survivors()


def test_a_run_whose_guard_is_killed_is_ended_and_made_again(bench):
    body = """
    if run == 2: os.killpg(0, 15)  # as scripts do that clear up after themselves
    if not os.path.exists("../00001.attempt1"):
        os.kill(os.getppid(), 9)
        time.sleep(300)
    """
    nl.run_study(bench.write(body, max_runs=2, workers=1))
    assert [run for run, _ in bench.noted("start")] == [1, 1, 2]
    assert nl.read_journal(bench.journal).failure.str[:18].tolist() == ["", "ended by signal 15"]
    bench.until(lambda: not bench.survivors())


@pytest.mark.parametrize("status", [0, 143])
def test_a_program_that_exits_on_the_signal_that_ends_its_job_is_made_again(bench, status):
    body = f"""
    if not os.path.exists("../00001.attempt1"):
        print("y = 99", flush=True)
        os.kill(os.getppid(), 15)
        os._exit({status})
    """
    nl.run_study(bench.write(body, max_runs=1))
    assert_complete(bench, 1)


def test_mending_a_pattern_reads_the_old_runs_without_making_them_again(bench):
    with pytest.raises(nl.InputError, match=r"stdout\.log has nothing that matches"):
        nl.run_study(bench.write(output="{ pattern = 'z = (.*)' }", max_runs=2))
    nl.run_study(bench.write(output="{ pattern = 'y = (.*)' }", max_runs=2))
    assert_complete(bench, 2)
    assert len(bench.noted("start")) == 2
    with pytest.raises(nl.InputError, match=r"has changed.*y was read from the pattern 'y = "):
        nl.run_study(bench.write(max_runs=2))


def test_a_new_journal_does_not_trust_or_delete_an_old_ones_folders(bench):
    nl.run_study(bench.write(max_runs=1))
    bench.journal.unlink()
    assert nl.run_study(bench.write("x = 0", max_runs=1)).y.tolist() == [1]
    assert (bench.folder / "study.runs/00001.attempt1/stdout.log").read_text().startswith("y =")


def test_a_lease_on_another_machine_lapses_unless_it_is_renewed(tmp_path):
    with lease.held(tmp_path, "id") as held:
        remote = lease.Lease(held.path, "elsewhere", 0)
        patient, hasty = lease.Watch(remote), lease.Watch(remote, term=0.05)
        hasty.has_lapsed()
        time.sleep(0.06)
        assert not patient.has_lapsed()
        assert hasty.has_lapsed()
    assert patient.has_lapsed()


def test_a_runs_folder_without_locks_is_named_as_the_cause(bench, monkeypatch):
    """The guard is another process, so the fault is planted where Python looks as it starts."""
    fault = "def flock(*_): raise OSError(errno.ENOSYS, 'Function not implemented')"
    (site := bench.folder / "site").mkdir()
    (site / "sitecustomize.py").write_text(f"import errno, fcntl\n{fault}\nfcntl.flock = flock")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    with pytest.raises(OSError, match="file system without locks"):
        nl.run_study(bench.write("", max_runs=2, workers=1))
    assert not bench.noted("start")
