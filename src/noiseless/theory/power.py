"""The power kernel k_s = sum_j mu_j^s e_j e_j, whose native space is H^s."""

from dataclasses import dataclass

import numpy as np

from ..compute.doubledouble import Precision, rounded
from ..kernels import Kernel
from .modes import Modes

_MOST_MODES = 2048


def power_kernel(modes: Modes, s: float) -> Kernel:
    if s == 1:
        return modes.kernel
    if (formula := modes.power_kernel(s)) is not None:
        return formula
    negligible = modes.log_value(0) - 40 / s
    count = modes.count_above(negligible, int(min(_MOST_MODES, max(modes.resolved, 8))))
    return MercerSum(modes, s, max(count, 1))


@dataclass(frozen=True, eq=False)
class MercerSum(Kernel):
    """k_s in its first `count` modes, and after them k itself, scaled to join on.

    Keeping k's tail keeps the kernel strictly definite for any number of points.
    """

    modes: Modes
    s: float
    count: int

    def tabulate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        mu = self.modes.values(self.count)
        # For s < 1 the scale would magnify rounding in a tail that is nothing but rounding.
        scale = mu[-1] ** (self.s - 1) if self.s > 1 or mu[-1] > 1e-10 * mu[0] else 0.0
        left, right = (
            rounded(self.modes.functions(self.count, points, Precision.FLOAT64))
            for points in (x, y)
        )
        return (left * (mu**self.s - scale * mu)) @ right.T + scale * self.modes.kernel(x, y)

    def check(self, points: np.ndarray) -> None:
        self.modes.kernel.check(points)

    def __repr__(self) -> str:
        return f"MercerSum({self.modes.kernel!r}, s={self.s:g}, {self.count} modes)"
