"""A small process that stands between a worker and one run of an external program.

It outlives a driver or worker that is killed outright, and so can do two things for them. It ends
the program and all its descendants when nobody waits for the result any more. And it leaves a
receipt in the folder of a run that ended, from which the run is recovered and not made again.

The order arrives as a line of JSON on standard input, which then stays open while the worker lives.
"""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from . import descendants
from .lease import Lease, Watch

RECEIPT, STDOUT, STDERR = ".receipt.json", "stdout.log", "stderr.log"

_POLL = 0.1  # seconds
_NO_LOCKS = "that is on a file system without locks; keep the runs' folder on another"

_signals: list[int] = []  # those that have asked this process to end


def receipt_in(folder: Path, key: str) -> dict[str, Any] | None:
    """How the run with this key ended, if it did."""
    try:
        receipt = json.loads((folder / RECEIPT).read_text())
    except (OSError, ValueError):
        return None
    return receipt if receipt["key"] == key else None


def carry_out(order: dict[str, Any], is_abandoned: Callable[[], bool]) -> None:
    folder = Path(order["folder"])
    # The guard of an earlier attempt may still be clearing up. A marker file in place of the lock
    # would outlast a kill, and hold up the next attempt for ever.
    with FileLock(folder.parent / ".locks" / folder.name, fallback_to_soft=False):
        if receipt_in(folder, order["key"]) or is_abandoned():
            return
        _prepare(folder, order["files"])
        start = time.monotonic()
        try:
            failure = _supervise(order["command"], folder, order["timeout"], is_abandoned)
            seconds = time.monotonic() - start
        finally:
            descendants.end()
        if failure is not None:
            receipt = {"key": order["key"], "failure": failure, "seconds": seconds}
            _write_receipt(folder, receipt, order["results"])


def _prepare(folder: Path, files: dict[str, str]) -> None:
    """An empty folder, so that no stale result can be read. An earlier one is moved aside."""
    if folder.exists():
        names = (folder.with_name(f"{folder.name}.attempt{k}") for k in count(1))
        folder.rename(next(name for name in names if not name.exists()))
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))


def _supervise(
    command: list[str], folder: Path, timeout: float | None, is_abandoned: Callable[[], bool]
) -> str | None:
    """Why the program failed; "" if it did not, and None if it was abandoned."""
    with open(folder / STDOUT, "wb") as out, open(folder / STDERR, "wb") as err:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
        try:
            program = subprocess.Popen(
                _resolved(command, folder), cwd=folder, **streams, **descendants.PROGRAM_OPTIONS
            )
        except OSError as error:  # this machine is at fault, and not the point
            raise OSError(f"{command[0]} could not be started: {error.strerror}") from error
    start = time.monotonic()
    while program.poll() is None:
        if is_abandoned():
            return None
        if timeout and time.monotonic() - start > timeout:
            return f"timed out after {timeout:g} s"
        with suppress(subprocess.TimeoutExpired):
            program.wait(_POLL)
    # A batch system ends a whole job, and its signal may yet reach this process. A program that
    # caught it first may have exited with any status, and even 0 with its results half made.
    status = program.returncode
    time.sleep(_POLL if status else _POLL / 5)
    if _signals or (status and is_abandoned()):
        return None
    return descendants.violent_end(status) or (f"exit status {status}" if status else "")


def _resolved(command: list[str], folder: Path) -> list[str]:
    """Windows neither looks in the run's folder nor on the PATH for a batch file by itself."""
    if os.name != "nt":
        return command
    program = shutil.which(folder / command[0]) or shutil.which(command[0]) or command[0]
    return [os.path.normpath(program), *command[1:]]


def _write_receipt(folder: Path, receipt: dict[str, Any], results: list[str]) -> None:
    """The results reach the disk before the receipt that vouches for them."""
    draft = folder / f"{RECEIPT}.partial"
    draft.write_text(json.dumps(receipt))
    for path in (*(folder / name for name in results), draft):
        with suppress(OSError), open(path, "r+b") as file:  # Windows syncs only what it may write
            os.fsync(file.fileno())
    draft.replace(folder / RECEIPT)


def main() -> None:
    order = json.loads(sys.stdin.readline())
    for each in descendants.ENDING_SIGNALS:
        signal.signal(each, lambda number, frame: _signals.append(number))
    descendants.adopt()
    watch = Watch(Lease(**order["lease"]))

    def is_abandoned() -> bool:
        worker_died = descendants.stdin_has_closed()
        return bool(_signals) or worker_died or watch.has_lapsed()

    try:
        carry_out(order, is_abandoned)
    except OSError as error:
        sys.exit(_NO_LOCKS if error.errno == errno.ENOSYS else str(error))


if __name__ == "__main__":
    main()
