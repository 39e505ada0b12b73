"""Closed-form spectra under the uniform measure on an interval."""

from dataclasses import dataclass, replace

import numpy as np
from propcache.api import cached_property

from ...compute.doubledouble import (
    PI,
    Array,
    DoubleDouble,
    Precision,
    concatenate,
    cos,
    log,
    sin,
    sqrt,
    widened,
)
from ...domains import Domain
from ...kernels import (
    Brownian,
    BrownianBridge,
    IteratedBrownian,
    Kernel,
    Matern,
    PeriodicSobolev,
    Poisson,
    VonMises,
)
from .base import Decay
from .levels import ModesInLevels, log_bessel

_ROOT_2 = DoubleDouble(1.4142135623730951, -9.667293313452913e-17)


@dataclass(frozen=True, eq=False)
class Sines(ModesInLevels):
    """Brownian motion or its bridge, or a power of either, on [0, L].

    mu_j = L / w_j^2 and e_j = sqrt(2) sin(w_j x / L), with w_j = (j - 1/2) pi, or j pi if bridged.
    """

    kernel: Brownian | BrownianBridge | IteratedBrownian
    domain: Domain
    sup_square = 2.0

    @property
    def _form(self) -> IteratedBrownian:
        if isinstance(self.kernel, IteratedBrownian):
            return self.kernel
        return IteratedBrownian(
            1, isinstance(self.kernel, BrownianBridge), self.domain.inputs[0].ends[1]
        )

    @property
    def decay(self) -> Decay:
        return Decay(2 * self._form.power)

    @property
    def peak_ratio(self) -> float | None:
        return None if self._form.bridge else 2.0  # at the free end every e_j^2 is 2

    def _frequency(self, index: np.ndarray) -> DoubleDouble:
        return PI * (index + (1 if self._form.bridge else 0.5))

    def log_level(self, index: np.ndarray) -> DoubleDouble:
        w = self._frequency(index)
        return log(self._form.length / (w * w)) * self._form.power

    def functions(self, count: int, x: np.ndarray, precision: Precision) -> Array:
        w = precision.cast(self._frequency(np.arange(count)) / self._form.length)
        return precision.cast(_ROOT_2) * sin(w * x)

    def power_kernel(self, s: float) -> Kernel:
        return replace(self._form, power=self._form.power * s)


@dataclass(frozen=True, eq=False)
class Fourier(ModesInLevels):
    """A periodic kernel over one period: 1, then a cosine and a sine for each frequency."""

    kernel: PeriodicSobolev | Poisson | VonMises
    domain: Domain
    sup_square = 1.0

    @property
    def decay(self) -> Decay:
        k = self.kernel
        return Decay(2 * k.order * k.power if isinstance(k, PeriodicSobolev) else np.inf)

    def multiplicity(self, index: np.ndarray) -> np.ndarray:
        return np.where(index > 0, 2.0, 1.0)

    def level_of(self, mode: np.ndarray) -> np.ndarray:
        return (mode + 1) // 2

    def log_level(self, index: np.ndarray) -> DoubleDouble:
        k = self.kernel
        if isinstance(k, PeriodicSobolev):
            return log(PI * (2 * np.maximum(index, 1))) * (-2 * k.order * (index > 0)) * k.power
        if isinstance(k, Poisson):
            return log(widened(k.r)) * k.power * index
        return log_bessel(0, k.kappa, index) + self._log_mean

    @cached_property
    def _log_mean(self) -> DoubleDouble:
        """Of a kernel analytic on the circle, for which the trapezoidal rule is exact enough."""
        assert isinstance(self.kernel, VonMises)
        count = 1 << int(np.log2(128 + 32 * np.sqrt(self.kernel.kappa)))
        nodes = np.arange(count)[:, None] / count
        row = self.kernel.on(1).matrix(nodes[:1], nodes, Precision.DOUBLE_DOUBLE)
        return log(row.sum() / count)

    def functions(self, count: int, x: np.ndarray, precision: Precision) -> Array:
        mode = np.arange(count)
        turns = precision.cast(x) * (2.0 * self.level_of(mode)) + np.where(mode % 2, 0.5, 0)
        waves = precision.cast(_ROOT_2) * sin(precision.cast(PI) * turns[:, 1:])
        return concatenate([np.ones((len(x), 1)), waves], axis=1)

    def power_kernel(self, s: float) -> Kernel | None:
        k = self.kernel
        return None if isinstance(k, VonMises) else replace(k, power=k.power * s)


@dataclass(frozen=True, eq=False)
class Exponential(ModesInLevels):
    """The Matérn kernel of smoothness 1/2, with l its length scale over the interval's length.

    mu_j = 2 l / (1 + l^2 v_j^2), where v_j + 2 atan(l v_j) = j pi.
    """

    kernel: Matern
    domain: Domain
    sup_square = 2.0

    @property
    def decay(self) -> Decay:
        return Decay(2.0)

    @property
    def _length(self) -> DoubleDouble:
        return widened(self.domain.inputs[0].ends[1]) - self.domain.inputs[0].ends[0]

    def _roots(self, index: np.ndarray) -> tuple[DoubleDouble, DoubleDouble, DoubleDouble]:
        """v_j, the phase atan(l v_j), and mu_j."""
        scale = self.kernel.lengthscales(1)[0] / self._length
        ell, v = float(scale), np.pi * index
        for _ in range(60):  # the function is concave, so Newton's method rises to its root
            excess = v - np.pi * index - 2 * np.arctan2(1, ell * v)
            v = v - excess / (1 + 2 * ell / (1 + (ell * v) ** 2))
        # Two more steps in double-double, on the angle b = pi/2 - phase, for which l v tan b = 1.
        b = widened(np.arctan2(1, ell * v))
        for _ in range(2):
            lv = scale * (PI * index + 2 * b)
            b = b - (lv * sin(b) - cos(b)) / ((1 + 2 * scale) * sin(b) + lv * cos(b))
        root = PI * index + 2 * b
        return root, PI / 2 - b, 2 * scale / (1 + scale * root * scale * root)

    def log_level(self, index: np.ndarray) -> DoubleDouble:
        return log(self._roots(index)[2])

    def functions(self, count: int, x: np.ndarray, precision: Precision) -> Array:
        v, phase, mu = map(precision.cast, self._roots(np.arange(float(count))))
        unit = precision.cast((widened(x) - self.domain.inputs[0].ends[0]) / self._length)
        return sin(v * unit + phase) * sqrt(2 / (1 + mu))
