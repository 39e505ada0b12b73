"""A journal's runs to and from a table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arguments import as_points, by_name, cell_array, with_names
from ..data.coding import Kinds, check_whole, encode, levels_of
from ..domains import default_names
from ..errors import InputError, warn
from ..frames import named_columns
from ..tables.formats import read_table, table_writer
from ..tables.points import select_points
from ..tables.runs import select_runs
from ..wording import counted, distinct, listed
from .journal.journal import Journal
from .records import Outcome, Run, gradients_of

if TYPE_CHECKING:
    import pandas

Path = str | os.PathLike[str]


def read_journal(path: Path) -> "pandas.DataFrame":
    """The runs that have ended, by number: inputs, outputs, `failure`, `seconds` and `log`.

    The journal may be in use.
    """
    import pandas

    runs, names, numbers, kinds = _ended(path)
    frame = pandas.DataFrame(numbers, pandas.Index([run.number for run in runs], name="run"), names)
    for k, kind in enumerate(kinds):
        if kind.levels:
            frame.isetitem(k, pandas.Categorical.from_codes(numbers[:, k].astype(int), kind.levels))
        elif kind.is_whole:
            frame.isetitem(k, numbers[:, k].astype(int))
    for field in ("failure", "seconds", "log"):
        frame[distinct([field], names)[0]] = [getattr(run.outcome, field) for run in runs]
    return frame


def export_journal(path: Path, table: Path | None) -> int:
    """Writes the runs that have ended as `noiseless fit` reads them, and says how many there are.

    Outputs that a failed run did not give are empty, and so are all those of a run that gave a
    failure code. With no table, CSV goes to standard output.
    """
    runs, names, numbers, kinds = _ended(path)
    for row, run in zip(numbers, runs, strict=True):
        if run.failed and np.isfinite(row).all():
            row[len(run.point) :] = np.nan
    if table and os.path.exists(table) and os.path.samefile(path, table):
        raise InputError(f"table: writing {table} would overwrite the journal")
    levels = levels_of(kinds, names[: len(kinds)])
    with table_writer(table, [*distinct(["run"], names), *names], levels) as write:
        write(np.column_stack([[run.number for run in runs], numbers]))
    return len(runs)


def start_from(journal: Journal, start: Any, inputs: Sequence[str]) -> None:
    """Adds the runs of a table, or of a pair (x, y), that the journal does not have yet."""
    names: Sequence[str] | None
    kinds = journal.kinds
    if isinstance(start, str | os.PathLike):
        table = read_table(start)
        if table.has_header:
            x = select_points(table, inputs, {}, kinds)
            y, names = _outputs_in(table, inputs, journal)
        else:
            (x, y), names = _by_position(table, inputs, kinds), None
    elif isinstance(start, tuple | list) and len(start) == 2:
        x = encode(by_name(start[0], inputs, "start", read=cell_array), kinds, inputs, "start")
        y, names = _outputs_given(start[1], journal)
    else:
        raise InputError("start must be the path of a table of runs, or a pair (x, y)")
    x = as_points(x, len(inputs), "start")
    check_whole(x, kinds, inputs, "start", range(1, len(x) + 1))
    if y.ndim not in (1, 2) or len(y) != len(x):
        raise InputError(f"start: there are {len(x)} points, but y has shape {y.shape}")
    if (width := journal.width or len(journal.outputs or ())) not in (0, y[:1].size):
        raise InputError(f"start has {y[:1].size} outputs, but the journal has {width}")
    journal.adopt(x, (Outcome.of(np.squeeze(values)) for values in y), names)


def _outputs_given(y: Any, journal: Journal) -> tuple[np.ndarray, Sequence[str] | None]:
    """The values, and their names. Those that a journal exports by default are only positions."""
    names = list(named_columns(y, "start") or ())
    if not journal.study["outputs"] and tuple(names) == default_names("y", len(names)):
        return with_names(y, "start")[0], None
    return (
        (by_name(y, journal.columns, "start"), None) if journal.columns else with_names(y, "start")
    )


def _outputs_in(
    table: Any, inputs: Sequence[str], journal: Journal
) -> tuple[np.ndarray, Sequence[str] | None]:
    """By name if the outputs have names; else y, or y1, y2, ..., or else a guess."""
    present, names = {heading.name for heading in table.headings} - set(inputs), journal.columns
    count = next(k for k in range(len(present) + 1) if f"y{k + 1}" not in present)
    unnamed = default_names("y", count if count > 1 else int("y" in present))
    if names and (journal.study["outputs"] or present >= set(names) or not unnamed):
        return select_points(table, names, {}), None
    if unnamed:
        return select_points(table, unnamed, {}), None
    chosen = select_runs(table, inputs)
    for note in chosen.notes:
        warn(f"start: {note}")
    if "outputs" in chosen.guessed:
        warn(f"start: {listed(chosen.outputs)} is a guess at the output; outputs= names it.")
    return chosen.y[:, 0] if len(chosen.outputs) == 1 else chosen.y, chosen.outputs


def _by_position(table: Any, inputs: Sequence[str], kinds: Kinds) -> tuple[np.ndarray, np.ndarray]:
    """A table with no header is taken to hold the inputs in order, and then the outputs."""
    if (width := len(table.columns)) <= len(inputs):
        raise InputError(
            f"start: {table.source} has no header and {counted(width, 'column')}; it needs "
            f"{listed(inputs)}, and then the outputs"
        )
    guess = (
        f"start: {table.source} has no header, so it is a guess that its columns are "
        f"{listed(inputs)}, and then the outputs."
    )
    warn(guess)
    x = select_points(replace(table, columns=table.columns[: len(inputs)]), inputs, {}, kinds)
    return x, table.numbers(range(len(inputs), width))


def _ended(path: Path) -> tuple[list[Run], list[str], np.ndarray, Kinds]:
    with Journal(path, read_only=True) as journal:
        runs = sorted((run for run in journal.runs if run.outcome), key=lambda run: run.number)
        # A salvaged journal may have runs and no study.
        unnamed = default_names("x", len(runs[0].point) if runs else 0)
        inputs, kinds = journal.study.get("inputs", unnamed), journal.kinds
        outputs = journal.outputs or default_names("y", journal.width or 1)
    names = [*inputs, *outputs]
    numbers = np.full((len(runs), len(names)), np.nan)
    for row, run in zip(numbers, runs, strict=True):
        row[: len(inputs)] = run.point
        if run.outcome and run.outcome.width == len(outputs):
            row[len(inputs) :] = run.outcome.values
    if (gradients := gradients_of(runs, len(outputs))) is not None:
        slopes = gradients.reshape(len(runs), -1)
        known = np.isfinite(slopes).any(axis=0)
        names += compress((f"d{top}/d{bottom}" for top in outputs for bottom in inputs), known)
        numbers = np.hstack([numbers, slopes[:, known]])
    return runs, names, numbers, kinds
