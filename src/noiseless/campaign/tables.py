"""A journal's runs to and from a table."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arguments import as_points, by_name, real_array
from ..domains import default_names
from ..errors import InputError
from ..tables.formats import read_table, table_writer
from ..tables.points import select_points
from ..tables.runs import select_runs
from .journal import Journal
from .records import Outcome, Run

if TYPE_CHECKING:
    import pandas

Path = str | os.PathLike[str]


def read_journal(path: Path) -> "pandas.DataFrame":
    """The runs that have ended, by number: inputs, outputs, `failure`, `seconds` and `log`.

    The journal may be in use.
    """
    import pandas

    runs, names, numbers = _ended(path)
    frame = pandas.DataFrame(numbers, pandas.Index([run.number for run in runs], name="run"), names)
    for field in ("failure", "seconds", "log"):
        frame[_unused(field, names)] = [getattr(run.outcome, field) for run in runs]
    return frame


def export_journal(path: Path, table: Path | None) -> int:
    """Writes the runs that have ended as `noiseless fit` reads them, and says how many there are.

    Outputs that a failed run did not give are empty. With no table, CSV goes to standard output.
    """
    runs, names, numbers = _ended(path)
    if table and os.path.exists(table) and os.path.samefile(path, table):
        raise InputError(f"table: writing {table} would overwrite the journal")
    with table_writer(table, [_unused("run", names), *names]) as write:
        write(np.column_stack([[run.number for run in runs], numbers]))
    return len(runs)


def start_from(
    journal: Journal, start: Any, inputs: Sequence[str], outputs: Sequence[str] | None
) -> None:
    """Adds the runs of a table, or of a pair (x, y), that the journal does not have yet."""
    if isinstance(start, str | os.PathLike):
        table = read_table(start)
        x = select_points(table, inputs, {})
        y = select_points(table, outputs, {}) if outputs else _other_columns(table, inputs)
    elif isinstance(start, tuple | list) and len(start) == 2:
        x = by_name(start[0], inputs, "start")
        y = by_name(start[1], outputs, "start") if outputs else real_array(start[1], "start")
    else:
        raise InputError("start must be the path of a table of runs, or a pair (x, y)")
    x = as_points(x, len(inputs), "start")
    if y.ndim not in (1, 2) or len(y) != len(x):
        raise InputError(f"start: there are {len(x)} points, but y has shape {y.shape}")
    if journal.width not in (None, y[:1].size):
        raise InputError(f"start has {y[:1].size} outputs, but the journal has {journal.width}")
    journal.adopt(x, (Outcome.of(np.squeeze(values)) for values in y))


def _other_columns(table: Any, inputs: Sequence[str]) -> np.ndarray:
    """Outputs that were not named: y, or y1, y2, ... as a journal exports them, or the last."""
    present = {heading.name for heading in table.headings} - set(inputs)
    count = next(k for k in range(len(present) + 1) if f"y{k + 1}" not in present)
    if count > 1:
        return select_points(table, default_names("y", count), {})
    return select_runs(table, inputs if table.has_header else ()).y.squeeze(1)


def _ended(path: Path) -> tuple[list[Run], list[str], np.ndarray]:
    with Journal(path, read_only=True) as journal:
        runs = sorted((run for run in journal.runs if run.outcome), key=lambda run: run.number)
        inputs, outputs = journal.study.get("inputs", []), journal.study.get("outputs")
        outputs = outputs or default_names("y", journal.width or 1)
    names = [*inputs, *outputs]
    numbers = np.full((len(runs), len(names)), np.nan)
    for row, run in zip(numbers, runs, strict=True):
        row[: len(inputs)] = run.point
        if run.outcome and run.outcome.width == len(outputs):
            row[len(inputs) :] = run.outcome.values
    return runs, names, numbers


def _unused(name: str, taken: Sequence[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
