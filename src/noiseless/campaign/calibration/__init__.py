"""Running for the inputs that explain some measurements."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from ...questions.calibration.result import Calibration
from ..campaign import Options, run_campaign
from .goal import TOL, CalibrationGoal


def calibrate(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    measured: Any,
    sigma: Any = None,
    tol: float = TOL,
    max_runs: int = 200,
    *,
    covariance: Any = None,
    **options: Unpack[Options],
) -> Calibration:
    """The inputs at which f matches the measurements, from as few runs as that takes.

    The result is that of `Surrogate.calibrate`, with the number of `runs`, their `surrogate`, the
    `reason` for stopping, and whether the campaign `converged`. If not, there is a warning.

    Args:
        f: Takes one point and returns its outputs, as for `approximate`.
        domain: The inputs, with their distributions as the prior. Pin those that are known.
        measured: A value for each output, or a dict by name. NaN stands for none.
        sigma: The standard deviation of each measurement's noise, or one for all. With None it is
            estimated.
        covariance: In place of sigma, that of the noise, in the order of `measured`.
        tol: How far the model's error may move the posterior, in its standard deviations.
        max_runs: The most calls of f, counting those already in the journal.
        options: `journal`, `workers`, `executor`, `start` and the rest of `Options`.
    """
    goal = CalibrationGoal.of(measured, sigma, tol, covariance)
    return run_campaign(goal, f, domain, max_runs, **options)
