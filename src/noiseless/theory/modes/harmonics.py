"""Zonal kernels on the sphere, whose eigenfunctions are the spherical harmonics."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from ...compute.doubledouble import Array, DoubleDouble, Precision, exp, log, sqrt, widened
from ...domains import Domain
from ...kernels import SphereDistance, SphereExponential, SphereInverseMultiquadric
from .base import Decay
from .levels import ModesInLevels, log_bessel


@dataclass(frozen=True, eq=False)
class Harmonics(ModesInLevels):
    """Degree l has 2l + 1 modes: the zonal one, l cosines of the longitude, and l sines."""

    kernel: SphereDistance | SphereExponential | SphereInverseMultiquadric
    domain: Domain
    sup_square = 1.0

    @property
    def decay(self) -> Decay:
        return Decay(1.5 if isinstance(self.kernel, SphereDistance) else np.inf)

    def multiplicity(self, index: np.ndarray) -> np.ndarray:
        return 2 * index + 1

    def level_of(self, mode: np.ndarray) -> np.ndarray:
        return np.sqrt(mode).astype(int)

    def log_level(self, index: np.ndarray) -> DoubleDouble:
        k, odd = self.kernel, widened(2 * index + 1)
        if isinstance(k, SphereInverseMultiquadric):
            return log(widened(k.r)) * index - log(odd)
        if isinstance(k, SphereExponential):
            mean = (1 - exp(widened(-2 * k.kappa))) / (2 * k.kappa)
            return log(mean) + log_bessel(0.5, k.kappa, index)
        return log(np.where(index > 0, 4.0, -2.0) / ((odd - 2) * odd * (odd + 2)))

    def functions(self, count: int, x: np.ndarray, precision: Precision) -> Array:
        degrees, wide = isqrt(count - 1) + 1, precision.cast(x)
        unit = wide / sqrt((wide * wide) @ np.ones((3, 1)))
        east, north, up = unit[:, :1], unit[:, 1:2], unit[:, 2:]
        # Column m of `cosine` and `sine` holds the parts of (east + i north)^m times the
        # normalisation of the sectoral harmonic; column m of `current` holds the polynomial in
        # `up` that raises that harmonic to the present degree.
        cosine, sine, current, previous = (precision.zeros(len(x), degrees) for _ in range(4))
        cosine[:, :1] = current[:, :1] = 1.0
        out = precision.zeros(len(x), degrees**2) + 1.0
        for n in range(1, degrees):
            m2 = np.arange(n) ** 2.0
            rise = sqrt(precision.cast(np.array(4.0 * n * n - 1)) / (n * n - m2))
            fall = sqrt(precision.cast((n - 1) ** 2 - m2) / abs(4.0 * (n - 1) ** 2 - 1))
            previous[:, :n] = rise * (up * current[:, :n] - fall * previous[:, :n])
            previous, current = current, previous
            current[:, n] = 1.0
            gain = sqrt(precision.cast(np.array(2.0 * n + 1)) / (2 * n if n > 1 else 1))
            c, s = cosine[:, n - 1 : n], sine[:, n - 1 : n]
            cosine[:, n : n + 1] = gain * (c * east - s * north)
            sine[:, n : n + 1] = gain * (s * east + c * north)
            out[:, n * n : n * n + n + 1] = current[:, : n + 1] * cosine[:, : n + 1]
            out[:, n * n + n + 1 : (n + 1) ** 2] = current[:, 1 : n + 1] * sine[:, 1 : n + 1]
        return out[:, :count]
