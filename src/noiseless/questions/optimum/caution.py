"""From the best design by a model to those that its errors leave little doubt of."""

from dataclasses import dataclass

import numpy as np

from ...compute.threads import slices
from ...model.fitted import Fitted
from .objective import ConstrainedObjective
from .search import GlobalSearch, evolved, ranked

_GENERATIONS = 25
_EXAMINED = 256  # points at a time, for their chance of meeting the limits
_LIKELY = 0.95  # of each limit
_JUMP = 0.1  # of the objective's standard deviation: the least drop that is worth keeping clear of


@dataclass(frozen=True, eq=False)
class Caution:
    """Points are those of the search's cube."""

    fitted: Fitted
    problem: ConstrainedObjective  # as it was stated
    search: GlobalSearch
    pool: np.ndarray

    def clear_of_jumps(self, u: np.ndarray) -> np.ndarray:
        """A search seeks out where a boundary is most misplaced, so any chance counts in full."""

        def merit(u: np.ndarray) -> np.ndarray:
            return self.search.merit(u) + np.outer(self._drops(u), [0, 0, 1])

        if not self._drops(u[None])[0]:
            return u
        return evolved(np.vstack([u, self.pool]), merit, _GENERATIONS, self.search.rng)

    def within_limits(self, u: np.ndarray, deviations: float) -> np.ndarray:
        """The best point that is likely to meet each limit, or else this one.

        Beside a jump the error bars change too fast for a descent, so the pool has a say too.
        """
        if not self.problem.limits:
            return u
        search = self.search
        points = np.vstack([u, search.with_margin(u, deviations), self.pool])
        merits = search.merit(points)
        points = points[ranked(merits)[: np.sum(~merits[:, :2].any(axis=1))]]
        for some in (points[rows] for rows in slices(len(points), _EXAMINED)):
            chances = np.exp(self.problem.log_chances(self.fitted, search.space.points(some)))
            if (is_safe := (chances > _LIKELY).all(axis=1) & (self._drops(some) == 0)).any():
                return some[is_safe.argmax()]
        return u

    def _drops(self, u: np.ndarray) -> np.ndarray:
        return drops(self.fitted, self.problem, self.search.space.points(u))


def drops(fitted: Fitted, problem: ConstrainedObjective, x: np.ndarray) -> np.ndarray:
    """What the objective would lose on the far side of a jump that may pass by each point."""
    part, x = fitted.posterior_of(problem.column), fitted.response.seen(x)
    changes = (np.hstack(part.sides(x)) - part.values(x)) / fitted.deviations[problem.column]
    losses = np.max(problem.sign * changes, axis=1)
    return np.where(losses > _JUMP, losses, 0)
