"""The spectrum of any kernel, computed at two resolutions so that it knows its own error."""

from dataclasses import dataclass, replace

import numpy as np
from propcache.api import cached_property

from ...compute.doubledouble import Array, DoubleDouble, Precision
from ...domains import Domain
from ...kernels import Gaussian, InverseQuadratic, Kernel, Matern
from ..quadrature import is_interval
from .base import Decay, Masses, Modes, series_masses
from .discretise import Eigenpairs, galerkin, graded, nystrom

_RESOLVED = 0.01
_NODES_PER_DEGREE = 8  # makes a Galerkin matrix cost about as much as Nyström's on `nodes` nodes


@dataclass(frozen=True, eq=False)
class Numerical(Modes):
    """Nothing is computed until it is asked for."""

    kernel: Kernel
    domain: Domain
    nodes: int
    exact = False

    @property
    def method(self) -> str:
        return self._pairs.method

    @property
    def _is_whole_cloud(self) -> bool:
        points = self.domain.all_points
        return points is not None and len(points) <= self.nodes

    @cached_property
    def _pairs(self) -> Eigenpairs:
        if not is_interval(self.domain):
            nodes = self.domain.rule(self.nodes)
            self.kernel.check(nodes.nodes)
            return nystrom(self.kernel, nodes)
        degree = self.nodes // _NODES_PER_DEGREE
        pairs = galerkin(self.kernel, self.domain, degree)
        wide = self.kernel.on(1).best_precision is Precision.DOUBLE_DOUBLE
        clear = np.sum(pairs.values > 1e-11 * pairs.values[0])
        if wide and clear < 0.4 * degree:  # rounding ends the list before resolution does
            return graded(self.kernel, self.domain.rule(2 * degree))
        return pairs

    @cached_property
    def _coarser(self) -> "Numerical":
        return self if self._is_whole_cloud else replace(self, nodes=int(0.6 * self.nodes))

    def coarser(self) -> Modes:
        return self._coarser

    @property
    def available(self) -> float:
        return len(self._pairs.values)

    def errors(self, count: int) -> np.ndarray:
        fine, coarse = self._pairs.values[:count], self._coarser._pairs.values[:count]
        return np.abs(np.pad(coarse, (0, len(fine) - len(coarse))) / fine - 1)

    @cached_property
    def resolved(self) -> float:
        return int(np.argmax(np.r_[self.errors(int(self.available)), np.inf] > _RESOLVED))

    def log_values(self, count: int) -> DoubleDouble:
        return DoubleDouble(np.log(self._pairs.values[:count]))

    def functions(self, count: int, x: np.ndarray, precision: Precision) -> Array:
        return precision.cast(self._pairs.functions(count, x))

    @cached_property
    def _trusted(self) -> np.ndarray:
        """The eigenvalues from which the rest are extrapolated."""
        count = self.resolved if is_interval(self.domain) else self.available / 4
        return self._pairs.values[: int(max(self.resolved, count, 8))]

    @cached_property
    def decay(self) -> Decay:
        if isinstance(self.kernel, Matern) and (dim := self.domain.intrinsic_dim):
            return Decay(1 + 2 * self.kernel.nu / dim)
        if isinstance(self.kernel, Gaussian | InverseQuadratic):
            return Decay(np.inf)
        return fit_decay(self._trusted)

    def is_summable(self, s: float) -> bool:
        return not self.domain.intrinsic_dim or super().is_summable(s)

    def tail_masses(self, start: int, s: float) -> Masses:
        """Beyond the trusted modes, the decay law is continued so as to give the right trace."""
        finite = self._is_whole_cloud or not super().is_summable(s)
        head = self._pairs.values if finite else self._trusted
        if finite:
            return Masses(np.log(head[start:]), head[start:] ** s)
        t, last, nodes = self.decay.t, head[-1], self.domain.rule(self.nodes)
        trace = nodes.weights @ self.kernel.on(self.domain.dim).diagonal(nodes.nodes)
        rest = trace - head.sum()  # the sum of all later eigenvalues
        if rest < 1e-11 * trace:  # lost to rounding, so go by the slope of the last few
            if last > 1e-8 * trace:  # a kernel of finite rank
                return Masses(np.log(head[start:]), head[start:] ** s)
            back = max(1, len(head) // 4)
            rest = last / np.expm1(np.log(head[-1 - back] / last) / back + 1e-3) / (1 - 1 / t)

        def log_value(index: np.ndarray) -> np.ndarray:
            if np.isinf(t):
                return np.log(last) - index * np.log1p(last / rest)
            return np.log(last) - t * np.log1p(index / ((t - 1) * (rest / last + 0.5)))

        excess = np.log(series_masses(log_value, np.ones_like, 1, 1, t).mass.sum() / rest)
        first = max(1, start - len(head) + 1)
        far = series_masses(lambda index: log_value(index) - excess, np.ones_like, first, s, t)
        return Masses(
            np.r_[np.log(head[start:]), far.log_value], np.r_[head[start:] ** s, far.mass]
        )


def fit_decay(values: np.ndarray) -> Decay:
    """Polynomial if log mu against log j has stopped steepening over the last two octaves."""
    count = len(values)
    if count < 12:
        return Decay(np.inf, fitted=True)
    log_j, log_mu = np.log(np.arange(count) + 0.5), np.log(values)
    early, late = (
        -np.polyfit(log_j[octave], log_mu[octave], 1)[0]
        for octave in (slice(count // 4, count // 2), slice(count // 2, count))
    )
    # Under exp(-c j^(1/d)) the slope grows by 2^(1/d) an octave. The thresholds are empirical.
    steepening = late > 1.15 * early and late > 4
    return Decay(np.inf if steepening else max(float(late), 1.01), fitted=True)
