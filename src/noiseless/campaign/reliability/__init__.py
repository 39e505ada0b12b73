"""Running for a failure probability."""

from collections.abc import Callable, Mapping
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
    above: float | Mapping[Any, float] | None = None,
    below: float | Mapping[Any, float] | None = None,
    when: str | None = None,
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
        below: Makes failure g <= below. For a system, either or both are dicts from outputs to
            their thresholds, and each output gets its own model.
        when: Whether a system fails when "any" threshold is passed, or "all". With none given,
            every output is a margin that fails at zero or less.
        options: `journal`, `workers`, `executor`, `start` and the rest of `Options`.
    """
    goal = ProbabilityGoal.of(tol, output, above, below, when, options.get("outputs"))
    return run_campaign(goal, g, domain, max_runs, **options)
