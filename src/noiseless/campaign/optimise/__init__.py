"""Running for the best design."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

import numpy as np

from ...domains import as_domain
from ...questions.optimum import Optimum
from ..campaign import Options, run_campaign
from .goal import TOL, OptimumGoal


def minimize(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    max_runs: int = 100,
    *,
    constraints: int = 0,
    objective: str | int | None = None,
    subject_to: Mapping[Any, Any] | None = None,
    tol: float = TOL,
    **options: Unpack[Options],
) -> Optimum:
    """The least value of f, from as few runs as it takes. The result is a run that met its limits.

    Args:
        f: As for `approximate`. It gives the objective, and then any constraints.
        domain: As for `approximate`, with no random input.
        max_runs: The most calls of f, counting failed ones and those already in the journal.
        constraints: How many values follow the objective. Each must be at most zero.
        objective: In place of that order, the name or position of the output to make least.
        subject_to: With `objective`, a dict from other outputs to (low, high), with None for an
            open end.
        tol: It stops when no run is expected to gain this fraction of the best value, or of the
            objective's standard deviation if that is less.
        options: `journal`, `workers`, `executor`, `start` and the rest of `Options`.
    """
    domain, outputs = as_domain(domain), options.get("outputs")
    goal = OptimumGoal.of(1, domain, constraints, objective, subject_to, tol, outputs)
    return run_campaign(goal, f, domain, max_runs, **options)


def maximize(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    max_runs: int = 100,
    *,
    constraints: int = 0,
    objective: str | int | None = None,
    subject_to: Mapping[Any, Any] | None = None,
    tol: float = TOL,
    **options: Unpack[Options],
) -> Optimum:
    """As `minimize`, for the greatest value. Constraints must still be at most zero."""
    domain, outputs = as_domain(domain), options.get("outputs")
    goal = OptimumGoal.of(-1, domain, constraints, objective, subject_to, tol, outputs)
    return run_campaign(goal, f, domain, max_runs, **options)
