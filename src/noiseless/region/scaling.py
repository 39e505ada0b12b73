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


class Logarithms(NamedTuple):
    """The choices of which inputs to take the logarithm of, each as the bends of `Warp`s."""

    even: np.ndarray  # those that the runs fill more evenly so
    physical: np.ndarray  # also those clear of zero, as a length is: laws are often simplest so
    curved: np.ndarray  # the same, less those over whose range a logarithm is nearly straight
    every: np.ndarray  # all that are positive


@dataclass(frozen=True, eq=False)
class Scaling:
    """Takes [low, high] to [0, 1] in each input: linearly, or through its logarithm.

    An angle's range is its full turn, and a category's is [0, 1], which leaves its codes as they
    are. Distances in those are measured on `charts`.
    """

    low: np.ndarray
    high: np.ndarray
    log: np.ndarray
    charts: tuple[Chart, ...] = ()  # of the scaled inputs, unless all are straight

    @classmethod
    def of(cls, x: np.ndarray, kinds: Sequence[Input] = ()) -> Self:
        """The logarithm is taken where it at least halves the unevenness of an input's values."""
        low, high = x.min(axis=0), x.max(axis=0)
        high = np.where(high > low, high, high + np.abs(high) + 1)
        charts = [*charts_of(kinds), *[Straight()] * (len(low) - len(kinds))]
        for k, chart in enumerate(charts):
            if chart.count:
                low[k], high[k] = 0, 1
            elif chart.period:
                (low[k], high[k]), charts[k] = kinds[k].ends, Circle()
        straight = np.array([chart.is_straight for chart in charts])
        log = straight & (low > 0) & (high > 3 * low)
        for k in np.flatnonzero(log).tolist():
            levels = np.unique(x[:: 1 + len(x) // _MOST_EXAMINED, k])
            log[k] = len(levels) > 2 and 2 * _unevenness(np.log(levels)) < _unevenness(levels)
        return cls(low, high, log, () if straight.all() else tuple(charts))

    def chart(self, k: int) -> Chart:
        return self.charts[k] if self.charts else Straight()

    @property
    def straight(self) -> np.ndarray:
        return np.array([self.chart(k).is_straight for k in range(len(self.low))])

    @property
    def bends(self) -> np.ndarray:
        """Those of the `Warp`s that do the same."""
        return np.log(np.divide(self.high, self.low, np.ones(len(self.log)), where=self.log))

    @property
    def logarithms(self) -> Logarithms:
        positive = self.straight & (self.low > 0) & (self.high > 1.05 * self.low)
        every = np.log(np.divide(self.high, self.low, np.ones(len(self.log)), where=positive))
        physical = np.where(self.log | (self.high < 50 * self.low), every, 0)
        curved = np.where(physical > np.log(1.5), physical, 0)
        return Logarithms(self.bends, physical, curved, every)

    def warps(self, bends: np.ndarray) -> tuple[Warp, ...]:
        return tuple(map(Warp, self.low.tolist(), self.high.tolist(), bends.tolist()))

    @property
    def plainest_warps(self) -> list[tuple[Warp, ...]]:
        """With the even choice of logarithms and, if it differs, with the physical one."""
        return list(dict.fromkeys(map(self.warps, self.logarithms[:2])))

    def unit(self, x: np.ndarray) -> np.ndarray:
        """Below a tenth of the lowest run, a logarithm goes on along its tangent."""
        t = (x - self.low) / (self.high - self.low)
        ratio = x[:, self.log] / self.low[self.log]
        logarithm = np.log(np.maximum(ratio, 0.1)) + np.minimum(10 * ratio - 1, 0)
        t[:, self.log] = logarithm / self.bends[self.log]
        return t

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
            ratio = x[k] / self.low[k]
            t[k] = (maximum(ratio, 0.1).log() + minimum(10 * ratio - 1, 0)) / self.bends[k]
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
        return 1 / np.where(self.log, x * self.bends, self.high - self.low)

    def back(self, t: np.ndarray) -> np.ndarray:
        return np.where(
            self.log, self.low * np.exp(t * self.bends), self.low + t * (self.high - self.low)
        )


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


def _unevenness(levels: np.ndarray) -> float:
    """The mean distance of sorted values from equally spaced ones, over their range."""
    return float(
        np.abs(levels - np.linspace(levels[0], levels[-1], len(levels))).mean() / np.ptp(levels)
    )
