"""Writing a file so that a reader sees the old one or the new one, never half of either."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block succeeds.

    The temporary file has the same suffix, for writers that choose a format by it, and lies
    in the same folder, because a rename is atomic only within one file system. If `path` cannot
    be replaced, the finished file is kept beside it, and the error says where.
    """
    if Path(path).is_char_device() or Path(path).is_fifo():
        yield Path(path)  # A rename would destroy /dev/null or a pipe, not write to it.
        return

    target = Path(path).resolve()  # Write through a link and leave the link in place.
    tag = uuid.uuid4().hex[:8]
    temporary = target.with_name(f".{tag}.partial{target.suffix}")
    try:
        temporary.touch(exist_ok=False)
        try:
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            if target.is_file():
                shutil.copymode(target, temporary)
        except BaseException:
            temporary.unlink(missing_ok=True)
            raise
    except OSError as error:
        if error.filename in (temporary, str(temporary)):
            error.filename = os.fspath(path)
        raise

    try:
        temporary.replace(target)
    except OSError as error:  # On Windows, any program that has the file open prevents it.
        kept = temporary
        with suppress(OSError):
            kept = temporary.rename(target.with_stem(f"{target.stem}-{tag}"))
        reason = (
            f"{error.strerror}. It cannot be replaced, perhaps because another program has it "
            f"open. The result is in {kept}"
        )
        raise OSError(error.errno, reason, os.fspath(path)) from None
