"""From the best design by a model to those that its errors leave little doubt of."""

from collections.abc import Sequence

import numpy as np

from ...compute.threads import slices
from ...model.fitted import Fitted
from .objective import ConstrainedObjective
from .search import GlobalSearch, ranked
from .space import Test

_EXAMINED = 256  # points at a time, for their chance of meeting the limits
_LIKELY = 0.95  # of each limit
_JUMP = 0.1  # of an output's standard deviation: the least drop that is worth keeping clear of


def clear_of_jumps(fitted: Fitted, problems: Sequence[ConstrainedObjective]) -> Test:
    """Whether no objective would lose much on the far side of a jump that may pass by each point.

    A search seeks out where a boundary is most misplaced, so any chance counts in full.
    """

    def is_clear(x: np.ndarray) -> np.ndarray:
        clear, x = np.ones(len(x), bool), fitted.response.seen(x)
        for each in problems:
            if branches := (part := fitted.posterior_of(each.column)).branches(x):
                losses = each.sign * (branches.values - part.values(x).T) * (branches.chances > 0)
                clear &= losses.max(axis=0) <= _JUMP * fitted.deviations[each.column]
        return clear

    return is_clear


def met_across_jumps(fitted: Fitted, problem: ConstrainedObjective, surely: bool = False) -> Test:
    """Whether the limits hold on the likeliest side of any jump by each point, or on every side.

    The prediction there is a mean of the sides, and may meet a limit that none of them does.
    """

    def is_met(x: np.ndarray) -> np.ndarray:
        met, x = np.ones(len(x), bool), fitted.response.seen(x)
        for each in problem.limits:
            if branches := (part := fitted.posterior_of(each.column)).branches(x):
                chances, values, _ = branches
                counts = chances > 0 if surely else chances == chances.max(axis=0)
                is_apart = (
                    np.abs(values - part.values(x).T) > _JUMP * fitted.deviations[each.column]
                )
                met &= ~np.any(counts & is_apart & (each.sign * (values - each.level) > 0), axis=0)
        return met

    return is_met


def within_limits(
    fitted: Fitted,
    problem: ConstrainedObjective,
    search: GlobalSearch,
    pool: np.ndarray,
    u: np.ndarray,
    deviations: float,
) -> np.ndarray:
    """The best point of the search's cube that is likely to meet each limit, or else u.

    Beside a jump the error bars change too fast for a descent, so the pool has a say too.
    """
    if not problem.limits:
        return u
    points = np.vstack([u, search.with_margin(u, deviations), pool])
    merits = search.merit(points)
    points = points[ranked(merits)[: np.sum(~merits[:, :2].any(axis=1))]]
    for some in (points[rows] for rows in slices(len(points), _EXAMINED)):
        chances = np.exp(problem.log_chances(fitted, x := search.space.points(some)))
        is_clear = met_across_jumps(fitted, problem, surely=True)(x)
        if (is_safe := is_clear & (chances > _LIKELY).all(axis=1)).any():
            return some[is_safe.argmax()]
    return u
