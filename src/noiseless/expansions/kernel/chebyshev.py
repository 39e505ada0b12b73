"""A sum of smooth product kernels, written again in a basis in which nothing cancels.

Flat kernels have huge weights of both signs, so every term needs double-double. The function that
they add up to is tame: some thousands of Chebyshev products hold it to twelve digits or more, and
each costs one operation in float64. The cancellation is then met once, in their coefficients.
Default models that it applies to predict 3 to 20 times as fast.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from ...compute.bilinear import CONSTANTS, Bilinear
from ...compute.doubledouble import DoubleDouble, Precision, rounded, widened
from ...compute.expression import Op, symbols
from ...compute.pairwise import Pairwise
from ...kernels import Warp
from ..base import rms
from ..structure import Separated

_REACH = 0.53  # of the box from its middle, in warped inputs whose runs span 1
_NODES = (24, 48, 96, 192, 384)  # in one input, tried in turn
_SLICES = 4  # random settings of the other inputs, at which the size of a part is measured
_MOST_WORK = 1.5e9  # double-double products in the search, about half a second
_TERMS_PER_FACTOR = 25  # of the series, which cost as much as one factor of a kernel
_ELEMENTWISE = 100  # what a product costs outside a matrix product

# These are fractions of the function's standard deviation.
_ROUNDING = 1e-15  # the least coefficient that is kept
_AMPLE = 1e-13  # the same, if the runs are too few to have fixed the function to so many digits
_RESOLVED = 1e-14  # the last coefficients along an input, once it has nodes enough
_MOST_DEPARTURE = 1e-10


@dataclass(frozen=True, eq=False)
class Resummed:
    coordinates: Pairwise  # the warped inputs, in which its box runs from -1 to 1
    series: Bilinear

    def __call__(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values, and which of them have no meaning, for lying outside the box."""
        t = self.coordinates.at(x)
        return self.series(t.T), ~(np.abs(t).max(axis=0) <= 1)


def resummed(
    form: Separated, warps: Sequence[Warp], x: np.ndarray, values: np.ndarray
) -> Resummed | None:
    """Of one function, which has these values at the points x. None if it needs too many terms."""
    dim, mean = len(warps), float(values.mean())
    formulas = [(w(y) - 0.5) * (1 / _REACH) for w, y in zip(warps, symbols(Op.Y, dim), strict=True)]
    coordinates, spread = Pairwise(formulas, dim), float(rms(values - mean))
    series = spread and _Search(form, warps, coordinates, mean, spread).series()
    if not series:
        return None
    found = Resummed(coordinates, series)
    again, outside = found(x)
    allowed = _MOST_DEPARTURE * spread + 8 * Precision.FLOAT64.eps * np.abs(values)
    return found if np.all(outside | (np.abs(again - values) <= allowed)) else None


class _Products(NamedTuple):
    """Of Chebyshev polynomials in some of the inputs. The first is the constant."""

    entries: np.ndarray  # where each lies in the table of a `Bilinear`
    shares: DoubleDouble  # (products, terms): its coefficient in each term's factors


