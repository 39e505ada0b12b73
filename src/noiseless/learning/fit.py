"""From a table of runs to a fitted model, by way of a task for each group of outputs."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.conditions import among
from ..data.fields import fields_among, stretches
from ..errors import InputError
from ..model.fitted import Fitted
from ..model.posterior import Stacked
from ..model.report import Report
from ..region.completion import Completion
from ..region.probes import probes_of
from ..region.region import Region
from ..runs.runs import Runs
from ..runs.screening import screen
from ..runs.settings import Settings
from ..wording import listed
from .effort import Effort
from .given_kernel import density_at
from .locations import RunLocations
from .match_columns import cheap_runs, jointly, match_columns
from .outputs import Part, field_part, given_part, learned_parts
from .periods import check_periods
from .task import Progress, Task, deviation, quietly
from .warm_start import WarmStart

_QUICK_PROBES = 64  # a quick fit needs only a rough estimate of its overall error


def fit_runs(
    runs: Runs,
    settings: Settings,
    progress: Progress | None = None,
    executor: Executor | None = None,
    warm: WarmStart | None = None,
) -> Fitted:
    """A series of fits to ever more runs may share a `warm` start, which each brings up to date."""
    progress, warm = progress or quietly, warm or WarmStart()
    given = settings.domain and runs.arranged(settings.domain)
    settings = settings.for_outputs(runs.outputs)
    table = screen(runs, settings)
    region, notes = Region(table.x, runs.kinds, runs.conditions), list(table.notes)
    if given:
        whole = Completion.of_fit(given, settings.inferred, region)
        settings = replace(settings, domain=whole.domain, inferred=whole.inferred)
    count = _QUICK_PROBES if warm.quick else Effort.of(settings.effort).probes
    probes = probes_of(region, settings.domain, count)
    active = np.arange(len(runs.inputs))
    if settings.kernel is not None:
        settings.kernel.check(np.where(np.isfinite(runs.x), runs.x, table.x[0]))
        density = density_at(settings, table.x, table.source, len(runs.x))
    elif len(table.x) > 1:
        active = np.array(region.varying)
        notes += _degeneracies(region, runs.inputs)

    if settings.cheap:
        notes += [f"In the cheap runs: {note}" for note in settings.cheap.report.notes]
    cheap = match_columns(settings.cheap, runs, table.x, active) if settings.cheap else {}
    parts: list[Part] = []
    held_out, deviations = np.full(runs.y.shape, np.nan), np.empty(len(runs.outputs))
    inputs, kinds = tuple(runs.inputs[k] for k in active), tuple(runs.kinds[k] for k in active)
    fields = [] if settings.kernel else list(fields_among(runs.outputs, table.y, settings.options))
    slopes, conditions = table.gradients, among(runs.conditions, active)
    unlevelled = tuple(range(len(active))) if warm.crowded else ()
    for columns in _groups(table.y, slopes if settings.kernel else None, fields):
        usable = np.isfinite(table.y[:, columns]).any(axis=1)
        x, source = np.ascontiguousarray(table.x[usable][:, active]), table.source[usable]
        sites = RunLocations(x, probes[:, active], settings.seed, kinds, conditions, unlevelled)
        y = table.y[usable, columns]
        first = settings.of_output(columns.start)
        gradients = None if slopes is None else slopes[usable, columns][..., active]
        task = Task(sites, y, inputs, runs.outputs[columns], first, progress, executor, gradients)
        task = task.during(*np.divide([columns.start, columns.stop], len(runs.outputs)))
        if columns in fields:
            new = [field_part(task, jointly([cheap.get(name) for name in task.outputs]))]
        elif settings.kernel is None:
            own = map(settings.of_output, range(columns.start, columns.stop))
            new = learned_parts(task, own, runs.rows[source], cheap, warm)
        else:
            new = [given_part(settings.kernel, task, density[usable])]
        if settings.kernel is None and not warm.quick and any(kind.period for kind in kinds):
            turns = np.zeros(x.shape) if runs.turns is None else runs.turns[source][:, active]
            check_periods(task, [part.held_out for part in new], turns)
        held_out[source, columns] = np.hstack([part.held_out for part in new])
        deviations[columns] = deviation(y)
        parts += new
    progress("done", 1.0)

    report = Report(
        runs=len(table.x),
        inputs=inputs,
        accounts=tuple(part.account for part in parts),
        several=runs.several,
        notes=tuple(notes),
        left_out=table.left_out,
    )
    used = np.zeros(len(runs.x), bool)
    used[table.source] = True
    posteriors = (replace(part.posterior, conditions=conditions) for part in parts)
    response = Stacked(tuple(posteriors), active)
    return Fitted(response, runs, settings, report, used, held_out, deviations)


def fit_cheap(
    given: Any,
    expensive: Runs,
    settings: Settings,
    progress: Progress | None,
    executor: Executor | None,
) -> Fitted:
    """The fit to a cheaper model's runs, as the argument `cheap` gives them."""
    replace(settings, cheap=given)  # refuses what cannot go with it, before the work is done
    own = Settings(
        effort=settings.effort,
        duplicates=settings.duplicates,
        failed=settings.failed,
        seed=settings.seed,
    )
    tell = progress or quietly
    try:
        runs = cheap_runs(given, expensive)
        return fit_runs(runs, own, lambda text, done: tell(f"cheap model: {text}", done), executor)
    except InputError as error:
        raise InputError(f"cheap: {str(error).removeprefix('cheap: ')}") from None


def _groups(y: np.ndarray, gradients: np.ndarray | None, fields: list[slice]) -> Iterator[slice]:
    """Each field, and between them neighbouring outputs that failed in the same runs and have the
    same of these gradients known.
    """
    missing, start = np.isnan(y.T), 0
    if gradients is not None:
        missing = np.hstack([missing, *np.isfinite(gradients)])
    for field in [*fields, slice(len(missing), None)]:
        for together in stretches(range(start, field.start), lambda k: missing[k].tobytes()):
            yield slice(together.start, together.stop)
        if start := field.stop:
            yield field


def _degeneracies(region: Region, inputs: tuple[str, ...]) -> list[str]:
    notes = []
    if fixed := np.flatnonzero(region.high == region.low).tolist():
        values = listed(f"{inputs[k]} = {region.kinds[k].spelled(region.low[k])}" for k in fixed)
        notes.append(f"Dropped constant inputs: {values}. Points that differ there are flagged.")
    if region.relations:
        notes.append(
            f"In the runs, {region.ties(inputs)}, so their effects cannot be told apart. Estimates "
            f"and suggestions keep to it, and points off it are flagged."
        )
    return notes
