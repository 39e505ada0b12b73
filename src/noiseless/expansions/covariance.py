"""Covariance matrices that are too large to form whole."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..compute.doubledouble import Array, Precision, rounded
from ..errors import InputError
from ..kernels import Kernel

_NOISE = 100  # a variance below this many roundings of the prior's is not told from zero


@dataclass(frozen=True, eq=False)
class Covariance:
    """A positive semidefinite matrix, known by its diagonal and by any rows that are asked for."""

    diagonal: Array
    rows: Callable[[slice], Array]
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
            lambda rows: evaluator.matrix(points[rows], points, precision),
            _NOISE * precision.eps * rounded(diagonal),
        )

    @classmethod
    def of_features(cls, features: np.ndarray) -> Self:
        """Of features @ xi, for standard normal xi."""
        diagonal = np.einsum("ij,ij->i", features, features)
        resolution = _NOISE * Precision.FLOAT64.eps * diagonal
        return cls(diagonal, lambda rows: features[rows] @ features.T, resolution)

    @classmethod
    def of_sum(cls, terms: list[tuple[np.ndarray, "Covariance"]]) -> Self:
        """Of the sum of independent terms, each with a factor at every point; in float64."""
        diagonal = np.sum([factor**2 * rounded(term.diagonal) for factor, term in terms], axis=0)
        resolution = np.sum([factor**2 * term.resolution for factor, term in terms], axis=0)
        return cls(
            diagonal,
            lambda rows: sum(f[rows, None] * rounded(term.rows(rows)) * f for f, term in terms),
            resolution + _NOISE * Precision.FLOAT64.eps * np.abs(diagonal),
        )
