"""Whatever makes the runs: this thread, an executor, a pool of processes or a Dask cluster."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from typing import Any
from weakref import WeakSet

from ...arguments import whole
from ...compute.threads import core_count
from ...errors import InputError

Task = Callable[[], Any]

_CENSUS = 2.0  # seconds between counts of a cluster's workers

_logger = logging.getLogger("noiseless")


@contextmanager
def workers_of(executor: Any, count: int | None) -> Iterator["Workers"]:
    """From the arguments `executor` and `workers`. An executor that was given is left open."""
    count = None if count is None else whole(count, "workers")
    if hasattr(executor, "get_executor"):
        yield Cluster(executor, count)
    elif isinstance(executor, ProcessPoolExecutor):
        with closing(Processes(executor, count)) as processes:
            yield processes
    elif isinstance(executor, Executor):
        yield Workers(executor, count)
    elif executor is not None:
        raise InputError(
            f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r}"
        )
    elif count in (None, 1):
        yield Workers(_CallingThread(), 1)
    else:
        threads = ThreadPoolExecutor(count, "noiseless-run")
        try:
            yield Workers(threads, count)
        finally:
            threads.shutdown(wait=False)


class Workers:
    """An executor, and how many runs to keep on it."""

    are_absent = False  # so that no run can start or end for now

    def __init__(self, executor: Executor, count: int | None) -> None:
        self.executor = executor
        self.count: int = count or getattr(executor, "_max_workers", None) or core_count()

    def submit(self, task: Task) -> Future[Any]:
        return self.executor.submit(task)

    def check(self) -> None:
        """Brings `count` and `are_absent` up to date. Raises an OSError if all is lost."""

    def died_alone(self, future: Future[Any]) -> bool:
        """Whether the task's process was sound, had nothing else to do, and died during it."""
        return False


class Processes(Workers):
    """A ProcessPoolExecutor, in which one dead process fails every task and the pool itself.

    From then on each task gets a pool of one process, made like the first. So another death costs
    the other runs nothing, and shows which run it came with.
    """

    def __init__(self, executor: ProcessPoolExecutor, count: int | None) -> None:
        super().__init__(executor, count)
        self._is_broken = False
        self._pools: dict[ProcessPoolExecutor, Future[Any]] = {}  # each with its latest task
        self._alone: WeakSet[Future[Any]] = WeakSet()

    def submit(self, task: Task) -> Future[Any]:
        if not self._is_broken:
            try:
                return self.executor.submit(task)
            except BrokenProcessPool:
                self._is_broken = True
                _logger.warning("A process died and broke the pool. The runs go on in new ones.")
        pool = self._idle_pool()
        self._pools[pool] = pool.submit(callable, task)
        self._pools[pool].result()  # the process has started, and can load the task
        future = self._pools[pool] = pool.submit(task)
        self._alone.add(future)
        return future

    def died_alone(self, future: Future[Any]) -> bool:
        return future in self._alone and _broke(future)

    def close(self) -> None:
        for pool in self._pools:
            pool.shutdown(wait=False)

    def _idle_pool(self) -> ProcessPoolExecutor:
        self._pools = {pool: last for pool, last in self._pools.items() if not _broke(last)}
        idle = next((pool for pool, last in self._pools.items() if last.done()), None)
        first: Any = self.executor  # which has no public way to tell how it was made
        return idle or ProcessPoolExecutor(
            1, first._mp_context, first._initializer, first._initargs
        )


class Cluster(Workers):
    """A Dask client. Its workers come and go, and by default their threads set the count."""

    def __init__(self, client: Any, count: int | None) -> None:
        super().__init__(client.get_executor(pure=False), count or 1)
        self._client, self._is_counted, self._next_census = client, count is None, 0.0
        self.check()

    def submit(self, task: Task) -> Future[Any]:
        import cloudpickle  # which Dask brings

        # The scheduler unpickles what it passes on, and need not have noiseless or the simulator.
        # So it gets bytes, and a local function, which is pickled by value.
        def run_pickled(payload: bytes) -> Any:
            import pickle

            return pickle.loads(payload)()

        return self.executor.submit(run_pickled, cloudpickle.dumps(task))

    def check(self) -> None:
        if self._client.status != "running":
            self.are_absent = True
            raise OSError(
                "the connection to the Dask scheduler was lost. The runs that ended are kept, and "
                "none counts as failed for this."
            )
        if time.monotonic() < self._next_census:
            return
        threads = sum(self._client.nthreads().values())
        if not threads and not self.are_absent:
            _logger.warning("Waiting for workers: the Dask cluster has none at present.")
        self.are_absent, self._next_census = not threads, time.monotonic() + _CENSUS
        if self._is_counted:
            self.count = threads or self.count


class _CallingThread(Executor):
    """Runs each task at once, where Ctrl-C and debuggers reach it."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*args, **kwargs))
        return future


def _broke(future: Future[Any]) -> bool:
    ended = future.done() and not future.cancelled()
    return ended and isinstance(future.exception(), BrokenProcessPool)
