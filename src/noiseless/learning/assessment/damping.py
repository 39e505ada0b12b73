"""How far a learned model is followed past the range of the runs' outputs."""

import numpy as np

from ...model.posterior import Damping
from ..task import deviation

_UNSURE = 0.1  # of the runs' standard deviation
_MARGIN, _BLIND = 0.25, 0.9  # of their range


def damping_of(z: np.ndarray, std: np.ndarray, runs: np.ndarray) -> Damping | None:
    """For a model with the predictions z and these deviations, unless it would change none."""
    low, high = (sign * _followed(sign * z, std, sign * runs) for sign in (1, -1))
    damping = Damping(low, high, _MARGIN * float(np.ptp(runs)))
    is_felt = damping.margin and np.abs(damping(z) - z).max() > damping.margin / 10
    return damping if is_felt else None


def _followed(z: np.ndarray, std: np.ndarray, runs: np.ndarray) -> float:
    """How far below the runs the predictions are believed: until the first that is unsure, or as
    far as any reaches with a deviation to spare.

    None counts as surer than those that it passes, since a warp's bars vanish at its pole. And a
    deviation as wide as all the runs is no measure: those of pieces stop growing there.
    """
    below = np.argsort(-z)
    below = below[z[below] < runs.min()]
    z, std = z[below], np.maximum.accumulate(std[below])
    unsure = ~(std < _UNSURE * deviation(runs[:, None]))
    sure = z[unsure].max(initial=runs.min() - 1e3 * np.ptp(runs))
    return float(np.min(z + std, where=std < _BLIND * np.ptp(runs), initial=sure))
