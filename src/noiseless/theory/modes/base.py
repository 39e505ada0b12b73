"""What every way of finding a kernel's eigenpairs provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from propcache.api import cached_property
from scipy import special

from ...compute.doubledouble import Array, DoubleDouble, Precision, exp, rounded
from ...domains import Domain
from ...kernels import Kernel

LOG_TINY = -680.0  # the logarithm of an eigenvalue near the end of the range of float64


@dataclass(frozen=True)
class Decay:
    """How the eigenvalues fall: like j^-t, or faster than any power, when t is infinite."""

    t: float
    fitted: bool = False  # estimated from computed eigenvalues, and not known from the kernel

    @property
    def kind(self) -> Literal["polynomial", "exponential"]:
        return "polynomial" if np.isfinite(self.t) else "exponential"

    def __str__(self) -> str:
        law = f"polynomial, t = {self.t:.3g}" if np.isfinite(self.t) else "exponential"
        return law + (" (fitted)" if self.fitted else "")


class Masses(NamedTuple):
    """A rule for infinite sums: sum_j mu_j^s g(mu_j) = sum of mass * g(exp(log_value)).

    It holds for a g that is smooth in log mu and tends to a constant at zero.
    """

    log_value: np.ndarray
    mass: np.ndarray


class Modes:
    """The eigenpairs (mu_j, e_j) of a kernel on a domain, largest first, with multiplicity."""

    kernel: Kernel
    domain: Domain
    countable = 2**20  # how far down the list it is affordable to look

    @property
    def method(self) -> str:
        return "closed form"

    @property
    def exact(self) -> bool:
        """Whether the eigenpairs are right to double-double rounding."""
        return True

    @property
    def sup_square(self) -> float:
        """A bound on e_j(x)^2, or on its mean over each eigenspace."""
        return np.inf

    @property
    def decay(self) -> Decay:
        raise NotImplementedError

    @property
    def peak_ratio(self) -> float | None:
        """F^s / N^s for p = 1, if it is the same for every ridge and s."""
        return 1.0 if self.sup_square == 1 else None

    @property
    def resolved(self) -> float:
        """How many eigenvalues are known to within one per cent."""
        return np.inf

    @property
    def available(self) -> float:
        """How many eigenpairs can be asked for."""
        return np.inf

    def log_values(self, count: int) -> DoubleDouble:
        raise NotImplementedError

    def log_value(self, mode: int) -> float:
        """Of one mode, counted from 0."""
        return float(self.log_values(mode + 1)[-1])

    def functions(self, count: int, x: np.ndarray, precision: Precision) -> Array:
        """e_j(x_i) at [i, j]."""
        raise NotImplementedError

    def tail_masses(self, start: int, s: float) -> Masses:
        """The masses of the modes after the first `start`."""
        raise NotImplementedError

    def power_kernel(self, s: float) -> Kernel | None:
        """k_s, if it has a formula."""
        return None

    def coarser(self) -> "Modes":
        """The same modes at a lower resolution, against which their error is estimated."""
        return self

    def errors(self, count: int) -> np.ndarray:
        """The estimated relative error of each eigenvalue."""
        return np.zeros(count)

    def values(self, count: int, s: float = 1, precision: Precision = Precision.FLOAT64) -> Array:
        """mu_j^s."""
        return precision.cast(exp(self.log_values(count) * s))

    def is_summable(self, s: float) -> bool:
        """Assumption 2."""
        return s * self.decay.t > 1

    def masses(self, s: float) -> Masses:
        if s not in self._masses:
            self._masses[s] = self.tail_masses(0, s)
        return self._masses[s]

    @cached_property
    def _masses(self) -> dict[float, Masses]:
        return {}

    def tail(self, start: int, s: float) -> float:
        """The sum of mu_j^s after the first `start` modes."""
        return float(self.tail_masses(start, s).mass.sum())

    def count_above(self, log_value: float, most: int) -> int:
        """How many of the first `most` eigenvalues exceed exp(log_value)."""
        count, most = 32, int(min(most, self.available))
        while count < most and self.log_value(count - 1) > log_value:
            count *= 4
        return int(np.sum(rounded(self.log_values(min(count, most))) > log_value))


_SUMMED = 4096  # terms added one by one before a slowly falling series becomes an integral
_MOST_SUMMED = 2**21


def series_masses(
    log_value: Callable[[np.ndarray], np.ndarray],
    multiplicity: Callable[[np.ndarray], np.ndarray],
    first: int,
    s: float,
    t: float,
) -> Masses:
    """The masses of eigenvalues given as a function of an index that runs from `first`.

    For polynomial decay the functions must be smooth in a real index.
    """
    index = first + np.arange(float(_SUMMED))
    if np.isinf(t):
        index = index[:256]
        while min(s, 1) * log_value(index[-1:])[0] > LOG_TINY and len(index) < _MOST_SUMMED:
            index = first + np.arange(4.0 * len(index))
        values = log_value(index)
        return Masses(values, multiplicity(index) * np.exp(s * values))

    # Euler-Maclaurin: the rest is the integral from the next half-integer, plus g' / 24 there.
    width = np.ones(_SUMMED)
    width[-2:] = 23 / 24, 1 / 24
    # The integral is taken in log(index), on panels over which the eigenvalues fall by about e.
    nodes, weights = special.roots_legendre(8)
    step = 0.5 / t
    far = (index[-1] - 0.5) * np.exp(step * (np.arange(400)[:, None] + (nodes + 1) / 2)).ravel()
    end = (index[-1:] - 0.5) * np.exp(step * 400)
    # Past the last panel the terms are a pure power of the index, and integrate exactly.
    growth = np.log2(multiplicity(2 * end) / multiplicity(end))
    beyond = end / ((1 + growth) * (s * t - 1))
    index = np.concatenate([index, far, end])
    width = np.concatenate([width, far * np.tile(weights * step / 2, 400), beyond])
    values = log_value(index)
    return Masses(values, width * multiplicity(index) * np.exp(s * values))
