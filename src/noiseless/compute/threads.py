"""A thread pool for loops that release the GIL.

Numba's own parallel layer is unsafe under threads or `fork`; this is safe under both.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

_thread = threading.local()


def core_count() -> int:
    """The cores that this process may use, given its affinity and its container's CPU quota."""
    from loky import cpu_count  # a small prediction starts no threads, and need not wait for it

    return cpu_count()


def thread_count() -> int:
    """One thread for each core, unless NOISELESS_THREADS says otherwise."""
    return int(os.environ.get("NOISELESS_THREADS") or core_count())


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child inherits its parent's pool but none of its threads."""
    return ThreadPoolExecutor(thread_count(), "noiseless", lambda: setattr(_thread, "pooled", True))


def spread(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`work` on every task, in order. Inside another `spread` it stays on its thread."""
    if len(tasks) < 2 or getattr(_thread, "pooled", False):
        return [work(task) for task in tasks]
    return list(_pool(os.getpid()).map(work, tasks))


def distribute(
    work: Callable[[Task], Result], tasks: Sequence[Task], executor: Executor | None
) -> list[Result]:
    """`spread`, or the same through a user's executor, which may pickle `work` and the tasks."""
    return spread(work, tasks) if executor is None else list(executor.map(work, tasks))


def slices(count: int, size: int) -> list[slice]:
    """Consecutive runs of at most `size` indices that cover range(count)."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


class _SerialBlas:
    """Holds BLAS to one thread while anyone asks for it.

    Idle BLAS threads spin, which starves the pool when small factorisations alternate with
    fused loops. The limit is process-wide, so overlapping requests are counted.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.requests = 0
        self.controller = ThreadpoolController()
        self.limit: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        with self.lock:
            if not self.requests:
                self.limit = self.controller.limit(limits=1, user_api="blas")
            self.requests += 1
        try:
            yield
        finally:
            with self.lock:
                self.requests -= 1
                if not self.requests:
                    self.limit.restore_original_limits()


@cache
def _blas(process_id: int) -> _SerialBlas:
    return _SerialBlas()


def serial_blas() -> Any:
    """A context in which BLAS runs on one thread."""
    return _blas(os.getpid()).held()
