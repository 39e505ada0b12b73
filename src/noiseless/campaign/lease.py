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

_RENEWAL = 10.0  # seconds
_TERM = 300.0  # seconds; well above the time for which network file systems cache


@dataclass(frozen=True)
class Lease:
    path: str
    host: str
    pid: int

    def revoke(self) -> None:
        Path(self.path).unlink(missing_ok=True)


@contextmanager
def held(folder: Path, journal_id: str) -> Iterator[Lease]:
    """A new lease, renewed until the block ends. Those of the journal's earlier drivers end."""
    for stale in folder.glob(f".lease-{journal_id}-*"):
        stale.unlink(missing_ok=True)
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
        path.unlink(missing_ok=True)


class Watch:
    """A worker's view of a lease."""

    def __init__(self, lease: Lease, term: float = _TERM) -> None:
        self.lease, self.term = lease, term
        self.stamp, self.renewed = 0, time.monotonic()

    def has_lapsed(self) -> bool:
        try:
            with open(self.lease.path) as file:  # opening makes a network file system look again
                stamp = os.fstat(file.fileno()).st_mtime_ns
            if self.lease.host == socket.gethostname():
                os.kill(self.lease.pid, 0)  # sends nothing, but fails if there is no such process
                return False
        except (FileNotFoundError, ProcessLookupError):
            return True
        except OSError:
            stamp = self.stamp  # a passing fault is no reason to end an expensive run
        if stamp != self.stamp:  # only a change counts, since two machines' clocks differ
            self.stamp, self.renewed = stamp, time.monotonic()
        return time.monotonic() - self.renewed > self.term
