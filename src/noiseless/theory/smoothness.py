"""A function's coefficients in the eigenbasis, and what their decay says about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from propcache.api import cached_property

from ..compute.doubledouble import Precision, rounded
from ..compute.threads import slices
from ..errors import InputError
from .density import values_of
from .modes import Modes

_FEWEST_BANDS = 3


def coefficients(modes: Modes, f: Callable[[np.ndarray], Any], count: int, size: int) -> np.ndarray:
    """<f, e_j> by a rule of about `size` nodes."""
    if not callable(f):
        raise InputError(f"f must be a function of an (n, d) array of points, not {f!r}")
    nodes, weights = modes.domain.rule(size)
    values = values_of(f, nodes, "f")
    if not np.isfinite(values).all():
        raise InputError(f"f is not finite at {nodes[~np.isfinite(values)][0]}")
    parts = (
        (weights * values)[rows] @ rounded(modes.functions(count, nodes[rows], Precision.FLOAT64))
        for rows in slices(len(nodes), 2048)
    )
    return np.sum([*parts], axis=0)


def _resynthesised(modes: Modes, series: np.ndarray) -> np.ndarray:
    """The coefficients of a series, which differ from it as computed modes are not orthogonal."""
    count = len(series)
    return coefficients(
        modes, lambda x: modes.functions(count, x, Precision.FLOAT64) @ series, count, 2**14
    )


@dataclass(frozen=True)
class SquaredCoefficients:
    """The squared coefficients of a function, as far as they stand above the error of quadrature.

    Summed over bands of equal width in log mu they fall like mu^s exactly when the function is on
    the edge of H^s, whether the eigenvalues fall like a power or exponentially.
    """

    log_values: np.ndarray
    squares: np.ndarray
    noise: float  # the size of a squared coefficient that cannot be told from zero
    silence: float  # how much further in log mu the coefficients were followed, and found zero

    @classmethod
    def of(cls, modes: Modes, f: Callable[[np.ndarray], Any]) -> Self:
        most = int(min(512, max(modes.resolved, 8)))
        count = modes.count_above(modes.log_value(0) - 100, most)
        fine, coarse = (coefficients(modes, f, count, size) for size in (2**15, 2**14))
        noise = 3 * np.abs(fine - coarse).max() + 1e-13 * np.linalg.norm(fine)
        leak = 0 if modes.exact else 3 * np.abs(_resynthesised(modes, fine) - fine)
        squares = np.where(np.abs(fine) > noise + leak, fine**2, 0)
        logs = rounded(modes.log_values(count))
        end = np.flatnonzero(squares).max(initial=0) + 1
        return cls(logs[:end], squares[:end], float(noise**2), logs[end - 1] - logs[-1])

    @cached_property
    def _bands(self) -> tuple[np.ndarray, float]:
        """The band of each mode, counted back from the last, and the width of a band."""
        depth = self.log_values - self.log_values[-1]
        # A band spans two levels at least, since an even or odd function skips every other one.
        step = np.median(np.diff(np.unique(depth))) if depth[0] else 1
        width = step * max(2, np.round(depth[0] / (10 * step)))
        return ((depth + step / 2) / width).astype(int), width

    @cached_property
    def smoothness(self) -> float:
        band, width = self._bands
        energy, members = np.bincount(band, self.squares), np.bincount(band)
        clear = np.flatnonzero(energy > 10 * members * self.noise)
        if len(clear) < _FEWEST_BANDS:
            return np.inf
        used = clear[: max(_FEWEST_BANDS, len(clear) // 2 - 1)]
        slope, start = np.polyfit(used, np.log(energy[used]), 1)
        if self.silence > width and start - slope > np.log(1e4 * members[0] * self.noise):
            return np.inf  # the series ends where the law would have it go on
        return max(float(slope / width), 0.0)

    def norm(self, s: float) -> float:
        """The H^s norm. The bands beyond the last follow the fitted law, as a geometric series."""
        if s >= self.smoothness:
            return np.inf
        (band, width), present = self._bands, self.squares > 0
        terms = np.exp(np.log(self.squares[present]) - s * self.log_values[present])
        ratio = np.exp((s - self.smoothness) * width)
        return float(np.sqrt(terms.sum() + terms[band[present] == 0].sum() * ratio / (1 - ratio)))
