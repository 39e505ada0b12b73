"""Powers of the Gaussian kernel under a normal measure."""

from dataclasses import dataclass

import numpy as np

from ..compute.expression import Expression, as_expression
from .base import Separable


@dataclass(frozen=True)
class Mehler(Separable):
    """k_s for `Gaussian(lengthscale)` under `Normal(mean, std)`, with s = `power`.

    The eigenvalues are (1 - r) r^j and the eigenfunctions are Hermite functions, so Mehler's
    formula sums the series for every s.
    """

    lengthscale: float = 1.0
    mean: float = 0.0
    std: float = 1.0
    power: float = 1.0

    def __post_init__(self) -> None:
        for name in ("lengthscale", "std", "power"):
            self._require(name)
        self._require("mean", -np.inf)

    def factor(self, x: Expression, y: Expression) -> Expression:
        u, v = (x - self.mean) / self.std, (y - self.mean) / self.std
        b = 0.5 * (as_expression(self.std) / self.lengthscale) ** 2
        c = (1 / 16 + b / 2).sqrt()
        r = b / (0.25 + b + c)
        q = r**self.power
        scale = (1 - r) ** self.power * (4 * c / (1 - q * q)).sqrt()
        growth = 0.25 - c * (1 - q) / (1 + q)  # zero at s = 1, where the kernel is stationary
        return scale * (growth * (u * u + v * v) - 2 * c * q / (1 - q * q) * (u - v) ** 2).exp()
