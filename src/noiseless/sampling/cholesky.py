"""Cholesky factorisation of a covariance over candidate points, one pivot at a time.

The factor's columns are the Newton basis, and what is left on the diagonal is the squared power
function of the pivots. Designs differ only in how they pick the next pivot.
"""

from collections.abc import Callable
from typing import Self

import numpy as np

from ..compute import memory
from ..compute.doubledouble import Array, Precision, concatenate, rounded, sqrt
from ..expansions.covariance import Covariance

_BLOCK = 32


class Factor:
    """It works in the covariance's precision. In double-double it follows the variance down to
    about 1e-30 of the prior's, where float64 would lose it at 1e-14.
    """

    def __init__(self, covariance: Covariance) -> None:
        self.covariance = covariance
        self.pivots: list[int] = []
        self._residual = covariance.diagonal
        self._blocks: list[Array] = []  # of columns, so that growing copies nothing

    @property
    def variance(self) -> np.ndarray:
        """At each candidate, given the pivots; zero where it is lost in rounding."""
        variance = rounded(self._residual)
        return np.where(variance > self.covariance.resolution, variance, 0)

    @property
    def features(self) -> np.ndarray:
        """The factor, with a row for each candidate.

        It is a square root, so float64 holds as much of it as double-double did of the covariance.
        """
        empty = np.empty((len(self._residual), 0))
        return concatenate([empty, *map(rounded, self._blocks)], axis=1)[:, : len(self.pivots)]

    def add(self, pivot: int) -> None:
        """Conditions on the value at a candidate."""
        column = self.covariance.rows(slice(pivot, pivot + 1))[0]
        for block in self._blocks:
            column = column - block[pivot] @ block.T
        column = column / sqrt(self._residual[pivot : pivot + 1])
        if not (place := len(self.pivots) % _BLOCK):
            self._blocks.append(Precision.of(column).zeros(len(column), _BLOCK))
        self._blocks[-1][:, place] = column
        self._residual = self._residual - column * column
        self._residual[pivot] = 0.0
        self.pivots.append(pivot)

    def extend(self, count: int, rule: Callable[[np.ndarray], int | None]) -> Self:
        """Adds up to `count` pivots, each picked by the rule from the variance that is left."""
        size = 24.0 * len(self._residual) * count
        memory.require(size, f"n: choosing {count} points", "ask for fewer, or use method='sobol'")
        for _ in range(count):
            if (pivot := rule(self.variance)) is None:
                break
            self.add(pivot)
        return self


def largest(density: np.ndarray) -> Callable[[np.ndarray], int | None]:
    """The greedy rule: where the variance times the density is largest."""

    def rule(variance: np.ndarray) -> int | None:
        merit = variance * density
        return int(merit.argmax()) if merit.any() else None

    return rule


def at_random(weights: np.ndarray, rng: np.random.Generator) -> Callable[[np.ndarray], int | None]:
    """The rule of randomly pivoted Cholesky: in proportion to the variance times the weight."""

    def rule(variance: np.ndarray) -> int | None:
        mass = variance * weights
        return int(rng.choice(len(mass), p=mass / mass.sum())) if mass.any() else None

    return rule
