"""Kernels on an interval whose eigenfunctions are sines and cosines.

With several inputs each is the product over them. A `power` s gives k_s, the kernel with the same
eigenfunctions under the uniform measure and the eigenvalues mu_j^s.
"""

from dataclasses import dataclass

import numpy as np

from ..compute.expression import Expression, as_expression, minimum
from ..errors import InputError
from .base import Kernel, Separable
from .series import PI, cosine_series


def _check_within(kernel: Kernel, points: np.ndarray, length: float) -> None:
    outside = (points < 0) | (points > length)
    if outside.any():
        row, column = np.argwhere(outside)[0]
        raise InputError(
            f"the {type(kernel).__name__} kernel needs inputs from 0 to {length:g}; "
            f"row {row + 1}, column {column + 1} is {points[row, column]:g}"
        )


@dataclass(frozen=True)
class BrownianBridge(Separable):
    """min(x, y) - x y on [0, 1]."""

    def factor(self, x: Expression, y: Expression) -> Expression:
        return minimum(x, y) - x * y

    def check(self, points: np.ndarray) -> None:
        _check_within(self, points, 1)


@dataclass(frozen=True)
class IteratedBrownian(Separable):
    """A power above 1/2 of the Brownian kernel, or of the bridge, on [0, length]."""

    power: float = 2.0
    bridge: bool = False
    length: float = 1.0

    def __post_init__(self) -> None:
        self._require("power", 0.5)
        self._require("length")

    def factor(self, x: Expression, y: Expression) -> Expression:
        direct, mirrored = (
            cosine_series(t / self.length, 1, self.power, 1 if self.bridge else 0.5)
            for t in (abs(x - y), x + y)
        )
        return as_expression(self.length) ** self.power * (direct - mirrored)

    def check(self, points: np.ndarray) -> None:
        _check_within(self, points, self.length)


@dataclass(frozen=True)
class PeriodicSobolev(Separable):
    """1 + 2 sum_j cos(2 pi j (x - y)) / (2 pi j)^(2 m) on [0, 1], for an order m above 1/2.

    For a whole m that is 1 + (-1)^(m - 1) B_2m(|x - y|) / (2m)!, with B a Bernoulli polynomial.
    """

    order: float = 1.0
    power: float = 1.0

    def __post_init__(self) -> None:
        self._require("order", 0.5)
        self._require("power", 0.5 / self.order)

    def factor(self, x: Expression, y: Expression) -> Expression:
        scale = (as_expression(0.25) ** self.order) ** self.power
        return 1 + 2 * scale * cosine_series(2 * abs(x - y), self.order, self.power, 1)

    def check(self, points: np.ndarray) -> None:
        _check_within(self, points, 1)


@dataclass(frozen=True)
class Poisson(Separable):
    """(1 - r^2) / (1 - 2 r cos(2 pi (x - y)) + r^2), for 0 < r < 1. Its period is 1."""

    r: float = 0.5
    power: float = 1.0

    def __post_init__(self) -> None:
        self._require("r", 0, 1)
        self._require("power")

    def factor(self, x: Expression, y: Expression) -> Expression:
        r = as_expression(self.r) ** self.power
        return (1 - r * r) / ((1 - r) ** 2 + 4 * r * (PI * (x - y)).sin() ** 2)


@dataclass(frozen=True)
class VonMises(Separable):
    """exp(kappa (cos(2 pi (x - y)) - 1)). Its period is 1."""

    kappa: float = 1.0

    def __post_init__(self) -> None:
        self._require("kappa")

    def factor(self, x: Expression, y: Expression) -> Expression:
        return (-2 * self.kappa * (PI * (x - y)).sin() ** 2).exp()
