"""A model of a table that has a row for each run and time, in which runs are held out whole.

The curves are brought to common times and fitted as a field. Then the values at a few times, the
snapshots, are each fitted as an output of their own would be, by the best of all candidates. Their
errors and the field's rise and fall together along the curve, so regression carries what they gain
to the other times, as in empirical interpolation. The field's kernel fits what remains, and a
spline joins the times.
"""

from dataclasses import dataclass, fields, replace
from typing import Self, cast

import numpy as np
from propcache.api import cached_property

from ...expansions.base import Expansion, Solution, rms
from ...expansions.composite.curves import Curves
from ...expansions.composite.ensemble import Ensemble, Member
from ...expansions.composite.reduced import Reduced
from ...expansions.transform import Transform
from ...region.long_form import LongForm
from ...wording import counted
from ..assessment.error_bars import ROUNDING_LEVEL, Assessment, rounding_of
from ..locations import Fold, RunLocations
from ..model import Model
from ..select import choose
from ..task import Task, deviation
from .common_times import Curve, Interpolation, on_common_abscissae
from .reduced_basis import SharedKernel

_FEWEST_KNOTS = 4
_MOST_SNAPSHOTS = {"low": 6, "normal": 12, "high": 32}
_WELL_KNOWN = 0.8  # of the runs
_NEGLIGIBLE = 0.3  # of the snapshots' error: a remainder that adds 4% to it


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The model of every run's value at one knot."""

    knot: int
    runs: np.ndarray  # those that have a value there
    assessed: Assessment

    def expansion(self, inner: Expansion | None = None) -> Ensemble:
        """With its transform undone, and a variance in units of the output's."""
        model, amplitude = self.assessed.model, float(self.assessed.amplitude[0])
        member = Member(inner or model.solution.expansion, model.transform, 1.0, amplitude)
        return Ensemble((member,), float(self.assessed.deviation[0]))

    def evidence(self, count: int) -> tuple[np.ndarray, np.ndarray, float]:
        """Held-out errors, as measured and without optimism, and their variances, all zero at the
        runs that it did not see; and its ridge.
        """
        assessed, model = self.assessed, self.assessed.model
        errors, variances = np.zeros((2, count, 1)), np.zeros(count)
        seen, z = self.runs[model.rows], [assessed.z[:, 0]]
        errors[:, seen] = assessed.task.y[model.rows] - assessed.held_out, assessed.misses
        variances[seen] = self.expansion().mixed(z, [model.solution.held_out_variance])
        noise = self.expansion().mixed(z, [np.full(len(seen), model.noise)]).mean()
        return errors, variances, float(noise)

    def without(self, fold: Fold) -> Expansion | None:
        if not self.assessed.task.sites.folds:
            return None
        inner = self.assessed.model.without(Fold(fold.inputs, fold.held[self.runs]))
        return inner and self.expansion(inner)


