"""A curve for each run: functions of one input, with weights that are functions of the others."""

from dataclasses import dataclass
from math import prod

import numpy as np
from scipy.special import binom

from ...compute.doubledouble import Precision
from ...compute.expression import Expression, maximum, minimum
from ...kernels import Warp
from ..base import Expansion
from ..covariance import Covariance
from ..lowered import Affine, Segments, Step, applied, joined
from ..lowered_variance import sum_of_squares
from ..spectrum import LearnedSpectrum
from ..spline import Spline

# Leaving out a knot doubles a gap. Halving it again divides the error by 2 at a kink, and by more
# where the curve is smooth.
_HALVING = 2


@dataclass(frozen=True, eq=False)
class Curves(Expansion):
    """shape_0(t) + the sum over r of weight_r(x) shape_r(t), where t is the input `along`.

    Its error has an independent part from each expansion of the weights, and one from interpolating
    between the knots.
    """

    along: int
    weights: tuple[Expansion, ...]  # of the other inputs; side by side they give the r weights
    shapes: Spline  # 1 + r functions
    gains: np.ndarray  # (knots, expansions): on the root of each one's variance
    misses: np.ndarray  # (knots,): the error of the curves' spline at a knot that it is not given

    def _split(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.delete(x, self.along, axis=1), x[:, self.along]

    def _distinct(self, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points often come as whole curves, whose weights need to be found only once."""
        is_new = np.ones(len(others), bool)
        is_new[1:] = (others[1:] != others[:-1]).any(axis=1)
        return others[is_new], np.cumsum(is_new) - 1

    def _weights(self, others: np.ndarray) -> np.ndarray:
        runs, run = self._distinct(others)
        return np.hstack([np.ones((len(runs), 1)), *(w.values(runs) for w in self.weights)])[run]

    def values(self, x: np.ndarray) -> np.ndarray:
        others, t = self._split(x)
        return np.einsum("kr,kr->k", self._weights(others), self.shapes.values(t))[:, None]

    def gradient(self, x: np.ndarray) -> np.ndarray:
        others, t = self._split(x)
        runs, run = self._distinct(others)
        slopes = np.hstack([each.gradient(runs) for each in self.weights])[run]
        across = np.einsum("krd,kr->kd", slopes, self.shapes.values(t)[:, 1:])
        along = np.einsum("kr,kr->k", self._weights(others), self.shapes.slopes(t))
        return np.insert(across, self.along, along, axis=1)[:, None]

    def variance(self, x: np.ndarray) -> np.ndarray:
        others, t = self._split(x)
        runs, run = self._distinct(others)
        return self.mixed(t, np.column_stack([w.variance(runs) for w in self.weights])[run])

    @np.errstate(over="ignore")
    def mixed(self, t: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """The variance, where the expansions of the weights have these as columns."""
        return np.sum(self.gains_at(t) ** 2 * variances, axis=1) + self._interpolation(t) ** 2

    def gains_at(self, t: np.ndarray) -> np.ndarray:
        u, knots = self.shapes.coordinate(t), self.shapes.knots
        return np.column_stack([np.interp(u, knots, gain) for gain in self.gains.T])

    def _interpolation(self, t: np.ndarray) -> np.ndarray:
        """An arch between knots. Past the ends it grows as the product of the distances to them."""
        piece, u = self.shapes.place(t)
        share, degree = u / np.diff(self.shapes.knots)[piece], self.shapes.degree
        arch = 4 * np.maximum(share * (1 - share), 0) / _HALVING
        beyond = np.maximum(np.abs(share - 0.5) - 0.5, 0)
        growth = beyond * binom(beyond + degree, degree)
        return np.maximum(self.misses[piece], self.misses[piece + 1]) * (arch + growth)

    def covariance(self, x: np.ndarray) -> Covariance:
        """One run settles a whole curve, so each part is fully correlated along it."""
        others, t = self._split(x)
        parts = [each.covariance(others) for each in self.weights]
        return Covariance.of_sum(list(zip(self.gains_at(t).T, parts, strict=True)))

    def cost(self) -> float:
        return sum(each.cost() for each in self.weights) + 2 * self.shapes.pieces[0].size

    def lowered(self, x: Step) -> Step:
        others = x[np.delete(np.arange(x.width), self.along)]
        weights = joined(*(each.lowered(others) for each in self.weights))
        shapes = self.shapes.lowered(x[self.along])
        terms = applied(lambda w, s: w * s, weights, shapes[np.arange(1, shapes.width)])
        return Affine(joined(shapes[0], terms), np.ones((shapes.width, 1)), np.zeros(1))

    def lowered_variance(self, x: Step) -> Step:
        others, knots = x[np.delete(np.arange(x.width), self.along)], self.shapes.knots
        u, gaps = applied(self.shapes.coordinate.formula, x[self.along]), np.diff(knots)[:, None]
        within = applied(lambda u: minimum(maximum(u, knots[0]), knots[-1]), u)
        gains = Segments(within, knots[:-1], self.gains[:-1], np.diff(self.gains, axis=0) / gaps)
        variances = joined(*(each.lowered_variance(others) for each in self.weights))
        misses = np.maximum(self.misses[:-1], self.misses[1:])[:, None]

        def interpolation(share: Expression, miss: Expression) -> Expression:
            arch = 4 * maximum(share * (1 - share), 0) / _HALVING
            beyond = maximum(abs(share - 0.5) - 0.5, 0)
            growth = beyond * prod(1 + beyond / (k + 1) for k in range(self.shapes.degree))
            return miss * (arch + growth)

        shares = Segments(u, knots[:-1], 0 * gaps, 1 / gaps)
        between = applied(interpolation, shares, Segments(u, knots[:-1], misses, 0 * gaps))
        across = applied(lambda gain, variance: gain * variance.sqrt(), gains, variances)
        return sum_of_squares(joined(across, between))

    def input_warps(self) -> tuple[Warp, ...]:
        on, others = self.shapes.coordinate, self.weights[0].input_warps()
        if on.log or not others:
            return ()
        own = Warp(on.origin, on.origin + on.unit, power=on.power)
        return (*others[: self.along], own, *others[self.along :])

    def spectrum(self) -> LearnedSpectrum:
        first = self.weights[0].spectrum()
        return first._replace(words=f"across the curves, {first.words}")

    @property
    def precision(self) -> Precision:
        return min((each.precision for each in self.weights), key=lambda p: p.eps)
