"""Coordinates in which the runs fill the unit cube evenly, for measuring distances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ..compute.expression import Expression, maximum, minimum
from ..data.inputs import Input
from ..kernels.charts import Chart, Circle, Levels, Straight, entry
from ..kernels.structure import Warp

_MOST_EXAMINED = 4096
# A pole other than zero is a guess, so it takes this many values over this ratio, and they must be
# this many times more even from there.
_FEWEST_LEVELS, _LEAST_RATIO, _CLEARLY = 5, 100, 6


class Logarithms(NamedTuple):
    """The choices of which inputs to take the logarithm of, each as the bends of `Warp`s."""

    even: np.ndarray  # those that the runs fill more evenly so
    physical: np.ndarray  # also those clear of zero, as a length is: laws are often simplest so
    curved: np.ndarray  # the same, less those over whose range a logarithm is nearly straight
    every: np.ndarray  # also all that are positive


@dataclass(frozen=True, eq=False)
class Scaling:
    """Takes [low, high] to [0, 1] in each input: linearly, or through the logarithm of its
    distance from a pole.

    An angle's range is its full turn, and a category's is [0, 1], which leaves its codes as they
    are. Distances in those are measured on `charts`.
    """

    low: np.ndarray
    high: np.ndarray
    log: np.ndarray
    poles: np.ndarray
    charts: tuple[Chart, ...] = ()  # of the scaled inputs, unless all are straight

    @classmethod
    def of(cls, x: np.ndarray, kinds: Sequence[Input] = ()) -> Self:
        low, high = x.min(axis=0), x.max(axis=0)
        high = np.where(high > low, high, high + np.abs(high) + 1)
        charts = [*charts_of(kinds), *[Straight()] * (len(low) - len(kinds))]
        for k, chart in enumerate(charts):
            if chart.count:
                low[k], high[k] = 0, 1
            elif chart.period:
                (low[k], high[k]), charts[k] = kinds[k].ends, Circle()
        straight = np.array([chart.is_straight for chart in charts])
        poles = np.full(len(low), np.nan)
        for k in np.flatnonzero(straight).tolist():
            poles[k] = _pole_of(np.unique(x[:: 1 + len(x) // _MOST_EXAMINED, k]))
        log = (poles < low) | (poles > high)
        return cls(low, high, log, np.where(log, poles, 0), () if straight.all() else tuple(charts))

    def chart(self, k: int) -> Chart:
        return self.charts[k] if self.charts else Straight()

    @property
    def straight(self) -> np.ndarray:
        return np.array([self.chart(k).is_straight for k in range(len(self.low))])

    @property
    def bends(self) -> np.ndarray:
        """Those of the `Warp`s that do the same."""
        return self._bends_of(self.log)

    def _bends_of(self, inputs: np.ndarray) -> np.ndarray:
        ends = self.high - self.poles, self.low - self.poles
        return np.log(np.divide(*ends, np.ones(len(inputs)), where=inputs))

    @property
    def logarithms(self) -> Logarithms:
        positive = self.straight & (self.low > 0) & (self.high > 1.05 * self.low)
        every = self._bends_of(positive | self.log)
        physical = np.where(self.log | (self.high < 50 * self.low), every, 0)
        curved = np.where(np.abs(physical) > np.log(1.5), physical, 0)
        return Logarithms(self.bends, physical, curved, every)

    def warps(self, bends: np.ndarray) -> tuple[Warp, ...]:
        return tuple(map(Warp, self.low.tolist(), self.high.tolist(), bends.tolist()))

    @property
    def plainest_warps(self) -> list[tuple[Warp, ...]]:
        """With the even choice of logarithms and, if it differs, with the physical one."""
        return list(dict.fromkeys(map(self.warps, self.logarithms[:2])))

    def unit(self, x: np.ndarray) -> np.ndarray:
        t = (x - self.low) / (self.high - self.low)
        t[:, self.log] = self._logged(x[:, self.log], self.log, np.maximum, np.minimum)
        return t

    def _logged(self, x: Any, k: Any, larger: Any, smaller: Any) -> Any:
        """Nine tenths of the way from the runs to the pole, it goes on along its tangent."""
        poles, bends = self.poles[k], self.bends[k]
        ratio = (x - poles) / (np.where(bends > 0, self.low[k], self.high[k]) - poles)
        return (np.log(larger(ratio, 0.1)) + smaller(10 * ratio - 1, 0)) / bends + 1.0 * (bends < 0)

    def spatial(self, t: np.ndarray, metric: Any = 1.0, inputs: Any = None) -> np.ndarray:
        """Rows that are as far apart as the scaled points t, with a weight on each input.

        The columns of t may be only some of the `inputs`.
        """
        if not self.charts:
            return t * metric
        inputs = range(t.shape[1]) if inputs is None else inputs
        parts = zip(inputs, t.T, np.broadcast_to(metric, t.shape[1]), strict=True)
        return np.hstack([self.charts[k].spatial(column) * weight for k, column, weight in parts])

    def gaps(self, a: np.ndarray, b: np.ndarray, inputs: Any) -> np.ndarray:
        """The distances in each of these inputs between scaled points a and b, row by row."""
        steps = (
            self.chart(k).spatial(s) - self.chart(k).spatial(t)
            for k, s, t in zip(inputs, a.T, b.T, strict=True)
        )
        return np.column_stack([np.linalg.norm(step, axis=1) for step in steps])

    def formulas(self, x: np.ndarray) -> list[Expression]:
        """`unit` of one point of symbols."""
        t = (x - self.low) / (self.high - self.low)
        for k in np.flatnonzero(self.log):
            t[k] = self._logged(x[k], k, maximum, minimum)
        return list(t)

    def spatial_formulas(self, x: np.ndarray, metric: np.ndarray, inputs: Any) -> list[Expression]:
        """`spatial` of these inputs of one point of symbols, which is not yet scaled."""

        def places(chart: Chart, t: Expression) -> list[Expression]:
            if not chart.count:
                return chart.coordinates(t)
            return [entry(row, t) for row in chart.spatial(np.arange(chart.count)).T.tolist()]

        t, pairs = self.formulas(x), zip(inputs, metric.tolist(), strict=True)
        return [weight * each for k, weight in pairs for each in places(self.chart(k), t[k])]

    def rates(self, x: np.ndarray) -> np.ndarray:
        """The derivatives of `unit`, at points among the runs."""
        return 1 / np.where(self.log, (x - self.poles) * self.bends, self.high - self.low)

    def back(self, t: np.ndarray) -> np.ndarray:
        in_ratios = self.poles + (self.low - self.poles) * np.exp(t * self.bends)
        return np.where(self.log, in_ratios, self.low + t * (self.high - self.low))

    def from_pole(self, k: int, name: str) -> str:
        """What the logarithm of an input with this name is taken of."""
        if (pole := self.poles[k]) >= self.high[k]:
            return f"{pole:.6g} - {name}" if pole else f"-{name}"
        return f"{name} {'-' if pole > 0 else '+'} {abs(pole):.6g}" if pole else name


def charts_of(kinds: Sequence[Input]) -> tuple[Chart, ...]:
    """In the inputs' own units, and with any two levels of a category a unit apart."""
    return tuple(
        Levels(len(kind.levels))
        if kind.levels
        else Circle(kind.period)
        if kind.period
        else Straight()
        for kind in kinds
    )


