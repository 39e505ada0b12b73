"""Sampling densities p, which are relative to the domain's own measure rho."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from propcache.api import cached_property

from ..arguments import as_points, real_array, whole
from ..data.inputs import Widened
from ..domains import Domain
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
        widening, envelope = self._proposal
        proposal = _widened(domain := self.leverage.modes.domain, widening)
        points, heights = np.empty((0, proposal.dim)), np.empty(0)
        while len(points) < n:
            batch = proposal.sample(int(min(2**15, 16 + 1.2 * envelope * (n - len(points)))), rng)
            ratio = self(batch) * _relative(batch, domain, widening)
            envelope = max(envelope, ratio.max())
            # A draw is accepted under any envelope below its height. So when the envelope has to
            # rise, the earlier draws are thinned to what it would have accepted.
            points = np.vstack([points, batch])
            heights = np.r_[heights, ratio / (1 - rng.random(len(batch)))]
            points, heights = points[heights >= envelope], heights[heights >= envelope]
        return points[:n]

    @cached_property
    def _proposal(self) -> tuple[float, float]:
        """How far to widen rho for drawing, and about the largest ratio of p* rho to the result."""
        domain = self.leverage.modes.domain
        choices = (1.0,) if domain.is_bounded else _WIDENINGS  # p* rho reaches much further out
        pilot = np.vstack([_widened(domain, k).sample(_PILOT // len(choices)) for k in choices])
        p = self(pilot)
        peaks = [float((p * _relative(pilot, domain, k)).max()) for k in choices]
        return choices[int(np.argmin(peaks))], 1.1 * min(peaks)

    def __repr__(self) -> str:
        return f"OptimalDensity(ridge={self.leverage.ridge:g}, s={self.leverage.s:g})"


def _widened(domain: Domain, factor: float) -> Domain:
    if domain.is_bounded:
        return domain
    laws = {k: Widened(each, factor) for k, each in enumerate(domain.inputs) if not each.is_bounded}
    return domain.restated(laws, ())


def _relative(x: np.ndarray, domain: Domain, factor: float) -> np.ndarray | float:
    """The density of rho with respect to its widened form."""
    unbounded = [(k, each) for k, each in enumerate(domain.inputs) if not each.is_bounded]
    return np.exp(-sum(Widened(each, factor).log_ratio(x[:, k]) for k, each in unbounded))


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
