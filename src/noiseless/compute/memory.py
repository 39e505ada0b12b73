"""How much memory a job may plan on."""

import os
from pathlib import Path

import psutil

from ..errors import InputError


def available_bytes() -> int:
    """Free memory, or less under an address-space limit or that of a container or batch job."""
    free, process = psutil.virtual_memory().available, psutil.Process()
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free = min(free, limit - process.memory_info().vms)
    for limit in _group_limits():
        free = min(free, limit - process.memory_info().rss)
    return int(free)


def _group_limits() -> list[int]:
    """The memory limits of this process's Linux control group (version 2) and those above it."""
    membership = Path("/proc/self/cgroup")
    own = Path(membership.read_text().rpartition("0::/")[2].strip() if membership.exists() else "")
    files = [Path("/sys/fs/cgroup", group, "memory.max") for group in (own, *own.parents)]
    limits = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [int(limit) for limit in limits if limit.isdigit()]


def require(size: float, job: str, remedy: str) -> None:
    """Refuses, before anything is allocated, a job that needs `size` bytes it cannot have."""
    if size > 2**26 and size > (free := available_bytes()):
        raise InputError(
            f"{job} needs about {size / 1e9:.3g} GB of memory and {free / 1e9:.3g} GB is free; "
            f"{remedy}"
        )
