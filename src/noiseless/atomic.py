"""Writing a file so that a reader sees the old one or the new one, never half of either."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block succeeds.

    The temporary file has the same suffix, for writers that choose a format by it, and lies
    in the same folder, because a rename is atomic only within one file system.
    """
    if Path(path).is_char_device() or Path(path).is_fifo():
        yield Path(path)  # A rename would destroy /dev/null or a pipe, not write to it.
        return

    target = Path(path).resolve()  # Write through a link and leave the link in place.
    temporary = target.with_name(f".{uuid.uuid4().hex[:12]}.partial{target.suffix}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        if target.is_file():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
