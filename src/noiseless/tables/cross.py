"""Cross tables: maps with one input down the side, another along the top, and values between."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from noiseless.errors import InputError
from noiseless.tables.cells import COMMA, POINT, is_number
from noiseless.tables.table import Column, Heading, Table

# Without spaces round it, a slash in the corner could be that of a unit, or a ratio such as x/c.
_DIVIDER = re.compile(r"\s*\\\s*| / ")


def is_axis(cells: Sequence[str]) -> bool:
    """Whether these are three or more numbers that only rise or only fall."""
    if len(cells) < 3 or not all(map(is_number, cells)):
        return False
    return any(_is_monotone(Column.parse(cells, own).values) for own in (POINT, COMMA))


def resembles_cross_table(table: Table) -> bool:
    corner, *top = (table.headings[column].name for column in _filled(table))
    # A data frame numbers unnamed columns from 0, and puts its index before them.
    is_numbered = not corner and top == [str(column) for column in range(len(top))]
    return is_axis(top) and not is_number(corner) and not is_numbered


def unfold(table: Table, missing: Collection[str] = ()) -> Table:
    """The cross table as a run for each cell, which keeps the number of its line."""
    side, *others = filled = _filled(table)
    cells, rows = table.numbers(filled, missing), table.rows
    if table.has_header:
        names = [table.headings[column].name for column in others]
        top = Column.parse(names, table.notation).values
    else:
        top, cells, rows = cells[0, 1:], cells[1:], rows[1:]
    if not top.size or not len(cells) or np.isnan(top).any():
        raise InputError(
            f"{table.source} is no cross table: its first {table.row_noun} must hold a corner "
            "cell and then plain numbers, the values of the input that runs along the top."
        )
    down, across = _corner_names(table.headings[side].name)
    columns = np.repeat(cells[:, 0], len(top)), np.tile(top, len(cells)), cells[:, 1:].ravel()
    return replace(
        table,
        headings=(Heading(down, "input"), Heading(across, "input"), Heading("value", "output")),
        columns=tuple(Column(values, {}) for values in columns),
        rows=np.repeat(rows, len(top)),
    )


def _is_monotone(values: np.ndarray) -> bool:
    return bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def _filled(table: Table) -> list[int]:
    return [column for column in range(len(table.columns)) if not table.is_padding(column)] or [0]


def _corner_names(corner: str) -> list[str]:
    names = _DIVIDER.split(corner)
    return names if len(names) == 2 and all(names) else ["down", "across"]
