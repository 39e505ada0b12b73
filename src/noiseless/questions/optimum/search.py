"""A model's global optimum: a wide sample, and then descents from its best basins."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from scipy.optimize import lsq_linear, minimize
from scipy.spatial import KDTree

from ...model.fitted import Fitted
from .objective import ConstrainedObjective, as_searched
from .space import Space

# Of points of the cube, (k, d), to (k, c): lower is better, and earlier columns decide first.
Merit = Callable[[np.ndarray], np.ndarray]

_POPULATION = 48
_PENALTY = 3.0  # on a violation, in ranking starts; a descent can mend a slight one
_MOST_RANKED = 1024
_MOST_STEPS = 150
_RESTORATIONS, _SLIGHT = 4, 1e-2  # Newton steps back within the limits, from so far outside
_NEAR = 100  # times that violation: a slack that such a step could use up
_ROUNDING = 1e-15
_WALL_ROUNDING = 1e-12  # so that the user's own arithmetic agrees that a constraint holds


class Response(Protocol):
    """Several outputs as functions of the space's points."""

    def values(self, x: np.ndarray, /) -> np.ndarray: ...
    def gradient(self, x: np.ndarray, /) -> np.ndarray: ...
    def std(self, x: np.ndarray, /) -> np.ndarray: ...


def ranked(merits: np.ndarray) -> np.ndarray:
    return np.lexsort(merits.T[::-1])


def _promise(merits: np.ndarray) -> np.ndarray:
    """Of starts for a descent; lower is better."""
    return merits[:, 2] + _PENALTY * merits[:, 1]


