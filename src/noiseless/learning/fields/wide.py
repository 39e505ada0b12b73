"""The model of a field that has a row for each run and a column for each place."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...data.fields import MOST_UNRELATED
from ...expansions.base import Expansion, rms
from ...expansions.composite.chained import Corrected
from ...expansions.composite.reduced import Reduced
from ..assessment.error_bars import Assessment
from ..model import Model
from ..task import Task
from .reduced_basis import SharedKernel
from .snapshots import SnapshotSum

_CLEARLY = 1.15  # the factor that snapshots must gain, since they slow every prediction


def assessed_field(task: Task) -> Assessment:
    """One kernel for all the modes, with the gradients or with snapshots where they do better.

    Its own task has gradients only if they were used.
    """
    plain = replace(task, gradients=None)
    kernel = SharedKernel.of(plain.during(0, 0.1))
    best = _filled(plain, kernel.model(z := kernel.transform.forward(task.y)))
    profiles = {name for term in kernel.trial.family.terms for name in term.profiles}
    if task.slopes and np.isfinite(z).all() and "Matérn 1/2" not in profiles:
        slopes = task.observations(np.arange(len(z)), kernel.transform).slopes
        sloped = Assessment(task, kernel.model(z, slopes))
        best = sloped if sloped.beats(best) else best
    # Each snapshot is a whole fit, so a field gets them only if it could be fitted point by point.
    if task.effort.rounds and len(task.outputs) <= MOST_UNRELATED:
        blend = SnapshotSum.of(plain, kernel)
        rival = _filled(plain, _summed(blend, len(z))) if blend.snapshots else best
        best = rival if rival.beats(best, _CLEARLY) else best
    return best


def _filled(task: Task, model: Model) -> Assessment:
    """Its task has the model's predictions in the gaps, within the range of the runs."""
    y, gaps = task.y.copy(), np.isnan(task.y)
    if (runs := gaps.any(axis=1)).any():
        predicted = model.transform.back(model.solution.expansion.values(task.x[runs]))
        y[gaps] = np.clip(predicted[gaps[runs]], np.nanmin(y), np.nanmax(y))
    return Assessment(replace(task, y=y), model)


def _summed(blend: SnapshotSum, count: int) -> Model:
    """All outputs share one variance, in which each part counts by the size of its errors."""
    (held_out, misses), variances, gains, noises = blend.evidence(count)
    sizes = rms(gains) + 1e-30 * rms(gains.ravel())
    shares, solution = (sizes / sizes[0]) ** 2, blend.remainder.solution
    combine, variance = partial(_sum, blend.carried, sizes[1:] / sizes[0]), variances @ shares
    solution = replace(
        solution,
        expansion=combine(*(part.solution.expansion for part in blend.parts)),
        held_out=held_out,
        held_out_variance=variance,
        amplitude=rms(misses / np.sqrt(variance[:, None])),
    )
    solution, words = solution.with_misses(misses), f"a curve. {blend.words}"
    return blend.model(combine, solution=solution, words=words, noise=float(noises @ shares))


def _sum(carried: np.ndarray, sizes: np.ndarray, total: Expansion, *parts: Expansion) -> Expansion:
    for part, shape, size in zip(parts, carried, sizes.tolist(), strict=True):
        total = Corrected(total, Reduced(part, shape[None] / size, 0 * shape), size)
    return total
