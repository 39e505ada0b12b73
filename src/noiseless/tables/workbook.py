"""Tables in Excel workbooks."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import openpyxl
from numpy.typing import NDArray
from openpyxl.cell import Cell, WriteOnlyCell

from noiseless.errors import InputError
from noiseless.tables.arrow import Levels
from noiseless.tables.body import read_body
from noiseless.tables.layout import HEAD_LINES, NoTableError, find_layout
from noiseless.tables.lines import Line, join_cells
from noiseless.tables.notation import is_doubtful
from noiseless.tables.sheets import MOST_COLUMNS, MOST_ROWS, Sheets
from noiseless.tables.table import Heading, Table


def read_workbook(path: Path, sheet: str | None, decimal_comma: bool) -> Iterator[Table]:
    """The table on the named sheet, or on the first visible sheet that has one, in blocks."""
    with path.open("rb") as file:
        workbook = Sheets(file, path)
        titles = workbook.titles(sheet)
        for title in titles:
            rows = enumerate(workbook.rows(title), start=1)
            head = list(islice(rows, HEAD_LINES))
            width = max((len(values) for _, values in head), default=0)
            lines = [_line(*row, width) for row in head]
            try:
                layout = find_layout(lines, str(path), ",", decimal_comma, "row")
            except NoTableError:
                continue
            hidden = workbook.hidden_columns(title)
            headings = (_heading(old, k in hidden) for k, old in enumerate(layout.headings))
            choice = f"Read the sheet {title!r}; --sheet chooses another."
            notes = (*layout.notes, choice) if len(titles) > 1 else layout.notes
            layout = replace(layout, headings=tuple(headings), notes=notes)
            lines_to_end = chain(lines, (_line(*row, width) for row in rows))
            yield from read_body(((line.number, line.text) for line in lines_to_end), layout)
            return
    raise InputError(f"{path} has no sheet with rows of numbers.")


def _cell(value: object) -> str:
    """`str` of a float keeps every bit. An exponent keeps 1.234 from ever being read as 1234."""
    text = "" if value is None else " ".join(str(value).split())
    return f"{text}e0" if isinstance(value, float) and is_doubtful(text) else text


def _heading(heading: Heading, hidden: bool) -> Heading:
    name = heading.name.removesuffix("e0")
    return replace(heading, name=name if is_doubtful(name) else heading.name, hidden=hidden)


def _line(number: int, values: Sequence[object], width: int) -> Line:
    """A row as it would stand in a CSV file."""
    cells = list(map(_cell, values))
    cells += [""] * (width - len(cells))
    return Line(number, join_cells(cells, ","), cells)


@contextmanager
def workbook_writer(
    path: Path, names: Sequence[str], levels: Levels
) -> Iterator[Callable[[NDArray[np.float64]], None]]:
    if len(names) > MOST_COLUMNS:
        raise InputError(
            f"A sheet holds at most {MOST_COLUMNS:,} columns, and the result has {len(names):,}. "
            "Write CSV or Parquet."
        )
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    rows_written = 1

    def cell(text: str, data_type: str) -> Cell:
        # Left to itself, openpyxl rounds numbers to 16 digits and makes formulas of "=" text.
        typed = WriteOnlyCell(sheet, text)
        typed.data_type = data_type
        return typed

    def entry(name: str, value: float) -> Cell | bool | None:
        if math.isnan(value):
            return None
        if name in levels and isinstance(value := levels[name][int(value)], str | bool):
            return cell(value, "s") if isinstance(value, str) else value
        return cell(repr(value), "n" if math.isfinite(value) else "s")

    def write(rows: NDArray[np.float64]) -> None:
        nonlocal rows_written
        rows_written += len(rows)
        if rows_written > MOST_ROWS:
            raise InputError(f"A sheet holds at most {MOST_ROWS:,} rows. Write CSV or Parquet.")
        for row in rows.tolist():
            sheet.append(list(map(entry, names, row)))

    sheet.append([cell(name, "s") for name in names])
    try:
        yield write
    except BaseException:
        sheet.close()  # Or its half-written XML stream complains when it is collected.
        raise
    workbook.save(path)
