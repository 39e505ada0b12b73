"""The SQLite file under a journal: its layout, its version, and the lock on it."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError

VERSION = 1
_APPLICATION = 0x4E4C534A  # "NLSJ", in the file's header

# Points, values and errors are JSON, whose shortest decimals read back as the same doubles.
_LAYOUT = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE study (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, point TEXT NOT NULL, round INTEGER NOT NULL, weight REAL NOT NULL,
    ended INTEGER UNIQUE, outputs TEXT, failure TEXT, log TEXT, seconds REAL
);
CREATE TABLE rounds (
    number INTEGER PRIMARY KEY, purpose TEXT NOT NULL, seen INTEGER NOT NULL, size INTEGER NOT NULL,
    until INTEGER, error TEXT, scatter TEXT
);
INSERT INTO study VALUES ('id', '"' || lower(hex(randomblob(16))) || '"');
COMMIT;
"""


@contextmanager
def explained(path: Path | None) -> Iterator[None]:
    """Turns SQLite's errors into ones that name the journal."""
    try:
        yield
    except sqlite3.OperationalError as error:
        reason = f"the journal cannot be used ({error}). The runs in it are safe"
        raise OSError(errno.EIO, reason, str(path)) from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"journal: {path} is not a journal, or is damaged ({error})") from error


def connect(path: Path | None, create: bool) -> sqlite3.Connection:
    """The journal at `path`, or one in memory. A file of any other kind is left as it is."""
    if path and not create and not path.is_file():
        raise InputError(f"journal: there is no file {path}")
    connection = sqlite3.connect(path or ":memory:", timeout=30, check_same_thread=False)
    try:
        # EXTRA also syncs the folder, without which a power cut can undo the last commit.
        connection.execute("PRAGMA synchronous = EXTRA")
        if create and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            connection.executescript(_LAYOUT)
        if connection.execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
            raise InputError(f"journal: {path} is not a journal")
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise InputError(
                f"journal: {path} was written by a newer noiseless, in format version {version}; "
                f"this one reads up to version {VERSION}, so upgrade it"
            )
    except BaseException:
        connection.close()
        raise
    return connection


def claim(path: Path) -> sqlite3.Connection:
    """The sole right to write the journal, until the result is closed or this process ends.

    It is a lock on an empty database beside the journal, so that the journal itself stays
    readable. The system drops it when its holder dies, and forked workers do not inherit it.
    """
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"journal: {path} must name a file in a folder that exists")
    lock = sqlite3.connect(f"{path}.lock", timeout=0.5, isolation_level=None)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise InputError(
            f"journal: {path} is in use by another campaign that is still running; "
            f"wait for that one or stop it"
        ) from None
    return lock
