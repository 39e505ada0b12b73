"""The promises of a study, on Windows. `make test-windows` runs these under Wine."""

import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil
import pytest

import noiseless as nl
from noiseless.campaign.program import lease

pytestmark = pytest.mark.skipif(os.name != "nt", reason="needs Windows")

# A grandchild whose parent ends at once, and which lives until it is killed.
DAEMON = """
import subprocess
start = "import subprocess as s, sys; print(s.Popen(sys.argv[1:], stdout=s.DEVNULL).pid)"
sleep = [sys.executable, "-Sc", "import time; time.sleep(300)"]
if {when}:
    note("child", int(subprocess.check_output([sys.executable, "-Sc", start, *sleep])))
    hold()
"""


def assert_complete(bench, runs):
    table = nl.read_journal(bench.journal)
    assert table.index.tolist() == list(range(1, runs + 1))
    np.testing.assert_allclose(table.y, np.exp(table.x), rtol=1e-15)
    assert not bench.survivors()


def starts(bench):
    return Counter(run for run, _ in bench.noted("start"))


@pytest.fixture
def held(bench):
    """One worker, since two programs that append to the ledger can overwrite each other here."""
    bench.write(DAEMON.format(when="run == 3"), workers=1)
    (bench.folder / "hold").touch()
    return bench


def resume(bench):
    bench.until(lambda: not bench.survivors())
    assert_complete(bench, 2)
    (bench.folder / "hold").unlink()
    nl.run_study(bench.study)
    assert_complete(bench, 4)
    assert starts(bench) == {1: 1, 2: 1, 3: 2, 4: 1}


def test_no_process_outlives_a_driver_that_is_killed_and_the_study_resumes(held):
    command = [sys.executable, "-m", "noiseless", "run", str(held.study)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as driver:
        try:
            held.until(lambda: held.noted("child"))
            with pytest.raises(nl.InputError, match="in use by another campaign"):
                nl.run_study(held.study)
            assert len(held.survivors()) == 2
        finally:
            driver.kill()
    resume(held)


def test_an_interrupt_ends_the_programs(held):
    def interrupt(status):
        if status.succeeded == 2 and status.running:
            held.until(lambda: held.noted("child"))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nl.run_study(held.study, progress=interrupt)
    assert not held.survivors()
    resume(held)


def test_a_run_whose_guard_is_killed_is_ended_and_made_again(held):
    def kill_guard(status):
        if status.succeeded == 2 and status.running and (held.folder / "hold").exists():
            held.until(lambda: held.noted("child"))
            psutil.Process(dict(held.noted("start"))[3]).parent().kill()
            held.until(lambda: not held.survivors())
            (held.folder / "hold").unlink()

    nl.run_study(held.study, progress=kill_guard)
    assert_complete(held, 4)
    assert starts(held) == {1: 1, 2: 1, 3: 2, 4: 1}


def test_a_run_that_ended_unrecorded_is_recovered_from_its_folder(bench, monkeypatch):
    bench.write(max_runs=2, workers=1)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="journal cannot be used"):
        patch.setattr("noiseless.campaign.journal.journal._END_RUN", "UPDATE nowhere SET a = ?")
        nl.run_study(bench.study)
    bench.journal.with_suffix(".journal.unsaved").unlink()
    nl.run_study(bench.study)
    assert_complete(bench, 2)
    assert starts(bench) == {1: 1, 2: 1}


def test_failures_are_recorded_and_a_hung_run_is_ended_with_its_helpers(bench):
    crash = "import ctypes; ctypes.windll.kernel32.ExitProcess(0xC0000005)"
    body = f"if run == 1: sys.exit(3)\nif run == 2: {crash}" + DAEMON.format(when="run == 3")
    (bench.folder / "hold").touch()
    nl.run_study(bench.write(body, timeout=8, workers=1))
    failures = ["exit status 3", "ended by exception 0xc0000005", "timed out after 8 s", ""]
    assert nl.read_journal(bench.journal).failure.tolist() == failures
    assert bench.noted("child")
    assert not bench.survivors()


def test_batch_files_run_side_by_side_in_a_folder_with_an_awkward_name(tmp_path):
    (home := tmp_path / "Strömung 2" / "bin").mkdir(parents=True)
    (home / "solve.bat").write_text("@echo y = %1\n")
    (study := home.parent / "study.toml").write_text(
        r"""command = 'bin\solve.bat {x}'
        tol = 1e-3
        max_runs = 6
        workers = 3
        effort = "low"
        inputs.x = [0, 1]
        outputs.y = {}"""
    )
    s = nl.run_study(study)
    assert s.y.tolist() == s.x[:, 0].tolist()
    assert nl.load(study.with_suffix(".npz")).report.runs == 6


def test_a_lease_is_revoked_though_a_guard_has_it_open(tmp_path):
    with lease.held(tmp_path, "id") as held, open(held.path):
        held.revoke()
        assert lease.Watch(held).has_lapsed()


def test_a_broken_pool_of_spawned_processes_is_replaced():
    with ProcessPoolExecutor(2) as pool:
        assert pool.submit(os._exit, 1).exception()
        s = nl.approximate(sum, [(0, 1)], max_runs=3, executor=pool, effort="low")
    assert s.report.runs == 3
