"""Runs in flight on an executor. Each goes to the journal the moment it ends."""

import logging
import queue
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

from ..arguments import whole
from ..compute.threads import core_count
from ..errors import InputError
from .journal import Journal
from .records import Outcome, Run
from .simulator import Simulator

_ATTEMPTS = 3  # at a run that is stopped from outside, as when a batch job reaches its limit

_logger = logging.getLogger("noiseless")


class Inline(Executor):
    """Runs each task at once in the calling thread, where Ctrl-C and debuggers reach it."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*args, **kwargs))
        return future


@contextmanager
def workforce(executor: Any, workers: int | None) -> Iterator[tuple[Executor, int]]:
    """The executor to use, and how many runs to keep on it. One that was given is left open."""
    workers = None if workers is None else whole(workers, "workers")
    if hasattr(executor, "get_executor"):  # a Dask client
        threads = sum(executor.nthreads().values())
        yield executor.get_executor(pure=False), workers or max(threads, 1)
    elif isinstance(executor, Executor):
        yield executor, workers or getattr(executor, "_max_workers", None) or core_count()
    elif executor is not None:
        raise InputError(
            f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r}"
        )
    elif workers in (None, 1):
        yield Inline(), 1
    else:
        threads = ThreadPoolExecutor(workers, "noiseless-run")
        try:
            yield threads, workers
        finally:
            threads.shutdown(wait=False)


class Dispatcher:
    """On leaving its block, however that comes about, it stops the runs and saves what ended."""

    def __init__(
        self, simulator: Simulator, executor: Executor, workers: int, journal: Journal
    ) -> None:
        self.simulator, self.executor, self.journal = simulator, executor, journal
        self.workers = workers
        self.flying: dict[int, Future[Outcome | None]] = {}
        self._landed: queue.SimpleQueue[tuple[int, Exception | None]] = queue.SimpleQueue()
        self._recording = threading.Lock()
        self._attempts: Counter[int] = Counter()

    @property
    def has_room(self) -> bool:
        return len(self.flying) < self.workers

    def launch(self, run: Run) -> None:
        self._attempts[run.number] += 1
        if self._attempts[run.number] > _ATTEMPTS:
            raise OSError(
                f"run {run.number} was stopped {_ATTEMPTS} times before it ended. Were the workers "
                f"shut down, or can they not see the study's folder? The journal has the rest."
            )
        future = self.flying[run.number] = self.executor.submit(
            self.simulator, run.number, run.point
        )
        # In a callback, so that the record need not wait for a fit that the driver is busy with.
        future.add_done_callback(partial(self._land, run.number))

    def collect(self, block: bool) -> list[int]:
        """The runs that have left their workers since the last call; if `block`, at least one."""
        numbers: list[int] = []
        while (block and not numbers) or not self._landed.empty():
            # Briefly: a signal that reaches another thread does not wake this one.
            with suppress(queue.Empty):
                number, trouble = self._landed.get(timeout=0.2)
                if trouble:
                    raise trouble
                del self.flying[number]
                numbers.append(number)
        return numbers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.simulator.stop()
        running = [future for future in self.flying.values() if not future.done()]
        if running and self.simulator.patience is None:
            _logger.warning(
                "Waiting for the runs in progress, to keep their results; Ctrl-C abandons them."
            )
        try:
            wait(running, self.simulator.patience)
        finally:
            for number, future in self.flying.items():
                if not future.cancel() and future.done():
                    self._land(number, future)  # an interrupt may have cut its callback short
            # Each may hold the only copy of a result that the journal refused.
            troubles = {str(self._landed.get()[1]) for _ in range(self._landed.qsize())}
            for trouble in sorted(troubles - {str(None), str(error)}):
                _logger.error(trouble)

    def _land(self, number: int, future: Future[Outcome | None]) -> None:
        try:
            if outcome := _outcome(future):
                with self._recording:
                    self.journal.end(number, self._conforming(outcome))
        except Exception as trouble:  # a callback's own errors would be logged and dropped
            self._landed.put((number, trouble))
        else:
            self._landed.put((number, None))

    def _conforming(self, outcome: Outcome) -> Outcome:
        if outcome.failure or (width := self.journal.width) in (None, outcome.width):
            return outcome
        return replace(
            outcome, failure=f"it gave {outcome.width} outputs, and earlier runs {width}"
        )


def _outcome(future: Future[Outcome | None]) -> Outcome | None:
    """None if the run was stopped before it ended, and so is still to be made."""
    if future.cancelled():
        return None
    error = future.exception()
    if isinstance(error, OSError):
        raise error  # the disk or the network is at fault, not the point
    if isinstance(error, Exception):  # the run took its worker down, or could not be sent to one
        log = "".join(traceback.format_exception(error))
        return Outcome(None, f"{type(error).__name__}: {error}", log)
    return None if error else future.result()
