"""Where the simulator gives no result, as learned from the runs that failed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from propcache.api import cached_property

from ..data.coding import Kinds
from ..data.conditions import Conditions, filled
from ..domains import Box, Domain
from .completion import laws_of
from .neighbours import tree_of
from .region import Region

_VOTERS = 12
_FEWEST_COMPARED = 3
_PATTERN = 0.3  # of the way from guessing failures to foreseeing them, past which they have a cause
_NUGGET = 1e-9
_MOST_SEPARATED = 500  # runs of each kind; the work grows as the cube
_CAUTION = 4  # the power of the chance of success by which a run's worth is discounted; empirical


@dataclass(frozen=True, eq=False)
class FailureRegion:
    succeeded: np.ndarray
    failed: np.ndarray
    kinds: Kinds
    domain: Domain | None  # in which distances are measured, if it has inputs
    conditions: Conditions = ()

    def including(self, failed: np.ndarray) -> Self:
        return replace(self, failed=np.vstack([self.failed, failed]))

    def chance(self, x: np.ndarray) -> np.ndarray:
        """Of failure: an estimate, by a vote of the nearest runs.

        Votes fall as the distance to the power of the dimension, which makes the chances right on
        average at a smooth boundary. A lone failure is outvoted except close by, so that a chance
        crash leaves only a small hole. A run that lies behind another has no vote, or a cluster
        would speak for what lies past an edge.
        """
        if not len(self.failed):
            return np.zeros(len(x))
        return self._vote(self.coordinates(filled(x, self.conditions)))

    def _vote(self, points: np.ndarray, skipped: int = 0) -> np.ndarray:
        runs = self._tree.data
        distance, nearest = self._tree.query(
            points, range(1 + skipped, 1 + min(_VOTERS, len(runs)))
        )
        distance = np.maximum(distance, 1e-100)
        votes = (distance[:, :1] / distance) ** self.dim
        steps = runs[nearest] - points[:, None]
        along = steps @ steps.mT
        behind = np.triu(along > np.diagonal(along, 0, 1, 2)[:, :, None], 1).any(axis=1)
        return np.average(nearest >= len(self.succeeded), 1, votes * ~behind)

    def without_accidents(self) -> Self:
        """Where failures do not predict each other, those among successes are left out."""
        if len(self.failed) < _FEWEST_COMPARED:
            return self
        foreseen = self._vote(self._tree.data[len(self.succeeded) :], skipped=1)
        rate = len(self.failed) / len(self._runs)
        is_patterned = foreseen.mean() > rate + _PATTERN * (1 - rate)
        return self if is_patterned else replace(self, failed=self.failed[foreseen > 0.5])

    def holds(self, x: np.ndarray) -> np.ndarray:
        """Whether a run is more likely to fail than not."""
        return self.chance(x) > 0.5

    def worth_running(self, x: np.ndarray, fewest: int = 1) -> np.ndarray:
        """The points that it does not hold or, if those are too few, the likeliest to succeed."""
        chance = self.chance(x)
        return chance <= np.sort(chance)[:fewest].max(initial=0.5)

    def discount(self, x: np.ndarray) -> np.ndarray:
        """On the worth of a run. A model is least sure beside failures, and so is drawn there."""
        return (1 - self.chance(x)) ** _CAUTION

    def clearance(self, x: np.ndarray) -> np.ndarray:
        """A smooth function that is at least 1 at the runs that succeeded, and at most -1 at those
        that failed.

        It is the separator of widest margin. The vote gives a jagged boundary, in whose corners a
        search along it would come to rest.
        """
        if not len(self.failed):
            return np.ones(len(x))
        support, weights = self._separator
        return _kernel(self.coordinates(filled(x, self.conditions)), support) @ weights

    @cached_property
    def coordinates(self) -> Callable[[np.ndarray], np.ndarray]:
        if self.domain and self.domain.inputs:
            return self.domain.coordinates
        return Box(laws_of(Region(self._runs, self.kinds))).coordinates

    @property
    def _runs(self) -> np.ndarray:
        return np.vstack([self.succeeded, self.failed])

    @cached_property
    def dim(self) -> int:
        return max(int(np.count_nonzero(np.ptp(self._runs, axis=0))), 1)

    @cached_property
    def _tree(self) -> Any:
        return tree_of(self.coordinates(self._runs))

    @cached_property
    def _separator(self) -> tuple[np.ndarray, np.ndarray]:
        from scipy.linalg import cholesky, solve_triangular
        from scipy.optimize import nnls  # slow to import

        runs, signs = self._frontier()
        root = cholesky(_kernel(runs, runs) * np.outer(signs, signs) + _NUGGET * np.eye(len(runs)))
        # The dual problem, the least of a'Qa / 2 - sum(a) over a >= 0, as one of least squares.
        target = solve_triangular(root, np.ones(len(runs)), trans="T")
        weights = nnls(root, target, maxiter=30 * len(runs))[0]
        return runs[weights > 0], (weights * signs)[weights > 0]

    def _frontier(self) -> tuple[np.ndarray, np.ndarray]:
        """The runs, with 1 for success and -1 for failure. Of many, those near the other kind."""
        good, bad = np.split(self._tree.data, [len(self.succeeded)])
        good, bad = (
            own[np.sort(np.argsort(tree_of(other).query(own)[0])[:_MOST_SEPARATED])]
            for own, other in ((good, bad), (bad, good))
        )
        return np.vstack([good, bad]), np.repeat([1.0, -1.0], [len(good), len(bad)])


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Planes cost least, and then quadrics. The rough term can enclose a lone failure."""
    from scipy.spatial.distance import cdist

    linear = 1 + (a - 0.5) @ (b - 0.5).T
    return linear + 0.03 * linear**2 + 1e-5 * np.exp(-cdist(a, b))
