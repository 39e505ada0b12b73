"""Cholesky factorisation of a covariance over candidate points, one pivot at a time.

The factor's columns are the Newton basis, and what is left on the diagonal is the squared power
function of the pivots. Designs differ only in how they pick the next pivot.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..compute import linalg, memory
from ..compute.doubledouble import Array, Precision, concatenate, rounded
from ..errors import InputError
from ..expansions.dense import KernelSum
from ..kernels import Kernel

_NOISE = 100  # a variance below this many roundings of the prior's is not told from zero
_BLOCK = 32


@dataclass(frozen=True, eq=False)
class Covariance:
    """A positive semidefinite matrix, known by its diagonal and by any row that is asked for."""

    diagonal: Array
    row: Callable[[int], Array]
    resolution: np.ndarray  # the rounding error of each diagonal entry

    @classmethod
    def prior(cls, kernel: Kernel, points: np.ndarray, precision: Precision | None = None) -> Self:
        kernel.check(points)
        evaluator = kernel.on(points.shape[1])
        precision = precision or evaluator.best_precision
        diagonal = evaluator.diagonal(points, precision)
        if not (np.isfinite(rounded(diagonal)) & (rounded(diagonal) >= 0)).all():
            raise InputError(f"kernel: {kernel} is not finite and positive on the domain")
        return cls(
            diagonal,
            lambda k: evaluator.matrix(points[k : k + 1], points, precision)[0],
            _NOISE * precision.eps * rounded(diagonal),
        )

    @classmethod
    def posterior(cls, fit: KernelSum, points: np.ndarray) -> Self:
        """What the fit's runs leave of its kernel's covariance."""
        system = fit.system
        prior = cls.prior(fit.kernel, points, system.precision)
        cross = fit.evaluator.matrix(points, fit.centres, system.precision)
        white = linalg.whiten(system.lower, cross)
        # Not knowing the constant term adds a covariance of rank one; see `System.unexplained`.
        drift = system.precision.zeros(len(points))
        if system.constant:
            ones = linalg.whiten(system.lower, np.ones((1, len(fit.centres))))
            drift = ((ones @ white.T)[0] - 1) / linalg.sqrt(linalg.squared_norms(ones))
        return cls(
            prior.diagonal - linalg.squared_norms(white) + drift * drift,
            lambda k: prior.row(k) - white[k] @ white.T + drift[k] * drift,
            prior.resolution,
        )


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

    def add(self, pivot: int, noise: float = 0.0) -> None:
        """Conditions on the value at a candidate, observed with an error of this variance."""
        column = self.covariance.row(pivot)
        for block in self._blocks:
            column = column - block[pivot] @ block.T
        column = column / linalg.sqrt(self._residual[pivot : pivot + 1] + noise)
        if not (place := len(self.pivots) % _BLOCK):
            self._blocks.append(Precision.of(column).zeros(len(column), _BLOCK))
        self._blocks[-1][:, place] = column
        self._residual = self._residual - column * column
        if not noise:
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
