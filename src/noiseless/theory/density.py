"""Sampling densities p, which are relative to the domain's own measure rho."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from propcache.api import cached_property

from ..arguments import as_points, real_array, whole
from ..domains import Domain, Normal
from ..errors import InputError
from .leverage import Leverage

_PILOT = 2048
_WIDENINGS = (1.0, 1.5, 2.0, 3.0, 5.0, 8.0)


@dataclass(frozen=True)
class OptimalDensity:
    """p* = q^s / N^s, the density that makes F_p^s as small as it can be, namely N^s."""

    leverage: Leverage

    def __call__(self, points: Any) -> np.ndarray:
        modes = self.leverage.modes
        x = as_points(points, modes.domain.dim)
        modes.kernel.check(x)
        return self.leverage(x) / self.leverage.total

    def sample(self, n: int, seed: int | np.random.Generator = 0) -> np.ndarray:
        """n independent draws from p* rho, by rejection."""
        n, rng = whole(n, "n"), np.random.default_rng(seed)
        proposal, envelope = self._proposal
        points, heights = np.empty((0, proposal.dim)), np.empty(0)
        while len(points) < n:
            batch = proposal.sample(int(min(2**15, 16 + 1.2 * envelope * (n - len(points)))), rng)
            ratio = self._ratio(batch, proposal)
            envelope = max(envelope, ratio.max())
            # A draw is accepted under any envelope below its height. So when the envelope has to
            # rise, the earlier draws are thinned to what it would have accepted.
            points = np.vstack([points, batch])
            heights = np.r_[heights, ratio / (1 - rng.random(len(batch)))]
            points, heights = points[heights >= envelope], heights[heights >= envelope]
        return points[:n]

    @cached_property
    def _proposal(self) -> tuple[Domain, float]:
        """The measure to draw from, and about the largest ratio of p* rho to it."""
        domain = self.leverage.modes.domain
        choices = [domain]
        if isinstance(domain, Normal):  # p* rho lies much further out than rho
            choices = [Normal(domain.mean, np.multiply(domain.std, k)) for k in _WIDENINGS]
        pilot = np.vstack([choice.sample(_PILOT // len(choices)) for choice in choices])
        p = self(pilot)
        peaks = [float((p * _relative(pilot, domain, choice)).max()) for choice in choices]
        return choices[int(np.argmin(peaks))], 1.1 * min(peaks)

    def _ratio(self, x: np.ndarray, proposal: Domain) -> np.ndarray:
        return self(x) * _relative(x, self.leverage.modes.domain, proposal)

    def __repr__(self) -> str:
        return f"OptimalDensity(ridge={self.leverage.ridge:g}, s={self.leverage.s:g})"


def _relative(x: np.ndarray, domain: Domain, proposal: Domain) -> np.ndarray | float:
    """The density of rho with respect to the proposal."""
    if not (isinstance(domain, Normal) and isinstance(proposal, Normal)):
        return 1.0
    narrow, wide, gaps = np.array(domain.std), np.array(proposal.std), x - domain.mean
    return np.prod(wide / narrow * np.exp(((gaps / wide) ** 2 - (gaps / narrow) ** 2) / 2), axis=1)


def values_of(function: Callable[[np.ndarray], Any] | Any, x: np.ndarray, name: str) -> np.ndarray:
    """One number for each point, from a function of all the points or as given."""
    values = real_array(function(x.copy()) if callable(function) else function, name).ravel()
    if len(values) not in (1, len(x)):
        raise InputError(
            f"{name} must give one value for each of {len(x)} points, not {len(values)}"
        )
    return np.broadcast_to(values, len(x))


def positive_at(density: Any, x: np.ndarray) -> np.ndarray:
    """p at the runs, where (6) divides by it."""
    p = values_of(1.0 if density is None else density, x, "density")
    if (bad := np.flatnonzero(~(np.isfinite(p) & (p > 0)))).size:
        raise InputError(f"density must be positive; in row {bad[0] + 1} it is {p[bad[0]]:g}")
    return p
