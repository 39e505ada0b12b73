"""How much memory a job may plan on."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil

from ..errors import InputError

_MEMBERSHIP, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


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
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2
            limit_file, uses = "memory.max", ("anon", "shmem")
        elif "memory" in controllers.split(","):
            limit_file, uses = "memory.limit_in_bytes", ("total_rss", "total_shmem")
        else:
            continue
        own = Path(path.lstrip("/"))
        for group in (_MOUNT / controllers / name for name in (own, *own.parents)):
            if (limit := _text(group / limit_file).strip()).isdigit():
                counts = map(str.split, _text(group / "memory.stat").splitlines())
                yield int(limit), sum(int(count) for name, count in counts if name in uses)


def _text(file: Path) -> str:
    return file.read_text() if os.access(file, os.R_OK) else ""


def require(size: float, job: str, remedy: str) -> None:
    """Refuses, before anything is allocated, a job that needs `size` bytes it cannot have."""
    if size > 2**26 and size > (free := available_bytes()):
        raise InputError(
            f"{job} needs about {size / 1e9:.3g} GB of memory and {free / 1e9:.3g} GB is free; "
            f"{remedy}"
        )
