"""Kernel ridge regression on given points, as a linear map, with a measure of its rounding."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from propcache.api import cached_property

from ..compute import linalg
from ..compute.doubledouble import Array, Precision, rounded
from ..errors import InputError
from ..kernels import Kernel


@dataclass(frozen=True)
class PointsAndRidge:
    points: np.ndarray
    shift: np.ndarray  # n lambda p(x_i), which (6) adds to the diagonal of the Gram matrix

    @classmethod
    def of(cls, kernel: Kernel, points: np.ndarray, shift: np.ndarray) -> Self:
        """Without a ridge, drops each point whose value the kernel makes zero or a repeat."""
        if shift.any():
            return cls(points, shift)
        evaluator = kernel.on(points.shape[1])
        gram = evaluator.matrix(points, points, evaluator.best_precision)
        own, eps = gram.diagonal(), evaluator.best_precision.eps
        apart = np.abs(rounded(own[:, None] - gram + (own - gram)))
        size = np.abs(rounded(own))
        wide = evaluator.best_precision is Precision.DOUBLE_DOUBLE
        same = apart <= (4 * eps * size if wide else 0)
        kept = (size > (4 * eps * size.max() if wide else 0)) & ~np.tril(same, -1).any(axis=1)
        if not kept.any():
            raise InputError("points: the kernel vanishes at all of them")
        return cls(points[kept], shift[kept])


def rounding(diagonal: Array, scale: float, eps: float) -> np.ndarray:
    """A diagonal matrix that exceeds the backward error of forming and factoring a Gram matrix.

    `scale` is the size of the terms that cancel in an entry.
    """
    return eps * (32 + 2 * len(diagonal)) * np.maximum(np.abs(rounded(diagonal)), scale)


def factor(gram: Array, shift: Array) -> Array | None:
    """The Cholesky factor of a copy of the matrix with `shift` on its diagonal."""
    shifted = gram.copy()
    linalg.add_to_diagonal(shifted, shift)
    return linalg.cholesky(shifted)


class Estimator:
    """G = (K + shift + rounding)^-1. The last term makes the factorisation always succeed."""

    def __init__(
        self, kernel: Kernel, design: PointsAndRidge, precision: Precision, eps: float | None = None
    ) -> None:
        self.design, self.precision = design, precision
        self.evaluator = kernel.on(design.points.shape[1])
        self.gram = self.cross(design.points)
        own = self.gram.diagonal()
        self.rounding = rounding(own, float(rounded(own).mean()), eps or precision.eps)
        lower = factor(self.gram, precision.cast(design.shift) + self.rounding)
        if lower is None:
            raise InputError(f"kernel: {kernel} is not positive definite on these points")
        self.lower = lower

    def cross(self, x: np.ndarray) -> Array:
        return self.evaluator.matrix(x, self.design.points, self.precision)

    def solve(self, rows: Array) -> Array:
        """Each row times G."""
        return linalg.unwhiten(self.lower, linalg.whiten(self.lower, rows)).copy()

    @cached_property
    def is_resolved(self) -> bool:
        """Whether rounding is a small perturbation of K + shift, so that first order holds."""
        return bool(self.rounding @ rounded(linalg.inverse_diagonal(self.lower)) < 0.1)
