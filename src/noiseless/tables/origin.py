"""How a table names its runs."""

from math import isnan
from pathlib import PurePath

from noiseless.data.origin import Origin
from noiseless.tables.table import Table

_NAMING = ("run counter", "labels")


def origin_of(table: Table, unused: dict[str, str]) -> Origin:
    """Of the columns that were not used because they name runs, the first that tells most apart."""
    file = PurePath(table.source).name
    columns = {
        table.name(k): _texts(table, k)
        for k in range(len(table.columns))
        if unused.get(table.name(k)) in _NAMING
    }
    if not columns:
        return Origin(file, table.row_noun)
    heading = max(columns, key=lambda name: len(set(columns[name])))
    return Origin(file, table.row_noun, heading, "\n".join(columns[heading]))


def _texts(table: Table, column: int) -> list[str]:
    cells = table.columns[column]
    numbers = ("" if isnan(value) else f"{value:.16g}" for value in cells.values.tolist())
    return [" ".join(cells.text.get(row, number).split()) for row, number in enumerate(numbers)]
