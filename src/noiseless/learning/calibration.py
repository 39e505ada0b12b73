"""From held-out residuals to an error estimate and intervals."""

from dataclasses import dataclass

import numpy as np

from ..compute.doubledouble import Precision
from ..expansions.base import Solution, rms
from ..model.report import Account
from ..model.response import Direct, Response, Transform, tempered

ROUNDING_LEVEL = 2e-14  # relative errors below this are as good as each other
_FEWEST_PROBES = 32
_NORMAL_QUANTILE = 2.15  # 1.96, and a tenth more since new points prove easier than held-out runs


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


def calibrated(
    solution: Solution, transform: Transform, z: np.ndarray, ridge: float, caution: float
) -> Direct:
    """Scales the variance so that 95% intervals hold 95% of held-out runs, times `caution`.

    A quantile serves better than a mean square, since a smooth function's errors are not normal.
    """
    level, usual = min(1, 0.95 * (1 + 1 / len(z))), float(np.median(solution.held_out_variance))
    scores = np.abs(solution.held_out) / tempered(solution.held_out_variance, usual)[:, None]
    amplitude = caution * np.quantile(scores, level, axis=0) / _NORMAL_QUANTILE
    return Direct(solution.expansion, transform, amplitude, rounding_of(z), ridge, usual)


def _standardised(solution: Solution) -> np.ndarray:
    return solution.held_out / np.sqrt(solution.held_out_variance)[:, None]


@np.errstate(over="ignore", invalid="ignore")  # a model of the logarithm may stray without bound
def typical_error(
    solution: Solution, transform: Transform, y: np.ndarray, ridge: float, probes: np.ndarray
) -> np.ndarray:
    """An estimate of each output's RMSE over the probes.

    Held-out error alone misleads both ways. Leaving out a run at the edge is extrapolation, while
    a run in a cluster or on a grid has closer neighbours than a new point will. The model's
    variance knows how much harder the probes are. It can be applied to the held-out RMSE, which
    the few worst runs set, or to the standardised residuals, in which all runs count alike. The
    estimate is the geometric mean of the two. Its constants are empirical and lean to caution.
    """
    slope = transform.slope(transform.forward(y))
    held_out = rms(solution.held_out * slope)
    if len(probes) < _FEWEST_PROBES:
        return held_out
    spread = np.sqrt(solution.expansion.variance(probes) + ridge)[:, None]
    if transform.unit:
        spread = spread * transform.slope(solution.expansion.values(probes))
    at_probes, at_runs = rms(spread), rms(np.sqrt(solution.held_out_variance)[:, None] * slope)
    typical = (
        at_probes * np.sqrt(rms(_standardised(solution))) * np.sqrt(held_out / (at_runs + 1e-300))
    )
    leap = np.maximum(at_probes / (at_runs + 1e-300), 1)  # the longer, the less the model is proved
    error = np.maximum(1.15 * leap**0.05 * typical, 0.6 * held_out)
    return np.where(np.isnan(error), np.inf, error)
