"""The cells of a workbook's sheets, as openpyxl gives them row by row."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import openpyxl
from openpyxl.xml.functions import fromstring, iterparse
from propcache.api import cached_property

from noiseless.errors import InputError, ignoring
from noiseless.tables.cells import is_formula
from noiseless.wording import listed

# What comes of a part that is missing, cut short, or not of the type that it declares.
_DAMAGE = (
    BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    SyntaxError,
    LookupError,
    TypeError,
    ValueError,
)
MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384  # Excel's limits.
_TRUE = ("1", "true")


class Sheets:
    """An open workbook. openpyxl shows either formulas or their values, so it may be read twice."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file, self._path = file, path
        self._as_typed = self._open(data_only=False)

    def titles(self, name: str | None) -> list[str]:
        """The title of the named sheet, or those of all the visible ones."""
        sheets = self._as_typed.worksheets
        if name is None:
            return [sheet.title for sheet in sheets if sheet.sheet_state == "visible"]
        titles = [sheet.title for sheet in sheets]
        if named := [title for title in titles if title.casefold() == name.casefold()]:
            return named
        raise InputError(f"{self._path} has no sheet {name!r}; it has {listed(titles, most=8)}.")

    def rows(self, title: str) -> Iterator[list[object]]:
        """Each row's values. A formula that was never worked out stays text that starts with =."""
        stored, passed = self._stored_rows(title), 0
        is_computed = None
        for number, cells in enumerate(self._cells(self._as_typed, title)):
            if all(cell.data_type != "f" for cell in cells):
                yield [_constant(cell.value) for cell in cells]
                continue
            is_computed = self._is_computed(title) if is_computed is None else is_computed
            results, passed = next(islice(stored, number - passed, None)), number + 1
            yield [_value(*pair, is_computed) for pair in zip(cells, results, strict=True)]

    def hidden_columns(self, title: str) -> set[int]:
        """Their positions, from 0. openpyxl tells them only if it loads every cell at once."""
        hidden: set[int] = set()
        with self._refusing_damage(), self._as_typed[title]._get_source() as xml:
            for _, element in iterparse(xml, events=["start"]):
                if element.tag.endswith("}sheetData"):
                    break
                if element.tag.endswith("}col") and element.get("hidden") in _TRUE:
                    last = min(int(element.get("max")), MOST_COLUMNS)
                    hidden.update(range(max(int(element.get("min")) - 1, 0), last))
        return hidden

    def _is_computed(self, title: str) -> bool:
        """XlsxWriter stores 0 for every formula, and asks whoever opens the file to recalculate."""
        with self._refusing_damage(), ZipFile(self._file) as archive:
            # Read here, since openpyxl reports that request even where it is absent.
            part = "xl/workbook.xml"
            root = fromstring(archive.read(part) if part in archive.namelist() else "<none/>")
        if all(element.get("fullCalcOnLoad") not in _TRUE for element in root):
            return True
        rows = zip(self._cells(self._as_typed, title), self._stored_rows(title), strict=True)
        return any(
            cell.data_type == "f" and result.value
            for cells, results in rows
            for cell, result in zip(cells, results, strict=True)
        )

    @cached_property
    def _as_stored(self) -> Any:
        return self._open(data_only=True)

    def _stored_rows(self, title: str) -> Iterator[tuple[Any, ...]]:
        yield from self._cells(self._as_stored, title)  # Opened only once a row is asked for.

    def _open(self, data_only: bool) -> Any:
        # The warnings concern styles, which we do not read.
        with self._refusing_damage(), ignoring(Warning):
            return openpyxl.load_workbook(self._file, read_only=True, data_only=data_only)

    def _cells(self, workbook: Any, title: str) -> Iterator[tuple[Any, ...]]:
        with self._refusing_damage():
            workbook[title].reset_dimensions()  # Some programs record a wrong extent.
            yield from workbook[title].iter_rows()

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE:
            raise InputError(f"{self._path} is damaged, or is not an Excel workbook.") from None


def _constant(value: object) -> object:
    """Text that only looks like a formula gets the mark that it would have in a CSV file."""
    return f"'{value}" if isinstance(value, str) and value.startswith("=") else value


def _value(cell: Any, stored: Any, is_computed: bool) -> object:
    # A formula whose result is empty text has no value either, but has the type of text.
    has_result = is_computed and (stored.value is not None or stored.data_type == "str")
    if cell.data_type != "f" or has_result:
        return _constant(stored.value)
    formula = getattr(cell.value, "text", cell.value)  # That of an array is an object.
    return formula if isinstance(formula, str) and is_formula(formula) else "=formula"
