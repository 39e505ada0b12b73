"""The SQLite file under a journal: its tables, their migrations, its soundness and its lock."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...errors import InputError
from ...wording import counted
from . import seal
from .pages import PAGE_SIZE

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
    """
    ALTER TABLE study ADD COLUMN checksum INTEGER;
    ALTER TABLE runs ADD COLUMN checksum INTEGER;
    ALTER TABLE rounds ADD COLUMN checksum INTEGER;
    CREATE TABLE study_copy (key TEXT NOT NULL, value TEXT NOT NULL, checksum INTEGER);
    INSERT INTO study_copy SELECT * FROM study;
    CREATE TABLE seal (version INTEGER NOT NULL, total INTEGER NOT NULL);
    """,
]
_FIRST_SEALED = 3  # the version from which a journal has checksums

_SETTINGS = f"""
PRAGMA synchronous = EXTRA;  -- also syncs the folder, or a power cut could undo the last commit
PRAGMA secure_delete = ON;  -- or a salvage could bring back rows that were deleted
PRAGMA page_size = {PAGE_SIZE};
PRAGMA temp_store = MEMORY;
"""

Rows = dict[str, list[dict[str, Any]]]  # by table


class Damaged(InputError):
    """The file does not hold what a journal wrote to it."""


@contextmanager
def explained(path: Path | None) -> Iterator[None]:
    """Turns SQLite's errors into ones that name the journal."""
    try:
        yield
    except sqlite3.OperationalError as error:
        reason = f"the journal cannot be used ({error}). The runs in it are safe"
        raise OSError(errno.EIO, reason, str(path)) from error
    except sqlite3.DatabaseError as error:
        raise Damaged(_damage_in_words(path, error)) from error


@contextmanager
def opened(path: Path | None, read_only: bool) -> Iterator[sqlite3.Connection]:
    """The journal at `path`, or one in memory, in the latest format.

    A file that is damaged, or of any other kind, is left as it is. A reader gets a copy, so that it
    migrates nothing under a campaign that is running.
    """
    if path and read_only and not path.is_file():
        raise InputError(f"journal: there is no file {path}")
    with closing(_connect(path)) as original, closing(_connect(None)) as copy:
        with _suspecting_damage():
            is_new = not read_only and _is_bare(original)
            original.backup(copy)
            version = 0 if is_new else _verified_version(copy, path)
        connection, unused = (copy, original) if read_only else (original, copy)
        unused.close()
        connection.executescript(_SETTINGS)
        _migrate(connection, version)
        seal.keep_sealed(connection)
        connection.row_factory = sqlite3.Row
        yield connection


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The sole right to write the journal. The system drops it if this process dies.

    The lock is on a file beside the journal, so that the journal itself stays readable.
    """
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"journal: {path} must name a file in a folder that exists")
    # A marker file in place of the lock would outlast a kill.
    lock = FileLock(f"{path}.lock", timeout=0.5, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"journal: {path} is in use by another campaign that is still running; "
            f"wait for that one or stop it"
        ) from None
    except OSError as error:
        if error.errno != errno.ENOSYS:
            raise
        raise InputError(
            f"journal: {path} is on a file system without locks; keep it on another"
        ) from None
    try:
        yield
    finally:
        lock.release()


def sound_rows(path: Path) -> Rows:
    """Those that match their checksums, however the rest of the file is damaged."""
    with opened(None, read_only=False) as layout:
        return seal.sound_rows(path.read_bytes(), layout)


def create(path: Path, rows: Rows) -> None:
    """A new journal with these rows."""
    with opened(path, read_only=False) as connection, connection:
        for table, entries in rows.items():
            for row in entries:
                names, marks = ", ".join(row), ", ".join("?" * len(row))
                connection.execute(
                    f"REPLACE INTO {table} ({names}) VALUES ({marks})", [*row.values()]
                )


def _connect(path: Path | None) -> sqlite3.Connection:
    return sqlite3.connect(path or ":memory:", timeout=30, check_same_thread=False)


def _pragma(connection: sqlite3.Connection, name: str) -> Any:
    return connection.execute(f"PRAGMA {name}").fetchone()[0]


def _is_bare(connection: sqlite3.Connection) -> bool:
    """Having no tables is not enough, since damage can hide them."""
    has_tables = connection.execute("SELECT 1 FROM sqlite_master").fetchone()
    return not has_tables and _pragma(connection, "application_id") != _APPLICATION


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    """In one transaction."""
    if steps := ";".join(MIGRATIONS[version:]):
        latest = len(MIGRATIONS)
        with connection:
            connection.executescript(f"BEGIN; {steps}; PRAGMA user_version = {latest};")
            seal.seal(connection, latest)


def _verified_version(connection: sqlite3.Connection, path: Path | None) -> int:
    """Of a copy in memory."""
    if _pragma(connection, "application_id") != _APPLICATION:
        raise sqlite3.DatabaseError("its header does not have a journal's mark")
    version = int(_pragma(connection, "user_version"))
    if seal.is_sealed(connection):
        is_consistent = seal.sealed_versions(connection) == [version]
    else:
        is_consistent = 0 < version < _FIRST_SEALED or version > len(MIGRATIONS)
    if not is_consistent:
        raise sqlite3.DatabaseError(f"its header gives format version {version}, which it is not")
    if version > len(MIGRATIONS):
        raise InputError(
            f"journal: {path} was written by a newer noiseless, in format version {version}; "
            f"this one reads up to version {len(MIGRATIONS)}, so upgrade it"
        )
    if (finding := _pragma(connection, "integrity_check(1)")) != "ok":
        raise sqlite3.DatabaseError(finding.splitlines()[-1])
    if version >= _FIRST_SEALED:
        seal.verify(connection)
    connection.execute(f"PRAGMA user_version = {version}")  # a damaged header can forbid writing
    return version


@contextmanager
def _suspecting_damage() -> Iterator[None]:
    """While a journal is verified, only a lock or a failing disk is not the fault of the file."""
    try:
        yield
    except sqlite3.OperationalError as error:
        # Python's own complaint, of text that is not UTF-8, has no code.
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
        if code not in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_READONLY):
            raise
        raise sqlite3.DatabaseError(f"{error!s:.80}") from error
    except UnicodeDecodeError as error:  # SQLite's complaint quotes the damage
        raise sqlite3.DatabaseError("its schema is not text") from error


def _damage_in_words(path: Path | None, error: Exception) -> str:
    runs = sound_rows(path)["runs"] if path else []
    if not runs:
        return (
            f"journal: {path} is not a journal, or is damaged ({error}). No run in it can be shown "
            f"to be sound, and it has been left as it is"
        )
    ended = sum(run["ended"] is not None for run in runs)
    return (
        f"journal: {path} is damaged ({error}), and has been left as it is. It still holds "
        f"{counted(ended, 'sound run')}. To read those or go on from them, call "
        f"nl.salvage_journal on it, or for a study add --salvage; the damaged file is kept"
    )
