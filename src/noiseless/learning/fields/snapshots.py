"""A field's values at a few places, the snapshots, each fitted by the best of all candidates.

Their errors and the field's rise and fall together along a curve, so regression carries what they
gain to the other places, as in empirical interpolation. The field's kernel fits what remains.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...expansions.base import Expansion, rms
from ...expansions.composite.ensemble import Ensemble, Member
from ...wording import counted
from ..assessment.error_bars import ROUNDING_LEVEL, Assessment
from ..locations import Fold
from ..model import FromParts, Model, Relearn
from ..select import choose
from ..task import Task, deviation
from .reduced_basis import SharedKernel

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
        inner = self.assessed.model.without_among(self.runs, fold)
        return inner and self.expansion(inner)


@dataclass(frozen=True, eq=False)
class SnapshotSum:
    """Transformed values at the knots, as snapshots times `carried` plus a remainder."""

    snapshots: list[Snapshot]
    carried: np.ndarray  # (snapshots, knots)
    remainder: Model

    @classmethod
    def of(cls, wide: Task, kernel: SharedKernel) -> Self:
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
        words = (
            f"Across the runs, {counted(len(self.snapshots), 'value')} of each curve have models "
            f"of their own, as at {first.task.outputs[0]}: {first.model.words}"
            f"{first.model.transform.words}. The rest is {self.remainder.words}"
        )
        return f"{words}. All of these" if self.remainder.transform.unit else words

    def relearn(self, combine: Callable[..., Expansion]) -> Relearn:
        return FromParts(combine, (self.remainder.without, *(s.without for s in self.snapshots)))

    def model(self, **own: Any) -> Model:
        """One that is made of these parts, with whatever is its `own`."""
        models = [self.remainder, *(each.assessed.model for each in self.snapshots)]
        return replace(
            self.remainder,
            ridge=max(model.ridge for model in models),
            widening=float(np.mean([model.widening for model in models])),
            is_rough=any(model.is_rough for model in models),
            **own,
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