def evolved(u: np.ndarray, merit: Merit, generations: int, rng: np.random.Generator) -> np.ndarray:
    """The best of these points after differential evolution, which needs no smoothness.

    The rule is current-to-pbest (Zhang and Sanderson 2009).
    """
    merits = merit(u)
    for _ in range(generations):
        kept = ranked(merits)[:_POPULATION]
        u, merits, count = u[kept], merits[kept], len(kept)
        leaders = rng.integers(1 + count // 5, size=count)
        a, b = rng.integers(count, size=(2, count))
        steps = rng.uniform(0.4, 1, (count, 1)) * (u[leaders] - u + u[a] - u[b])
        trials = np.clip(u + steps * (rng.random(u.shape) < 0.9), 0, 1)
        u, merits = np.vstack([u, trials]), np.vstack([merits, merit(trials)])
        places = np.argsort(ranked(merits))
        winners = np.arange(count) + count * (places[count:] < places[:count])
        u, merits = u[winners], merits[winners]
    return u[ranked(merits)[0]]


@dataclass(frozen=True, eq=False)
class GlobalSearch:
    """Its points are those of the space's cube."""

    response: Response
    scale: np.ndarray  # of each of its outputs
    problem: ConstrainedObjective
    space: Space
    rng: np.random.Generator
    tolerance: float = _ROUNDING  # of a descent, on that scale

    @classmethod
    def on(
        cls, fitted: Fitted, problem: ConstrainedObjective, space: Space, rng: np.random.Generator
    ) -> Self:
        response, scale, (searched,) = as_searched(fitted, [problem])
        return cls(response, scale, searched, space, rng)

    def best(self, pool: np.ndarray, descents: int, generations: int = 0) -> np.ndarray | None:
        """The best point within the limits, or else the nearest to them, if any is allowed."""
        merits = self.merit(pool)
        if not (allowed := merits[:, 0] == 0).any():
            return None
        pool, merits = self.space.settled(pool[allowed]), merits[allowed]
        starts = _basins(pool, _promise(merits), descents)
        found = self._descents(np.vstack([starts, pool[ranked(merits)[:1]]]))
        merits = self.merit(found)
        best = found[ranked(merits)[0]]
        # A descent knows nothing of the region's edge, and gives up on limits that it cannot meet.
        if (
            merits[merits[:, 0] > 0, 2].min(initial=np.inf) < self.merit(best[None])[0, 2]
            or merits[:, 1].all()
        ):
            generations = generations or 10 * descents + 40
            best = evolved(np.vstack([best, pool]), self.merit, generations, self.rng)
        return self.polished(best, descend=bool(generations))

    def polished(self, best: np.ndarray, descend: bool = True) -> np.ndarray:
        """After a descent, and steps in the discrete inputs for as long as they help."""
        best = self._best_of(self._descents(best[None])) if descend else best
        while (better := self._next_to(best)) is not None:
            best = better
        return best

    def _next_to(self, best: np.ndarray) -> np.ndarray | None:
        """The first neighbour to beat it after a descent. The most promising are tried first."""
        if not len(others := self.space.neighbours(best)):
            return None
        for other in others[np.argsort(_promise(self.merit(others)))]:
            better = self._best_of(np.vstack([best, others, self._descents(other[None])]))
            if np.ptp(
                self.space.points(np.array([best, better]))[:, ~self.space.continuous], 0
            ).any():
                return self._best_of(self._descents(better[None]))
        return None

    def downhill(self, u: np.ndarray, least: float) -> np.ndarray:
        """The ends of a descent from it that gain so much within the limits, allowed or not."""
        merits = self.merit(found := np.vstack([u, self._descents(u[None])]))
        return found[(merits[:, 1] <= merits[0, 1]) & (merits[:, 2] < merits[0, 2] - least)]

    def with_margin(self, u: np.ndarray, deviations: np.ndarray | float) -> np.ndarray:
        """A point nearby that keeps this many of the model's deviations clear of every limit."""
        problem = self.problem
        if not problem.limits:
            return u
        for _ in range(2):  # the deviations are those at the point, which moves
            margins = deviations * self.response.std(self.space.points(u[None]))[0]
            limits = [
                replace(each, level=each.level - each.sign * margins[each.column])
                for each in problem.limits
            ]
            cautious = replace(self, problem=replace(problem, limits=tuple(limits)))
            u = cautious._best_of(cautious._descents(u[None]))
        return u

    def merit(self, u: np.ndarray) -> np.ndarray:
        """Whether each point is forbidden, its violation of the limits, and its cost."""
        x, problem, scale = self.space.points(u), self.problem, self.scale
        y = self.response.values(x)
        cost = problem.cost(y) / scale[problem.column]
        return np.column_stack([~self.space.allows(x), problem.violation(y, scale), cost])

    def _best_of(self, u: np.ndarray) -> np.ndarray:
        """The first, if all are forbidden, as rounding can make one that lay on the very edge."""
        k = ranked(merits := self.merit(u))[0]
        return u[0 if merits[k, 0] else k]

    def _descents(self, starts: np.ndarray) -> np.ndarray:
        """The starts, and where a descent from each ends."""
        starts = np.unique(starts, axis=0)
        return np.vstack(
            [starts, *map(self._descent, starts if self.space.continuous.any() else ())]
        )

    def _descent(self, start: np.ndarray) -> np.ndarray:
        """By SLSQP in the continuous inputs, with outputs in their standard deviations."""
        problem, response = self.problem, self.response
        start, space = self.space.settled(start[None])[0], replace(self.space, is_loose=True)
        free, columns = space.continuous, np.append(problem.column, problem.columns)
        weights = np.append(problem.sign, -problem.signs) / self.scale[columns]
        levels = np.array([0, *(each.level for each in problem.limits)], float)
        levels[0] = response.values(space.points(start[None]))[0, problem.column]

        # Each wall is measured in its own slope, and so about as a distance in the cube.
        steepness = np.linalg.norm(space.jacobian(space.slacks, start), axis=1)
        walls = np.flatnonzero(np.isfinite(steepness) & (steepness > 0))

        def at(v: np.ndarray) -> np.ndarray:
            u = start.copy()
            u[free] = np.clip(v, 0, 1)
            return u

        @_once_for_each_point
        def values(v: np.ndarray) -> np.ndarray:
            """The cost, and then the slack in each limit and at each wall."""
            own = weights * (response.values(space.points(at(v)[None]))[0, columns] - levels)
            if not walls.size:
                return own
            slacks = space.slacks(at(v)[None])[0, walls] / steepness[walls]
            return np.append(own, np.nan_to_num(slacks, nan=-1))

        @_once_for_each_point
        def slopes(v: np.ndarray) -> np.ndarray:
            gradient = response.gradient(space.points(at(v)[None]))[0, columns]
            own = weights[:, None] * gradient @ space.jacobian(space.points, at(v))
            if not walls.size:
                return own
            rates = space.jacobian(space.slacks, at(v))[walls] / steepness[walls, None]
            return np.vstack([own, np.nan_to_num(rates)])

        normals = space.normals(start)
        lengths = np.linalg.norm(normals, axis=1)
        equations = {
            "type": "eq",
            "fun": lambda v: space.domain.residuals(space.points(at(v)[None]))[0] / lengths,
            "jac": lambda v: space.normals(at(v)) / lengths[:, None],
        }

        # A descent ends within rounding of a limit, on either side. So it aims a little inside.
        sizes = self.tolerance * (1 + np.abs(weights * levels)[1:])
        margin = np.append(sizes, np.full(len(walls), _WALL_ROUNDING))
        within = {
            "type": "ineq",
            "fun": lambda v: values(v)[1:] - margin,
            "jac": lambda v: slopes(v)[1:],
        }
        v = minimize(
            lambda v: values(v)[0],
            start[free],
            jac=lambda v: slopes(v)[0].copy(),
            method="SLSQP",
            bounds=[(0, 1)] * free.sum(),
            constraints=[within, equations][: 1 + bool(len(normals))],
            options={"ftol": self.tolerance, "maxiter": _MOST_STEPS},
        ).x
        # Its line search values a way back within the limits at just what that costs, and so gives
        # up over any rounding or roughness.
        for _ in range(_RESTORATIONS):
            if not -_SLIGHT < (slack := values(v)[1:].min(initial=0)) < 0:
                break
            nearer = _restored(v.clip(0, 1), values(v)[1:] - margin, slopes(v)[1:], normals)
            if not values(nearer)[1:].min() > slack:
                break
            v = nearer
        return at(v) if np.isfinite(v).all() else start


def _restored(
    v: np.ndarray, slacks: np.ndarray, slopes: np.ndarray, normals: np.ndarray
) -> np.ndarray:
    """Newton's step in the cube, to as far inside the constraints as v is outside the worst."""
    short = -slacks.min()
    near = slacks < _NEAR * short
    rows = np.vstack([slopes[near], normals])
    rises = np.append(np.maximum(1 - slacks[near] / short, 0), np.zeros(len(normals)))
    return v + short * lsq_linear(rows, rises, (-v / short, (1 - v) / short), method="bvls").x


def _once_for_each_point(
    function: Callable[[np.ndarray], np.ndarray],
) -> Callable[[np.ndarray], np.ndarray]:
    known: dict[bytes, np.ndarray] = {}

    def remembered(v: np.ndarray) -> np.ndarray:
        if (key := v.tobytes()) not in known:
            known[key] = function(v)
        return known[key]

    return remembered


def _basins(u: np.ndarray, heights: np.ndarray, count: int) -> np.ndarray:
    """The lowest points that have no lower one close by, and so stand for separate basins."""
    order = np.argsort(heights, kind="stable")[: 4 * _MOST_RANKED]
    u, near = u[order], min(2 * u.shape[1] + 4, len(order))
    nearest = KDTree(u).query(u[:_MOST_RANKED], range(1, near + 1))[1]
    return u[np.flatnonzero(nearest.min(axis=1) == np.arange(len(nearest)))[:count]]
