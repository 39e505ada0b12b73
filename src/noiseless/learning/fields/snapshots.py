"""A field's values at a few places, the snapshots, each fitted by the best of all candidates.

Their errors and the field's rise and fall together along a curve, so regression carries what they
gain to the other places, as in empirical interpolation. The field's kernel fits what remains.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ...expansions.base import Expansion, rms
from ...expansions.transform import Transform
from ...wording import counted
from ..assessment.error_bars import ROUNDING_LEVEL
from ..average import mean_of
from ..model import FromParts, Model
from ..select import choose
from ..task import Task, deviation
from .reduced_basis import SharedKernel

_MOST_SNAPSHOTS = {"low": 6, "normal": 12, "high": 32}
_WELL_KNOWN = 0.8  # of the runs
_NEGLIGIBLE = 0.3  # of the snapshots' error: a remainder that adds 4% to it


class Snapshot(NamedTuple):
    """The model of every run's value at one knot."""

    knot: int
    model: Model  # of the whole field's runs, with no transform

    @classmethod
    def of(cls, knot: int, task: Task, runs: np.ndarray) -> Self:
        """The task has only those `runs` that have a value there."""
        best = choose([task])[0]
        model = mean_of({best: 1}, Transform())
        words = f"{task.outputs[0]}: {best.model.words}{best.model.transform.words}"
        return cls(knot, replace(model.among(runs), words=words))

    def evidence(self, count: int) -> np.ndarray:
        """Held-out residuals, misses and variances, (3, count, 1): zero at runs that it lacks."""
        solution, found = self.model.solution, np.zeros((3, count, 1))
        variance = solution.held_out_variance[:, None]
        found[:, self.model.rows] = solution.held_out, solution.misses, variance
        return found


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
        values = np.hstack([each.model.solution.expansion.values(wide.x) for each in snapshots])
        return cls(snapshots, carried, kernel.model(z, less=values @ carried))

    def evidence(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Both held-out errors of the solved runs at each knot. Then, with a column for the
        remainder and each snapshot: the held-out variances, the gains at each knot, and the ridges.
        """
        solution, rows = self.remainder.solution, self.remainder.rows
        errors = np.array([solution.held_out, solution.misses])
        variances = [solution.held_out_variance]
        gains = [rms(errors[1] / np.sqrt(variances[0][:, None]))]
        noises = np.array([part.noise for part in self.parts])
        for snapshot, shape in zip(self.snapshots, self.carried, strict=True):
            own = snapshot.evidence(count)[:, rows]
            errors = errors + own[:2] * shape
            variances.append(own[2, :, 0])
            gains.append(shape * snapshot.model.solution.amplitude)
        return errors, np.column_stack(variances), np.column_stack(gains), noises

    @property
    def words(self) -> str:
        if not self.snapshots:
            return f"Across the runs, {self.remainder.words}"
        words = (
            f"Across the runs, {counted(len(self.snapshots), 'value')} of each curve have models "
            f"of their own, as at {self.parts[1].words}. The rest is {self.remainder.words}"
        )
        return f"{words}. All of these" if self.remainder.transform.unit else words

    @property
    def parts(self) -> list[Model]:
        return [self.remainder, *(each.model for each in self.snapshots)]

    def model(self, combine: Callable[..., Expansion], **own: Any) -> Model:
        """The one whose expansion `combine` makes from those of the parts."""
        return replace(
            self.remainder,
            relearn=FromParts(combine, tuple(part.without for part in self.parts)),
            ridge=max(part.ridge for part in self.parts),
            widening=float(np.mean([part.widening for part in self.parts])),
            is_rough=any(part.is_rough for part in self.parts),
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
        found.append(Snapshot.of(knot, task, runs))
        own = np.column_stack([own, found[-1].evidence(len(own))[1]])
        chosen = errors[:, [each.knot for each in found]]
        carried = np.linalg.lstsq(chosen, errors)[0]
        left = errors - chosen @ carried
    return found, carried
