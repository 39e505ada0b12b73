"""How much memory a job may plan on."""

from collections.abc import Iterator
from functools import cache

import psutil

from ..errors import InputError
from .control_groups import groups, text_of

_LIMITS_AND_USES = {  # in version 2 of control groups, and in version 1
    "memory.max": ("anon", "shmem"),
    "memory.limit_in_bytes": ("total_rss", "total_shmem"),
}


def available_bytes() -> int:
    """Free memory, or less under an address-space limit or that of a container or batch job."""
    free, process = psutil.virtual_memory().available, psutil.Process()
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free = min(free, limit - process.memory_info().vms)
    for limit, used in _control_groups():
        free = min(free, limit - max(used, process.memory_info().rss))
    return max(int(free), 0)


@cache
def capacity() -> int:
    """All the memory that this process could ever have, however much of it is free."""
    limits = [psutil.virtual_memory().total, *(limit for limit, _ in _control_groups())]
    if hasattr(process := psutil.Process(), "rlimit"):
        limits.append(process.rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def _control_groups() -> Iterator[tuple[int, int]]:
    """The limit and the use of this process's Linux control group, and of each above it.

    Cached files are not counted as use, since the kernel gives their memory back on demand.
    """
    for group in groups("memory"):
        for limit_file, uses in _LIMITS_AND_USES.items():
            if (limit := text_of(group / limit_file).strip()).isdigit():
                counts = map(str.split, text_of(group / "memory.stat").splitlines())
                yield int(limit), sum(int(count) for name, count in counts if name in uses)


def require(size: float, job: str, remedy: str) -> None:
    """Refuses, before anything is allocated, a job that needs `size` bytes it cannot have."""
    if size > 2**26 and size > (free := available_bytes()):
        raise InputError(
            f"{job} needs about {size / 1e9:.3g} GB of memory and {free / 1e9:.3g} GB is free; "
            f"{remedy}"
        )
