"""The linear system of kernel regression, whatever the rows of its Gram matrix measure."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from propcache.api import cached_property

from ..compute import linalg
from ..compute.doubledouble import Array, Precision, rounded


@dataclass(frozen=True)
class System:
    """K a + c = y, factored. With a constant term c, the weights a sum to zero.

    In whitened coordinates, L^-1 for K = L L', the constant is one more direction to project
    out. That gives a = P y with P = K^-1 - K^-1 1 1' K^-1 / 1' K^-1 1.
    """

    lower: Array
    constant: bool

    @classmethod
    def factor(cls, gram: Array, ridge: Array, constant: bool) -> Self | None:
        """Overwrites the Gram matrix. None if, with the ridge on its diagonal, it is indefinite."""
        linalg.add_to_diagonal(gram, ridge)
        lower = linalg.cholesky(gram)
        return None if lower is None else cls(lower, constant)

    @property
    def precision(self) -> Precision:
        return Precision.of(self.lower)

    @cached_property
    def _ones(self) -> tuple[Array, Array]:
        """The whitened constant as a unit row, and its length before that."""
        ones = linalg.whiten(self.lower, np.ones((1, len(self.lower))))
        length = linalg.sqrt(linalg.squared_norms(ones))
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

    def unexplained(self, cross: Array, diagonal: Array) -> np.ndarray:
        """The variance left of quantities with these rows of covariances and these variances."""
        white = linalg.whiten(self.lower, cross)
        variance = diagonal - linalg.squared_norms(white)
        if self.constant:
            unit, length = self._ones
            variance = variance + linalg.squared_norms(white @ unit.T - 1 / length)
        return rounded(variance)
