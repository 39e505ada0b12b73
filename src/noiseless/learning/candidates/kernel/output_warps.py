"""Monotone warps of the output, which straighten a response that levels off at one end or both."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from ....compute.doubledouble import rounded
from ....expansions.base import rms
from ....expansions.transform import Transform
from ....model import factors
from ...assessment.error_bars import Assessment
from ...model import Model
from ...target import Target
from ...task import Task
from ..base import best_kernel
from .candidates import kernel_model, retuned
from .trial import Trial

_GAPS = (2.0**-7, 2.0**-5, 2.0**-3, 2.0**-1)  # from the runs to a pole, in their range
_FEWEST_RUNS = 20
_HOPE = 2.0  # how far a warp may trail before the kernel has been tuned to it


def warped_outputs(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    """The best warp with a pole below the runs, above them, and on both sides.

    A warp changes only the right-hand side, so the best kernel's factorisation screens them all.
    """
    trial, y, rows = best_kernel(ranking), task.y[:, 0], np.arange(len(task.y))
    if not (task.may_warp and trial and _FEWEST_RUNS <= len(trial.target.y) == len(y)):
        return
    lows = _poles(y.min(), -np.ptp(y), task.settings.bounds[0])
    highs = _poles(y.max(), np.ptp(y), task.settings.bounds[1])
    kinds = [product(lows, [np.inf]), product(highs, [np.inf]), product(lows, highs)]
    if task.spans_decades:  # one pole is then zero, so that the sign is kept
        kinds = [product([0.0], highs if y[0] > 0 else lows)]
    for poles in kinds:
        transforms = [Transform.between(near, far, y) for near, far in poles]
        if task.spans_decades:  # and it is no guess
            transforms = [replace(each, lowest=-np.inf) for each in transforms]
        targets = [Target.of(task, rows, transform) for transform in transforms]
        errors = _held_out_errors(trial, [trial.target, *targets])
        if errors[1:].min() < _HOPE * errors[0]:
            task.progress("warping the output", 0)
            target, budget = targets[errors[1:].argmin()], task.budget(rows) / 10
            tuned = retuned(trial, target, task.effort.steps // 3, budget)
            if not tuned.failed and tuned.held_out_error() < _HOPE * trial.held_out_error():
                warped = kernel_model(task, tuned, rows)
                yield replace(warped, widening=warped.widening * factors.OUTPUT_WARP)


def _poles(extreme: float, outwards: float, declared: float) -> list[float]:
    """At several distances, and at any natural bound that lies among those."""
    natural = [
        bound for bound in (declared, 0.0, 1.0) if 1e-12 < (bound - extreme) / outwards < _GAPS[-1]
    ]
    return [*natural, *(extreme + gap * outwards for gap in _GAPS)]


def _held_out_errors(trial: Trial, targets: list[Target]) -> np.ndarray:
    system = trial.point.system
    sides = np.array([each.standard.numbers[:, 0] for each in targets])
    misses = trial.slope.omission.misses(rounded(system.weights(system.whiten(sides)[0])))
    return rms((misses * [each.stretch for each in targets]).T)
