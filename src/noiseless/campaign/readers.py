"""How one output is found among the files that a run leaves."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

from ..tables.cells import parse_number
from .guard import STDOUT
from .printed import last_number, matched_number, quoted

_SAYS_NOTHING = re.compile(r"\s*(?:#|%|!|//).*|[-=+|:,;\s]*")  # a comment, a rule or a blank line


@dataclass(frozen=True)
class Reader:
    """By a pattern, a JSON key or a table's column; with none, the number that ends the last line.

    Solvers print as they iterate, so the last match and the last row are the ones that count. An
    earlier one never stands in for a last one that cannot be read.
    """

    file: str = STDOUT
    pattern: str | None = None  # a regular expression with one group
    key: str | None = None  # such as "forces.lift" or "modes.0"
    column: str | None = None

    def read(self, folder: Path, name: str = "") -> float:
        """Raises a ValueError that says what was found instead."""
        path = folder / self.file
        try:
            if self.column is not None:
                return _last_row(path, self.column)
            if self.key is not None:
                return _entry(_text(path), self.key)
            if self.pattern is not None:
                return matched_number(_text(path), self.pattern)
            return last_number(_text(path), name)
        except OSError as error:
            raise ValueError(f"{self.file} cannot be read: {error.strerror}") from error
        except ValueError as error:
            complaint = str(error).replace(str(path), self.file)
            is_named = complaint.startswith(self.file)
            raise ValueError(complaint if is_named else f"{self.file} {complaint}") from error


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _entry(text: str, key: str) -> float:
    try:
        entry = json.loads(text)
        for step in [key] if isinstance(entry, dict) and key in entry else key.split("."):
            entry = entry[int(step) if isinstance(entry, list) else step]
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"is not JSON with the key {key!r}") from error
    if (value := parse_number(str(entry))) is None:
        raise ValueError(f"has {quoted(json.dumps(entry))} under {key!r}, which is not a number")
    return value


def _last_row(path: Path, column: str) -> float:
    from ..tables.formats import read_table  # slow to import, and most studies need none
    from ..tables.names import ColumnFinder
    from ..tables.points import select_points

    table = read_table(path)
    if table.row_noun == "line":
        row, *below = _text(path).split("\n")[table.rows[-1] - 1 :]
        if remarks := [line for line in below if not _SAYS_NOTHING.fullmatch(line)]:
            raise ValueError(f"has {quoted(remarks[0])} below its last row")
        index = ColumnFinder(table)(column)
        if index is not None and math.isnan(table.columns[index].values[-1]):
            raise ValueError(f"ends in {quoted(row)}, which has no number for {column}")
    return float(select_points(table, [column], {})[-1, 0])
