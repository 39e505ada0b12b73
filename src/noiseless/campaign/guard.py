"""A small process that stands between a worker and one run of an external program.

It outlives a driver or worker that is killed outright, and so can do two things for them. It ends
the program and all its descendants when nobody waits for the result any more. And it leaves a
receipt in the folder of a run that ended, from which the run is recovered and not made again.

The order arrives as a line of JSON on standard input, which then stays open while the worker lives.
"""

import ctypes
import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from .lease import Lease, Watch

RECEIPT, STDOUT, STDERR = ".receipt.json", "stdout.log", "stderr.log"

_POLL = 0.1  # seconds
_GRACE = 2.0  # seconds between asking a program to end and killing it
_PR_SET_CHILD_SUBREAPER = 36


def receipt_in(folder: Path, key: str) -> dict[str, Any] | None:
    """How the run with this key ended, if it did."""
    try:
        receipt = json.loads((folder / RECEIPT).read_text())
    except (OSError, ValueError):
        return None
    return receipt if receipt["key"] == key else None


def carry_out(order: dict[str, Any], is_abandoned: Callable[[], bool]) -> None:
    import fcntl  # not on Windows, where the rest of the package works

    folder = Path(order["folder"])
    with open(folder.parent / ".lock", "a") as lock:
        # One byte for each run. The guard of an earlier attempt may still be clearing up.
        fcntl.lockf(lock, fcntl.LOCK_EX, 1, order["number"])
        if receipt_in(folder, order["key"]) or is_abandoned():
            return
        _prepare(folder, order["files"])
        start = time.monotonic()
        try:
            failure = _supervise(order["command"], folder, order["timeout"], is_abandoned)
            seconds = time.monotonic() - start
        finally:
            _end_descendants()
        if failure is not None:
            receipt = {"key": order["key"], "failure": failure, "seconds": seconds}
            _sign(folder, receipt, order["results"])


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
        try:  # in a group of its own, since a script may signal its whole group as it ends
            program = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                process_group=0,
            )
        except OSError as error:
            return f"{command[0]} could not be started: {error.strerror}"
    start = time.monotonic()
    while program.poll() is None:
        if is_abandoned():
            return None
        if timeout and time.monotonic() - start > timeout:
            return f"timed out after {timeout:g} s"
        with suppress(subprocess.TimeoutExpired):
            program.wait(_POLL)
    if program.returncode >= 0:
        return f"exit status {program.returncode}" if program.returncode else ""
    time.sleep(_POLL)  # a batch system ends a whole job, and its signal may yet reach this process
    cause = signal.strsignal(-program.returncode)
    return None if is_abandoned() else f"ended by signal {-program.returncode} ({cause})"


def _end_descendants() -> None:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return
    import psutil  # most runs leave nothing behind, and this import would double their overhead

    ending = signal.SIGTERM  # first, so that a launcher such as mpirun can end its remote ranks
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.Error):
                process.send_signal(ending)
        psutil.wait_procs(descendants, _GRACE)
        ending = signal.SIGKILL


def _sign(folder: Path, receipt: dict[str, Any], results: list[str]) -> None:
    """The results reach the disk before the receipt that vouches for them."""
    draft = folder / f"{RECEIPT}.partial"
    draft.write_text(json.dumps(receipt))
    for path in (*(folder / name for name in results), draft):
        with suppress(OSError), open(path, "rb") as file:
            os.fsync(file.fileno())
    draft.replace(folder / RECEIPT)


def main() -> None:
    order, signals = json.loads(sys.stdin.readline()), []
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, lambda number, frame: signals.append(number))
    if sys.platform == "linux":  # descendants that lose their parent become ours, not init's
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    watch = Watch(Lease(**order["lease"]))

    def is_abandoned() -> bool:
        worker_died = select.select([sys.stdin], [], [], 0)[0]  # its pipe has closed
        return bool(signals or worker_died) or watch.has_lapsed()

    try:
        carry_out(order, is_abandoned)
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
