"""A fault of the workers is never a run's: the run is made again, or the campaign stops."""

import multiprocessing
import os
import socket
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import noiseless as nl
from noiseless.campaign.program import lease

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def campaign(f, folder, executor):
    nl.approximate(f, [(0, 1)], 1e-12, 8, journal=folder / "j", executor=executor, effort="low")
    return nl.read_journal(folder / "j")


def pool(**options):
    return ProcessPoolExecutor(3, multiprocessing.get_context("fork"), **options)


class Crashing:
    """It takes its process down near 1: the first time, or always."""

    def __init__(self, folder, always):
        self.marker, self.always = folder / "crashed", always

    def __call__(self, x):
        if x[0] > 0.875 and (self.always or not self.marker.exists()):
            self.marker.touch()
            os._exit(1)
        time.sleep(0.05)
        return np.exp(x[0]) * float(os.environ["SET_BY_INITIALIZER"])


def initialize():
    os.environ["SET_BY_INITIALIZER"] = "1"


@forks
@pytest.mark.parametrize("always", [False, True])
def test_a_dead_process_costs_no_other_run_and_only_a_repeated_crash_fails(tmp_path, always):
    with pool(initializer=initialize) as executor:
        runs = campaign(Crashing(tmp_path, always), tmp_path, executor)
    assert (tmp_path / "crashed").exists()
    assert runs.index.tolist() == list(range(1, 9))
    assert (runs.failure != "").tolist() == (always & (runs.x > 0.875)).tolist()
    np.testing.assert_allclose(runs.y.dropna(), np.exp(runs.x[runs.failure == ""]), rtol=1e-15)


@forks
@pytest.mark.parametrize(
    ("f", "options", "cause"),
    [
        (sum, {"initializer": partial(os._exit, 1)}, "BrokenProcessPool"),
        (lambda x: x[0], {}, "pickle"),
    ],
)
def test_a_pool_that_cannot_work_stops_the_campaign_at_no_cost(tmp_path, f, options, cause):
    with pool(**options) as executor, pytest.raises(OSError, match=f"last cause: .*{cause}"):
        campaign(f, tmp_path, executor)
    assert nl.read_journal(tmp_path / "j").empty
    assert campaign(sum, tmp_path, None).failure.tolist() == [""] * 8


def test_an_executor_that_was_shut_down_is_named_as_the_cause(tmp_path):
    (executor := ThreadPoolExecutor(2)).shutdown()
    with pytest.raises(OSError, match="after shutdown"):
        campaign(sum, tmp_path, executor)


def test_a_program_that_the_workers_lack_is_no_failed_run(bench):
    bench.write()
    bench.study.write_text(bench.study.read_text().replace("{python}", "no-such-solver"))
    with ThreadPoolExecutor(1) as elsewhere, pytest.raises(OSError, match="could not be started"):
        nl.run_study(bench.study, executor=elsewhere, workers=1)
    assert nl.read_journal(bench.journal).empty


@forks
def test_a_driver_of_another_user_keeps_its_lease(tmp_path, monkeypatch):
    def refuse(pid, signal):
        raise PermissionError

    monkeypatch.setattr(os, "kill", refuse)
    with lease.held(tmp_path, "id") as held:
        watch = lease.Watch(held, term=-1)
        assert not watch.has_lapsed()
    assert watch.has_lapsed()


def test_a_driver_that_a_container_hides_is_known_by_its_renewals(tmp_path):
    with lease.held(tmp_path, "id") as held:
        hidden = lease.Lease(held.path, socket.gethostname(), 2**22 + 4)
        assert not lease.Watch(hidden).has_lapsed()
        assert lease.Watch(hidden, term=-1).has_lapsed()
