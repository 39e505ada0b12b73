"""The spectrum of a product of kernels of one input each, under a product measure."""

from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from operator import mul

import numpy as np
from propcache.api import cached_property

from ...compute.doubledouble import Array, DoubleDouble, Precision, rounded
from ...domains import Domain
from ...kernels import Kernel, Tensor
from ...wording import each_once
from .base import LOG_TINY, Decay, Masses, Modes

# (mu + lambda)^-s is analytic within pi of the real axis of log mu, so interpolation through
# twelve points this far apart reproduces it to about 1e-12.
_SPACING = 0.125
_STENCIL = np.arange(-5, 7)
_MOST_FOLLOWED = 2**16


@dataclass(frozen=True, eq=False)
class Products(Modes):
    """Each eigenpair is a product of one eigenpair of each factor."""

    kernel: Kernel
    domain: Domain
    factors: tuple[Modes, ...]

    @property
    def method(self) -> str:
        return "tensor product, " + each_once(f.method for f in self.factors)

    @property
    def exact(self) -> bool:
        return all(factor.exact for factor in self.factors)

    @property
    def sup_square(self) -> float:
        """An eigenspace of a factor may be cut short, so a mean over it is no bound here."""
        return prod(max(2, factor.sup_square) for factor in self.factors)

    @property
    def decay(self) -> Decay:
        """Up to powers of log j, the slowest factor's."""
        return min((factor.decay for factor in self.factors), key=lambda decay: decay.t)

    @property
    def peak_ratio(self) -> float | None:
        return prod(factor.peak_ratio or 0 for factor in self.factors) or None

    @property
    def available(self) -> float:
        return prod(float(factor.available) for factor in self.factors)

    @cached_property
    def resolved(self) -> float:
        """The modes above the largest product that has an unresolved factor."""
        if self.exact:
            return np.inf
        logs = [rounded(f.log_values(max(1, int(f.resolved)))) for f in self.factors if not f.exact]
        drop = max(log[-1] - log[0] for log in logs)
        return max(1, self.count_above(self.log_value(0) + drop, _MOST_FOLLOWED))

    def _leading(self, count: int) -> tuple[DoubleDouble, np.ndarray]:
        """The logarithms of the largest products, and the index that each takes in each factor."""
        logs, indices = DoubleDouble(np.zeros(1)), np.zeros((1, 0), int)
        for factor in self.factors:
            own = factor.log_values(int(min(count, factor.available)))
            # The pair (i, j) comes after (i + 1)(j + 1) - 1 others, so few pairs can qualify.
            lengths = np.minimum(count // np.arange(1, len(logs) + 1), len(own))
            i = np.repeat(np.arange(len(logs)), lengths)
            j = np.arange(len(i)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
            sums = logs[i] + own[j]
            best = np.argsort(-rounded(sums), kind="stable")[:count]
            logs, indices = sums[best], np.column_stack([indices[i[best]], j[best]])
        return logs, indices

    def log_values(self, count: int) -> DoubleDouble:
        return self._leading(count)[0]

    def functions(self, count: int, x: np.ndarray, precision: Precision) -> Array:
        columns = enumerate(zip(self.factors, self._leading(count)[1].T, strict=True))
        parts = (f.functions(j.max() + 1, x[:, [k]], precision)[:, j] for k, (f, j) in columns)
        return reduce(mul, parts)

    def errors(self, count: int) -> np.ndarray:
        columns = zip(self.factors, self._leading(count)[1].T, strict=True)
        return np.sum([factor.errors(j.max() + 1)[j] for factor, j in columns], axis=0)

    def tail_masses(self, start: int, s: float) -> Masses:
        """Logarithms add, so the factors' masses convolve once they lie on one lattice."""
        if start:
            whole, head = self.masses(s), rounded(self.log_values(start))
            return Masses(np.r_[whole.log_value, head], np.r_[whole.mass, -np.exp(s * head)])
        top, masses = 0.0, np.ones(1)
        for factor in self.factors:
            own_top, own = _on_lattice(factor.masses(s))
            top, masses = top + own_top, np.convolve(masses, own)
            masses = np.r_[masses[: len(own) + 8], masses[len(own) + 8 :].sum()]
        return Masses(top - _SPACING * np.arange(len(masses)), masses)

    def tail(self, start: int, s: float) -> float:
        """With an allowance for the rounding in the difference of two sums."""
        return max(super().tail(start, s), 0) + 1e-13 * float(self.masses(s).mass.sum())

    def power_kernel(self, s: float) -> Kernel | None:
        powers = [k for factor in self.factors if (k := factor.power_kernel(s)) is not None]
        return Tensor(tuple(powers)) if len(powers) == len(self.factors) else None

    def coarser(self) -> Modes:
        return replace(self, factors=tuple(factor.coarser() for factor in self.factors))


def _on_lattice(masses: Masses) -> tuple[float, np.ndarray]:
    """Moves masses to the points top - k * _SPACING, by the transpose of Lagrange interpolation."""
    top = masses.log_value.max() - _SPACING * _STENCIL[0]
    position = (top - np.maximum(masses.log_value, top + LOG_TINY)) / _SPACING
    cell = np.maximum(position.astype(int), -_STENCIL[0])
    lattice = np.zeros(int(-LOG_TINY / _SPACING) + len(_STENCIL))
    for k in _STENCIL:
        share = prod((position - cell - m) / (k - m) for m in _STENCIL if m != k)
        lattice += np.bincount(cell + k, share * masses.mass, len(lattice))
    return top, lattice
