"""From a table of runs to a fitted model."""

from concurrent.futures import Executor
from dataclasses import replace
from itertools import groupby

import numpy as np

from ..data.region import Region
from ..data.runs import Runs
from ..data.screening import MOST_SEPARATE, screen
from ..data.settings import Settings
from ..model.fitted import Fitted
from ..model.report import Report
from ..model.response import Stacked
from ..wording import listed
from .calibration import Learned, deviation
from .choosing import learn_output
from .fields import learn_field
from .given import density_at, fit_given
from .task import Progress, Task, share


def fit_runs(
    runs: Runs,
    settings: Settings,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Fitted:
    progress = progress or (lambda message, done: None)
    if settings.domain is not None:
        settings = replace(settings, domain=runs.matched(settings.domain))
    table = screen(runs, settings)
    region, notes = Region(table.x), list(table.notes)
    # The rarest corners can set the RMSE, so there are as many probes as cost little.
    count = int(np.clip(2**20 // len(table.x), 1024, 6000))
    probes = settings.domain.sobol(count) if settings.domain else region.typical_points(count)
    active = np.arange(len(runs.inputs))
    if settings.kernel is not None:
        settings.kernel.check(np.where(np.isfinite(runs.x), runs.x, table.x[0]))
        density = density_at(settings, table.x, table.source, len(runs.x))
    elif len(table.x) > 1:
        active = np.flatnonzero(region.high > region.low)
        notes += _degeneracies(region, runs.inputs)

    learned, held_out = [], np.full(runs.y.shape, np.nan)
    deviations = np.empty(len(runs.outputs))
    for columns in _groups(table.y):
        usable = np.isfinite(table.y[:, columns.start])
        task = Task(
            x=np.ascontiguousarray(table.x[usable][:, active]),
            y=table.y[usable, columns],
            inputs=tuple(runs.inputs[k] for k in active),
            outputs=runs.outputs[columns],
            probes=probes[:, active],
            settings=settings,
            progress=share(progress, *np.divide([columns.start, columns.stop], len(runs.outputs))),
            executor=executor,
        )
        if settings.kernel is None:
            results = _learn(task)
        else:
            results = [fit_given(settings.kernel, task, density[usable])]
        held_out[table.source[usable], columns] = np.hstack([each.held_out for each in results])
        deviations[columns] = deviation(task.y)
        learned += results
    progress("done", 1.0)

    report = Report(
        runs=len(table.x),
        inputs=tuple(runs.inputs[k] for k in active),
        accounts=tuple(each.account for each in learned),
        several=runs.several,
        notes=tuple(notes),
        left_out=table.left_out,
    )
    used = np.zeros(len(runs.x), bool)
    used[table.source] = True
    response = Stacked(tuple(each.response for each in learned), active)
    return Fitted(response, runs, settings, report, used, held_out, deviations)


def _learn(task: Task) -> list[Learned]:
    """A few outputs each alone, and many as a field."""
    m = len(task.outputs)
    if m > MOST_SEPARATE and np.ptp(task.y, axis=0).any():
        return [learn_field(task)]
    return [
        learn_output(
            replace(
                task,
                y=task.y[:, [k]],
                outputs=(name,),
                progress=share(task.progress, k / m, (k + 1) / m, f"{name}: "),
            )
        )
        for k, name in enumerate(task.outputs)
    ]


def _groups(y: np.ndarray) -> list[slice]:
    """Neighbouring outputs that failed in the same runs."""
    missing = np.isnan(y.T)
    groups = [
        list(group) for _, group in groupby(range(len(missing)), lambda k: missing[k].tobytes())
    ]
    return [slice(group[0], group[-1] + 1) for group in groups]


def _degeneracies(region: Region, inputs: tuple[str, ...]) -> list[str]:
    notes = []
    if (fixed := np.flatnonzero(region.high == region.low)).size:
        values = listed([f"{inputs[k]} = {region.low[k]:g}" for k in fixed])
        notes.append(f"Dropped constant inputs: {values}. Points that differ there are flagged.")
    if len(region.thin_directions):
        tied = np.compress(region.tied, inputs)
        notes.append(
            f"In the runs, {listed(tied)} are tied by a linear relation, so their effects cannot "
            f"be told apart. Points off that subspace are flagged."
        )
    return notes
