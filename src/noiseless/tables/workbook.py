"""Tables in Excel workbooks."""

import csv
import io
import math
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import openpyxl
from numpy.typing import NDArray
from openpyxl.cell import Cell, WriteOnlyCell

from noiseless.errors import InputError
from noiseless.tables.layout import HEAD_LINES, NoTableError, find_layout
from noiseless.tables.lines import Line
from noiseless.tables.table import BLOCK_ROWS, Table
from noiseless.wording import listed

_MOST_ROWS = 1_048_576  # Excel's limit.


def read_workbook(path: Path, sheet: str | None) -> Iterator[Table]:
    """The table on the named sheet, or on the first visible sheet that has one, in blocks."""
    try:
        with path.open("rb") as file, closing(_open(file)) as workbook:
            yield from _read_first_table(_sheets(workbook, sheet, path), str(path))
    except (BadZipFile, KeyError, SyntaxError, zlib.error):  # XML errors are SyntaxErrors.
        raise InputError(f"{path} is damaged, or is not an Excel workbook.") from None


def _open(file: io.BufferedReader) -> Any:
    with warnings.catch_warnings(action="ignore"):  # They concern styles, which we do not read.
        try:
            return openpyxl.load_workbook(file, read_only=True, data_only=True)
        except ValueError as error:
            raise BadZipFile from error


def _values(sheet: Any) -> Iterator[tuple[Any, ...]]:
    try:
        yield from sheet.iter_rows(values_only=True)
    except ValueError as error:  # A cell's content is not of the type that it declares.
        raise BadZipFile from error


def _sheets(workbook: Any, name: str | None, path: Path) -> list[Any]:
    if name is None:
        return [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    named = [sheet for sheet in workbook.worksheets if sheet.title.casefold() == name.casefold()]
    if not named:
        raise InputError(
            f"{path} has no sheet {name!r}; it has {listed(workbook.sheetnames, most=8)}."
        )
    return named


def _read_first_table(sheets: Sequence[Any], source: str) -> Iterator[Table]:
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs record a wrong extent.
        rows = enumerate(_values(sheet), start=1)
        head = list(islice(rows, HEAD_LINES))
        width = max((len(values) for _, values in head), default=0)
        try:
            layout = find_layout([_line(*row, width) for row in head], source, ",", False, "row")
        except NoTableError:
            continue
        notes = layout.notes
        if len(sheets) > 1:
            notes += (f"Read the sheet {sheet.title!r}; --sheet chooses another.",)
        body = chain(head[layout.first_row - 1 :], rows)
        while block := [_line(*row, width) for row in islice(body, BLOCK_ROWS)]:
            table = layout.table(block)
            yield replace(table, notes=notes + table.notes)
            notes = ()
        return
    raise InputError(
        f"{source} has no sheet with rows of numbers. If its cells are formulas, open and save "
        "it in a spreadsheet program, so that their values are stored."
    )


def _line(number: int, values: Sequence[object], width: int) -> Line:
    """A row as it would stand in a CSV file. `str` of a float keeps every bit."""
    cells = ["" if value is None else " ".join(str(value).split()) for value in values]
    cells += [""] * (width - len(cells))
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(cells)
    return Line(number, text.getvalue(), cells)


@contextmanager
def workbook_writer(
    path: Path, names: Sequence[str]
) -> Iterator[Callable[[NDArray[np.float64]], None]]:
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    rows_written = 1

    def cell(text: str, data_type: str) -> Cell:
        # Left to itself, openpyxl rounds numbers to 16 digits and makes formulas of "=" text.
        typed = WriteOnlyCell(sheet, text)
        typed.data_type = data_type
        return typed

    def number(value: float) -> Cell | None:
        if math.isnan(value):
            return None
        return cell(repr(value), "n" if math.isfinite(value) else "s")

    def write(rows: NDArray[np.float64]) -> None:
        nonlocal rows_written
        rows_written += len(rows)
        if rows_written > _MOST_ROWS:
            raise InputError(f"A sheet holds at most {_MOST_ROWS:,} rows. Write CSV or Parquet.")
        for row in rows.tolist():
            sheet.append([number(value) for value in row])

    sheet.append([cell(name, "s") for name in names])
    try:
        yield write
    except BaseException:
        sheet.close()  # Or its half-written XML stream complains when it is collected.
        raise
    workbook.save(path)
