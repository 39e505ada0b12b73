"""The Gaussian kernel under a normal measure."""

from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property

from ...compute.doubledouble import Array, DoubleDouble, Precision, exp, log, sqrt, widened
from ...data.inputs import NormalInput
from ...domains import Domain
from ...kernels import Gaussian, Kernel, Mehler
from .base import Decay
from .levels import ModesInLevels


@dataclass(frozen=True, eq=False)
class Hermite(ModesInLevels):
    """mu_j = (1 - r) r^j, with Hermite functions for eigenfunctions.

    In standard units b = 1 / (2 l^2), c = sqrt(1/16 + b/2) and r = b / (1/4 + b + c).
    """

    kernel: Gaussian
    domain: Domain
    normal: NormalInput  # its one input

    @property
    def decay(self) -> Decay:
        return Decay(np.inf)

    @cached_property
    def _constants(self) -> tuple[DoubleDouble, DoubleDouble]:
        ratio = widened(self.normal.std) / self.kernel.lengthscales(1)[0]
        b = ratio * ratio / 2
        c = sqrt(1 / 16 + b / 2)
        return c, b / (0.25 + b + c)

    def log_level(self, index: np.ndarray) -> DoubleDouble:
        r = self._constants[1]
        return log(1 - r) + log(r) * index

    def functions(self, count: int, x: np.ndarray, precision: Precision) -> Array:
        c = precision.cast(self._constants[0])
        z = (precision.cast(x[:, 0]) - self.normal.mean) / self.normal.std
        roots, t = sqrt(precision.cast(np.arange(count + 1.0))), 2 * sqrt(c) * z
        previous, current = precision.zeros(len(x)), sqrt(sqrt(4 * c)) * exp((0.25 - c) * z * z)
        out = precision.zeros(count, len(x))
        for j in range(count):  # the normalised recurrence: H_j and j! alone would overflow
            out[j] = current
            previous, current = current, (t * current - roots[j] * previous) / roots[j + 1]
        return out.T

    def power_kernel(self, s: float) -> Kernel:
        return Mehler(self.kernel.lengthscales(1)[0], self.normal.mean, self.normal.std, s)
