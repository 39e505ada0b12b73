"""Running for the best design: of one objective, over some noise, or along a front."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from ...domains import as_domain
from ...questions.optimum.optimise import aims_of
from ..campaign import Options, run_campaign
from ..goal import Goal
from ..history import History
from .aim import Aim
from .front.goal import FrontGoal
from .goal import OptimumGoal
from .robust.goal import RobustGoal

Keys = str | int | Sequence[str | int] | None


def pursuit_of(aim: Aim) -> Callable[[History], Goal[Any]]:
    goals: dict[str, Any] = {
        "optimum": OptimumGoal,
        "robust optimum": RobustGoal,
        "front": FrontGoal,
    }
    return partial(goals[aim.kind], aim=aim)


def minimize(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    max_runs: int = 100,
    *,
    constraints: int = 0,
    objective: Keys = None,
    maximize: Keys = None,
    subject_to: Mapping[Any, Any] | None = None,
    noise: Keys = None,
    risk: float | None = None,
    tol: float | None = None,
    **options: Unpack[Options],
) -> Any:
    """The least value of f, from as few runs as it takes.

    The result is an `Optimum`: a run that met its limits. With several objectives it is a `Front`
    of such runs, and with `noise` a `RobustOptimum`.

    Args:
        f: As for `approximate`. It gives the objective, and then any constraints.
        domain: As for `approximate`, with no random input but those in `noise`.
        max_runs: The most calls of f, counting failed ones and those already in the journal.
        constraints: How many values follow the objective. Each must be at most zero.
        objective: In place of that order, the name or position of the output to make least; or a
            list of two or three.
        maximize: Further objectives of a front, which are to be greatest.
        subject_to: With `objective`, a dict from other outputs to (low, high), with None for an
            open end.
        noise: The inputs that vary by chance. The rest are chosen for the objective's mean.
        risk: How often each limit may fail as they vary. With none, limits are on the means.
        tol: It stops when no run is expected to gain this fraction: of the best value or, if that
            is less, of the objective's standard deviation (1e-6 by default); of the mean over the
            noise (2e-3); or of the volume that a front dominates (2e-4).
        options: `journal`, `workers`, `executor`, `start` and the rest of `Options`.
    """
    domain, aims = as_domain(domain), aims_of(objective, 1, maximize)
    aim = Aim.of(domain, options.get("outputs"), aims, constraints, subject_to, noise, risk, tol)
    return run_campaign(pursuit_of(aim), f, domain, max_runs, **options)


def maximize(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    max_runs: int = 100,
    *,
    constraints: int = 0,
    objective: Keys = None,
    minimize: Keys = None,
    subject_to: Mapping[Any, Any] | None = None,
    noise: Keys = None,
    risk: float | None = None,
    tol: float | None = None,
    **options: Unpack[Options],
) -> Any:
    """As `minimize`, for the greatest value. Constraints must still be at most zero."""
    domain, aims = as_domain(domain), aims_of(objective, -1, minimize)
    aim = Aim.of(domain, options.get("outputs"), aims, constraints, subject_to, noise, risk, tol)
    return run_campaign(pursuit_of(aim), f, domain, max_runs, **options)
