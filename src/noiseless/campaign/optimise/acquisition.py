"""What a model of the runs so far says of where a better design may lie."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from propcache.api import cached_property
from scipy.spatial.distance import cdist
from scipy.special import erfcx, ndtr

from ...expansions.base import rms
from ...model.fitted import Fitted
from ...questions.optimum.objective import ConstrainedObjective, compacted
from ...questions.optimum.search import GlobalSearch, evolved
from ...questions.optimum.space import Space
from ...questions.output import Output
from ...region.failures import FailureRegion
from ...region.neighbours import gaps
from ...sampling.pool import unit_coordinates
from ..history import History

Appeal = Callable[[np.ndarray], np.ndarray]  # the logarithm of what a run at each point would gain

# These constants are empirical; benchmarks/optima.py measures what they deliver.
_POOL = 1024
_NEARBY = 512
_GENERATIONS = 12
_DESCENTS = 3
_MARGIN = 1.0  # in the model's deviations, by which a step keeps clear of a limit
_SURE = 3  # times the scatter of a limit's output, which no run exceeds
_CLEARANCE = 0.5  # from failures: a quarter of the way from the runs that succeeded to them
_CROWD = 0.03  # of each input's range
_PROBE = 0.1  # the length of a step that tests a slope, in the unit cube
_BESIDE, _RADII = 1.0, (1e-3, 0.2)  # of a descent's length, and in the unit cube
_POISED = 0.3  # of such a step: what the runs nearby must amount to, in every direction
_REPEAT = 1e-7  # a distance in the unit cube
_SAME = 1e-10


@dataclass(frozen=True)
class Move:
    point: np.ndarray | None  # None if there is no new one of this kind
    gain: float = 0.0  # on the best run, in the objective's units


@dataclass(frozen=True, eq=False)
class Acquisition:
    """While no run is within the limits, a gain is the chance that the step's run will be."""

    fitted: Fitted
    problems: list[ConstrainedObjective]  # one for each objective, with the same limits
    space: Space
    x: np.ndarray  # the runs that succeeded
    y: np.ndarray
    eligible: np.ndarray  # which of them lie in the domain; the rest only inform the model
    failures: FailureRegion
    rng: np.random.Generator

    @classmethod
    def of(cls, history: History, problems: list[ConstrainedObjective]) -> Self:
        """By a quick model of just the outputs that these need."""
        needed, own = compacted(problems)
        crossing = [each.column for each in problems[0].limits if not each.level]
        stream = [history.settings.seed, len(history.succeeded), len(history.failed)]
        return cls(
            history.quick_model(plain=crossing, only=needed).fitted,
            own,
            Space(history.domain),
            history.points(history.succeeded),
            history.values[:, needed],
            history.eligible,
            history.failures,
            np.random.default_rng(stream),
        )

    @property
    def problem(self) -> ConstrainedObjective:
        return self.problems[0]

    @property
    def failed(self) -> np.ndarray:
        return self.failures.failed

    @cached_property
    def best(self) -> int:
        return int(self._ranked[0])

    @cached_property
    def _ranked(self) -> np.ndarray:
        return self.problem.ranked(self.y, self.fitted.deviations, self.eligible)

    @cached_property
    def is_feasible(self) -> bool:
        return bool((self.problem.excess(self.y[[self.best]]) <= 0).all())

    @cached_property
    def descent(self) -> Move:
        """To the best prediction, which converges quickly once the model is good there."""
        if (u := self._lowest) is None:
            return Move(None)
        # Runs that crowd around the best show the error there better than its bars do.
        misses = self._in_crowd(self.fitted.held_out) if len(self._crowd) else np.inf
        x = self._clear_of_limits(u, misses, _MARGIN)
        if self._is_among(x, np.vstack([self.x, self.failed]))[0]:
            return Move(None)
        if not self.is_feasible:
            return Move(x[0], float(np.exp(self._log_gain(x)[0])))
        y = self.fitted.response.values(np.vstack([self.x[self.best], self.space.points(u[None])]))
        within = not self._search.merit(u[None])[0, 1]
        return Move(x[0], float(-np.diff(self.problem.cost(y))[0]) * within)

    @cached_property
    def _search(self) -> GlobalSearch:
        return GlobalSearch.on(self.fitted, self.problem, self._working, self.rng)

    @cached_property
    def _lowest(self) -> np.ndarray | None:
        return self._search.best(self._pool, _DESCENTS)

    def _clear_of_limits(
        self, u: np.ndarray, most: np.ndarray | float, at_edges: float
    ) -> np.ndarray:
        """The point nearby with a margin on each limit, of at most this in the output's units.

        A limit on a plateau has other units, and a margin of `at_edges` deviations.
        """
        std = self._search.response.std(self.space.points(u[None]))[0] + 1e-300
        deviations, own = np.full(len(std), at_edges), slice(self.y.shape[1])
        deviations[own] = np.fmin(_MARGIN, most / std[own])
        return self.space.points(self._search.with_margin(u, deviations)[None])

    @cached_property
    def _crowd(self) -> np.ndarray:
        """The runs close around the best, if there are enough to tell scatter from shape."""
        (unit,) = self._unit(self.x)
        near = np.flatnonzero(rms((unit - unit[self.best]).T) < _CROWD)
        return near if len(near) >= 2 * self.x.shape[1] + 2 else near[:0]

    def _in_crowd(self, predicted: np.ndarray) -> np.ndarray:
        return rms(predicted[self._crowd] - self.y[self._crowd])

    @cached_property
    def scatter(self) -> float:
        """Of the objective about the model in that crowd, plus the cost of keeping surely within
        limits that scatter too.
        """
        if not len(self._crowd) or (u := self._lowest) is None:
            return 0.0
        misses = self._in_crowd(self.fitted.response.values(self.x))
        ends = np.vstack(
            [self.space.points(u[None]), self._clear_of_limits(u, _SURE * misses, 0.0)]
        )
        price = np.diff(self.problem.cost(self.fitted.response.values(ends)))[0]
        return float(misses[self.problem.column] + max(price, 0))

    @cached_property
    def lost_to_failures(self) -> float:
        """What the model would gain on the best run if no run could fail."""
        u = GlobalSearch.on(self.fitted, self.problem, self.space, self.rng).best(
            self._pool, _DESCENTS
        )
        if u is None or self._working.allows(x := self.space.points(u[None]))[0]:
            return 0.0
        costs = self.problem.cost(self.fitted.response.values(np.vstack([self.x[self.best], x])))
        return float(costs[0] - costs[1])

    @cached_property
    def probe(self) -> Move:
        """Beside the best run, in a direction whose slope no run nearby has tested.

        Descents keep to a face or a line, and a model can be sure of a wrong slope across it.
        """
        runs, free = self.space.unit(np.vstack([self.x, self.failed])), self.space.continuous
        if not len(runs) or not free.any():
            return Move(None)
        offsets = (runs - runs[self.best]) / _PROBE
        fading = 1 / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1) ** 2
        barred = np.linalg.qr(self.space.normals(runs[self.best]).T)[0].T  # and need no test
        steps = np.vstack([offsets[:, free] * fading, barred])
        _, tested, directions = np.linalg.svd(steps, full_matrices=False)
        if tested[-1] > _POISED:
            return Move(None)
        u = np.tile(runs[self.best], (2, 1))
        u[:, free] = np.clip(u[:, free] + np.outer([1, -1], _PROBE * directions[-1]), 0, 1)
        u = self.space.settled(u)
        x, reach = self.space.points(u), np.abs((u - runs[self.best])[:, free] @ directions[-1])
        x = x[self._working.allows(x) & (reach >= _PROBE / 2)]
        return Move(x[self._log_gain(x).argmax()] if len(x) else None)

    def beside(self, pending: np.ndarray) -> Move:
        """In the widest gap around the descent's end, on the scale of its step."""
        space, end = self.space, self.descent.point
        if end is None or not len(ends := space.unit(np.vstack([end, self.x[self.best]]))):
            return Move(None)
        steps = self.rng.standard_normal((_NEARBY, ends.shape[1])) * space.continuous
        radius = np.clip(_BESIDE * np.linalg.norm(ends[0] - ends[1]), *_RADII)
        steps *= radius / (np.linalg.norm(steps, axis=1, keepdims=True) + 1e-300)
        x = space.points(np.clip(ends[0] + steps, 0, 1))
        x = x[self._working.allows(x)]
        unit, taken = self._unit(x, np.vstack([self.x, self.failed, pending]))
        room = gaps(unit, taken)
        return Move(x[room.argmax()] if room.max(initial=0) > radius / 4 else None)

    def exploration(self, pending: np.ndarray) -> Move:
        """To the greatest expected improvement, away from runs that are being made."""
        taken, appeal = np.vstack([self.x, self.failed, pending]), self._appeal(pending)

        def merit(u: np.ndarray) -> np.ndarray:
            x = self.space.points(u)
            barred = ~self.space.allows(x) | self.failures.holds(x) | self._is_among(x, taken)
            return np.column_stack([barred, self._toll(u) - appeal(x)])

        u = evolved(self._pool, merit, _GENERATIONS, self.rng)[None]
        x = self.space.points(u)
        return Move(None) if merit(u)[0, 0] else Move(x[0], float(np.exp(appeal(x)[0])))

    def _toll(self, u: np.ndarray) -> np.ndarray | float:
        """On the appeal. It steers an exploration, and is no part of its gain."""
        return 0.0

    def _appeal(self, pending: np.ndarray) -> Appeal:
        return lambda x: self._log_gain(x) + self._log_novelty(x, pending)

    def _log_chance(self, x: np.ndarray) -> np.ndarray:
        """That a run succeeds, and meets the limits."""
        within = self.problem.log_chances(self.fitted, x).sum(axis=1)
        return within + np.log(self.failures.discount(x) + 1e-300)

    def is_under_way(self, point: np.ndarray, pending: np.ndarray) -> bool:
        return bool(self._log_novelty(point[None], pending)[0] < np.log(0.5))

    def _log_novelty(self, x: np.ndarray, pending: np.ndarray) -> np.ndarray:
        """A pending run will settle what lies nearer to it than its nearest finished run does."""
        if not len(pending):
            return np.zeros(len(x))
        unit, others, runs = self._unit(x, pending, self.x)
        ratios = cdist(unit, others) / np.maximum(gaps(others, runs), _SAME)
        return np.log(-np.expm1(-(ratios**2)) + 1e-300).sum(axis=1)

    def _log_gain(self, x: np.ndarray) -> np.ndarray:
        """Of the expected improvement, times the chances of success and of meeting the limits.

        It is taken on the scale on which the objective was fitted, where errors are normal.
        """
        log_chance = self._log_chance(x)
        if not self.is_feasible:
            return log_chance
        output, best = self._objective, self.y[self.best, self.problem.column]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            record = output.part.transform.forward(np.array(best))
            stretch = np.abs(output.part.transform.slope(record))
            mean, spread = output.sign * record - output.values(x), output.spread(x)
            log_gain = np.log(spread * stretch) + log_improvement(mean / spread)
        return np.nan_to_num(log_gain + log_chance, nan=-1e300)

    @cached_property
    def _objective(self) -> Output:
        return Output(self.fitted, self.problem.column, upper=self.problem.sign < 0)

    @cached_property
    def _working(self) -> Space:
        """Where a descent may go. A chance crash bars no way, unless it would be repeated."""
        if len((failures := self.failures.without_accidents()).failed) < len(self.failed):
            space = self.space.clear_of(failures, _CLEARANCE)
            u = GlobalSearch.on(self.fitted, self.problem, space, self.rng).best(self._pool, 1)
            if u is not None and not self._is_among(space.points(u[None]), self.failed, _REPEAT)[0]:
                return space
        return self.space.clear_of(self.failures, _CLEARANCE)

    @cached_property
    def _pool(self) -> np.ndarray:
        return self._near_and_far

    @cached_property
    def _near_and_far(self) -> np.ndarray:
        """Points everywhere, the runs, and points at every distance from the best of those."""
        wide, runs = self.space.spread(_POOL, self.rng), self.space.unit(self.x)
        if not len(runs):
            return wide
        order = self._ranked
        centres = runs[order[(len(order) * self.rng.random(_NEARBY) ** 4).astype(int)]]
        radii = 10 ** self.rng.uniform(-3, -0.5, (_NEARBY, 1))
        nearby = np.clip(centres + radii * self.rng.standard_normal(centres.shape), 0, 1)
        return np.vstack([wide, runs, nearby])

    def _is_among(self, x: np.ndarray, runs: np.ndarray, within: float = _SAME) -> np.ndarray:
        unit, others = self._unit(x, runs)
        return gaps(unit, others) < within

    def _unit(self, *groups: np.ndarray) -> list[np.ndarray]:
        return unit_coordinates(self.space.domain, *groups)


def log_improvement(t: np.ndarray) -> np.ndarray:
    """Of E max(t + Z, 0) for a standard normal Z, without underflow (Ament and others 2023)."""
    low, high = np.clip(t, -1e6, 0), np.maximum(t, 0)
    tail = np.log1p(low * np.sqrt(np.pi / 2) * erfcx(-low / np.sqrt(2))) - np.minimum(t, 0) ** 2 / 2
    body = np.log(np.exp(-(high**2) / 2) + np.sqrt(2 * np.pi) * high * ndtr(high))
    return np.where(t < 0, tail, body) - np.log(2 * np.pi) / 2
