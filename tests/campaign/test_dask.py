"""Studies on a real Dask scheduler, with workers in processes of their own."""

import os
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import noiseless as nl

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as cluster:
        yield cluster


def test_approximate_takes_a_client(cluster):
    with distributed.Client(cluster, set_as_default=False) as client:
        s = nl.approximate(lambda x: np.exp(x[0]), [(0, 1)], 1e-8, executor=client, effort="low")
    assert s.report.converged
    assert s(0.3) == pytest.approx(np.exp(0.3), rel=1e-8)


def test_an_interrupt_ends_the_programs_on_the_workers(cluster, bench):
    def interrupt(status):
        if status.running == 2:
            bench.until(lambda: bench.noted("start"))
            raise KeyboardInterrupt

    (bench.folder / "hold").touch()
    with pytest.raises(KeyboardInterrupt):
        nl.run_study(bench.write("hold()", scheduler=cluster.scheduler_address), progress=interrupt)
    bench.until(lambda: not bench.survivors())
    assert nl.read_journal(bench.journal).empty


def test_a_worker_killed_in_a_run_costs_only_that_attempt(cluster, bench):
    bench.write("if run == 3: hold()", max_runs=5, scheduler=cluster.scheduler_address)
    (bench.folder / "hold").touch()
    with ThreadPoolExecutor(1) as background:
        study = background.submit(nl.run_study, bench.study)
        try:
            bench.until(lambda: 3 in dict(bench.noted("start")))
            program = psutil.Process(dict(bench.noted("start"))[3])
            worker = program.parent().parent()
            assert worker.pid in [nanny.pid for nanny in cluster.workers.values()]
            os.kill(worker.pid, signal.SIGKILL)
            bench.until(lambda: program.pid not in bench.survivors())
        finally:
            (bench.folder / "hold").unlink()
        s = study.result()
    np.testing.assert_allclose(s.y, np.exp(s.x[:, 0]), rtol=1e-15)
    assert Counter(run for run, _ in bench.noted("start")) == {1: 1, 2: 1, 3: 2, 4: 1, 5: 1}
    assert not bench.survivors()


SCHEDULER = """
import sys
sys.modules["noiseless"] = None  # so that importing it fails, as where it is not installed
from distributed.cli.dask_scheduler import main
main(["--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0",
      "--scheduler-file=scheduler.json"])
"""
WORKER = "--scheduler-file=scheduler.json --host=127.0.0.1 --nthreads=2 --no-nanny --no-dashboard"


def test_a_bare_scheduler_with_no_workers_yet_that_is_then_lost(bench, caplog):
    def start(*arguments):
        command = [sys.executable, *arguments]
        processes.append(subprocess.Popen(command, cwd=bench.folder, stderr=subprocess.DEVNULL))

    def steer(status):
        if "Waiting for workers" in str(status) and len(processes) == 1:
            start("-m", "distributed.cli.dask_worker", *WORKER.split())
        if status.succeeded == 2 and status.running == 2:
            bench.until(lambda: len(bench.noted("start")) == 4)
            processes[0].kill()

    processes, file = [], bench.folder / "scheduler.json"
    bench.write("if run > 2: hold()", scheduler=file.name)
    (bench.folder / "hold").touch()
    try:
        start("-c", SCHEDULER)
        bench.until(lambda: file.exists() and file.read_text().endswith("}"))
        with pytest.raises(OSError, match="connection to the Dask scheduler was lost"):
            nl.run_study(bench.study, progress=steer)
        bench.until(lambda: not bench.survivors())
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert caplog.text.count("Waiting for workers") == 1
    assert nl.read_journal(bench.journal).failure.tolist() == ["", ""]
    (bench.folder / "hold").unlink()
    assert nl.run_study(bench.write()).report.runs == 4
