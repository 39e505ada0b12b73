"""The linear system of kernel regression, whatever the rows of its Gram matrix measure."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from propcache.api import cached_property

from ...compute import linalg
from ...compute.doubledouble import Array, Precision, rounded, sqrt
from ..base import binary_scale, rms

_SAMPLED_ROWS = 24


def least_ridge(n: int, precision: Precision) -> float:
    """The ridge that stands well clear of the rounding in a Gram matrix with unit diagonal."""
    return 50 * np.sqrt(n) * precision.eps


@dataclass(frozen=True)
class System:
    """K a + c h = y, factored. With a constant term c, whose column is h, the weights have h'a = 0.

    In whitened coordinates, L^-1 for K = L L', the constant is one more direction to project
    out. That gives a = P y with P = K^-1 - K^-1 h h' K^-1 / h' K^-1 h.
    """

    lower: Array
    trend: np.ndarray | None  # h

    @classmethod
    def factor(cls, gram: Array, ridge: Array, trend: np.ndarray | None) -> Self | None:
        """Overwrites the Gram matrix. None if, with the ridge on its diagonal, it is indefinite."""
        linalg.add_to_diagonal(gram, ridge)
        lower = linalg.cholesky(gram)
        return None if lower is None else cls(lower, trend)

    @property
    def precision(self) -> Precision:
        return Precision.of(self.lower)

    @property
    def constant(self) -> bool:
        return self.trend is not None

    @cached_property
    def _ones(self) -> tuple[Array, Array]:
        """The whitened constant as a unit row, and its length before that."""
        ones = linalg.whiten(self.lower, np.array([self.trend]))
        length = sqrt(linalg.squared_norms(ones))
        return ones / length, length

    def whiten(self, sides: Array) -> tuple[Array, Array]:
        """Each row whitened and cleared of the constant term, and that term as a column."""
        white = linalg.whiten(self.lower, sides)
        if not self.constant:
            return white, self.precision.zeros(len(sides), 1)
        unit, length = self._ones
        along = white @ unit.T
        return white - along * unit, along / length

    def weights(self, white: Array) -> Array:
        return linalg.unwhiten(self.lower, white)

    def solved(self, y: np.ndarray, level: np.ndarray) -> tuple[Array, Array | None, np.ndarray]:
        """a, c and the likeliest amplitude, for each column of y. `level` is a guess at c."""
        trend = 0.0 if self.trend is None else np.outer(level, self.trend)
        scale = binary_scale((y.T - trend).T)[:, None]
        white, offset = self.whiten((self.precision.cast(y.T) - trend) / scale)
        offset = (offset * scale)[:, 0] + level if self.constant else None
        return (self.weights(white) * scale).copy(), offset, rms(rounded(white).T) * scale[:, 0]

    def log_determinant(self) -> float:
        """Of K, restricted to what the constant term leaves."""
        restriction = 2 * np.log(rounded(self._ones[1])[0]) if self.constant else 0
        return linalg.log_determinant(self.lower) + restriction

    def projector(self) -> Array:
        """The lower triangle of P."""
        inverse = linalg.inverse(self.lower)
        if self.constant:
            linalg.subtract_outer(inverse, self.weights(self._ones[0]))
        return inverse

    def projector_diagonal(self) -> np.ndarray:
        """P_ii. Leaving out run i gives the residual a_i / P_ii, with variance 1 / P_ii."""
        diagonal = linalg.inverse_diagonal(self.lower)
        if self.constant:
            row = self.weights(self._ones[0])[0]
            diagonal = diagonal - row * row
        return rounded(diagonal)

    def freedom(self, diagonal: np.ndarray) -> float:
        """How many independent numbers the leave-one-out residuals amount to, given P's diagonal.

        It is Satterthwaite's n^2 over the sum of their squared correlations, from a sample of rows.
        """
        n = len(diagonal)
        sample = np.unique(np.linspace(0, n - 1, _SAMPLED_ROWS).round().astype(int))
        units = (sample[:, None] == np.arange(n)) / np.sqrt(diagonal[sample, None])
        rows = rounded(self.weights(self.whiten(self.precision.cast(units))[0])) / np.sqrt(diagonal)
        return float(np.clip(n / np.sum(rows**2, axis=1).mean(), 1, n))

    def explained(self, cross: Array) -> tuple[Array, Array]:
        """Rows w and a column u for quantities with these rows of covariances with the data.

        The data leave of their covariance k(x, y) - w(x) . w(y) + u(x) u(y). The last term is the
        price of not knowing the constant.
        """
        white = linalg.whiten(self.lower, cross)
        return white, self.drift(white)

    def drift(self, white: Array) -> Array:
        """The column u for these rows w, in their precision."""
        precision = Precision.of(white)
        if not self.constant:
            return precision.zeros(len(white), 1)
        unit, length = map(precision.cast, self._ones)
        return white @ unit.T - 1 / length
