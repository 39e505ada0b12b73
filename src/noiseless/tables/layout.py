"""Where a table lies in a file of text or a sheet, judged from the first lines."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from noiseless.errors import InputError
from noiseless.tables.cells import is_missing, is_number, is_word, resembles_number
from noiseless.tables.header import Header, Shape, find_header, without_trailing_blanks
from noiseless.tables.lines import Line
from noiseless.tables.table import Column, Heading, Table
from noiseless.wording import listed

HEAD_LINES = 500

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_VECTOR = re.compile(r"\(+[-+]?[\d.]+(?:[Ee][-+]?\d+)?\s+[-+]?[\d.]")


class NoTableError(InputError):
    """The file or sheet has no rows of numbers."""


@dataclass(frozen=True)
class Layout:
    source: str
    row_noun: str
    headings: tuple[Heading, ...]
    header_cells: list[str]
    first_row: int
    least_cells: int
    numeric: frozenset[int]  # The columns that hold numbers in the first lines.
    decimal_comma: bool
    notes: tuple[str, ...]

    def table(self, lines: Iterable[Line]) -> Table:
        """The rows among these lines. Other text is noted, and a row out of shape is an error."""
        width = len(self.headings)
        rows, skipped = [], []
        for line in lines:
            if line.is_filler or line.cells == self.header_cells:
                continue
            fits = len(line.cells) >= self.least_cells and not any(line.cells[width:])
            if line.is_comment or not (fits or any(map(is_number, line.cells))):
                skipped.append(line)
            elif fits:
                rows.append(line)
            else:
                raise InputError(
                    f"{self.source}, {self.row_noun} {line.number}: found "
                    f"{len(without_trailing_blanks(line.cells))} cells where the table has "
                    f"{self.least_cells} columns. Write NaN for a missing value, and start a "
                    "remark with #."
                )
        padding = [""] * width
        grid = [(line.cells + padding)[:width] for line in rows]
        columns = tuple(
            Column.parse([cells[column] for cells in grid], self.decimal_comma)
            for column in range(width)
        )
        numbers = np.array([line.number for line in rows], dtype=np.int64)
        notes = self._report_skipped(skipped)
        return Table(self.source, self.headings, columns, numbers, notes, self.row_noun)

    def _report_skipped(self, lines: Sequence[Line]) -> tuple[str, ...]:
        # A remark in a log can say that the rows above it are out of date.
        remarks = [
            f"{self.row_noun} {line.number} ({line.text.strip()[:80]!r})"
            for line in lines
            if re.search(r"\w", line.text)
        ]
        return (f"Skipped text among the rows: {listed(remarks, most=3)}.",) if remarks else ()


def find_layout(
    head: Sequence[Line], source: str, separator: str, decimal_comma: bool, row_noun: str = "line"
) -> Layout:
    """The layout of the table that begins within these lines."""
    lines = [line for line in head if not line.is_filler]
    rows = [line for line in lines if not line.is_comment and any(map(is_number, line.cells))]
    if not rows:
        extent = f" in its first {HEAD_LINES} {row_noun}s" if len(head) == HEAD_LINES else ""
        raise NoTableError(
            f"{source} has no rows of plain numbers{extent}." if lines else f"{source} is empty."
        )
    if all(_VECTOR.search(line.text) for line in rows):
        raise InputError(
            f"{source}, {row_noun} {rows[0].number}: the values are vectors in parentheses. "
            "Give each component a column and a name of its own."
        )

    # Weighting by the count of numbers keeps a long preamble from outvoting a short table.
    widths = Counter(len(line.cells) for line in rows for cell in line.cells if is_number(cell))
    width = widths.most_common(1)[0][0]
    rows = [line for line in rows if len(line.cells) == width]
    rows = rows[rows.index(_first_sound_row(rows)) :]
    shape = Shape(width, max(len(without_trailing_blanks(line.cells)) for line in rows))
    numeric = frozenset(
        column for line in rows for column, cell in enumerate(line.cells) if is_number(cell)
    )

    start = _first_row(lines, lines.index(rows[0]), numeric)
    header = find_header(lines[:start], shape, separator)
    notes: tuple[str, ...] = ()
    if header is None and _names_are_numbers(lines[start], rows, numeric):
        start += 1
        header = find_header(lines[:start], shape, separator)
        notes = (f"Took {row_noun} {lines[start - 1].number} for the header; it holds numbers.",)
    if header is None:
        _refuse_unfit_header(lines[:start], shape, f"{source}, {row_noun}")
        header = Header(Line(0, "", []), (Heading(""),) * width)
    elif (last := lines[start - 1]) is not header.line and not last.is_comment:
        notes = (f"Took {row_noun} {last.number} for part of the header, such as units.",)

    named = without_trailing_blanks([heading.name for heading in header.headings])
    return Layout(
        source,
        row_noun,
        header.headings,
        header.line.cells,
        first_row=lines[start].number,
        least_cells=max(shape.filled, len(named)),
        numeric=numeric,
        decimal_comma=decimal_comma or _has_decimal_commas(rows, f"{source}, {row_noun}"),
        notes=notes,
    )


def _first_sound_row(rows: Sequence[Line]) -> Line:
    """The first row with the usual count of numbers, which a preamble such as `Runs,12` lacks."""
    counts = [sum(map(is_number, line.cells)) for line in rows]
    usual = max(set(counts), key=lambda count: count * counts.count(count))
    return next(line for line, count in zip(rows, counts, strict=True) if count >= usual)


def _first_row(lines: Sequence[Line], sound: int, numeric: frozenset[int]) -> int:
    """Go up from a sound row over the damaged ones, which must be reported and not lost."""
    start = sound
    for index in reversed(range(sound)):
        if lines[index].is_comment:
            continue
        if not _is_meant_as_row(lines[index], numeric):
            return start
        start = index
    # With no plain header above, lines of prose that happen to hold a number are a preamble.
    while lines[start].is_comment or (
        len(lines[start].cells) != len(lines[sound].cells) and any(map(is_word, lines[start].cells))
    ):
        start += 1
    return start


def _is_meant_as_row(line: Line, numeric: frozenset[int]) -> bool:
    if any(map(is_number, line.cells)):
        return True
    cells = [cell for column, cell in enumerate(line.cells) if column in numeric]
    # Single dashes below the names are the units of dimensionless columns.
    return not set(cells) <= {"-", ""} and all(
        is_missing(cell) or resembles_number(cell) for cell in cells
    )


def _names_are_numbers(first: Line, rows: Sequence[Line], numeric: frozenset[int]) -> bool:
    """Whether the first row is a header like `a,b,400,500`, or the `0,1,2` of a data frame."""
    if first is rows[-1] or len(first.cells) != len(rows[-1].cells) or first.is_comment:
        return False
    cells = [cell for cell in first.cells if cell]
    if len(cells) > 2 and cells == [str(column) for column in range(len(cells))]:
        return all(any("." in cell for cell in line.cells) for line in rows[1:])
    return any(is_word(first.cells[column]) for column in numeric) and any(map(is_number, cells))


def _refuse_unfit_header(above: Sequence[Line], shape: Shape, where: str) -> None:
    if above and not above[-1].is_comment:
        line = above[-1]
        raise InputError(
            f"{where} {line.number}: the header has {len(line.cells)} names but the rows have "
            f"{shape.filled} cells. Name every column, quote names that hold the separator, and "
            "do not use commas both as decimal marks and as separators. If the line is a title, "
            "start it with #."
        )


def _has_decimal_commas(rows: Sequence[Line], where: str) -> bool:
    numbers = [(line.number, cell) for line in rows for cell in line.cells if is_number(cell)]
    commas = [(number, cell) for number, cell in numbers if "," in cell]
    if len(commas) <= sum("." in cell for _, cell in numbers):
        return False
    if all(_THOUSANDS.fullmatch(cell) for _, cell in commas):
        number, cell = commas[0]
        raise InputError(
            f"{where} {number}: the comma in {cell!r} could be a decimal mark or a thousands "
            "separator. Pass --decimal-comma if it is the first; remove it if it is the second."
        )
    return True
