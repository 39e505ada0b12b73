"""A table in memory, the same whichever kind of file it came from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from propcache.api import cached_property

from noiseless.errors import InputError
from noiseless.tables.cells import POINT, Notation, as_level, is_missing, why_not_a_number

Role = Literal["input", "output", "counter"]

# Enough rows to hide the cost of a Python call, few enough to keep a block in some megabytes.
BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class Heading:
    """What a file says about one column."""

    name: str  # Empty if the file gives none.
    role: Role | None = None
    alias: str = ""  # A second name, such as the parameter number in an ANSYS table.
    hidden: bool = False  # In a workbook.


@dataclass(frozen=True)
class Column:
    """The cells of a column: `values` is NaN wherever `text` has an entry or a cell is empty."""

    values: NDArray[np.float64]
    text: dict[int, str]

    @classmethod
    def parse(cls, cells: Sequence[str], notation: Notation = POINT) -> "Column":
        parsed = {cell: notation.parse(cell) for cell in set(cells)}
        numbers = [parsed[cell] for cell in cells]
        text = {
            row: cell.strip()
            for row, cell in enumerate(cells)
            if numbers[row] is None and cell.strip()
        }
        return cls(np.array(numbers, dtype=np.float64), text)  # None becomes NaN.

    @classmethod
    def concatenate(cls, parts: Sequence["Column"]) -> "Column":
        text: dict[int, str] = {}
        offset = 0
        for part in parts:
            text.update((offset + row, cell) for row, cell in part.text.items())
            offset += len(part.values)
        return cls(np.concatenate([part.values for part in parts]), text)

    @property
    def has_numbers(self) -> bool:
        return not np.isnan(self.values).all()

    def levels(self, missing: Collection[str] = (), known: Collection[Any] = ()) -> list[Any]:
        """Each cell as a level, or None if it is missing. A word that is `known` never is."""
        declared = {word.casefold() for word in missing}
        named = {
            cell: None if cell.casefold() in declared else cell if cell in known else as_level(cell)
            for cell in set(self.text.values())
        }
        numbers = map(_plain_number, self.values.tolist())
        return [named[self.text[k]] if k in self.text else cell for k, cell in enumerate(numbers)]

    @property
    def is_constant(self) -> bool:
        """Whether there are several numbers, all the same, and nothing else."""
        numbers = self.values[~np.isnan(self.values)]
        is_flat = len(numbers) > 1 and bool((numbers == numbers[0]).all())
        return is_flat and all(map(is_missing, self.text.values()))


def _plain_number(value: float) -> float | None:
    return None if value != value else int(value) if value.is_integer() else value


@dataclass(frozen=True)
class Table:
    """A whole table, or a block of its rows."""

    source: str
    headings: tuple[Heading, ...]
    columns: tuple[Column, ...]
    rows: NDArray[np.int64]  # Each row's line in a text file, or its number in any other.
    notes: tuple[str, ...] = ()  # What the reader skipped or assumed.
    row_noun: str = "line"
    notation: Notation = POINT

    @classmethod
    def concatenate(cls, blocks: Sequence["Table"]) -> "Table":
        columns = zip(*(block.columns for block in blocks), strict=True)
        return replace(
            blocks[0],
            columns=tuple(map(Column.concatenate, columns)),
            rows=np.concatenate([block.rows for block in blocks]),
            notes=tuple(note for block in blocks for note in block.notes),
        )

    @cached_property
    def has_header(self) -> bool:
        return any(heading.name for heading in self.headings)

    def name(self, column: int) -> str:
        return self.headings[column].name or f"column {column + 1}"

    def is_padding(self, column: int) -> bool:
        """Whether the column has neither a name nor a cell, as in a margin."""
        cells = self.columns[column]
        return not (self.headings[column].name or cells.text or cells.has_numbers)

    def locate(self, row: int, column: int) -> str:
        """A cell's place, in the words of a message."""
        name = self.headings[column].name
        place = f"{self.row_noun} {self.rows[row]}, column {column + 1}"
        return f"{place} ({name})" if name else place

    def numbers(self, columns: Sequence[int], missing: Collection[str] = ()) -> NDArray[np.float64]:
        """These columns as a matrix, with NaN for missing cells. Any other text is an error.

        `missing` holds further words that stand for no value.
        """
        declared = {word.casefold() for word in missing}
        for column in columns:
            for row, cell in self.columns[column].text.items():
                if not is_missing(cell) and cell.casefold() not in declared:
                    raise InputError(
                        f"{self.source}, {self.locate(row, column)}: {cell[:60]!r} "
                        + why_not_a_number(cell)
                    )
        return np.column_stack([self.columns[column].values for column in columns])
