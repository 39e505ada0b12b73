"""How wrong an expansion may be at each point, as `learning.assessment` measured it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from propcache.api import cached_property

from ..compute.expression import Expression, hypot, if_positive, maximum, minimum
from ..compute.neighbours import nearest
from ..compute.threads import slices
from ..expansions.lowered import Affine, Step, applied, joined, of_point
from ..expansions.lowered_variance import Nearest, constants
from ..region.neighbours import tree_of
from ..region.scaling import Scaling
from . import factors

_NEIGHBOURS = 8


def tempered(
    variance: Any, usual: float, steepening: float, larger: Callable[[Any, Any], Any] = np.maximum
) -> Any:
    """The root of the variance, but falling more slowly below its usual size, and rising faster
    above it.

    A kernel suits the response on the whole. It overstates how much better it does where runs are
    dense, and understates how much worse it does in the corners.
    """
    power = factors.TEMPERING
    above = variance ** (0.5 + steepening) * usual**-steepening if steepening else np.sqrt(variance)
    return larger(above, variance ** (0.5 - power) * usual**power)


def _weight(distance: Any, last: Any) -> Any:
    """Franke and Little's, which vanishes at the last neighbour."""
    return ((last + 1e-50) / (distance + 1e-50) - 1) ** 2 + 1e-9


def local_mean(t: np.ndarray, points: np.ndarray, table: np.ndarray, first: int = 1) -> np.ndarray:
    """A continuous mean of a table's rows, over the neighbours of t from the `first` nearest on."""
    distance, index = nearest(t, points, min(first + _NEIGHBOURS, len(points)))
    weights = _weight(distance[:, first - 1 :], distance[:, -1:])
    weights /= weights.sum(axis=1, keepdims=True)
    return np.einsum("kj,kj...->k...", weights, table[index[:, first - 1 :]])


def lowered_mean(t: Step, points: np.ndarray, table: np.ndarray) -> Step:
    count = min(1 + _NEIGHBOURS, len(points))
    distances, rows = zip(*Nearest(t, points, table, count).neighbours, strict=True)
    weights = [applied(_weight, distance, distances[-1]) for distance in distances]
    return applied(lambda *a: np.dot(a[:count], a[count:]) / sum(a[:count]), *weights, *rows)


@dataclass(frozen=True, eq=False)
class LocalScale:
    """A factor that is large near runs that were predicted badly, as at a front or a peak.

    An expansion's variance depends only on where the runs are, and so cannot see such places.
    """

    scaling: Scaling
    metric: np.ndarray  # (d,): the weight of each input in a distance
    points: np.ndarray  # (n, d): scaled and weighted
    squares: np.ndarray  # (n,): of the factor there

    @cached_property
    def _places(self) -> np.ndarray:
        return self._spatial(self.points)

    def _spatial(self, t: np.ndarray) -> np.ndarray:
        return self.scaling.spatial(t / self.metric, self.metric) if self.scaling.charts else t

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.among(self.scaling.unit(x) * self.metric, first=1)

    def among(self, t: np.ndarray, first: int) -> np.ndarray:
        """A continuous mean over the neighbours of weighted points t, from the `first` nearest."""
        out = np.empty(len(t))
        for rows in slices(len(t), 2**14):
            places = self._spatial(t[rows].clip(-1e50, 1e50))
            out[rows] = local_mean(places, self._places, self.squares, first)
        return np.sqrt(out)

    def lowered(self, x: Step) -> Step:
        t = of_point(lambda x: self.scaling.spatial_formulas(x, self.metric, range(len(x))), x)
        return applied(np.sqrt, lowered_mean(t, self._places, self.squares[:, None]))


@dataclass(frozen=True, eq=False)
class BetweenLevels:
    """An error that is zero where some inputs are as in a run, and whose variance grows in
    proportion to the distance from there, as in Brownian motion, at a rate for each input.
    """

    scaling: Scaling
    inputs: np.ndarray  # (a,)
    points: np.ndarray  # (n, a): the distinct settings of those inputs, scaled
    rates: np.ndarray  # (a, m): of the variance, in units of the ceiling's square
    ceiling: np.ndarray  # (m,): the deviation at which it levels off

    @cached_property
    def _search(self) -> tuple[np.ndarray, Any]:
        metric = self.rates.mean(axis=1) + 1e-9 * self.rates.mean()
        return metric, tree_of(self.scaling.spatial(self.points, metric, self.inputs))

    def column(self, k: int) -> "BetweenLevels":
        one = replace(self, rates=self.rates[:, [k]], ceiling=self.ceiling[[k]])
        vars(one)["_search"] = self._search  # all outputs measure from the same run
        return one

    def offsets(self, x: np.ndarray) -> np.ndarray:
        """From the run that leaves the least error, (k, a)."""
        (metric, tree), t = self._search, np.clip(self.scaling.unit(x)[:, self.inputs], -1e50, 1e50)
        index = tree.query(self.scaling.spatial(t, metric, self.inputs))[1]
        return self.scaling.gaps(t, self.points[index], self.inputs)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.ceiling * np.sqrt(np.tanh(np.sqrt(self.offsets(x) ** 2 @ self.rates**2)))

    def lowered(self, x: Step) -> Step:
        (metric, tree), scaling = self._search, self.scaling
        t = of_point(lambda x: scaling.spatial_formulas(x, metric, self.inputs), x)
        ((_, run),) = Nearest(t, tree.data, self.points, 1).neighbours
        pairs = zip(self.inputs, of_point(scaling.formulas, x)[self.inputs], run, strict=True)
        offsets = joined(*(applied(scaling.chart(k).gap, a, b) for k, a, b in pairs))
        squares = Affine(applied(lambda a: a * a, offsets), self.rates**2, 0 * self.ceiling)

        def deviation(square: Expression, ceiling: Expression) -> Expression:
            # tanh(a) is a below 1e-5, where the formula would cancel.
            a = minimum(square.sqrt(), 40)
            return ceiling * if_positive(a - 1e-5, 1 - 2 / (1 + (2 * a).exp()), a).sqrt()

        return applied(deviation, squares, constants(self.ceiling, x))


