"""How one output is found among the files that a run leaves."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...tables.cells import parse_number
from .guard import STDOUT
from .printed import last_number, matched_number, quoted

_SAYS_NOTHING = re.compile(r"\s*(?:#|%|!|//).*|[-=+|:,;\s]*")  # a comment, a rule or a blank line
_PRINTED = 1e-5  # of an abscissa's range: how far six printed digits may leave its ends


@dataclass(frozen=True, eq=False)
class WholeColumn:
    """A curve: a column at these values of another, or with no other, at each of so many rows."""

    column: str
    against: str | None
    at: tuple[float, ...]

    def outputs(self, name: str) -> list[str]:
        label = f"{self.against}=" if self.against else ""
        return [f"{name}_{label}{value:.10g}" for value in self.at]

    def read(self, path: Path) -> np.ndarray:
        names = [self.column, *filter(None, [self.against])]
        table = _columns(path, names)
        if len(lost := np.argwhere(~np.isfinite(table))):
            raise ValueError(f"has no number for {names[lost[0, 1]]} in row {lost[0, 0] + 1}")
        if self.against:
            return self._interpolated(table[:, 1], table[:, 0])
        if len(table) != len(self.at):
            raise ValueError(
                f"has {len(table)} rows, where `rows` is {len(self.at)}; if their number varies, "
                f"give `against` and `at` in its place"
            )
        return table[:, 0]

    def _interpolated(self, t: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Of rows at one abscissa, as a solver writes when it restarts a step, the last counts."""
        from scipy.interpolate import CubicSpline  # slow to import

        if (np.diff(t) > 0).any() and (np.diff(t) < 0).any():
            raise ValueError(f"has a column {self.against} that both rises and falls")
        knots, last = np.unique(t[::-1], return_index=True)
        low, high = min(self.at), max(self.at)
        if max(knots[0] - low, high - knots[-1]) > _PRINTED * (high - low):
            raise ValueError(
                f"has {self.against} from {knots[0]:g} to {knots[-1]:g}, but `at` is from {low:g} "
                f"to {high:g}"
            )
        return CubicSpline(knots, values[::-1][last])(self.at)


Curves = dict[WholeColumn, np.ndarray]  # those of one run that have been read already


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

    def read(self, folder: Path, name: str = "", curves: Curves | None = None) -> float:
        """Raises a ValueError that says what was found instead."""
        with self._complaining(path := folder / self.file):
            if self.column is not None:
                return _last_row(path, self.column)
            if self.key is not None:
                return _entry(_text(path), self.key)
            if self.pattern is not None:
                return matched_number(_text(path), self.pattern)
            return last_number(_text(path), name)

    @contextmanager
    def _complaining(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ValueError(f"{self.file} cannot be read: {error.strerror}") from error
        except ValueError as error:
            complaint = str(error).replace(str(path), self.file)
            is_named = complaint.startswith(self.file)
            raise ValueError(complaint if is_named else f"{self.file} {complaint}") from error


@dataclass(frozen=True)
class PointReader(Reader):
    """One point of a whole column, which is an output like any other."""

    curve: WholeColumn = field(kw_only=True)
    place: int = field(kw_only=True)

    def read(self, folder: Path, name: str = "", curves: Curves | None = None) -> float:
        curves = {} if curves is None else curves
        if self.curve not in curves:
            with self._complaining(path := folder / self.file):
                curves[self.curve] = self.curve.read(path)
        return float(curves[self.curve][self.place])


def read_outputs(readers: Mapping[str, Reader], folder: Path) -> list[float]:
    """The table of a curve is read once for all its points."""
    curves: Curves = {}
    return [reader.read(folder, name, curves) for name, reader in readers.items()]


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
    return float(_columns(path, [column])[-1, 0])


def _columns(path: Path, names: list[str]) -> np.ndarray:
    """Of a table that the program wrote to its end."""
    from ...tables.formats import read_table  # slow to import, and most studies need none
    from ...tables.names import ColumnFinder
    from ...tables.points import select_points

    table = read_table(path)
    if table.row_noun == "line":
        row, *below = _text(path).split("\n")[table.rows[-1] - 1 :]
        if remarks := [line for line in below if not _SAYS_NOTHING.fullmatch(line)]:
            raise ValueError(f"has {quoted(remarks[0])} below its last row")
        for name in names:
            index = ColumnFinder(table)(name)
            if index is not None and math.isnan(table.columns[index].values[-1]):
                raise ValueError(f"ends in {quoted(row)}, which has no number for {name}")
    return select_points(table, names, {})
