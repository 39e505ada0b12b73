"""From a table to what a test measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from noiseless.errors import InputError
from noiseless.tables.names import ColumnFinder, no_such_column, short_name
from noiseless.tables.table import Heading, Table
from noiseless.wording import counted, listed

_SIGMA = ("sigma", "σ", "std", "sd", "standard deviation")  # noqa: RUF001


class Measured(NamedTuple):
    values: dict[str, float]  # by output
    sigma: dict[str, float]  # empty if the table gives none
    notes: list[str]


def select_measurements(table: Table, outputs: Sequence[str]) -> Measured:
    """The table has one row under the outputs' names; or a row for each output, with its name, its
    value and perhaps its sigma; or nothing but a number for each output, in their order.
    """
    columns = [k for k in range(len(table.columns)) if not table.is_padding(k)]
    if table.has_header and (found := _matched(table, outputs)):
        return _across(table, found)
    if len(columns) > 1 and len(table.columns[columns[0]].text) == len(table.rows) > 0:
        return _down(table, columns, outputs)
    is_line = len(columns) == 1 or (len(table.rows) == 1 and not table.has_header)
    if is_line and len(columns) * len(table.rows) == len(outputs):
        values = table.numbers(columns).ravel().tolist()
        note = (
            f"{table.source} names no outputs; its numbers are taken in the order of the model's."
        )
        return Measured(dict(zip(outputs, values, strict=True)), {}, [*table.notes, note])
    if table.has_header and len(table.rows) == 1:
        raise no_such_column(table, outputs[0])
    raise InputError(
        f"{table.source} names none of the outputs, {listed(outputs)}. Give one row under their "
        f"names, or a row for each with its name and its value."
    )


def _matched(table: Table, outputs: Sequence[str]) -> dict[int, str]:
    """The output that each column stands for. A name in other units is refused."""
    find, found = ColumnFinder(table), dict[int, str]()
    for name in outputs:
        if (column := find(name)) is not None and found.get(column) != table.name(column):
            found[column] = name
    absent = {short_name(name): name for name in set(outputs) - set(found.values())}
    for column, heading in enumerate(table.headings):
        if column not in found and short_name(heading.name) in absent:
            raise no_such_column(table, absent[short_name(heading.name)])
    return found


def _across(table: Table, found: dict[int, str]) -> Measured:
    if len(table.rows) != 1:
        raise InputError(
            f"{table.source} has {counted(len(table.rows), 'row')} of measurements, and must have "
            f"one. For repeats of a test, give their mean, and divide sigma by the root of their "
            f"number."
        )
    values = dict(zip(found.values(), table.numbers(list(found))[0].tolist(), strict=True))
    others = [k for k in range(len(table.columns)) if k not in found and not table.is_padding(k)]
    return Measured(values, {}, [*table.notes, *_unused(table, others)])


def _down(table: Table, columns: list[int], outputs: Sequence[str]) -> Measured:
    """Names are matched as a header's are."""
    labels = [Heading(table.columns[columns[0]].text[row]) for row in range(len(table.rows))]
    turned = Table(table.source, tuple(labels), (), table.rows)
    if not (found := _matched(turned, outputs)):
        raise InputError(f"{table.source} names none of the outputs, {listed(outputs)}.")
    numeric = [k for k in columns[1:] if table.columns[k].has_numbers] or columns[1:]
    # A third column without a name can only be sigma, but a named one may be anything.
    sigma = [k for k in numeric if short_name(table.name(k)) in _SIGMA][:1]
    sigma = sigma if table.has_header else numeric[1:2]
    if len(value := [k for k in numeric if k not in sigma]) != 1:
        raise InputError(
            f"{table.source} must have one column of values beside the names, and may have one "
            f"headed sigma; it has {listed(map(table.name, numeric))}."
        )
    cells = table.numbers(value + sigma)[list(found)].T.tolist()
    values, *noise = (dict(zip(found.values(), each, strict=True)) for each in cells)
    given = {name: each for name, each in (noise or [{}])[0].items() if not np.isnan(each)}
    others = [row for row in range(len(labels)) if row not in found]
    return Measured(values, given, [*table.notes, *_unused(turned, others)])


def _unused(table: Table, columns: list[int]) -> list[str]:
    names = listed(map(table.name, columns))
    return [f"Not used from {table.source}, as the model has no such output: {names}."] * bool(
        names
    )
