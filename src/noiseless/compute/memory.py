"""How much memory a job may plan on."""

import psutil

from ..errors import InputError


def available_bytes() -> int:
    """Free memory, or what is left under the process's address-space limit if that is less."""
    free, process = psutil.virtual_memory().available, psutil.Process()
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free = min(free, limit - process.memory_info().vms)
    return int(free)


def require(size: float, job: str, remedy: str) -> None:
    """Refuses, before anything is allocated, a job that needs `size` bytes it cannot have."""
    if size > 2**26 and size > (free := available_bytes()):
        raise InputError(
            f"{job} needs about {size / 1e9:.3g} GB of memory and {free / 1e9:.3g} GB is free; "
            f"{remedy}"
        )