class _Search:
    """The inputs are split in two halves, and the products that matter in each are found first.
    The coefficients of all their pairs are then one matrix product.

    Interpolation is the same linear map for every term, so its rounding acts on the function alone.
    """

    def __init__(
        self,
        form: Separated,
        warps: Sequence[Warp],
        coordinates: Pairwise,
        mean: float,
        spread: float,
    ) -> None:
        self.factors, self.warps, self.coordinates = form.factors, warps, coordinates
        self.mean, self.spread, self.least = mean, spread, _ROUNDING * spread
        self.weights = widened(form.coefficients).copy()
        self.weights[:, 0] = self.weights[:, 0] - mean
        self.recurrence: list[tuple[int, ...]] = []
        self.work = 0
        places = np.random.default_rng(0).uniform(-1, 1, (len(warps), _SLICES))
        self.slices = [self._factors(k, self._inputs(k, t)) for k, t in enumerate(places)]

    def series(self) -> Bilinear | None:
        axes: list[Any] = [self._axis(k) for k in range(len(self.warps))]
        if not all(axes):
            return None
        halves: tuple[list[int], list[int]] = [], []
        for k in sorted(range(len(axes)), key=lambda k: -len(axes[k])):
            min(halves, key=lambda half: prod(len(axes[i]) for i in half)).append(k)
        inner, outer = (self._products(axes, half[::-1]) for half in halves)
        if not (inner and outer and self._affords(len(inner.entries) * len(outer.entries))):
            return None
        matrix = rounded((outer.shares * self.weights) @ inner.shares.T)
        matrix[0, 0] += self.mean
        # Short rows come first and constants last, so that small terms are added before large ones.
        kept = self._kept(np.abs(matrix))[::-1, ::-1]
        if kept.sum() > _TERMS_PER_FACTOR * len(axes) * self.weights.shape[1]:
            return None
        order = np.argsort(kept.sum(axis=1), kind="stable")[np.sum(~kept.any(axis=1)) :]
        rows, columns = np.nonzero(kept[order])
        return Bilinear(
            recurrence=np.array(self.recurrence, int).reshape(-1, 3),
            rows=outer.entries[::-1][order],
            starts=np.searchsorted(rows, np.arange(len(order) + 1)),
            columns=inner.entries[::-1][columns],
            coefficients=matrix[::-1, ::-1][order[rows], columns],
        )

    def _inputs(self, k: int, t: np.ndarray) -> np.ndarray:
        """The values of input k at these coordinates, to rounding."""
        warp, u = self.warps[k], 0.5 + _REACH * t
        u = np.expm1(warp.bend * u) / np.expm1(warp.bend) if warp.bend else u
        return warp.low + (warp.high - warp.low) * u

    def _factors(self, k: int, nodes: np.ndarray) -> DoubleDouble:
        """(nodes, terms)."""
        table = self.factors[k].tabulate(nodes[:, None], Precision.DOUBLE_DOUBLE)
        return table[self.factors[k].of_term].T

    def _others(self, fixed: Sequence[int]) -> DoubleDouble:
        """Each term without its factors in the fixed inputs, on each slice."""
        rest = (each for k, each in enumerate(self.slices) if k not in fixed)
        return prod(rest, start=self.weights)

    def _axis(self, k: int) -> DoubleDouble | None:
        """(degrees, terms): the Chebyshev coefficients of each term's factor in one input."""
        others = self._others([k])
        for count in _NODES:
            nodes = self._inputs(k, chebpts1(count))
            t = self.coordinates.at(np.tile(nodes[:, None], len(self.warps)))[k]
            if not (np.diff(t) > 0).all():  # the input has too few digits
                break
            transform, factors = np.linalg.inv(chebvander(t, count - 1)), self._factors(k, nodes)
            sizes = rms((transform @ rounded(factors @ others.T)).T)
            if sizes[-3:].max() < _RESOLVED * self.spread:
                return transform[: _up_to_last(sizes > self.least)] @ factors
        return None

    def _products(self, axes: list[Any], inputs: list[int]) -> _Products | None:
        """Grown an input at a time, each as far as all that it multiplies is not negligible."""
        entries, shares = np.array([1]), widened(np.ones(self.weights.shape))
        for done, k in enumerate(inputs, 1):
            others, axis = self._others(inputs[:done]), axes[k]
            if not self._affords(len(entries) * len(axis) * len(others)):
                return None
            sliced = (axis[:, None] * others).reshape(len(axis) * len(others), -1)
            parts = rounded(sliced @ shares.T).reshape(len(axis), len(others), -1)
            counts = _up_to_last(self._kept(rms(parts.transpose(1, 2, 0))))
            if not self._affords(_ELEMENTWISE * counts.sum()):
                return None
            parents, degrees = np.nonzero(np.arange(len(axis)) < counts[:, None])
            shares, entries = shares[parents] * axis[degrees], self._multiples(entries, counts, k)
        return _Products(entries, shares)

    def _multiples(self, entries: np.ndarray, counts: np.ndarray, k: int) -> np.ndarray:
        """Adds to the table each entry times so many polynomials in input k."""

        def added(*line: int) -> int:
            self.recurrence.append(line)
            return CONSTANTS + len(self.warps) + len(self.recurrence) - 1

        t, found = CONSTANTS + k, []
        twice = added(2, t, 0)
        for entry, count in zip(entries.tolist(), counts.tolist(), strict=True):
            found += [entry, added(t, entry, 0)] if count > 1 else [entry]
            for _ in range(2, count):
                found.append(added(twice, found[-1], found[-2]))
        return np.array(found)

    def _kept(self, sizes: np.ndarray) -> np.ndarray:
        if np.count_nonzero(sizes > self.least) > 2 * self.weights.shape[1]:
            self.least = _AMPLE * self.spread
        return sizes > self.least

    def _affords(self, sums: int) -> bool:
        """So many more sums over the terms."""
        self.work += sums * self.weights.shape[1]
        return self.work < _MOST_WORK


def _up_to_last(marks: np.ndarray) -> Any:
    """How many entries along the last axis take in every marked one, and at least the first."""
    return np.max(marks * np.arange(1, marks.shape[-1] + 1), axis=-1, initial=1)
