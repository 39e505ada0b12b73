"""From a table to the points at which a surrogate is asked for values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noiseless.data.coding import Kinds
from noiseless.data.inputs import REAL, Input
from noiseless.errors import InputError
from noiseless.tables.names import ColumnFinder, no_such_column, short_name
from noiseless.tables.table import Table
from noiseless.wording import listed


def select_points(
    table: Table, inputs: Sequence[str], constants: Mapping[str, Any], kinds: Kinds = ()
) -> NDArray[np.float64]:
    """The table's columns for these inputs, shape (rows, inputs), with NaN for missing cells.

    An input that was constant over the runs need not be in the table. Levels of the categories
    among the `kinds` become their codes.
    """
    columns = (_by_name if table.has_header else _by_position)(table, inputs, constants)
    points = np.empty((len(table.rows), len(inputs)))
    for k, (name, kind) in enumerate(zip(inputs, kinds or [REAL] * len(inputs), strict=True)):
        if name in columns:
            points[:, k] = _codes(table, columns[name], kind)
        else:
            points[:, k] = kind.encoded(np.array(constants[name], object), name)
    return points


def _codes(table: Table, column: int, kind: Input) -> NDArray[np.float64]:
    if not kind.levels:
        return kind.encoded(table.numbers([column])[:, 0], table.name(column))
    cells = table.columns[column].levels(known=kind.levels)
    codes: dict[Any, np.ndarray] = {}
    for row, cell in enumerate(cells):
        if cell not in codes:
            place = f"{table.source}, {table.locate(row, column)}: the input"
            codes[cell] = kind.encoded(np.array(cell, object), place)
    return np.array([codes[cell] for cell in cells])


def _by_name(table: Table, inputs: Sequence[str], constants: Mapping[str, Any]) -> dict[str, int]:
    present = {heading.name for heading in table.headings}
    exact = present & set(inputs)
    others = set(map(short_name, present - exact))
    find = ColumnFinder(table)
    taken: dict[int, str] = {}
    for name in inputs:
        column = find(name)
        if column is not None and name not in exact and table.name(column) in exact:
            column = None  # Of the inputs T and t, the table has only the other.
        if column is None:
            # A column in other units must not give way to the constant without a word.
            if name in constants and short_name(name) not in others:
                continue
            raise no_such_column(table, name)
        if column in taken:
            raise InputError(
                f"{table.source}: {table.name(column)!r} could be the input {taken[column]!r} or "
                f"{name!r}. Give each input a column under its full name."
            )
        taken[column] = name
    if not taken:
        raise no_such_column(table, inputs[0])
    return {name: column for column, name in taken.items()}


def _by_position(
    table: Table, inputs: Sequence[str], constants: Mapping[str, Any]
) -> dict[str, int]:
    width = len(table.columns)
    varying = [name for name in inputs if name not in constants]
    for names in (inputs, varying):
        if len(names) == width:
            return {name: column for column, name in enumerate(names)}
    raise InputError(
        f"{table.source} has no header and {width} columns. Add a header, or give just the "
        f"inputs in this order: {listed(inputs, most=60)}."
    )