@dataclass(frozen=True, eq=False)
class AtLevels:
    """An error at some levels of categories, and none elsewhere."""

    inputs: np.ndarray  # (a,)
    codes: np.ndarray  # (a,)
    sizes: np.ndarray  # (a, m)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        unit = self.sizes.max(axis=0) + 1e-300
        return unit * np.sqrt((x[:, self.inputs] == self.codes) @ (self.sizes / unit) ** 2)

    def lowered(self, x: Step) -> Step:
        unit, codes = self.sizes.max(axis=0) + 1e-300, constants(self.codes, x)
        met = applied(lambda t, code: if_positive(abs(t - code), 0, 1), x[self.inputs], codes)
        squares = Affine(met, (self.sizes / unit) ** 2, 0 * unit)
        return applied(lambda unit, square: unit * square.sqrt(), constants(unit, x), squares)


@dataclass(frozen=True, eq=False)
class InGaps:
    """An error that grows with the distance from the nearest run, once that is past a reach."""

    scaling: Scaling
    metric: np.ndarray  # (d,): the weight of each input in a distance
    points: np.ndarray  # (n, d): the runs, scaled
    reach: float
    rates: np.ndarray  # (m,)

    @cached_property
    def _places(self) -> np.ndarray:
        return self.scaling.spatial(self.points, self.metric)

    def distances(self, x: np.ndarray) -> np.ndarray:
        t = self.scaling.spatial(self.scaling.unit(x).clip(-1e50, 1e50), self.metric)
        return nearest(t, self._places, 1)[0]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.maximum(self.distances(x) - self.reach, 0) * self.rates

    def lowered(self, x: Step) -> Step:
        t = of_point(lambda x: self.scaling.spatial_formulas(x, self.metric, range(len(x))), x)
        ((distance, _),) = Nearest(t, self._places, self.points[:, :1], 1).neighbours
        beyond = applied(lambda each: maximum(each - self.reach, 0), distance)
        return Affine(beyond, self.rates[None], 0 * self.rates)


@dataclass(frozen=True, eq=False)
class InFirstGaps:
    """An error between zero and the next run in some inputs. It sets in almost at once."""

    inputs: np.ndarray  # (a,)
    widths: np.ndarray  # (a,)
    sizes: np.ndarray  # (a, m)

    @staticmethod
    def _arch(share: Any) -> Any:
        return (1 - share) * np.sqrt(np.sqrt(np.sqrt(share)))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self._arch(np.clip(x[:, self.inputs] / self.widths, 0, 1)) @ self.sizes

    def lowered(self, x: Step) -> Step:
        shares = applied(lambda t, width: t / width, x[self.inputs], constants(self.widths, x))
        arches = applied(lambda share: self._arch(minimum(maximum(share, 0), 1)), shares)
        return Affine(arches, self.sizes, 0 * self.sizes[0])


@dataclass(frozen=True, eq=False)
class ErrorBars:
    """The standard deviation of m outputs' errors has independent parts: the expansion's own
    variance, calibrated; what may lie between the levels of a grid or sweep, at a level of a
    category that has few runs or none, in a piece that has none, or in a steep start; and a floor.
    """

    amplitude: np.ndarray  # (m,): turns the root of the expansion's variance into a deviation
    floor: np.ndarray  # (m,): what remains everywhere, as from rounding
    noise: float = 0.0  # a ridge, which adds to the variance
    usual: float = 0.0  # a variance below which the deviation is `tempered`
    local: LocalScale | None = None
    levels: BetweenLevels | None = None
    rare: AtLevels | None = None
    gaps: InGaps | None = None
    starts: InFirstGaps | None = None
    steepening: float = 0.0  # as `tempered` takes it

    @property
    def _untested(self) -> list[BetweenLevels | AtLevels | InGaps | InFirstGaps]:
        return [part for part in (self.levels, self.rare, self.gaps, self.starts) if part]

    def column(self, k: int) -> "ErrorBars":
        levels, rare, gaps, own = self.levels, self.rare, self.gaps, [k]
        return replace(
            self,
            amplitude=self.amplitude[own],
            floor=self.floor[own],
            levels=levels and levels.column(k),
            rare=rare and replace(rare, sizes=rare.sizes[:, own]),
            gaps=gaps and replace(gaps, rates=gaps.rates[own]),
            starts=self.starts and replace(self.starts, sizes=self.starts.sizes[:, own]),
        )

    def calibrated(self, x: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """The first part, (k, m), given the expansion's variance at x."""
        shape = tempered(variance + self.noise, self.usual, self.steepening)
        return np.outer(shape * self.local(x) if self.local else shape, self.amplitude)

    def total(self, x: np.ndarray, calibrated: np.ndarray) -> np.ndarray:
        untested = (part(x) for part in self._untested)
        return np.hypot(calibrated, reduce(np.hypot, untested, self.floor))

    def lowered(self, x: Step, variance: Step) -> Step:
        """The `total`, given the expansion's variance."""
        shape = applied(
            lambda v: tempered(v + self.noise, self.usual, self.steepening, maximum), variance
        )
        shape = applied(lambda a, b: a * b, shape, self.local.lowered(x)) if self.local else shape
        own = Affine(shape, self.amplitude[None], np.zeros(len(self.amplitude)))
        untested = (part.lowered(x) for part in self._untested)
        return applied(lambda *each: reduce(hypot, each), own, *untested, constants(self.floor, x))
