"""A thread pool for loops that release the GIL.

Numba's own parallel layer is unsafe under threads or `fork`; this is safe under both.
"""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

import psutil
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

from ..errors import InputError
from .control_groups import groups, text_of

Task = TypeVar("Task")
Result = TypeVar("Result")

_is_spread = ContextVar("is_spread", default=False)


def core_count() -> int:
    """The cores that this process may use, given its affinity and its container's CPU quota."""
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    for group in groups("cpu"):
        files = (group / name for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"))
        match text_of(*files).split():
            case [quota, period] if quota.isdigit():  # no limit is "max" or -1
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores or 1


def thread_count() -> int:
    """One thread for each core, unless NOISELESS_THREADS says otherwise."""
    setting = os.environ.get("NOISELESS_THREADS", "").strip() or str(core_count())
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(
            f"NOISELESS_THREADS must be a whole number from 1 up, not {setting!r}; "
            f"unset it for one thread on each core"
        )
    return int(setting)


@cache
def _pool(process_id: int) -> ThreadPoolExecutor | None:
    """One pool a process: a forked child inherits its parent's pool but none of its threads."""
    _blas.keep_to_cores()
    return ThreadPoolExecutor(count, "noiseless") if (count := thread_count() - 1) else None


def spread(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`work` on every task, in order. Inside another `spread` it stays on its thread.

    The caller takes each task that no helper has begun, and so never waits for one to wake.
    """
    if len(tasks) < 2 or _is_spread.get() or not (pool := _pool(os.getpid())):
        return [work(task) for task in tasks]
    context = copy_context()  # which holds NumPy's handling of overflow
    context.run(_is_spread.set, True)

    def run(k: int) -> Result:
        return context.copy().run(work, tasks[k])

    offers = {k: pool.submit(run, k) for k in range(1, len(tasks))}
    try:
        own = {k: run(k) for k in range(len(tasks)) if not k or offers[k].cancel()}
        return [own[k] if k in own else offers[k].result() for k in range(len(tasks))]
    finally:
        for offer in offers.values():
            offer.cancel()


def distribute(
    work: Callable[[Task], Result], tasks: Sequence[Task], executor: Executor | None
) -> list[Result]:
    """`spread`, or the same through a user's executor, which may pickle `work` and the tasks."""
    return spread(work, tasks) if executor is None else list(executor.map(work, tasks))


def slices(count: int, size: int) -> list[slice]:
    """Consecutive runs of at most `size` indices that cover range(count)."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def hold_across_fork(lock: Any) -> None:
    """Makes a fork wait for the lock. A child would never get one that another thread had held."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )


_importing = threading.RLock()
hold_across_fork(_importing)


def import_whole(module: str) -> None:
    """Imports with forks held off. A child would hang on a module that was half imported."""
    with _importing:
        import_module(module)


class _Blas:
    """The threads of the BLAS libraries, whose limits are process-wide."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.libraries: Any = None
        self.requests = 0
        self.limit: Any = None
        hold_across_fork(self.lock)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """From 3.8, threadpoolctl heeds only the first thread to set a limit, until it lets go."""
        with self.lock:
            yield
            for library in self.libraries.lib_controllers:
                getattr(library, "clear_controlling_thread", lambda: None)()

    def keep_to_cores(self) -> None:
        """BLAS counts the machine's cores, and knows nothing of a container's quota."""
        with self._turn():
            if self.libraries is None:
                self.libraries = ThreadpoolController().select(user_api="blas")
                for library in self.libraries.lib_controllers:
                    library.set_num_threads(min(library.num_threads, core_count()))

    @contextmanager
    def serial(self) -> Iterator[None]:
        """A context in which BLAS runs on one thread. Overlapping requests are counted.

        BLAS threads spin while they wait for each other. That starves the pool, and beside one busy
        simulation it makes a job of many small products 5 to 30 times as slow.
        """
        self.keep_to_cores()
        with self._turn():
            if not self.requests:
                self.limit = self.libraries.limit(limits=1)
            self.requests += 1
        try:
            yield
        finally:
            with self._turn():
                self.requests -= 1
                if not self.requests:
                    self.limit.restore_original_limits()


_blas = _Blas()
serial_blas = _blas.serial
