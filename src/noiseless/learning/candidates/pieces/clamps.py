"""Plateaus that only one or two runs have touched, as at a cap of 1e7."""

from dataclasses import replace
from decimal import Decimal

import numpy as np

from ....model.relative import keeps_sign
from ...assessment.error_bars import Assessment
from ...locations import RunLocations
from ...task import Task
from .guesses import WITNESSES
from .joining import Choose

_UNLIKELY = 4  # digits that agree by chance
_SURELY = 3.0  # deviations
_CLEARLY = 2.0  # the factor by which the loss must fall without those runs


def clamps(choose: Choose, task: Task, smooth: Assessment) -> list[np.ndarray]:
    """The runs on each. A round extreme alone shows nothing, since y / max(y) has one too.

    The other runs must be fitted far better without it, and by a model that goes past it.
    """
    y, found = task.y[:, 0], []
    for outwards, level in (-1, y.min()), (1, y.max()):
        if stands_out(task.sites, y, on := y == level):
            rest = choose(task.only(np.flatnonzero(~on)))
            ends = replace(rest.posterior, damping=None).interval(task.x[on], _SURELY)
            is_passed = np.all(outwards * (np.hstack(ends) - level) > 0, axis=1).any()
            found += [on] if is_passed and rest.beats(smooth, _CLEARLY) else []
    return found


def stands_out(sites: RunLocations, y: np.ndarray, on: np.ndarray) -> bool:
    """Whether these few runs share a value, or have a round one, and no rounding of the outputs or
    of their inputs explains it. A value far from all the rest marks a failed run instead.
    """
    scales = [y, np.log(np.abs(y))] if keeps_sign(y) else [y]
    if on.sum() >= WITNESSES or sites.levels or all(np.ptp(z) > 2 * np.ptp(z[~on]) for z in scales):
        return False
    free = 1 if on.sum() > 1 else _digits(y[on])[0]
    has_round_inputs = np.any(_digits(sites.x[on][:, ~sites.region.stepped].ravel()) < _UNLIKELY)
    return bool(np.median(_digits(y[~on])) - free >= _UNLIKELY and not has_round_inputs)


def _digits(values: np.ndarray) -> np.ndarray:
    return np.array([len(Decimal(repr(v)).normalize().as_tuple().digits) for v in values.tolist()])
