"""Which of the given gradients a fit can use, and what became of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..compute.doubledouble import rounded
from ..compute.threads import serial_blas
from ..errors import warn
from ..expansions.base import rms
from ..expansions.transform import Transform
from ..wording import counted, listed
from .assessment.error_bars import Assessment
from .candidates.kernel.candidates import tame_kernel
from .candidates.kernel.moves import with_gradient_ridges
from .candidates.kernel.trial import Trial
from .target import Target
from .task import Task

_VETTED = 400  # observations
_FEWEST_VETTED = 5  # runs with a slope in one input
_STEPS = 20
_AMISS = 0.25  # of their size: what a kernel with a ridge for them leaves of suspect slopes
_ALIKE = 0.9  # a cosine


def within(task: Task, most: int) -> Task:
    """With all its values, and the gradients of as many runs as make `most` observations."""
    if task.gradients is None or not task.slopes or task.size() <= most:
        return task
    counts = np.bincount(task.slopes.run, minlength=len(task.y))
    having = np.flatnonzero(counts)
    room = max(most - len(task.y), 0) // counts.max()
    kept = np.full(task.gradients.shape, np.nan)
    if room:
        rows = having[task.only(having).sites.spread_out(room)]
        kept[rows] = task.gradients[rows]
    return replace(task, gradients=kept)


def vetted(task: Task) -> tuple[Task, list[str]]:
    """Without the derivatives in any input that contradict the values, and a note on each."""
    if task.gradients is None or not (notes := objections(task, "left out")):
        return task, []
    gradients = task.gradients.copy()
    gradients[:, :, list(notes)] = np.nan
    return replace(task, gradients=gradients), list(notes.values())


def objections(task: Task, fate: str) -> dict[int, str]:
    """Warns of each input whose derivatives contradict the values of the one output."""
    if not task.slopes or not np.ptp(task.y):
        return {}
    some = replace(task, gradients=None).subset(_VETTED // 2)
    with serial_blas():
        notes = {
            k: f"The derivatives of {task.outputs[0]} in {task.inputs[k]} contradict its values: "
            f"{cause}. They were {fate}; mend them and fit again."
            for k, cause in _contradictions(within(task.only(some), _VETTED))
        }
    for note in notes.values():
        warn(note)
    return notes


def _contradictions(task: Task) -> Iterator[tuple[int, str]]:
    """A kernel with a ridge for each input's slopes ignores those that it cannot reconcile.

    They contradict the values if it predicts them well, but for a factor or a change of column.
    """
    if task.gradients is None or not (slopes := task.slopes):
        return
    # An output may span decades only by passing near zero, where its logarithm is singular.
    scales = dict.fromkeys([Transform(), task.scale_of(Transform())])
    tames = (tame_kernel(replace(task, gradients=None), scale) for scale in scales)
    plain = min(tames, key=lambda trial: trial.score)
    target = Target.of(task, np.arange(len(task.y)), plain.target.transform)
    family, starts = with_gradient_ridges(plain, target)
    trial = Trial(family, target, starts[:1])
    trial.improve(_STEPS)
    if trial.failed:
        return
    lower, weights = np.tril(rounded(trial.point.system.projector())), rounded(trial.point.weights)
    projector, given = lower + np.tril(lower, -1).T, target.standard.numbers[:, 0]
    for k in np.unique(slopes.input).tolist():
        own, rows = slopes[slopes.input == k], len(task.y) + np.flatnonzero(slopes.input == k)
        expected = given[rows] - np.linalg.lstsq(projector[np.ix_(rows, rows)], weights[0, rows])[0]
        left = np.exp(trial.parameters["slope ridge", 0][k]) * weights[0, rows]
        if len(rows) >= _FEWEST_VETTED and rms(left) > _AMISS * max(
            rms(given[rows]), rms(expected)
        ):
            # Every column of the gradient, in the units that this one is seen in.
            unit = own.direction[:, k] * target.per_output[own.run]
            columns = np.nan_to_num(task.gradients[own.run, 0]) * unit[:, None]
            if cause := _cause(expected, columns, k, task.inputs):
                yield k, cause


@np.errstate(divide="ignore", invalid="ignore")
def _cause(expected: np.ndarray, columns: np.ndarray, k: int, inputs: tuple[str, ...]) -> str:
    factors = expected @ columns / (expected @ expected)
    cosines = factors * rms(expected) / rms(columns)
    misses = rms(columns - expected[:, None]) / rms(expected)
    if (other := int(misses.argmin())) != k and misses[other] < _AMISS:
        return (
            f"the values call for those given for {inputs[other]}, so columns may be out of order"
        )
    if not columns[:, k].any():
        return "they are all zero, while the values change. Write NaN for what is not known"
    if abs(cosines[k]) > _ALIKE and abs(factors[k] + 1) < _AMISS:
        return "they have the wrong sign"
    if abs(cosines[k]) > _ALIKE and abs(factors[k] - 1) > _AMISS:
        return f"they are about {factors[k]:.2g} times what the values show, as in another unit"
    return ""


def what_became(given: Task, assessed: Assessment) -> list[str]:
    """Of the gradients of the `given` task, in the model that was fitted to some of them."""
    task = assessed.task
    if not given.slopes:
        return []
    notes, used = [], task.slopes or ()
    if len(used) < len(given.slopes):
        notes.append(
            f"Used {len(used):,} of the {len(given.slopes):,} derivatives, at runs spread evenly: "
            f"one solve takes at most {task.effort.solved:,} values and derivatives at this effort."
        )
    if not (slopes := task.slopes) or len(task.outputs) > 1:
        return notes
    fitted = np.sum(assessed.posterior.gradient(task.x)[slopes.run, 0] * slopes.direction, axis=1)
    misses, whole = fitted - slopes.values[:, 0], float(rms(slopes.values[:, 0])) or 1.0
    # An input that hardly matters has slopes too small to be judged by their own size.
    shares = {
        task.inputs[k]: rms(misses[own]) / max(rms(slopes.values[own, 0]), whole / 100)
        for k in np.unique(slopes.input)
        for own in [slopes.input == k]
    }
    loose = [f"{name} ({share:.0%})" for name, share in shares.items() if share > 0.01]
    miss, count = rms(misses) / whole, counted(len(slopes), "derivative")
    note = f"The model follows the {count} to {miss:.0e} of their size."
    if loose:
        note += (
            f" It departs from those in {listed(loose, 6)}: they may be inexact, or show detail "
            f"that the runs do not resolve."
        )
    return [*notes, note]
