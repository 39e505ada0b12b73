"""Whether the runs bear out the period that an angle was declared to have.

The angle is unrolled into a plain number, and a model of that is asked for values one period
apart. A rough response is no evidence: only a sure model that does not close up is.
"""

from dataclasses import replace

import numpy as np

from ..data.inputs import REAL
from ..errors import InputError
from ..expansions.base import rms
from ..runs.settings import Settings
from .assessment.error_bars import Assessment
from .locations import RunLocations
from .select import choose
from .task import Task

_FEWEST_RUNS = 6
_MOST_RUNS = 300
_WIDE_GAP = 3  # times the widest between the runs: they then keep to an arc, and test no period
_LINES = 16  # along the angle, on which the unrolled model is read

# A step must pass all three. They are empirical.
_STEEPER = 1.5  # times the largest rise elsewhere
_SURE = 8  # times the unrolled model's error
_SLIGHT = 0.02  # of the output's standard deviation


def check_periods(task: Task, held_out: list[np.ndarray], turns: np.ndarray) -> None:
    """Refuses an angle if some output does not repeat with its period.

    `held_out` has the predictions of each periodic model in turn. Of a field, only the output
    that it misses most is tried. `turns` were taken off the runs' inputs.
    """
    settings, start = Settings(effort="low", seed=task.settings.seed), 0
    for predicted in held_out:
        y = task.y[:, start : start + predicted.shape[1]]
        misses = np.fmax.reduce(np.abs(y - predicted), initial=0)
        worst = int(misses.argmax())
        rows = np.flatnonzero(np.isfinite(y[:, worst]))
        # A periodic model that meets a step misses the runs beside it by a good part of that.
        if np.ptp(y[rows, worst]) and misses[worst] > _SLIGHT / 4 * y[rows, worst].std():
            alone = task.of_output(start + worst, settings).only(rows)
            _check_output(replace(alone, gradients=None), turns[rows])
        start += predicted.shape[1]


def _check_output(task: Task, turns: np.ndarray) -> None:
    for k, kind in enumerate(task.sites.kinds):
        if kind.period and (step := _step(_unrolled(task, k, turns[:, k]), k, kind.period)):
            name, (low, high) = task.inputs[k], kind.ends
            raise InputError(
                f"{name} is declared an Angle with a full turn from {low:g} to {high:g}, but "
                f"{task.outputs[0]} does not repeat: the runs show it differing by about "
                f"{step:.2g} between values of {name} that are {kind.period:g} apart. If {name} "
                f"only sweeps an arc, or the response jumps where the turn ends, give it a plain "
                f"range. Otherwise give the true full turn, in the units of the runs."
            )


def _unrolled(task: Task, k: int, turns: np.ndarray) -> Task:
    sites, x = task.sites, task.x.copy()
    x[:, k] += turns * (sites.kinds[k].period or 0)
    kinds = (*sites.kinds[:k], REAL, *sites.kinds[k + 1 :])
    probes = sites.probes.copy()
    probes[:, k] = np.resize(np.random.default_rng(sites.seed).permutation(x[:, k]), len(probes))
    unrolled = replace(task, sites=RunLocations(x, probes, sites.seed, kinds, sites.conditions))
    return unrolled.only(unrolled.subset(_MOST_RUNS))


def _step(task: Task, k: int, period: float) -> float:
    """The typical change of the output over one period, or zero unless the runs are sure of it."""
    angles = np.unique(task.x[:, k])
    first, last = angles[0], angles[-1] - period  # the same direction, if the runs just close
    if len(angles) < _FEWEST_RUNS or first - last > _WIDE_GAP * np.diff(angles).max():
        return 0.0
    assessed = choose([task])[0]
    if first <= last:
        change, doubt = _change(assessed, k, np.linspace(first, last, len(task.y)), period)
    else:  # the branches from the two ends may meet anywhere in the gap, as at a kink
        changes, doubts = zip(
            *(_change(assessed, k, end, period) for end in (first, last)), strict=True
        )
        change = np.abs(changes).min(axis=0) * (np.sign(changes[0]) == np.sign(changes[1]))
        doubt = np.min(doubts, axis=0)
    error = max(rms(doubt), assessed.missed[0] * assessed.deviation[0])
    hidden = _STEEPER * _largest_rise(assessed, k, angles, first - last)
    step = float(rms(change))
    return step if step > max(_SURE * error, hidden, _SLIGHT * assessed.deviation[0]) else 0.0


def _largest_rise(assessed: Assessment, k: int, angles: np.ndarray, gap: float) -> float:
    """What a gap may hide: the largest change between neighbouring angles, continued over the
    gap's width if they are closer than that. It is a root mean square over the other inputs.
    """
    runs = assessed.task.x[assessed.task.sites.order[:_LINES]]
    points = np.repeat(runs, len(angles), axis=0)
    points[:, k] = np.tile(angles, len(runs))
    values = assessed.posterior.values(points).reshape(len(runs), -1)
    return float(np.max(rms(np.diff(values)) * np.maximum(gap / np.diff(angles), 1)))


def _change(
    assessed: Assessment, k: int, start: np.ndarray | float, period: float
) -> tuple[np.ndarray, np.ndarray]:
    """From `start` to one period on, with the other inputs as in each run; and its error."""
    before, after = assessed.task.x.copy(), assessed.task.x.copy()
    before[:, k], after[:, k] = start, start + period
    values, std = assessed.posterior.values, assessed.posterior.std
    return (values(after) - values(before))[:, 0], np.hypot(std(before), std(after))[:, 0]
