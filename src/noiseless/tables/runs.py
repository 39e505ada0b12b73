"""From a table to runs: which columns are inputs, which are outputs, and which are neither."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noiseless.data.coding import category_of, is_text, repeats
from noiseless.data.gradients import derivatives_among
from noiseless.data.kinds import MOST_LEVELS
from noiseless.errors import InputError
from noiseless.tables.cells import is_missing, is_moment, resembles_number
from noiseless.tables.names import family_name, name_list, select_columns, short_name
from noiseless.tables.results import FOLLOWS, ResultFinder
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

    x: NDArray[Any]  # Of objects, if an input is a category.
    y: NDArray[np.float64]
    inputs: list[str]
    outputs: list[str]
    rows: NDArray[np.int64]
    unused: dict[str, str]  # Column name -> why it is neither an input nor an output.
    notes: list[str]
    guessed: tuple[str, ...]  # Of "inputs" and "outputs", those that nobody named or marked.
    levels: dict[str, tuple[Any, ...]]  # Of each input that is a category.
    gradients: dict[str, NDArray[np.float64]] | None  # The columns named like dCL/dalpha.

    @property
    def warnings(self) -> list[str]:
        """The notes, and the guess that does the most harm if it is wrong."""
        guess = (
            f"Guessed that the runs give {name_list(self.outputs, most=8)} from "
            f"{name_list(self.inputs, most=8)}. If not, name the --outputs and --inputs."
        )
        return [*self.notes, guess] if "outputs" in self.guessed else self.notes


def select_runs(
    table: Table,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    missing: Collection[str] = (),
    categories: Sequence[str] = (),
) -> Selection:
    """The runs in a table. `inputs` and `outputs` are selections as `select_columns` takes them.

    Outputs default to the results that the header or else the values show, and inputs to the other
    usable columns. `missing` holds words and numbers that mean a run failed. `categories` selects
    inputs that are such although they are not plain text.
    """
    x_columns, y_columns = select_columns(table, inputs), select_columns(table, outputs)
    declared = select_columns(table, categories)
    nominal = {*declared, *category_columns(table, x_columns)}
    faults = {k: fault for k, fault in unusable_columns(table).items() if k not in declared}
    headings = [heading.name for heading in table.headings]
    derivatives = derivatives_among(headings, headings, headings)
    faults |= dict.fromkeys(derivatives, "a derivative of, or in, a column that is not used")
    if both := [table.name(column) for column in sorted({*x_columns} & {*y_columns})]:
        raise InputError(f"{name_list(both, most=8)} cannot be among both --inputs and --outputs.")

    _refuse_summary_row(table)
    notes, guessed = list(table.notes), []
    if not table.has_header:
        notes.append(f"Found no header in {table.source}; the columns are named by position.")
    find_results = ResultFinder(table, faults, nominal, declared, derivatives, missing)
    found = find_results(x_columns, y_columns)
    y_columns, faults = found.outputs, found.others | faults
    if found.is_guess:
        guessed.append("outputs")
    if not x_columns:
        x_columns = _default_inputs(table, faults, y_columns)
        notes += _doubts_about_inputs(table, x_columns, y_columns, found.doubtful)
        notes += _results_left_out(table, faults, y_columns)
        is_marked = all(table.headings[column].role == "input" for column in x_columns)
        if not is_marked and (guessed or len(x_columns) > 1):
            guessed.insert(0, "inputs")

    slopes = [k for k, (top, by) in derivatives.items() if top in y_columns and by in x_columns]
    used = x_columns + y_columns + slopes
    if stray := [table.name(column) for column in declared if column not in x_columns]:
        raise InputError(f"{listed(stray, most=8)} is declared a category, but is not an input.")
    x, y = input_cells(table, x_columns, nominal, missing), table.numbers(y_columns, missing)
    numeric = [column for column in x_columns if column not in nominal] + y_columns
    for column in numeric:
        if not table.columns[column].has_numbers:
            raise InputError(f"{table.source}: {table.name(column)!r} holds no numbers.")
    names = _names(table, x_columns, y_columns)
    unused = {
        table.name(column): faults.get(column, "not asked for")
        for column in sorted(set(range(len(table.columns))) - set(used))
        if not table.is_padding(column)
    }
    d = len(x_columns)
    levels = {
        names[k]: category_of(x[:, k].tolist(), f"{table.source}: {names[k]}").levels
        for k, column in enumerate(x_columns)
        if column in nominal
    }
    notes += _missing_cells(table, numeric)
    gradients = {table.name(k): table.numbers([k], missing)[:, 0] for k in slopes} or None
    return Selection(
        x, y, names[:d], names[d:], table.rows, unused, notes, tuple(guessed), levels, gradients
    )


def input_cells(
    table: Table, columns: Sequence[int], nominal: Collection[int], missing: Collection[str] = ()
) -> NDArray[Any]:
    """These columns as numbers or, if some are `nominal`, as objects with the levels of those."""
    if not set(nominal) & set(columns):
        return table.numbers(columns, missing)
    cells = np.empty((len(table.rows), len(columns)), object)
    for k, column in enumerate(columns):
        if column in nominal:
            cells[:, k] = table.columns[column].levels(missing)
        else:
            cells[:, k] = table.numbers([column], missing)[:, 0]
    return cells


def category_columns(table: Table, named: Collection[int] = ()) -> list[int]:
    """The columns of text that repeats. Those `named` as inputs may even hold a single word."""
    return [k for k in range(len(table.columns)) if _is_category(table, k, k in named)]


def _is_category(table: Table, column: int, is_named: bool = False) -> bool:
    words = {cell for cell in table.columns[column].text.values() if not is_missing(cell)}
    if all(map(resembles_number, words)) or (not is_named and all(map(is_moment, words))):
        return False
    cells = table.columns[column].levels()
    count = len(set(cells) - {None})
    return (is_named or count > 1) and count <= MOST_LEVELS and is_text(cells) and repeats(cells)


def unusable_columns(table: Table) -> dict[int, str]:
    """The columns that only keep the books, such as labels and run counters, with the reason."""
    everything = range(len(table.columns))
    return {column: fault for column in everything if (fault := _why_unusable(table, column))}


def _why_unusable(table: Table, column: int) -> str | None:
    heading, cells = table.headings[column], table.columns[column]
    if table.is_padding(column):
        return "empty"
    if _LABEL_NAME.fullmatch(short_name(heading.name)) and heading.role is None:
        return "labels"
    if _is_category(table, column):
        return "no name in the header" if table.has_header and not heading.name else None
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
        are_distinct = 2 * len(np.unique(values)) >= len(values)
        is_whole = bool((values == np.round(values)).all())
        return is_whole and (are_distinct or _numbers_curves(table, column))
    if heading.name or not _counts_rows(values):
        return False
    return all(table.is_padding(earlier) for earlier in reversed(range(column)))


def _numbers_curves(table: Table, column: int) -> bool:
    """Whether the columns that stay the same under each number tell five or more runs apart."""
    _, first, run = np.unique(table.columns[column].values, return_index=True, return_inverse=True)
    others = (each.values for k, each in enumerate(table.columns) if k != column)
    steady = [values[first] for values in others if np.array_equal(values, values[first][run])]
    return len(first) >= 5 and len(set(zip(*steady, strict=True))) == len(first)


def _counts_rows(values: NDArray[np.float64]) -> bool:
    count = len(values)
    return (
        count > 2 and values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(count))
    )


def _may_count_runs(table: Table, column: int) -> bool:
    """Whether the column is whole numbers that rise: mostly by one, or else with no name."""
    values = table.columns[column].values
    if len(values) < 3 or not np.isfinite(values).all() or (values != np.round(values)).any():
        return False
    steps = np.diff(values)
    return bool(steps.min() > 0 and (np.median(steps) < 2 or not table.headings[column].name))


def _default_inputs(table: Table, faults: dict[int, str], outputs: Sequence[int]) -> list[int]:
    free = sorted(set(range(len(table.columns))) - set(outputs))
    usable = [column for column in free if column not in faults]
    # With nothing else to depend on, a column that looked like a counter is the input.
    usable = usable or [column for column in free if faults[column] == "run counter"]
    if not usable:
        passed = [
            f"{table.name(k)} is {faults[k]}" for k in free if faults[k] in ("hidden", "constant")
        ]
        cure = f" As {listed(passed, most=3)}, it is used only if you name it." if passed else ""
        raise InputError(
            f"{table.source} has no column of numbers left to be an input, besides "
            f"{name_list(map(table.name, outputs), most=8)}.{cure}"
        )
    return usable


def _results_left_out(table: Table, faults: dict[int, str], outputs: Sequence[int]) -> list[str]:
    left_out = sorted({k for k, fault in faults.items() if fault == FOLLOWS} - set(outputs))
    names = name_list(map(table.name, left_out), most=8)
    note = f"Not used, as results of the runs: {names}. If any is an input, name the --inputs."
    return [note] if left_out else []


def _doubts_about_inputs(
    table: Table, inputs: Sequence[int], outputs: Sequence[int], doubtful: Collection[int]
) -> list[str]:
    """An output taken for an input gives a flattering and useless model, so point out suspects."""
    unmarked = [column for column in inputs if table.headings[column].role != "input"]
    # Names such as y1 and y2 suggest a family, unless all the columns are named so.
    families = {column: family_name(table.name(column)) for column in [*inputs, *outputs]}
    family = {families[column] for column in outputs}
    if family == set(families.values()):
        family = set()
    first = min(outputs)
    results = [k for k in unmarked if k > first or families[k] in family or k in doubtful]
    counters = [column for column in unmarked if _may_count_runs(table, column)]
    doubts = {
        "may be a result of the runs": results,
        "may be a run counter": counters if inputs[1:] else [],
        "hidden, and may be left over": [k for k in unmarked if table.headings[k].hidden],
    }
    return [
        f"Used as input, but {suspicion}: "
        f"{name_list(map(table.name, columns), most=8)}. If so, name the --inputs."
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
    if repeated := sorted(name for name, uses in Counter(names).items() if uses > 1):
        raise InputError(
            f"{table.source} has more than one column named {listed(repeated, most=8)}."
        )
    return names


def _missing_cells(table: Table, columns: Sequence[int]) -> list[str]:
    cells = sorted((row, column) for column in columns for row in table.columns[column].text)
    places = [
        f"{table.columns[column].text[row]!r} at {table.locate(row, column)}"
        for row, column in cells
    ]
    return [f"Read as missing: {listed(places, most=5)}."] if places else []
