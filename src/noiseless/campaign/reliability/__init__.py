"""Running for a failure probability."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from ...questions.risk import FailureProbability
from ..campaign import Options, run_campaign
from .goal import TOL, ProbabilityGoal


def failure_probability(
    g: Callable[[np.ndarray], Any],
    domain: Any,
    tol: float = TOL,
    max_runs: int = 200,
    *,
    output: str | int | None = None,
    above: float | None = None,
    below: float | None = None,
    **options: Unpack[Options],
) -> FailureProbability:
    """P(g <= 0) over the domain, from as many runs as it takes to reach the tolerance.

    The result has `value`, its bounds `low` and `high`, the number of `runs`, their `surrogate`,
    and whether it `converged`. If it did not, there is a warning.

    Args:
        g: Takes one point and returns a number, or several as for `approximate`. A run that raises
            an exception or gives NaN has no result: it does not count as g <= 0.
        domain: The inputs and their distributions.
        tol: The error to reach, as a fraction of the probability. The runs end when its bounds
            are so near, or when three fits in a row agree within half of that.
        max_runs: The most calls of g, counting those already in the journal.
        output: The name or position of the value that decides, if g returns several.
        above: Makes failure g > above.
        below: Makes failure g <= below.
        options: `journal`, `workers`, `executor`, `start` and the rest of `Options`.
    """
    return run_campaign(
        ProbabilityGoal.of(tol, output, above, below), g, domain, max_runs, **options
    )
