"""On the way to a tolerance: which round comes next, and when to stop."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...sampling.forecast import Forecast, steady
from ..goal import FEWEST_FRESH, Verdict, round_size
from ..records import Purpose, Round

CONVERGED = Verdict("fresh runs confirmed the tolerance", reached=True)
FLOOR = Verdict("the simulator's own error floor was reached")
STALLED = Verdict("the error has stopped falling")

# These constants are empirical; benchmarks/tolerance.py measures what they deliver.
_GROWTH = 0.15  # of the runs, from one fit to the next
_NEAR = 4.0  # an error within this factor of the tolerance halves that growth
_CHECKED = 20  # random runs in a check
MARGIN = 1.7  # by which a check must beat the tolerance, to allow for its own sampling error
_TWINS = 8
_SCATTERED = 0.3  # an error of which this share is scatter has reached its floor

_SEARCHED = 100  # random runs miss a region that holds 3% of the domain once in twenty times


@dataclass(frozen=True)
class ToleranceStopping:
    """An output that has been flat fits any model, so no check can confirm it.

    If all have been, the whole budget goes to a search. If only some have, they may well be
    constants, and further checks search them once the others have passed.
    """

    tol: float
    dim: int
    any_flat: bool = False
    all_flat: bool = False
    extremes: int = 0  # of the domain, which the next check must visit before its random runs
    # A cheap model's. The error then stays level until the runs alone have caught up with it.
    has_head_start: bool = False

    def verdict(self, rounds: list[Round], usable: int | None) -> Verdict | None:
        """Whether to stop, given how many runs have succeeded."""
        if not rounds or (last := rounds[-1]).error is None or last.until != usable:
            return None
        if self.is_searching(rounds):
            return None
        if last.size >= _CHECKED and self._passed(last):
            return CONVERGED
        # Outputs that could still meet the tolerance, or at least improve, keep the runs going.
        floors, error = _floors(rounds), last.error
        floored = (floors > _SCATTERED * error) & (MARGIN**2 * floors > self.tol)
        if floored.any() and (floored | (MARGIN * error <= self.tol)).all():
            return FLOOR
        is_level = _gain(rounds, growth=4) < 1 and not self.has_head_start
        if is_level and self.tol < error.max() < 1e-2:
            return STALLED
        return None

    def is_near(self, rounds: list[Round]) -> bool:
        return bool(np.any(curve(rounds)[1][-1:] < _NEAR * self.tol))

    def is_searching(self, rounds: list[Round]) -> bool:
        """Whether nothing but a flat output keeps the campaign going."""
        closed = [each for each in rounds if each.until is not None]
        others_passed = bool(closed) and self._passed(closed[-1])
        return self.all_flat or (self.any_flat and others_passed and _unsearched(closed) > 0)

    def next_round(
        self,
        rounds: list[Round],
        usable: int,
        left: int,
        workers: int,
        expected: Callable[[], float],
    ) -> Round:
        """`expected` gives the error that the latest model reports of itself, at a fit's cost."""
        number = len(rounds) + 1
        if usable < (first := 2 * self.dim + 6):
            return Round(number, Purpose.START, usable, first - usable)
        if self.all_flat:
            return Round(number, Purpose.START, usable, round_size(usable, 1, _GROWTH))
        if self.is_searching(rounds):
            size = max(min(_unsearched(rounds), usable // 2), _CHECKED)
            return Round(number, Purpose.CHECK, usable, size)
        near = _hoped_error(curve(rounds)[1], own := expected()) < _NEAR * self.tol
        # The end of the budget goes to a check, if that may confirm the tolerance or costs little.
        spare = left - self._cost_of_check
        reserved = spare >= 0 and (near or usable > 5 * _CHECKED)
        if reserved and (self._check_is_due(rounds, own) or spare < FEWEST_FRESH):
            return Round(number, Purpose.CHECK, usable, _CHECKED)
        if _suspects_floor(rounds):
            return Round(number, Purpose.TWIN, usable, _TWINS)
        growth = _GROWTH / 2 if near else _GROWTH
        size = round_size(usable, workers, growth)
        return Round(number, Purpose.REFINE, usable, min(size, spare) if reserved else size)

    def forecast(self, rounds: list[Round], rounding: float) -> Forecast:
        """Of the runs at which the campaign ends, and so with its margin and its last check."""
        floor, cause = rounding, "the rounding of float64"
        if (scatter := _floors(rounds).max()) > 0:
            floor, cause = max(scatter, rounding), "the simulator's own scatter"
        goal = steady(*curve(rounds), self.tol / MARGIN, self.dim, floor, cause)
        made = max((each.until or 0 for each in rounds), default=0)
        ends = np.maximum([goal.low, goal.likely, goal.high], made) + self._cost_of_check
        if self.verdict(rounds, made) is CONVERGED:
            ends = np.array([goal.low, goal.likely, goal.high])
        return replace(goal, tol=self.tol, low=ends[0], likely=ends[1], high=ends[2])

    @property
    def _cost_of_check(self) -> int:
        return self.extremes + _CHECKED

    def _passed(self, round: Round) -> bool:
        if round.purpose is not Purpose.CHECK or round.error is None:
            return False
        return bool(MARGIN * round.error.max() <= self.tol)

    def _check_is_due(self, rounds: list[Round], expected: float) -> bool:
        """After one that failed, better points come first, unless the fit is sure."""
        checks = [each.purpose is Purpose.CHECK for each in rounds[-2:]]
        if checks and checks[-1]:
            return not checks[0] and MARGIN * expected <= self.tol
        return MARGIN * _hoped_error(curve(rounds)[1], expected) <= self.tol


def _unsearched(rounds: list[Round]) -> int:
    """The runs still owed to a flat output. Only those that no model steered count."""
    spread = (Purpose.START, Purpose.CHECK)
    return _SEARCHED - sum(each.size for each in rounds if each.purpose in spread)


def curve(rounds: list[Round]) -> tuple[np.ndarray, np.ndarray]:
    """The runs that each model saw, and the error that fresh runs found in its worst output."""
    measured = [(each.seen, each.error.max()) for each in rounds if each.error is not None]
    runs, errors = np.reshape(measured, (-1, 2)).T
    return runs, errors


def _hoped_error(errors: np.ndarray, expected: float) -> float:
    """For the latest model. Its own estimate may be biased, and fresh runs lag a round behind."""
    if len(errors) < 2 or not errors[-2]:
        return float(min([expected, *errors[-1:]]))
    return float(min(expected, errors[-1] * np.clip(errors[-1] / errors[-2], 0.6, 1)))


def _floors(rounds: list[Round]) -> np.ndarray:
    """The scatter that the latest twins found in each output; zero where they found none.

    A smooth error also differs a little between twins, so only a large share of it counts.
    """
    for each in reversed(rounds):
        if each.scatter is not None and each.error is not None:
            return np.where(each.scatter > _SCATTERED * each.error, each.scatter, 0)
    return np.zeros(1)


def _suspects_floor(rounds: list[Round]) -> bool:
    """Whether twins have all but shown scatter, or the error falls slowly and none ruled it out."""
    runs, errors = curve(rounds)
    if not len(runs) or errors[-1] > 0.2:
        return False
    slow = _gain(rounds, growth=1.4) <= 1.7
    twins = next((each for each in rounds[::-1] if each.purpose is Purpose.TWIN), None)
    if twins is None or runs[-1] > 3 * twins.seen:
        return slow
    if twins.scatter is None or twins.error is None:
        return False
    error = errors[-1] if slow else twins.error.max()
    return bool(twins.scatter.max() > _SCATTERED / 3 * error and runs[-1] > 1.2 * twins.seen)


def _gain(rounds: list[Round], growth: float) -> float:
    """The factor by which the error fell while the runs last grew by this one."""
    runs, errors = curve(rounds)
    earlier = errors[runs <= runs.max(initial=0) / growth]
    if len(earlier) < 2 or not errors[-2:].all():
        return np.inf
    return float(np.sqrt(np.prod(earlier[-2:] / errors[-2:])))  # of pairs, to steady it
