"""Running for the best design: `minimize` and `maximize`, and their keys in a study file."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from pydantic import Field

from ...arguments import number, one_key, whole
from ...domains import Domain, as_domain
from ...errors import InputError
from ...questions.optimum.objective import ConstrainedObjective, ranges_of
from ...questions.optimum.result import Optimum
from ...wording import counted
from ..campaign import Options, pursue
from ..history import History
from ..study.keys import GoalKeys, Pair, Text
from .goal import Best

if TYPE_CHECKING:
    from ..study.study import Study

_TOL = 1e-6


def minimize(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    max_runs: int = 100,
    *,
    constraints: int = 0,
    objective: str | int | None = None,
    subject_to: Mapping[Any, Any] | None = None,
    tol: float = _TOL,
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
        options: `journal`, `workers`, `executor`, `start` and the rest, as for `approximate`.
    """
    domain = as_domain(domain)
    goal = _goal(1, domain, constraints, objective, subject_to, tol, options.get("outputs"))
    return pursue(goal, f, domain, max_runs, **options)


def maximize(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    max_runs: int = 100,
    *,
    constraints: int = 0,
    objective: str | int | None = None,
    subject_to: Mapping[Any, Any] | None = None,
    tol: float = _TOL,
    **options: Unpack[Options],
) -> Optimum:
    """As `minimize`, for the greatest value. Constraints must still be at most zero."""
    domain = as_domain(domain)
    goal = _goal(-1, domain, constraints, objective, subject_to, tol, options.get("outputs"))
    return pursue(goal, f, domain, max_runs, **options)


def _goal(
    sign: int,
    domain: Domain,
    constraints: Any,
    objective: Any,
    subject_to: Any,
    tol: Any,
    outputs: Any,
) -> Callable[[History], Best]:
    """What can be checked before the first run is checked here."""
    domain.check_choosable()
    constraints, objective = whole(constraints, "constraints", 0), one_key(objective, "objective")
    if objective is None and subject_to is not None:
        raise InputError("subject_to needs objective= too, to name the output that is optimised")
    if objective is not None and constraints:
        raise InputError("give constraints=, or objective= with subject_to=, but not both")

    def posing(names: Sequence[str]) -> ConstrainedObjective:
        if objective is not None:
            return ConstrainedObjective.of(names, objective, sign, subject_to)
        if len(names) != 1 + constraints:
            raise InputError(
                f"f gives {counted(len(names), 'value')}, but constraints={constraints} needs "
                f"{1 + constraints}: the objective, and then each constraint. Or name one with "
                f"objective="
            )
        return ConstrainedObjective.of(
            names, 0, sign, dict.fromkeys(range(1, len(names)), (None, 0))
        )

    if isinstance(outputs, list | tuple):
        posing(outputs)
    elif subject_to is not None:
        ranges_of(subject_to)
    asked = sign, constraints, objective, subject_to
    return partial(Best, posing=posing, asked=asked, tol=number(tol, "tol"))


class OptimumKeys(GoalKeys):
    minimize: Text | None = None
    maximize: Text | None = None
    subject_to: dict[str, Pair] = Field(default_factory=dict)  # inf is an open end

    def of(self, study: "Study") -> Callable[[History], Best]:
        if self.minimize and self.maximize:
            raise InputError("goal takes only one of minimize and maximize")
        sign, objective = (1, self.minimize) if self.minimize else (-1, self.maximize)
        tol = _TOL if study.tol is None else study.tol
        return _goal(
            sign, study.domain, 0, objective, self.subject_to, tol, list(study.recipe.readers)
        )
