"""From held-out residuals to an error estimate and intervals."""

from dataclasses import dataclass

import numpy as np

from ..compute.doubledouble import Precision
from ..model.report import Account
from ..model.response import Direct, Response, Transform
from ..solvers.base import Solution, rms

_FEWEST_PROBES = 32


@dataclass(frozen=True, eq=False)
class Learned:
    """A task's result."""

    response: Response
    account: Account
    held_out: np.ndarray  # (n, m): each run as predicted without it; NaN where there is none


def deviation(y: np.ndarray) -> np.ndarray:
    """The standard deviation of each column, or for a constant one its size."""
    spread = np.where(np.ptp(y, axis=0) > 0, rms(y - y.mean(axis=0)), np.abs(y[0]))
    return np.where(spread > 0, spread, 1)


def rounding_of(y: np.ndarray) -> np.ndarray:
    """The least uncertainty of a float64 result of this size."""
    return Precision.FLOAT64.eps * rms(y)


def calibrated(solution: Solution, transform: Transform, z: np.ndarray, ridge: float) -> Direct:
    standardised = np.abs(solution.held_out) / np.sqrt(solution.held_out_variance)[:, None]
    amplitude = rms(standardised)
    return Direct(
        solution.expansion,
        transform,
        amplitude,
        np.hypot(amplitude * np.sqrt(ridge), rounding_of(z)),
    )


def typical_error(
    response: Direct, solution: Solution, y: np.ndarray, probes: np.ndarray
) -> np.ndarray:
    return rms(solution.held_out * response.transform.slope(response.transform.forward(y)))