def _pole_of(levels: np.ndarray) -> float:
    """The point from which sorted values are spaced in ratios rather than in steps, or NaN.

    Zero, if that halves their unevenness. Or else where a geometric series through three of them
    would end, as for 0, 1, 10, 100 or 0.9, 0.99, 0.999.
    """

    def evens(pole: float, ratio: float, gain: float) -> bool:
        near, far = sorted(np.abs(levels[[0, -1]] - pole))
        spans = (pole < levels[0] or pole > levels[-1]) and far > ratio * near
        return spans and gain * _unevenness(np.log(np.abs(levels - pole))) < _unevenness(levels)

    if len(levels) > 2 and evens(0.0, 3, 2):
        return 0.0
    if len(levels) >= _FEWEST_LEVELS:
        half = (len(levels) - 1) // 2
        for end, middle, far in levels[::half][:3], levels[::-half][:3]:
            first, second = middle - end, far - middle
            if abs(second) > abs(first):
                pole = float(end - first * (first / (second - first)))
                if evens(pole, _LEAST_RATIO, _CLEARLY):
                    return pole
    return np.nan


def _unevenness(levels: np.ndarray) -> float:
    """The mean distance of sorted values from equally spaced ones, over their range."""
    return float(
        np.abs(levels - np.linspace(levels[0], levels[-1], len(levels))).mean() / np.ptp(levels)
    )
