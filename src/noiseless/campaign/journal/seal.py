"""Checksums, by which a journal knows that it holds what was written. SQLite has none.

Each row has one, which says whether that row is sound. The seal is the sum of them all and of the
schema's, and so says whether a row is missing. A change moves it by the rows that changed alone.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from .pages import rows_in

_TABLES = ("study", "study_copy", "runs", "rounds")

# The checksums follow every statement, in its own transaction. The triggers are temporary, so they
# belong to the connection and no damage to the file can alter them.
_TRIGGERS = """
CREATE TEMP TRIGGER {table}_inserted AFTER INSERT ON {table} BEGIN
    UPDATE {table} SET checksum = {new} WHERE rowid = NEW.rowid;
    UPDATE seal SET total = total + {new};
END;
CREATE TEMP TRIGGER {table}_updated AFTER UPDATE OF {columns} ON {table} BEGIN
    UPDATE {table} SET checksum = {new} WHERE rowid = NEW.rowid;
    UPDATE seal SET total = total + {new} - {old};
END;
CREATE TEMP TRIGGER {table}_deleted AFTER DELETE ON {table} BEGIN
    UPDATE seal SET total = total - {old};
END;
"""
# No run means anything without the study, so it is kept twice, in pages of their own.
_COPYING = """
CREATE TEMP TRIGGER copy_inserted AFTER INSERT ON study BEGIN
    INSERT INTO study_copy (key, value) VALUES (NEW.key, NEW.value);
END;
CREATE TEMP TRIGGER copy_deleted AFTER DELETE ON study BEGIN
    DELETE FROM study_copy WHERE key = OLD.key;
END;
"""


def checksum(values: Iterable[Any]) -> int:
    """Numbers count as doubles, since SQLite stores a whole double as an integer."""
    plain = [value + 0.0 if isinstance(value, int | float) else value for value in values]
    return zlib.crc32(ascii(plain).encode())


def seal(connection: sqlite3.Connection, version: int) -> None:
    """Takes all that the journal now holds for sound, as after a migration."""
    total = _of_schema(connection)
    for table in _TABLES:
        sums = [(checksum(values), row_id) for row_id, _, *values in _rows(connection, table)]
        connection.executemany(f"UPDATE {table} SET checksum = ? WHERE rowid = ?", sums)
        total += sum(each for each, _ in sums)
    connection.execute("DELETE FROM seal")
    connection.execute("INSERT INTO seal (version, total) VALUES (?, ?)", (version, total))


def keep_sealed(connection: sqlite3.Connection) -> None:
    """From now on, each change through this connection renews what checksums it must."""

    def of_arguments(*values: Any) -> int:
        return checksum(v.decode() if isinstance(v, bytes) else v for v in values)

    connection.create_function("checksum_of", -1, of_arguments, deterministic=True)
    connection.execute("PRAGMA recursive_triggers = ON")  # or a REPLACE would delete unseen
    for table in _TABLES:
        types = _columns(connection, table)
        # Text goes as bytes, since Python would be given it only up to the first NUL.
        terms = [f"CAST(ROW.{c} AS BLOB)" if types[c] == "TEXT" else f"ROW.{c}" for c in types]
        call = f"checksum_of({', '.join(terms)})"
        new, old = call.replace("ROW", "NEW"), call.replace("ROW", "OLD")
        connection.executescript(
            _TRIGGERS.format(table=table, columns=", ".join(types), new=new, old=old)
        )
    connection.executescript(_COPYING)


def is_sealed(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'seal'").fetchone())


def sealed_versions(connection: sqlite3.Connection) -> list[int]:
    """The format version once more, by which a damaged header is told from a newer one."""
    return [version for (version,) in connection.execute("SELECT version FROM seal")]


def verify(connection: sqlite3.Connection) -> None:
    total = _of_schema(connection)
    for table in _TABLES:
        for row_id, stored, *values in _rows(connection, table):
            if stored != checksum(values):
                raise sqlite3.DatabaseError(f"row {row_id} of its {table} has changed")
            total += stored
    if connection.execute("SELECT total FROM seal").fetchall() != [(total,)]:
        raise sqlite3.DatabaseError("its checksums do not add up")


def sound_rows(data: bytes, layout: sqlite3.Connection) -> dict[str, list[dict[str, Any]]]:
    """By table, the rows in a damaged file's bytes that match their checksums.

    `layout` is a whole journal. A row's width tells its table, and its first column is its key.
    """
    tables = {table: list(_columns(layout, table)) for table in ("study", "runs", "rounds")}
    by_width = {len(columns) + 1: table for table, columns in tables.items()}
    found: dict[str, dict[Any, dict[str, Any]]] = {table: {} for table in tables}
    for row_id, row in rows_in(data):
        if table := by_width.get(len(row)):
            key = row_id if row[0] is None else row[0]
            if row[-1] == checksum(values := [key, *row[1:-1]]):
                found[table].setdefault(key, dict(zip(tables[table], values, strict=True)))
    return {table: list(rows.values()) for table, rows in found.items()}


def _columns(connection: sqlite3.Connection, table: str) -> dict[str, str]:
    """The type of each that the checksum covers."""
    columns = connection.execute(f"PRAGMA table_info({table})")
    return {name: kind for _, name, kind, *_ in columns if name != "checksum"}


def _rows(connection: sqlite3.Connection, table: str) -> Iterator[tuple[Any, ...]]:
    names = ", ".join(f'"{name}"' for name in _columns(connection, table))
    return connection.execute(f"SELECT rowid, checksum, {names} FROM {table}")


def _of_schema(connection: sqlite3.Connection) -> int:
    statement = "SELECT sql FROM sqlite_master WHERE name = ?"
    return checksum(connection.execute(statement, (table,)).fetchone() for table in _TABLES)
