"""How a run on any machine learns that its driver has stopped: a file in the shared folder."""

import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_RENEWAL = 10.0  # seconds
_TERM = 300.0  # seconds; well above the time for which network file systems cache


@dataclass(frozen=True)
class Lease:
    """It holds while its file is there and empty, and the driver lives or keeps touching it."""

    path: str
    host: str
    pid: int

    def revoke(self) -> None:
        _revoke(Path(self.path))


@contextmanager
def held(folder: Path, journal_id: str) -> Iterator[Lease]:
    """A new lease, renewed until the block ends. Those of the journal's earlier drivers end."""
    for stale in folder.glob(f".lease-{journal_id}-*"):
        _revoke(stale)
    path, over = folder / f".lease-{journal_id}-{uuid.uuid4().hex}", threading.Event()
    path.touch()

    def renew() -> None:
        while not over.wait(_RENEWAL):
            with suppress(OSError):
                os.utime(path)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield Lease(str(path), socket.gethostname(), os.getpid())
    finally:
        over.set()
        _revoke(path)


class Watch:
    """A worker's view of a lease."""

    def __init__(self, lease: Lease, term: float = _TERM) -> None:
        self.lease, self.term = lease, term
        self.stamp, self.renewed = 0, time.monotonic()
        # A container may share the driver's host name, and not its processes.
        self.sees_driver = lease.host == socket.gethostname() and psutil.pid_exists(lease.pid)

    def has_lapsed(self) -> bool:
        try:
            with open(self.lease.path) as file:  # opening makes a network file system look again
                status = os.fstat(file.fileno())
        except FileNotFoundError:
            return True
        except OSError:
            pass  # a passing fault is no reason to end an expensive run
        else:
            if status.st_size:
                return True
            if status.st_mtime_ns != self.stamp:  # only a change counts, since clocks differ
                self.stamp, self.renewed = status.st_mtime_ns, time.monotonic()
        if self.sees_driver:
            return not psutil.pid_exists(self.lease.pid)
        return time.monotonic() - self.renewed > self.term


def _revoke(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except PermissionError:  # Windows deletes no file that a guard has open
        path.write_text("revoked")
