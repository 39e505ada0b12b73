"""A function's coefficients in the eigenbasis, and what their decay says about it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..compute.doubledouble import Precision, rounded
from ..compute.threads import slices
from ..errors import InputError
from .density import values_of
from .modes import Modes
from .quadrature import rule

_FEWEST_BANDS = 3


def coefficients(modes: Modes, f: Callable[[np.ndarray], Any], count: int, size: int) -> np.ndarray:
    """<f, e_j> by a rule of about `size` nodes."""
    if not callable(f):
        raise InputError(f"f must be a function of an (n, d) array of points, not {f!r}")
    nodes, weights = rule(modes.domain, size)
    values = values_of(f, nodes, "f")
    if not np.isfinite(values).all():
        raise InputError(f"f is not finite at {nodes[~np.isfinite(values)][0]}")
    parts = (
        (weights * values)[rows] @ rounded(modes.functions(count, nodes[rows], Precision.FLOAT64))
        for rows in slices(len(nodes), 2048)
    )
    return np.sum([*parts], axis=0)


@dataclass(frozen=True)
class Energy:
    """The squared coefficients of a function, with those lost in error set to zero.

    Summed over bands of equal width in log mu they fall like mu^s exactly when the function is on
    the edge of H^s, whether the eigenvalues fall like a power or exponentially.
    """

    log_values: np.ndarray
    squares: np.ndarray
    noise: float  # the size of a squared coefficient that quadrature cannot tell from zero

    @classmethod
    def of(cls, modes: Modes, f: Callable[[np.ndarray], Any]) -> Self:
        most = int(min(512, max(modes.resolved, 8)))
        count = modes.count_above(modes.log_value(0) - 100, most)
        fine, coarse = (coefficients(modes, f, count, size) for size in (2**15, 2**14))
        noise = 10 * np.median(np.abs(fine - coarse)) + 1e-13 * np.linalg.norm(fine)
        squares = np.where(np.abs(fine) > noise, fine**2, 0)
        return cls(rounded(modes.log_values(count)), squares, float(noise**2))

    @cached_property
    def _bands(self) -> tuple[np.ndarray, float]:
        """The band of each mode, counted back from the last, and the width of a band."""
        depth = self.log_values - self.log_values[-1]
        # A band spans two levels at least, since an even or odd function skips every other one.
        width = max(depth[0] / 10, 2.001 * np.median(np.diff(np.unique(depth))))
        return (depth / width).astype(int), width

    @cached_property
    def _law(self) -> tuple[float, float]:
        """The exponent s, and the energy that the law gives band 0."""
        if np.ptp(self.log_values) == 0:
            return np.inf, 0.0
        band, width = self._bands
        energy, members = np.bincount(band, self.squares), np.bincount(band)
        clear = np.flatnonzero(energy > 10 * members * self.noise)
        if len(clear) < _FEWEST_BANDS:
            return np.inf, 0.0
        used = clear[: max(_FEWEST_BANDS, len(clear) // 2 - 1)]
        slope, start = np.polyfit(used, np.log(energy[used]), 1)
        after = clear[0] - 1
        if after >= 0 and start + slope * after > np.log(1e3 * members[after] * self.noise):
            return np.inf, 0.0  # the series ends where the law would have it go on
        return max(float(slope / width), 0), float(np.exp(start))

    @property
    def smoothness(self) -> float:
        return self._law[0]

    def norm(self, s: float) -> float:
        """The H^s norm. The bands beyond the last follow the fitted law, as a geometric series."""
        (edge, last), present = self._law, self.squares > 0
        if s >= edge:
            return np.inf
        terms = np.exp(np.log(self.squares[present]) - s * self.log_values[present])
        if not last:
            return float(np.sqrt(terms.sum()))
        band, width = self._bands
        rest = terms[band[present] == 0].sum() / np.expm1((edge - s) * width)
        return float(np.sqrt(terms.sum() + rest))
