"""How one output is found among the files that a run leaves."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from ..tables.cells import parse_number
from .guard import STDOUT


@dataclass(frozen=True)
class Reader:
    """By a pattern, a JSON key or a table's column; with none, the last number of the last line.

    Solvers print as they iterate, so the last match and the last row are the ones that count.
    """

    file: str = STDOUT
    pattern: str | None = None  # a regular expression with one group
    key: str | None = None  # such as "forces.lift" or "modes.0"
    column: str | None = None

    def read(self, folder: Path) -> float:
        """Raises a ValueError that says what was not found."""
        try:
            cell = self._cell(folder / self.file)
        except OSError as error:
            raise ValueError(f"{self.file} cannot be read: {error.strerror}") from error
        if (value := parse_number(cell)) is None:
            raise ValueError(f"{self.file} has {cell[:60]!r} where a number should be")
        return value

    def _cell(self, path: Path) -> str:
        if self.column is not None:
            from ..tables.formats import read_table  # slow to import, and most studies need none
            from ..tables.points import select_points

            return str(select_points(read_table(path), [self.column], {})[-1, 0])
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if self.key is not None:
            return self._entry(text, self.key)
        if self.pattern is not None:
            if not (matches := re.findall(self.pattern, text, re.MULTILINE)):
                raise ValueError(f"nothing in {self.file} matches '{self.pattern}'")
            return str(matches[-1])
        line = text.strip().rpartition("\n")[2]
        numbers = [word for word in re.split(r"[\s,;:=]+", line) if parse_number(word) is not None]
        return numbers[-1] if numbers else line

    def _entry(self, text: str, key: str) -> str:
        try:
            entry = json.loads(text)
            for step in [key] if isinstance(entry, dict) and key in entry else key.split("."):
                entry = entry[int(step) if isinstance(entry, list) else step]
        except (ValueError, LookupError, TypeError) as error:
            raise ValueError(f"{self.file} is not JSON with the key {key!r}") from error
        return str(entry)
