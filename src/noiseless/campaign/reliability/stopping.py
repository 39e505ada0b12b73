"""When a failure probability is known well enough, judged from the figures of past rounds."""

from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ...questions.risk.tail import RESOLUTION
from ..goal import Verdict
from ..records import Purpose, Round

BOUNDED = Verdict("the bounds are within the tolerance after a check", reached=True)
STEADY = Verdict("three fits in a row agree within half the tolerance", reached=True)
CERTAIN = Verdict("the outcome is all but certain, even after a check", reached=True)
SAMPLING = Verdict("the sampling's error is the larger part, and more runs would not lower it")

NEGLIGIBLE = 10 * RESOLUTION

_UNREACHED = 0.1  # of the tolerance
_LOOSE = 0.3  # how far the bounds may reach, for agreement between fits to be believed; empirical


class Figures(NamedTuple):
    """Of the rarer side of the threshold, from the fit that includes a round's runs.

    The bounds leave out what lies past the runs, which only a check goes to look at.
    """

    value: float
    low: float
    high: float
    sampling_error: float
    upper: bool  # which side that is
    surprised: bool  # whether a run of the round lay far towards it from its prediction

    @property
    def reach(self) -> float:
        """How far the bounds lie from the probability, as a fraction of it."""
        farther = max(self.high - self.value, self.value - self.low)
        return farther / self.value if self.value else np.inf

    def of_side(self, upper: bool) -> tuple[float, float, float]:
        if upper == self.upper:
            return self.value, self.low, self.high
        return 1 - self.value, 1 - self.high, 1 - self.low


def latest_figures(rounds: list[Round]) -> list[Figures]:
    """Of the last rounds, back to one that has none."""
    latest = takewhile(bool, (each.figures for each in rounds[::-1]))
    return [Figures(**each) for each in latest][::-1]


@dataclass(frozen=True)
class ProbabilityStopping:
    """In many inputs the error bars stay wide long after the probability has stopped moving, so
    agreement between fits is a second way to end. Either way the last round must be a check.
    """

    tol: float

    def check_is_due(self, rounds: list[Round]) -> bool:
        if not (figures := latest_figures(rounds)):
            return False
        last = figures[-1]
        return last.high <= NEGLIGIBLE or self._is_tight(last) or self._is_steady(figures, 2)

    def negligible(self, rounds: list[Round]) -> float:
        """The probability that a check may leave past the runs."""
        return max(_UNREACHED * self.tol * latest_figures(rounds)[-1].value, RESOLUTION)

    def verdict(self, rounds: list[Round], unreached: float) -> Verdict | None:
        """`unreached` is the probability that lies past the runs."""
        figures = latest_figures(rounds)
        if len(figures) < 2 or rounds[-1].purpose is not Purpose.CHECK or figures[-1].surprised:
            return None
        if unreached > 3 * self.negligible(rounds):  # the check aimed at an earlier figure
            return None
        last = figures[-1]
        last = figures[-1] = last._replace(low=last.low - unreached, high=last.high + unreached)
        if len(figures) >= 3 and all(each.high <= NEGLIGIBLE for each in figures[-3:]):
            return CERTAIN
        if self._is_tight(last) and _scatter(figures[-2:]) <= max(self.tol, last.reach):
            return BOUNDED if last.reach <= self.tol else SAMPLING
        return STEADY if self._is_steady(figures, 3) else None

    def _is_tight(self, figures: Figures) -> bool:
        """Within the tolerance, or as near to it as the sampling allows."""
        if not figures.value:  # a list of draws says no more, once none of them is in doubt
            return figures.high <= 1.5 * figures.sampling_error
        sampling = figures.sampling_error / figures.value
        return figures.reach <= (1.5 * sampling if sampling > 0.9 * self.tol else self.tol)

    def _is_steady(self, figures: list[Figures], count: int) -> bool:
        agree = len(figures) >= count and _scatter(figures[-count:]) <= self.tol / 2
        return agree and figures[-1].reach <= _LOOSE


def _scatter(figures: list[Figures]) -> float:
    values = [each.value for each in figures]
    return float(np.ptp(values) / values[-1]) if values[-1] else np.inf
