"""The Brownian kernel in one input, in O(n) after a sort.

The fit is zero at 0, linear between runs and flat after the last. With h the gaps, d the ridge's
diagonal and B the difference matrix, K = B^-1 diag(h) B^-T, so the slopes g solve the tridiagonal
system (diag(h) + B diag(d) B') g = B y. Unlike K^-1, that matrix does not divide by a gap.
"""

from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property
from scipy.linalg import lapack

from ...compute.doubledouble import Precision
from ...compute.expression import maximum
from ...data.observations import Observations
from ...kernels import Brownian
from ...kernels.factors import Regularity
from ..base import Expansion, Solution, binary_scale
from ..lowered import Segments, Step, applied
from ..spectrum import LearnedSpectrum, kernel_spectrum
from ..structure import Structure

_TINY = 1e-150  # stands for a gap of zero, so that its reciprocal and its square are finite


@dataclass(frozen=True, eq=False)
class BrokenLine(Expansion):
    """Piecewise linear. The first knot is 0, where the function is known to vanish."""

    knots: np.ndarray  # (n + 1,), rising
    heights: np.ndarray  # (n + 1, m)
    slopes: np.ndarray  # (n + 1, m), to the right of each knot
    ridge: np.ndarray  # (n + 1,)

    def _piece(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The knot to the left of each point, and the distance from it."""
        Brownian().check(x)
        piece = np.searchsorted(self.knots, x[:, 0], side="right") - 1
        return piece, x[:, 0] - self.knots[piece]

    def values(self, x: np.ndarray) -> np.ndarray:
        piece, offset = self._piece(x)
        return self.heights[piece] + offset[:, None] * self.slopes[piece]

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self.slopes[self._piece(x)[0], :, None]

    def cost(self) -> float:
        return len(self.knots).bit_length() + 3 * self.heights.shape[1]

    def lowered(self, x: Step) -> Step:
        return Segments(x, self.knots, self.heights, self.slopes)

    def structure(self) -> Structure:
        return Structure([Regularity(kinks=self.knots)])

    def spectrum(self) -> LearnedSpectrum:
        return kernel_spectrum(Brownian(), self.knots[1:, None], 0, "the kernel")

    def variance(self, x: np.ndarray) -> np.ndarray:
        piece, offset = self._piece(x)
        forward, backward = self.sweeps
        ahead = np.append(self.knots, np.inf)[piece + 1] - x[:, 0]
        return _pooled(forward[piece] + offset, backward[piece + 1] + ahead)

    def lowered_variance(self, x: Step) -> Step:
        (forward, backward), ones = self.sweeps, np.ones((len(self.knots), 1))
        ahead = np.minimum(backward[1:] + np.diff(self.knots, append=np.inf), 1 / _TINY)
        return applied(
            lambda a, b: a / (1 + a / maximum(b, _TINY)),
            Segments(x, self.knots, forward[:, None], ones),
            Segments(x, self.knots, ahead[:, None], -ones),
        )

    @cached_property
    def sweeps(self) -> tuple[np.ndarray, np.ndarray]:
        """The variance at each knot given the runs up to it, and given those from it on.

        These are Kalman's filter from each end, read off the pivots of the two eliminations.
        """
        d, (diagonal, beside) = self.ridge, _matrix(self.knots, self.ridge)
        down, up = _pivots(diagonal, beside), _pivots(diagonal[::-1], beside[::-1])[::-1]
        forward = d * (1 - d / np.append(np.inf, down))
        backward = d * (1 - d / np.append(up, np.inf))
        return np.maximum(forward, 0), np.append(np.maximum(backward, 0), np.inf)


def _pooled(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The variance left by two independent estimates, of which the second may be useless."""
    return a / (1 + a / np.maximum(b, _TINY))


def _matrix(knots: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.maximum(np.diff(knots), _TINY) + d[1:] + d[:-1], -d[1:-1]


def _pivots(diagonal: np.ndarray, beside: np.ndarray) -> np.ndarray:
    return lapack.dpttrf(diagonal, beside)[0] if len(beside) else diagonal


def solve(data: Observations, ridge: np.ndarray) -> Solution | None:
    """Solves (K + diag(ridge)) a = y for each column. None if no function fits the runs."""
    x, y = data.points, data.values
    order, scale = np.argsort(x[:, 0], kind="stable"), binary_scale(y)
    knots, d = np.append(0, x[order, 0]), np.append(0, ridge[order])
    scaled, zero = y[order] / scale, np.zeros((1, y.shape[1]))
    rises, (diagonal, beside) = np.diff(scaled, axis=0, prepend=zero), _matrix(knots, d)
    if rises[diagonal <= _TINY].any():
        return None
    if len(beside):
        *_, slopes, failed = lapack.dptsv(diagonal, beside, rises)
        if failed:
            return None
    else:
        slopes = rises / diagonal
    weights = -np.diff(slopes, axis=0, append=zero)
    residuals = d[1:, None] * weights
    heights = np.vstack([zero, scaled - residuals])
    line = BrokenLine(knots, heights * scale, np.vstack([slopes, zero]) * scale, d)

    (forward, backward), gaps = line.sweeps, np.append(np.maximum(np.diff(knots), _TINY), np.inf)
    held_out_variance = _pooled(forward[:-1] + gaps[:-1], backward[2:] + gaps[1:]) + d[1:]
    back = np.argsort(order)
    return Solution(
        expansion=line,
        solver="tridiagonal",
        precision=Precision.FLOAT64,
        residuals=residuals[back] * scale,
        held_out=(weights * held_out_variance[:, None])[back] * scale,
        held_out_variance=held_out_variance[back],
        amplitude=np.sqrt(np.abs(np.mean(slopes * rises, axis=0))) * scale,
        freedom=len(x),
    )
