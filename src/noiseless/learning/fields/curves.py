"""A model of a table that has a row for each run and time, in which runs are held out whole.

The curves are brought to common times and fitted with snapshots, and a spline joins the times.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
from propcache.api import cached_property

from ...expansions.base import Expansion, Solution, rms
from ...expansions.composite.curves import Curves
from ...expansions.composite.reduced import Reduced
from ...expansions.transform import Transform
from ...region.long_form import LongForm
from ...wording import counted
from ..assessment.calibration import Neighbourhoods
from ..assessment.error_bars import Assessment, rounding_of
from ..locations import Fold
from ..model import Model, Relearn
from ..task import Task, deviation
from .common_times import Curve, Interpolation, on_common_abscissae
from .reduced_basis import SharedKernel
from .snapshots import SnapshotSum

_FEWEST_KNOTS = 4


@dataclass(frozen=True, eq=False)
class CurveAssessment(Assessment):
    form: LongForm

    @cached_property
    def metric(self) -> np.ndarray:
        """A run is one place. Its rows are no evidence on each other."""
        return np.where(np.arange(self.task.x.shape[1]) == self.form.along, 1e-9, super().metric)

    @cached_property
    def _neighbourhoods(self) -> Neighbourhoods:
        run = self.form.run[self.model.rows]
        _, first, nearest = np.unique(run, return_index=True, return_inverse=True)
        places = self.task.sites.unit[self.model.rows[first]] * self.metric
        return Neighbourhoods(self.metric, places, nearest)

    @property
    def passed_over(self) -> list[str]:
        """A note for a better model, which sees time as one more input and so can follow a front
        that moves with the others.
        """
        return [
            f"The rows are {len(self.form.first)} curves along {self.task.inputs[self.form.along]}"
            f". A model of them as curves did no better ({self.error[0]:.1e}). This estimate rests "
            f"on whole curves that were held out, but the held-out figure on single rows."
        ]


def as_curves(task: Task) -> CurveAssessment | None:
    """Of one output. None unless its rows are curves."""
    form = LongForm.of(task.x)
    if form is None or not task.sites.scaling.chart(form.along).is_straight:
        return None
    t, name, scale = task.x[:, form.along], task.inputs[form.along], task.scale_of(Transform())
    table, resampled = on_common_abscissae(t, scale.forward(task.y[:, 0]), form.rows)
    y, others = scale.back(table.values.T), np.delete(np.arange(len(task.inputs)), form.along)
    if len(table.t) < _FEWEST_KNOTS or not (np.fmax.reduce(y) > np.fmin.reduce(y)).any():
        return None
    runs = replace(
        task.sites,
        x=task.x[np.ix_(form.first, others)],
        probes=task.sites.probes[:, others],
        kinds=tuple(map(task.sites.kind, others.tolist())),
    )
    labels = tuple(f"{name} = {knot:.4g}" for knot in table.t)
    inputs = tuple(task.inputs[k] for k in others)
    wide = Task(runs, y, inputs, labels, task.settings, task.progress, task.executor)
    blend = SnapshotSum.of(wide, SharedKernel.of(wide.during(0, 0.1)))
    model = _joined(task, form, table.t, blend)
    how = f"{'interpolated to' if resampled else 'at'} {counted(len(table.t), 'value')} of it"
    model = replace(model, words=f"{len(y)} curves along {name}, {how}, {model.words}")
    # Runs are held out whole, so only what they share counts as a level.
    unlevelled = (form.along, *np.delete(others, list(runs.levels)).tolist())
    sites = replace(task.sites, unlevelled=unlevelled)
    return CurveAssessment(replace(task, sites=sites), model, form)


def _joined(task: Task, form: LongForm, knots: np.ndarray, blend: SnapshotSum) -> Model:
    """The blend, interpolated between its knots and tested on the rows as they were given."""
    remainder, snapshots, solved = blend.remainder, blend.snapshots, blend.remainder.rows
    rows = np.flatnonzero(np.isin(form.run, solved))
    t, run = task.x[rows, form.along], np.searchsorted(solved, form.run[rows])
    z = remainder.transform.forward(task.y[rows])
    unit, rounding = deviation(z), rounding_of(z)
    modes = cast(Reduced, remainder.solution.expansion)
    shapes = np.vstack([modes.mean, modes.modes, blend.carried])
    weights = (modes.coefficients, *(each.model.solution.expansion for each in snapshots))
    points = np.delete(task.x[form.first[solved]], form.along, axis=1)
    fitted = np.hstack([each.values(points) for each in weights]) @ shapes[1:] + shapes[0]

    errors, variances, gains, noises = blend.evidence(len(form.first))
    curves = Curve(knots, fitted.T)
    interpolation = Interpolation.best_for([curves])
    misses = np.pad(interpolation.misses(curves)[1:-1], 1, mode="edge")
    spline, between = interpolation(knots, shapes.T), np.hypot(misses, rounding)
    expansion = Curves(form.along, weights, spline, gains / unit, between / unit)

    def missed_by(predicted: np.ndarray) -> np.ndarray:
        return z - interpolation(knots, predicted.T).each(t, run)[:, None]

    # Where all curves agree, as at their start, errors and variances are both rounding.
    both = np.array([missed_by(fitted + remainder.solution.residuals - each) for each in errors])
    held_out, expected = np.where(np.abs(both) < rounding, rounding, both)
    least = float(rounding[0] / unit[0]) ** 2
    solution = Solution(
        expansion=expansion,
        solver=remainder.solution.solver.partition(",")[0] + ", with each run held out whole",
        precision=expansion.precision,
        residuals=missed_by(fitted),
        held_out=held_out,
        held_out_variance=expansion.mixed(t, variances[run]) + least,
        amplitude=unit,
        freedom=remainder.solution.freedom,
    ).with_misses(expected)
    model = blend.model(
        partial(_with_weights, expansion),
        rows=rows,
        solution=solution,
        words=f"joined by {spline.words}. {blend.words}",
        noise=float(np.mean(expansion.gains_at(t) ** 2 @ noises)) + least,
        truncation=float(rms(np.atleast_1d(remainder.truncation))),
    )
    later = replace(expansion, shapes=interpolation(knots[1:], shapes.T[1:]))
    return replace(model, relearn=partial(_without, form, model.relearn, later))


def _with_weights(curves: Curves, remainder: Reduced, *snapshots: Expansion) -> Curves:
    return replace(curves, weights=(remainder.coefficients, *snapshots))


def _without(form: LongForm, relearn: Relearn, later: Curves, fold: Fold) -> Expansion | None:
    """A fold is of whole curves, or else of their starts, which the `later` ones have not seen."""
    if fold.inputs == (form.along,):
        return later
    inputs = tuple(k - (k > form.along) for k in fold.inputs)
    return relearn(Fold(np.bincount(form.run, fold.held) > 0, inputs))
