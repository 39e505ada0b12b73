"""From a table to runs: which columns are inputs, which are outputs, and which are neither."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noiseless.errors import InputError
from noiseless.tables.cells import is_missing, resembles_number
from noiseless.tables.names import select_columns, short_name
from noiseless.tables.table import Table
from noiseless.wording import listed

_THING_COUNTED = r"(?:run|case|eval(?:uation)?|sample|trial|job|sim(?:ulation)?|row|design|point)"
_COUNT = r"(?:id|no\.?|nr\.?|num(?:ber)?|index|idx|#)"
_COUNTER_NAME = re.compile(
    rf"{_THING_COUNTED}[ .-]?{_COUNT}?|{_COUNT}|design point|unnamed: \d+|index level \d+"
)
_LABEL_NAME = re.compile(r"name|label|notes?|comments?|remarks?|description|status|date|hash")
_SUMMARY_LABEL = re.compile(r"(?:grand )?totals?:?|sum:?|average:?", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    """The arguments of a fit, and an account of how they were chosen."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    inputs: list[str]
    outputs: list[str]
    rows: NDArray[np.int64]
    unused: dict[str, str]  # Column name -> why it is neither an input nor an output.
    notes: list[str]


def select_runs(
    table: Table,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    missing: Collection[str] = (),
) -> Selection:
    """The runs in a table. `inputs` and `outputs` are selections as `select_columns` takes them.

    Outputs default to the columns that the header marks so, or else to the last usable one;
    inputs default to the other usable columns. `missing` holds words that mean a run failed.
    """
    everything = range(len(table.columns))
    faults = unusable_columns(table)
    x_columns, y_columns = select_columns(table, inputs), select_columns(table, outputs)
    if both := [table.name(column) for column in x_columns if column in y_columns]:
        raise InputError(f"{listed(both, most=8)} cannot be among both --inputs and --outputs.")

    y_columns = y_columns or _default_outputs(table, faults, x_columns)
    notes = list(table.notes)
    if not table.has_header:
        notes.append(f"Found no header in {table.source}; the columns are named by position.")
    if not x_columns:
        x_columns = _default_inputs(table, faults, y_columns)
        notes += _doubts_about_inputs(table, x_columns, y_columns)

    used = x_columns + y_columns
    values = table.numbers(used, missing)
    for column in used:
        if not table.columns[column].has_numbers:
            raise InputError(f"{table.source}: {table.name(column)!r} holds no numbers.")
    _refuse_summary_row(table)
    names = _names(table, x_columns, y_columns)
    unused = {
        table.name(column): faults.get(column) or _why_not_chosen(table, column)
        for column in everything
        if column not in used and not _is_padding(table, column)
    }
    d = len(x_columns)
    notes += _missing_cells(table, used)
    return Selection(values[:, :d], values[:, d:], names[:d], names[d:], table.rows, unused, notes)


def unusable_columns(table: Table) -> dict[int, str]:
    """The columns that only keep the books, such as labels and run counters, with the reason."""
    everything = range(len(table.columns))
    return {column: fault for column in everything if (fault := _why_unusable(table, column))}


def _why_unusable(table: Table, column: int) -> str | None:
    heading, cells = table.headings[column], table.columns[column]
    if _is_padding(table, column):
        return "empty"
    if _LABEL_NAME.fullmatch(short_name(heading.name)) and heading.role is None:
        return "labels"
    if not cells.has_numbers:
        words = [cell for cell in cells.text.values() if not is_missing(cell)]
        if not words:
            return "empty"
        # Values such as "5 mm" were meant as data. Using the column leads to the right error.
        return None if all(map(resembles_number, words)) else "labels"
    if _is_counter(table, column):
        return "run counter"
    return "no name in the header" if table.has_header and not heading.name else None


def _is_counter(table: Table, column: int) -> bool:
    """Values alone cannot tell: an input such as a number of blades may also count 1, 2, 3."""
    heading, values = table.headings[column], table.columns[column].values
    if heading.role in ("input", "output"):
        return False
    if heading.role == "counter" or _COUNTER_NAME.fullmatch(short_name(heading.name)):
        # Logs that were joined repeat some numbers; a category code repeats nearly all.
        values = values[~np.isnan(values)]
        return bool((values == np.round(values)).all()) and 2 * len(np.unique(values)) >= len(
            values
        )
    is_first = all(_is_padding(table, earlier) for earlier in range(column))
    if heading.name or not is_first:
        return False
    return _counts_rows(values)


