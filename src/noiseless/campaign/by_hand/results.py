"""Results as people bring them: in a file or in arrays, and perhaps beside other columns."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...arguments import by_name, cell_array, finder, real_array, with_names
from ...data.coding import check_whole, encode
from ...domains import Domain, default_names
from ...errors import InputError
from ...frames import as_record, named_columns
from ...runs.runs import check_pairing
from ...tables.formats import read_table
from ...tables.names import ColumnFinder, no_such_column
from ...tables.points import select_points
from ...tables.table import Table
from ...wording import counted, listed


@dataclass(frozen=True, eq=False)
class Told:
    x: np.ndarray  # (n, d): finite, with levels as their codes
    y: np.ndarray  # (n, m): NaN where a run gave nothing
    outputs: tuple[str, ...]  # empty if they have no names
    places: list[str]  # of the rows, in the words of a message

    @classmethod
    def of(cls, x: Any, y: Any, domain: Domain, outputs: Sequence[str] | None) -> Self:
        """With no y, x is a table or its path, and has the outputs too."""
        if isinstance(x, str | os.PathLike) and y is None:
            points, places = points_in(table := read_table(x), domain)
            return cls(points, *_outputs_in(table, domain, outputs), places)
        points, places = points_in(x, domain)
        if y is None:
            columns = named_columns(x, "x") or as_record(x, "x")
            y = {n: columns[n] for n in columns if finder(domain.names)(n) is None}
            if not y:
                raise InputError("tell needs the runs' outputs: as y, or as named columns of x")
        else:
            check_pairing(x, y)
        if outputs:
            unnamed = tuple(outputs) == default_names("y", len(outputs))
            values, names = by_name(y, outputs, "y", or_position=unnamed), tuple(outputs)
        elif record := as_record(y, "y"):
            parts = [real_array(each, f"y: {name}").ravel() for name, each in record.items()]
            if len(set(map(len, parts))) > 1:
                raise InputError("y: each output needs one value for each run; NaN is for none")
            values, names = np.transpose(parts), tuple(record)
        else:
            values, given = with_names(y, "y")
            names = tuple(given or ())
        width = len(names) or values.size // len(points)
        is_paired = len(points) == 1 or values.shape[:1] == (len(points),)
        if not is_paired or not width or values.size != len(points) * width:
            wanted = f" of {listed(names)}" if names else ""
            raise InputError(
                f"y must have a row{wanted} for each of {counted(len(points), 'point')}, not shape "
                f"{values.shape}"
            )
        return cls(points, values.reshape(len(points), width), names, places)


def points_in(x: Any, domain: Domain) -> tuple[np.ndarray, list[str]]:
    """With the place of each. An input that is pinned may be left out."""
    names, kinds = domain.names, domain.kinds
    pinned = {
        name: law.decoded(np.array(law.ends[:1]))[0]
        for name, law in zip(names, domain.inputs, strict=False)
        if law.is_pinned
    }
    table = read_table(x) if isinstance(x, str | os.PathLike) else x
    if isinstance(table, Table):
        points, rows = select_points(table, names, pinned, kinds), table.rows
        places = [f"{table.source}, {table.row_noun} {row}" for row in rows]
    else:
        cells = by_name(x, names, "x", pinned, names == default_names("x", len(names)), cell_array)
        points = encode(cells, kinds, names, "x")
        if points.ndim > 2 or (points.shape[-1:] != (domain.dim,) and points.ndim + domain.dim > 2):
            raise InputError(f"x must have shape (n, {domain.dim}), not {points.shape}")
        rows = 1 + np.arange(len(points := points.reshape(-1, domain.dim)))
        places = [f"row {row}" for row in rows]
    if not len(points):
        raise InputError("there are no runs in the table")
    for row, k in np.argwhere(~np.isfinite(points)):
        raise InputError(f"{places[row]} has no value of {names[k]}, so it matches no run")
    check_whole(points, kinds, names, "x", rows)
    return points, places


def _outputs_in(
    table: Table, domain: Domain, outputs: Sequence[str] | None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """A word such as "crashed", in place of a number, marks a failure."""
    find = ColumnFinder(table)
    inputs = set(map(find, domain.names))
    others = [k for k, column in enumerate(table.columns) if column.has_numbers and k not in inputs]
    names, columns = tuple(outputs or map(table.name, others)), []
    if not names:
        raise InputError(f"{table.source} has no column of results beside the inputs")
    if len(table.columns) <= len(inputs):
        raise InputError(f"{table.source} has only the inputs. Add the results: {listed(names, 8)}")
    for name in names:
        if (column := find(name)) is None or column in inputs:
            raise no_such_column(table, name)
        columns.append(column)
    texts = (cell for k in columns for cell in table.columns[k].text.values())
    return table.numbers(columns, [t for t in texts if not any(map(str.isdigit, t))]), names
