"""From a table to what a test measured."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from noiseless.data.coding import decode
from noiseless.data.fields import Abscissa
from noiseless.errors import InputError
from noiseless.model.fitted import Fitted
from noiseless.tables.names import ColumnFinder, no_such_column, short_name
from noiseless.tables.points import select_points
from noiseless.tables.table import Heading, Table
from noiseless.wording import listed

_SIGMA = ("sigma", "σ", "std", "sd", "standard deviation")  # noqa: RUF001


class Measured(NamedTuple):
    values: dict[str, Any]  # by output: a number, or a list with one for each test
    sigma: dict[str, Any]  # the same; empty if the table gives none
    notes: list[str]
    conditions: Mapping[str, Any] = {}  # by input: its value in each test


def select_measurements(
    table: Table, outputs: Sequence[str], fitted: Fitted | None = None
) -> Measured:
    """The table has a row for each test under the outputs' names; or a row for each output, with
    its name, its value and perhaps its sigma; or nothing but a number for each output, in order.

    Given their model, columns of inputs are the tests' conditions, and an output of a curve may be
    named by its abscissa.
    """
    columns = [k for k in range(len(table.columns)) if not table.is_padding(k)]
    if not len(table.rows) or not columns:
        raise InputError(f"{table.source} has no measurements.")
    if table.has_header and (found := _matched(table, outputs)):
        return _across(table, columns, found, fitted)
    first = table.columns[columns[0]]
    if len(columns) > 1 and len(first.text) == len(table.rows):
        return _down(table, columns, [first.text[row] for row in range(len(table.rows))], outputs)
    if len(columns) > 1 and len(table.rows) > 1 and fitted and fitted.abscissa:
        return _down(table, columns, _along(table, columns[0], fitted.abscissa, outputs), outputs)
    is_line = len(columns) == 1 or (len(table.rows) == 1 and not table.has_header)
    if is_line and len(columns) * len(table.rows) == len(outputs):
        values = table.numbers(columns).ravel().tolist()
        note = f"{table.source} names no outputs; its numbers are taken in the model's order."
        return Measured(dict(zip(outputs, values, strict=True)), {}, [*table.notes, note])
    if table.has_header:
        raise no_such_column(table, outputs[0])
    raise InputError(
        f"{table.source} names none of the outputs, {listed(outputs)}. Give a row under their "
        f"names, or a row for each with its name and its value."
    )


def select_covariance(table: Table, outputs: Sequence[str]) -> Any:
    """A square table: by output if its header names them, and otherwise as it stands."""
    if table.has_header and (found := _matched(table, outputs)):
        return dict(zip(found.values(), table.numbers(list(found)).T, strict=True))
    return table.numbers([k for k, column in enumerate(table.columns) if column.has_numbers])


def _along(table: Table, column: int, abscissa: Abscissa, outputs: Sequence[str]) -> list[str]:
    """The output at each place in the column, which may be rounded."""
    places, names = table.numbers([column])[:, 0], []
    rounding = 1e-3 * np.abs(np.diff(abscissa.values)).min()
    for row, place in enumerate(places):
        gaps = np.abs(abscissa.values - place)
        if not gaps.min() <= rounding:
            raise InputError(
                f"{table.source}, {table.locate(row, column)}: the model has no output at "
                f"{place:g}. It has them at {listed(f'{each:g}' for each in abscissa.values)}."
            )
        names.append(outputs[int(gaps.argmin())])
    return names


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


def _across(
    table: Table, columns: list[int], found: dict[int, str], fitted: Fitted | None
) -> Measured:
    cells = table.numbers(list(found))
    values = dict(
        zip(found.values(), (cells.T if cells[1:].size else cells[0]).tolist(), strict=True)
    )
    others, sigma, conditions = [k for k in columns if k not in found], {}, {}
    if len(found) == 1 and (named := [k for k in others if short_name(table.name(k)) in _SIGMA]):
        sigma = dict.fromkeys(values, table.numbers(named[:1])[:, 0].tolist())
        others.remove(named[0])
    if fitted:
        runs = fitted.runs
        given = {k: name for k, name in _matched(table, runs.inputs).items() if k in others}
        # A table that has all the inputs is one of runs, against which a calibration is checked.
        if given and set(np.take(runs.inputs, fitted.response.active)) - set(given.values()):
            names = list(given.values())
            kinds = tuple(runs.kinds[runs.inputs.index(name)] for name in names)
            points = decode(select_points(table, names, {}, kinds), kinds)
            conditions = dict(zip(names, points.T, strict=True))
            others = [k for k in others if k not in given]
    return Measured(values, sigma, [*table.notes, *_unused(table, others)], conditions)


def _down(table: Table, columns: list[int], names: list[str], outputs: Sequence[str]) -> Measured:
    """The rows' names are matched as a header's are."""
    if (commonest := Counter(names).most_common(1)[0])[1] > 1:
        raise InputError(
            f"{table.source} has {commonest[0]} in {commonest[1]} rows. For several tests, give "
            f"each a row under the outputs' names."
        )
    labels = list(map(Heading, names))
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
    note = f"Not used from {table.source}, as the model has no such output"
    return [f"{note}: {listed(map(table.name, columns))}."] if columns else []
