"""Running a Python function to a tolerance."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from ...surrogate import Surrogate
from ..campaign import Options, run_campaign
from .goal import ToleranceGoal


def approximate(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    tol: float = 1e-6,
    max_runs: int = 500,
    *,
    relative: bool = False,
    **options: Unpack[Options],
) -> Surrogate:
    """A surrogate of f, from as many runs as it takes to reach the tolerance.

    `report.converged` says whether fresh runs confirmed it, and `report.notes` why the runs ended.

    Args:
        f: Takes one point, shape (d,), and returns a number, a vector, or named values such as a
            dict. A run that raises an exception or returns NaN or a failure code is recorded as
            failed, and its surroundings are avoided.
        domain: A `Box` or its bounds, a `Normal`, the `Sphere`, or a `Cloud` of candidates.
        tol: The RMSE to reach over the domain, as a fraction of each output's standard deviation.
        max_runs: The most calls of f, counting failed ones and those already in the journal.
        relative: Makes `tol` the RMS of ln(prediction / truth), as in `report.relative_error`.
            An output that is zero or changes sign then ends the campaign, with a warning.
        options: `journal`, `workers`, `executor`, `start` and the rest of `Options`.
    """
    return run_campaign(ToleranceGoal.of(tol, relative), f, domain, max_runs, **options)
