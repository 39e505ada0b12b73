"""From a table of runs to a fitted model."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..data.columns import fields_among, stretches
from ..data.region import Region
from ..data.runs import Runs
from ..data.screening import screen
from ..data.settings import Settings
from ..data.sites import Sites
from ..errors import InputError
from ..model.fitted import Fitted
from ..model.predicted import Predicted
from ..model.report import Account, Report
from ..model.response import Posterior, Stacked
from ..wording import listed
from .accounts import account_for
from .assessment import Assessment
from .bounds import bounds_of
from .cheap import corrected, gain_of, guided
from .choosing import Precedents, choose
from .constant import constant
from .continuation import limits_of
from .counterparts import cheap_runs, counterparts, jointly
from .curves import as_curves
from .fields import assessed_field
from .given import density_at, given_model
from .gradients import vetted, what_became, within
from .outliers import spoiler
from .refit import PROBES, ChosenSites, Refit
from .task import Progress, Task, deviation, quietly

_VALUES_ALONE = "The gradients are not used: this model does better without them."
_UNMATCHED = "The cheap model is not used: it has no such output, or not all of this curve."


class Part(NamedTuple):
    """The fit of one output, or of several that share it."""

    posterior: Posterior
    account: Account
    held_out: np.ndarray  # (n, m): each run as predicted without it; NaN where there is none

    @classmethod
    def of(cls, assessed: Assessment, notes: list[str], limit: str = "") -> "Part":
        posterior, held_out = assessed.posterior, np.full(assessed.task.y.shape, np.nan)
        held_out[assessed.model.rows] = assessed.held_out
        if assessed.task.settings.kernel is None:
            bounds, guesses = bounds_of(assessed)
            posterior = replace(posterior, limits=limits_of(assessed), bounds=bounds)
            notes = notes + guesses
        return cls(posterior, account_for(assessed, notes, limit), held_out)

    @classmethod
    def plain(cls, assessed: Assessment) -> "Part":
        """The model as it was solved: nothing holds its predictions back."""
        held_out = np.full(assessed.task.y.shape, np.nan)
        held_out[assessed.model.rows] = assessed.held_out
        return cls(replace(assessed.posterior, damping=None), account_for(assessed), held_out)


def fit_runs(
    runs: Runs,
    settings: Settings,
    progress: Progress | None = None,
    executor: Executor | None = None,
    precedents: Precedents | None = None,
    refit: Refit | None = None,
) -> Fitted:
    """A series of fits to ever more runs may share `precedents`, which each brings up to date.

    With a `refit`, which they share in the same way, each is quick and plain.
    """
    progress = progress or quietly
    if settings.domain is not None:
        settings = replace(settings, domain=runs.matched(settings.domain))
    settings = settings.for_outputs(runs.outputs)
    table = screen(runs, settings)
    region, notes = Region(table.x, runs.kinds), list(table.notes)
    # The rarest corners can set the RMSE, so there are as many probes as cost little.
    count = PROBES if refit else int(np.clip(2**20 // len(table.x), 1024, 6000))
    probes = region.probes(settings.domain, count)
    active = np.arange(len(runs.inputs))
    if settings.kernel is not None:
        settings.kernel.check(np.where(np.isfinite(runs.x), runs.x, table.x[0]))
        density = density_at(settings, table.x, table.source, len(runs.x))
    elif len(table.x) > 1:
        active = np.array(region.varying)
        notes += _degeneracies(region, runs.inputs)

    cheap = counterparts(settings.cheap, runs, table.x, active) if settings.cheap else {}
    parts: list[Part] = []
    held_out, deviations = np.full(runs.y.shape, np.nan), np.empty(len(runs.outputs))
    inputs, kinds = tuple(runs.inputs[k] for k in active), tuple(runs.kinds[k] for k in active)
    fields = [] if settings.kernel else list(fields_among(runs.outputs, table.y, settings.options))
    for columns in _groups(table.y, runs.gradients if settings.kernel else None, fields):
        usable = np.isfinite(table.y[:, columns]).any(axis=1)
        x, source = np.ascontiguousarray(table.x[usable][:, active]), table.source[usable]
        sites = (ChosenSites if refit else Sites)(x, probes[:, active], settings.seed, kinds)
        y = table.y[usable, columns]
        first = settings.of_output(columns.start)
        gradients = None if runs.gradients is None else runs.gradients[source, columns][..., active]
        task = Task(sites, y, inputs, runs.outputs[columns], first, progress, executor, gradients)
        task = task.during(*np.divide([columns.start, columns.stop], len(runs.outputs)))
        if columns in fields:
            new = [_field(task, jointly([cheap.get(name) for name in task.outputs]))]
        elif settings.kernel is None:
            own = map(settings.of_output, range(columns.start, columns.stop))
            new = list(_learned(task, own, runs.rows[source], cheap, precedents, refit))
        else:
            assessed, remarks = given_model(settings.kernel, _solvable(task), density[usable])
            new = [Part.of(assessed, remarks + what_became(task, assessed))]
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
    response = Stacked(tuple(part.posterior for part in parts), active)
    return Fitted(response, runs, settings, report, used, held_out, deviations)


def fit_cheap(
    given: Any, dear: Runs, settings: Settings, progress: Progress | None, executor: Executor | None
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
        runs = cheap_runs(given, dear)
        return fit_runs(runs, own, lambda text, done: tell(f"cheap model: {text}", done), executor)
    except InputError as error:
        raise InputError(f"cheap: {str(error).removeprefix('cheap: ')}") from None


def _learned(
    task: Task,
    own: Iterable[Settings],
    numbers: np.ndarray,
    cheap: dict[str, Predicted],
    precedents: Precedents | None,
    refit: Refit | None,
) -> Iterator[Part]:
    """Each output alone, under its `own` settings.

    `numbers` are what messages call the runs.
    """
    m = len(task.outputs)
    tasks = [
        task.of_output(k, settings).during(k / m, (k + 1) / m, f"{name}: ")
        for k, (name, settings) in enumerate(zip(task.outputs, own, strict=True))
    ]
    if refit:
        yield from (
            Part.plain(refit(_solvable(t))) if np.ptp(t.y) else Part(*constant(t)) for t in tasks
        )
        return
    sound = [vetted(each) for each in tasks]
    chosen = iter(choose([_solvable(each) for each, _ in sound if np.ptp(each.y)], precedents))
    for each, notes in sound:
        if not np.ptp(each.y):
            yield Part(*constant(each))
            continue
        yield _finished(each, next(chosen), cheap.get(each.outputs[0]), numbers, notes)


def _finished(
    task: Task, alone: Assessment, cheap: Predicted | None, numbers: np.ndarray, notes: list[str]
) -> Part:
    """One output's model or, where they do better, one with the cheap model or one of curves."""
    helped = guided(alone, cheap) if cheap else None
    assessed, odd = spoiler(helped or alone, numbers)
    curves = None if odd else as_curves(replace(task, gradients=None))
    if curves:
        mended = corrected(task, curves, cheap, as_curves) if cheap else None
        if (mended or curves).loss < assessed.loss:
            notes = notes + [_VALUES_ALONE] * bool(task.slopes) + _on_cheap(curves, mended, cheap)
            return Part.of(mended or curves, notes)
        notes = notes + curves.passed_over
    notes = notes + odd + what_became(task, assessed) + _on_cheap(alone, helped, cheap)
    return Part.of(assessed, notes, "one run that disagrees with the rest" if odd else "")


