"""The SQLite file under a journal: its tables, their migrations, and the lock on it."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ...errors import InputError

_APPLICATION = 0x4E4C534A  # "NLSJ", in the file's header

# Script k takes a journal from format version k to k + 1, and an empty file has version 0. So a new
# journal is made by the steps that migrate an old one. A released script is never edited.
# Points, values and figures are JSON, whose shortest decimals read back as the same doubles.
MIGRATIONS = [
    f"""
    PRAGMA application_id = {_APPLICATION};
    CREATE TABLE study (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY, point TEXT NOT NULL, round INTEGER NOT NULL,
        weight REAL NOT NULL, ended INTEGER UNIQUE, outputs TEXT, failure TEXT, log TEXT,
        seconds REAL
    );
    CREATE TABLE rounds (
        number INTEGER PRIMARY KEY, purpose TEXT NOT NULL, seen INTEGER NOT NULL,
        size INTEGER NOT NULL, until INTEGER, error TEXT, scatter TEXT
    );
    INSERT INTO study VALUES ('id', '"' || lower(hex(randomblob(16))) || '"');
    """,
    """
    ALTER TABLE rounds ADD COLUMN figures TEXT;
    ALTER TABLE runs ADD COLUMN gradients TEXT;
    """,
]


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


@contextmanager
def opened(path: Path | None, read_only: bool) -> Iterator[sqlite3.Connection]:
    """The journal at `path`, or one in memory, in the latest format.

    A file of any other kind is left as it is. A reader gets a copy, so that it migrates nothing
    under a campaign that is running.
    """
    if path and read_only and not path.is_file():
        raise InputError(f"journal: there is no file {path}")
    with closing(_connect(None if read_only else path)) as connection:
        if read_only:
            with closing(_connect(path)) as original:
                original.backup(connection)
        # EXTRA also syncs the folder, without which a power cut can undo the last commit.
        connection.execute("PRAGMA synchronous = EXTRA")
        is_new = not read_only and not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        if steps := ";".join(MIGRATIONS[0 if is_new else _version(connection, path) :]):
            connection.executescript(
                f"BEGIN; {steps}; PRAGMA user_version = {len(MIGRATIONS)}; COMMIT;"
            )
        connection.row_factory = sqlite3.Row
        yield connection


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The sole right to write the journal. The system drops it if this process dies.

    The lock is on a file beside the journal, so that the journal itself stays readable.
    """
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"journal: {path} must name a file in a folder that exists")
    lock = FileLock(f"{path}.lock", timeout=0.5)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"journal: {path} is in use by another campaign that is still running; "
            f"wait for that one or stop it"
        ) from None
    try:
        yield
    finally:
        lock.release()


def _connect(path: Path | None) -> sqlite3.Connection:
    return sqlite3.connect(path or ":memory:", timeout=30, check_same_thread=False)


def _version(connection: sqlite3.Connection, path: Path | None) -> int:
    if connection.execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
        raise InputError(f"journal: {path} is not a journal")
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > len(MIGRATIONS):
        raise InputError(
            f"journal: {path} was written by a newer noiseless, in format version {version}; "
            f"this one reads up to version {len(MIGRATIONS)}, so upgrade it"
        )
    return int(version)