def _counts_rows(values: NDArray[np.float64]) -> bool:
    count = len(values)
    return (
        count > 2 and values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(count))
    )


def _is_padding(table: Table, column: int) -> bool:
    cells = table.columns[column]
    return not (table.headings[column].name or cells.text or cells.has_numbers)


def _default_outputs(table: Table, faults: dict[int, str], inputs: Sequence[int]) -> list[int]:
    free = [column for column in range(len(table.columns)) if column not in inputs]
    if marked := [column for column in free if table.headings[column].role == "output"]:
        return marked
    # An empty last column stays in the running, to be refused: the one before it is an input.
    candidates = [
        column
        for column in free
        if faults.get(column, "empty") == "empty"
        and not _is_padding(table, column)
        and table.headings[column].role != "input"
    ]
    if not candidates:
        raise InputError(f"{table.source} has no column left to be the output; name --outputs.")
    return candidates[-1:]


def _default_inputs(table: Table, faults: dict[int, str], outputs: Sequence[int]) -> list[int]:
    free = [
        column
        for column, heading in enumerate(table.headings)
        if column not in outputs and heading.role != "output"
    ]
    usable = [column for column in free if column not in faults]
    # With nothing else to depend on, a column that looked like a counter is the input.
    usable = usable or [column for column in free if faults[column] == "run counter"]
    if not usable:
        raise InputError(
            f"{table.source} has no column of numbers left to be an input, besides "
            f"{listed([table.name(column) for column in outputs], most=8)}."
        )
    return usable


def _doubts_about_inputs(table: Table, inputs: Sequence[int], outputs: Sequence[int]) -> list[str]:
    """An output taken for an input gives a flattering and useless model, so point out suspects."""

    def stem(column: int) -> str:
        return short_name(table.name(column)).rstrip("0123456789")

    unmarked = [column for column in inputs if table.headings[column].role != "input"]
    # Names such as y1 and y2 suggest a family, unless all the columns are named so.
    family = {stem(column) for column in outputs}
    if all(stem(column) in family for column in inputs):
        family = set()
    results = [column for column in unmarked if column > min(outputs) or stem(column) in family]
    counters = [column for column in unmarked if _counts_rows(table.columns[column].values)]
    doubts = {"a result of the runs": results, "a run counter": counters if inputs[1:] else []}
    return [
        f"Used as input, but may be {suspicion}: "
        f"{listed([table.name(column) for column in columns], most=8)}. If so, name the --inputs."
        for suspicion, columns in doubts.items()
        if columns
    ]


def _refuse_summary_row(table: Table) -> None:
    last = len(table.rows) - 1
    for column, cells in enumerate(table.columns):
        label = cells.text.get(last, "")
        if _SUMMARY_LABEL.fullmatch(label) and list(cells.text.values()).count(label) == 1:
            raise InputError(
                f"{table.source}, {table.locate(last, column)}: {label!r} marks a summary, "
                "not a run. Remove the row, or relabel it."
            )


def _names(table: Table, inputs: Sequence[int], outputs: Sequence[int]) -> list[str]:
    if not table.has_header:
        several = [f"y{k + 1}" for k in range(len(outputs))]
        return [f"x{k + 1}" for k in range(len(inputs))] + (several if outputs[1:] else ["y"])
    names = [table.name(column) for column in [*inputs, *outputs]]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(
            f"{table.source} has more than one column named {listed(repeated, most=8)}."
        )
    return names


def _why_not_chosen(table: Table, column: int) -> str:
    return "marked as an output" if table.headings[column].role == "output" else "not asked for"


def _missing_cells(table: Table, columns: Sequence[int]) -> list[str]:
    cells = sorted((row, column) for column in columns for row in table.columns[column].text)
    places = [
        f"{table.columns[column].text[row]!r} at {table.locate(row, column)}"
        for row, column in cells
    ]
    return [f"Read as missing: {listed(places, most=5)}."] if places else []
