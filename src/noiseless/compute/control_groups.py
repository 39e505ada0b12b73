"""Linux's control groups, through which a container or a batch job limits this process."""

import os
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIP, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def groups(controller: str) -> Iterator[Path]:
    """The folder of this process's group, and of each above it, in version 1 and in version 2."""
    for line in text_of(_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount, own = _MOUNT / controller if controllers else _MOUNT, Path(path.lstrip("/"))
            yield from (mount / name for name in (own, *own.parents))


def text_of(*files: Path) -> str:
    """Of those that can be read. A group has only the files of its own version."""
    return "".join(file.read_text() for file in files if os.access(file, os.R_OK))
