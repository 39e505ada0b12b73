"""Runs in progress on the workers. Each goes to the journal the moment it ends.

A simulator reports its own failures as outcomes. So whatever else goes wrong with a run is the
fault of the machinery: the run stays unfinished in the journal, and is made again.
"""

import logging
import queue
import time
from collections import Counter
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Self

from ..journal.journal import Journal
from ..records import Outcome, Run
from .function import Simulator
from .workers import Workers

_ATTEMPTS = 3  # at a run that the machinery loses, before the campaign stops
_CRASHES = 2  # of a process that a function has to itself, before the function is blamed
_POLL = 0.2  # seconds; a signal that reaches another thread does not wake a waiting one

_logger = logging.getLogger("noiseless")


class Dispatcher:
    """On leaving its block, however that comes about, it stops the runs and saves what ended."""

    def __init__(self, simulator: Simulator, workers: Workers, journal: Journal) -> None:
        self.simulator, self.workers, self.journal = simulator, workers, journal
        self.running: dict[int, Future[Outcome | None]] = {}
        # Each run that has left its worker, with the error if the journal would not take it.
        self._returned: queue.SimpleQueue[tuple[int, Exception | None]] = queue.SimpleQueue()
        self._losses: Counter[int] = Counter()
        self._crashes: Counter[int] = Counter()

    @property
    def has_room(self) -> bool:
        return len(self.running) < self.workers.count

    def launch(self, run: Run) -> None:
        try:
            future = self.workers.submit(
                partial(self.simulator, run.number, self.journal.given(run))
            )
        except Exception as error:
            future = Future()
            future.set_exception(error)
        self.running[run.number] = future
        # In a callback, so that the record need not wait for a fit that the driver is busy with.
        future.add_done_callback(partial(self._record, run.number))

    def collect(self, block: bool) -> list[int]:
        """The runs that have left their workers since the last call.

        If `block`, it waits for one, or for a change in the workers.
        """
        numbers: list[int] = []
        workers = self.workers.count, self.workers.are_absent
        while (block and not numbers) or not self._returned.empty():
            try:
                number, refusal = self._returned.get(timeout=_POLL)
            except queue.Empty:
                self.workers.check()
                block = workers == (self.workers.count, self.workers.are_absent)
                continue
            if refusal:
                raise refusal
            if _outcome(future := self.running.pop(number)) is None:
                self._count_loss(number, future)
            numbers.append(number)
        return numbers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.simulator.stop()
        try:
            self._wait_for_running()
        finally:
            for number, future in self.running.items():
                if not future.cancel() and future.done():
                    self._record(number, future)  # an interrupt may have cut its callback short
            # Each may hold the only copy of a result that the journal refused.
            refusals = {str(self._returned.get()[1]) for _ in range(self._returned.qsize())}
            for refusal in sorted(refusals - {str(None), str(error)}):
                _logger.error(refusal)

    def _wait_for_running(self) -> None:
        running = {future for future in self.running.values() if not future.done()}
        deadline = time.monotonic() + self.simulator.seconds_to_stop
        if running and deadline == float("inf") and not self.workers.are_absent:
            _logger.warning(
                "Waiting for the runs in progress, to keep their results; Ctrl-C abandons them."
            )
        with suppress(OSError):
            while running and time.monotonic() < deadline and not self.workers.are_absent:
                running = wait(running, _POLL).not_done
                self.workers.check()

    def _record(self, number: int, future: Future[Outcome | None]) -> None:
        try:
            if outcome := _outcome(future):
                self.journal.end(number, outcome)
        except Exception as refusal:  # a callback's own errors would be logged and dropped
            self._returned.put((number, refusal))
        else:
            self._returned.put((number, None))

    def _count_loss(self, number: int, future: Future[Outcome | None]) -> None:
        self.workers.check()
        self._losses[number] += 1
        self._crashes[number] += self.simulator.runs_in_worker and self.workers.died_alone(future)
        if self._crashes[number] >= _CRASHES:
            failure = f"it crashed a process of its own {_CRASHES} times"
            self.journal.end(number, Outcome(None, failure))
        elif self._losses[number] >= _ATTEMPTS:
            error = None if future.cancelled() else future.exception()
            cause = (
                f"{type(error).__name__}: {error}".rstrip(".")
                if error
                else "it was stopped. Were the workers shut down, or can they not see the folder?"
            )
            raise OSError(
                f"the workers lost run {number} {_ATTEMPTS} times, so the campaign stops. The runs "
                f"that ended are kept, and this one is still to be made. The last cause: {cause}"
            ) from error


def _outcome(future: Future[Outcome | None]) -> Outcome | None:
    return None if future.cancelled() or future.exception() else future.result()