@dataclass(frozen=True, eq=False)
class SnapshotSum:
    """Transformed values at the knots, as snapshots times `carried` plus a remainder."""

    snapshots: list[Snapshot]
    carried: np.ndarray  # (snapshots, knots)
    remainder: Model

    @classmethod
    def of(cls, wide: Task) -> Self:
        kernel = SharedKernel.of(wide.during(0, 0.1))
        z = kernel.transform.forward(wide.y)
        field = kernel.model(z)
        asked = "none" if kernel.transform.unit else wide.settings.transform
        scaled = replace(wide, y=z, settings=replace(wide.settings, transform=asked))
        snapshots, carried = _snapshots(scaled.during(0.1, 1), field)
        if not snapshots:
            return cls([], carried, field)
        values = np.hstack([each.expansion().values(wide.x) for each in snapshots])
        return cls(snapshots, carried, kernel.model(z, less=values @ carried))

    def evidence(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Both held-out errors of the solved runs at each knot. Then, with a column for the
        remainder and each snapshot: the held-out variances, the gains at each knot, and the ridges.
        """
        solution, rows = self.remainder.solution, self.remainder.rows
        errors = np.array([solution.held_out, solution.misses])
        variances = [solution.held_out_variance]
        gains, noises = [rms(errors[1] / np.sqrt(variances[0][:, None]))], [self.remainder.noise]
        for snapshot, shape in zip(self.snapshots, self.carried, strict=True):
            own, variance, noise = snapshot.evidence(count)
            errors = errors + own[:, rows] * shape
            variances.append(variance[rows])
            gains.append(shape * snapshot.assessed.deviation)
            noises.append(noise)
        return errors, np.column_stack(variances), np.column_stack(gains), np.array(noises)

    @property
    def words(self) -> str:
        if not self.snapshots:
            return f"Across the runs, {self.remainder.words}"
        first = self.snapshots[0].assessed
        return (
            f"Across the runs, {counted(len(self.snapshots), 'value')} of each curve have models "
            f"of their own, as at {first.task.outputs[0]}: {first.model.words}"
            f"{first.model.transform.words}. The rest is {self.remainder.words}"
            + ". All of these"
            * bool(self.remainder.transform.unit)
        )


def _snapshots(wide: Task, field: Model) -> tuple[list[Snapshot], np.ndarray]:
    """Each is taken where it explains the most of the field's held-out errors that are left, until
    what is left is negligible. Times that many runs lack have too little evidence to take part.
    """
    known, found = np.isfinite(wide.y[field.rows]), list[Snapshot]()
    errors = field.solution.misses * (known.mean(axis=0) >= _WELL_KNOWN)
    left, carried, own = errors, np.zeros((0, errors.shape[1])), np.zeros((len(wide.y), 0))
    most = min(_MOST_SNAPSHOTS[wide.settings.effort], len(errors) // 2)
    rounding = ROUNDING_LEVEL * deviation(wide.y[np.isfinite(wide.y), None])[0]
    while len(found) < most:
        if rms(left.ravel()) <= max(_NEGLIGIBLE * rms((own @ carried).ravel()), rounding):
            break
        direction = np.linalg.svd(left, full_matrices=False)[2][0]
        knot = int(np.abs(direction).argmax())
        runs = np.flatnonzero(np.isfinite(wide.y[:, knot]))
        task = replace(wide.only(runs), y=wide.y[runs, knot, None], outputs=(wide.outputs[knot],))
        wide.progress(f"fitting the curves at {task.outputs[0]}", len(found) / most)
        if not np.ptp(task.y):
            break
        found.append(Snapshot(knot, runs, choose([task])[0]))
        own = np.column_stack([own, found[-1].evidence(len(own))[0][1]])
        chosen = errors[:, [each.knot for each in found]]
        carried = np.linalg.lstsq(chosen, errors)[0]
        left = errors - chosen @ carried
    return found, carried


@dataclass(frozen=True, eq=False)
class WholeCurves(RunLocations):
    """Rows whose runs are held out whole, so that only what the runs share counts as a level."""

    shared: tuple[int, ...] = ()

    @cached_property
    def levels(self) -> dict[int, np.ndarray]:
        return {k: ranks for k, ranks in super().levels.items() if k in self.shared}


@dataclass(frozen=True, eq=False)
class CurveAssessment(Assessment):
    form: LongForm

    @cached_property
    def _neighbourhoods(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A run is one place. Its rows are no evidence on each other."""
        metric, run = super()._neighbourhoods[0].copy(), self.form.run[self.model.rows]
        metric[self.form.along] = 1e-9
        _, first, nearest = np.unique(run, return_index=True, return_inverse=True)
        return metric, self.task.sites.unit[self.model.rows[first]] * metric, nearest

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
    blend = SnapshotSum.of(
        Task(runs, y, inputs, labels, task.settings, task.progress, task.executor)
    )
    model = _joined(task, form, table.t, blend)
    how = f"{'interpolated to' if resampled else 'at'} {counted(len(table.t), 'value')} of it"
    model = replace(model, words=f"{len(y)} curves along {name}, {how}, {model.words}")
    given = {field.name: getattr(task.sites, field.name) for field in fields(RunLocations)}
    sites = WholeCurves(**given, shared=tuple(others[list(runs.levels)].tolist()))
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
    weights = (modes.coefficients, *(each.expansion() for each in snapshots))
    points = np.delete(task.x[form.first[solved]], form.along, axis=1)
    fitted = np.hstack([each.values(points) for each in weights]) @ shapes[1:] + shapes[0]

    errors, variances, gains, noises = blend.evidence(len(form.first))
    curves = Curve(knots, fitted.T)
    interpolation = Interpolation.best_for([curves])
    misses = np.pad(interpolation.misses(curves)[1:-1], 1, mode="edge")
    expansion = Curves(
        form.along,
        weights,
        interpolation(knots, shapes.T),
        gains / unit,
        np.hypot(misses, rounding) / unit,
    )

    def missed_by(predicted: np.ndarray) -> np.ndarray:
        return z - interpolation(knots, predicted.T).each(t, run)[:, None]

    def relearn(fold: Fold) -> Expansion | None:
        held = np.bincount(form.run, fold.held) > 0
        across = Fold(tuple(k - (k > form.along) for k in fold.inputs), held)
        rest, again = remainder.without(across), [each.without(across) for each in snapshots]
        if rest is None or not all(again):
            return None
        return replace(expansion, weights=(cast(Reduced, rest).coefficients, *filter(None, again)))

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
    models = [remainder, *(each.assessed.model for each in snapshots)]
    return Model(
        rows,
        solution,
        remainder.transform,
        f"joined by a spline of degree {expansion.shapes.degree}. {blend.words}",
        relearn,
        noise=float(np.mean(expansion.gains_at(t) ** 2 @ noises)) + least,
        ridge=max(model.ridge for model in models),
        widening=float(np.mean([model.widening for model in models])),
        truncation=float(rms(np.atleast_1d(remainder.truncation))),
        is_rough=any(model.is_rough for model in models),
    )
