"""Kernels of the angle between two unit vectors in three dimensions; u is its cosine."""

from dataclasses import dataclass

import numpy as np

from ..compute.expression import Expression, Term, as_expression
from ..errors import InputError
from .base import Kernel


class Zonal(Kernel):
    def profile(self, chord2: Expression) -> Expression:
        """The kernel as a function of the squared chord 2 - 2u, which is exact at small angles."""
        raise NotImplementedError

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        # A float64 unit vector is off the sphere by 1e-16, which double-double would notice.
        gaps = x * (1 / np.sum(x * x).sqrt()) - y * (1 / np.sum(y * y).sqrt())
        return self.profile(np.sum(gaps * gaps))

    def check(self, points: np.ndarray) -> None:
        name, lengths = type(self).__name__, np.linalg.norm(points, axis=1)
        if points.shape[1] != 3:
            raise InputError(f"the {name} kernel needs 3 inputs, not {points.shape[1]}")
        if (off := np.flatnonzero(np.abs(lengths - 1) > 1e-6)).size:
            raise InputError(
                f"the {name} kernel needs unit vectors; "
                f"row {off[0] + 1} has length {lengths[off[0]]:g}"
            )


@dataclass(frozen=True)
class SphereExponential(Zonal):
    """exp(kappa (u - 1))."""

    kappa: float = 1.0

    def __post_init__(self) -> None:
        self._require("kappa")

    def profile(self, chord2: Expression) -> Expression:
        return (-0.5 * self.kappa * chord2).exp()


@dataclass(frozen=True)
class SphereInverseMultiquadric(Zonal):
    """(1 - 2 r u + r^2)^(-1/2), for 0 < r < 1."""

    r: float = 0.5

    def __post_init__(self) -> None:
        self._require("r", 0, 1)

    def profile(self, chord2: Expression) -> Expression:
        return 1 / ((1 - as_expression(self.r)) ** 2 + self.r * chord2).sqrt()


@dataclass(frozen=True)
class SphereDistance(Zonal):
    """2 - sqrt(2 - 2u): two minus the distance through the sphere."""

    def profile(self, chord2: Expression) -> Expression:
        return 2 - chord2.sqrt()