def _on_cheap(alone: Assessment, helped: Assessment | None, cheap: Predicted | None) -> list[str]:
    if alone.task.settings.cheap is None:
        return []
    return [gain_of(alone, helped) if cheap else _UNMATCHED]


def _solvable(task: Task) -> Task:
    return within(task, task.effort.solved)


def _field(task: Task, cheap: Predicted | None) -> Part:
    """What filled the gaps in its outputs is neither held out nor part of their spread."""
    alone = assessed_field(_solvable(task))
    helped = corrected(task, alone, cheap, assessed_field) if cheap else None
    assessed = helped or alone
    unused = task.gradients is not None and not assessed.task.slopes
    notes = [_VALUES_ALONE] if unused else what_became(task, assessed)
    part, gaps = Part.of(assessed, notes + _on_cheap(alone, helped, cheap)), np.isnan(task.y)
    if not gaps.any():
        return part
    held_out, spread = np.where(gaps, np.nan, part.held_out), deviation(task.y)
    missed = np.sqrt(np.nanmean(((task.y - held_out) / spread) ** 2, axis=0))
    error = part.account.absolute_error / spread
    return Part(part.posterior, replace(part.account, error=error, held_out_error=missed), held_out)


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
    if (fixed := np.flatnonzero(region.high == region.low)).size:
        values = listed(
            [f"{inputs[k]} = {region.kinds[k].spelled(region.low[k])}" for k in fixed.tolist()]
        )
        notes.append(f"Dropped constant inputs: {values}. Points that differ there are flagged.")
    if region.relations:
        notes.append(
            f"In the runs, {region.ties(inputs)}, so their effects cannot be told apart. Estimates "
            f"and suggestions keep to it, and points off it are flagged."
        )
    return notes
