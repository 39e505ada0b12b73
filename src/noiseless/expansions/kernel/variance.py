"""The variance of a kernel sum at many points, in as little double-double as it needs.

A variance is the prior's, less what the runs explain, and the two may agree in twenty digits. But
the first few runs explain most of it. They leave little, and float64 rounds relative to that.
This makes `std` 1.6 to 2 times as fast for most default models in double-double.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compute import linalg
from ...compute.doubledouble import Array, Precision, add_product, rounded
from ...compute.threads import serial_blas, slices, spread
from .system import System

_MANY_POINTS = 1024  # fewer are found in full, and so are smooth enough for an optimiser
_MARGIN = 1000  # by which a variance must exceed its estimated rounding, or be found in full
_SAMPLE = 32  # points, whose variances show how much precision the rest need
_SKETCH = 8  # random directions, from which the length of a vector is estimated
_ENTRIES_PER_BLOCK = 2**17


class Found(NamedTuple):
    values: np.ndarray  # (k, m), precise only as compared with the root of the variance
    variance: np.ndarray
    prior: np.ndarray


@dataclass(frozen=True)
class Conditioned:
    """A kernel, given the rows of a factored system."""

    system: System
    prior: Callable[[np.ndarray, Precision], Array]
    cross: Callable[[np.ndarray, Precision], Array]
    values: Callable[[Array], np.ndarray]  # from the cross covariances

    def at(self, x: np.ndarray) -> Found:
        if len(x) < _MANY_POINTS or self.system.precision is Precision.FLOAT64:
            return self._in_blocks(self._in_full, x)
        with serial_blas():
            return self._thriftily(x)

    def _thriftily(self, x: np.ndarray) -> Found:
        lower = rounded(self.system.lower)
        # Rounding is magnified by the squared length of the weights that predict at a point.
        directions = np.random.default_rng(0).normal(size=(_SKETCH, len(lower)))
        sketch = linalg.whiten(lower, directions / np.sqrt(_SKETCH)).T

        def least_resolved(white: np.ndarray) -> np.ndarray:
            return _MARGIN * Precision.FLOAT64.eps * (1 + linalg.squared_norms(white @ sketch))

        sample = x[:: len(x) // _SAMPLE]
        white = self.system.explained(self.cross(sample, Precision.DOUBLE_DOUBLE))[0]
        room = np.quantile(self._in_full(sample).variance / least_resolved(rounded(white)), 0.3)
        # The most variance that the first few rows leave in any of the others.
        left = np.cumsum(lower[:, ::-1] ** 2, axis=1).max(axis=0)[::-1]
        if (head := int(np.sum(left > room))) > len(lower) / 4:
            return self._in_blocks(self._in_full, x)
        tail = np.array(lower[head:, head:])

        def in_part(points: np.ndarray) -> Found:
            found, white, size = self._in_part(points, head, tail)
            is_lost = ~(found.variance > np.maximum(size, left[head]) * least_resolved(white))
            found.variance[is_lost] = np.nan
            return found

        found = self._in_blocks(in_part, x)
        lost = np.isnan(found.variance)
        for whole, part in zip(found, self._in_blocks(self._in_full, x[lost]), strict=True):
            whole[lost] = part
        return found

    def _in_blocks(self, find: Callable[[np.ndarray], Found], x: np.ndarray) -> Found:
        blocks = slices(len(x), max(256, _ENTRIES_PER_BLOCK // len(self.system.lower)))
        if len(blocks) < 2:
            return find(x)
        with serial_blas():
            parts = spread(lambda rows: find(x[rows]), blocks)
        return Found(*map(np.concatenate, zip(*parts, strict=True)))

    def _in_full(self, x: np.ndarray) -> Found:
        prior, cross = self.prior(x, self.system.precision), self.cross(x, self.system.precision)
        white, drift = self.system.explained(cross)
        variance = prior - linalg.squared_norms(white) + linalg.squared_norms(drift)
        return Found(self.values(cross), rounded(variance), rounded(prior))

    def _in_part(
        self, x: np.ndarray, head: int, tail: np.ndarray
    ) -> tuple[Found, np.ndarray, np.ndarray]:
        """With `head` rows in double-double. Also the whitened rows, and what the head leaves."""
        precision = Precision.DOUBLE_DOUBLE if head else Precision.FLOAT64
        prior, cross = self.prior(x, precision), self.cross(x, precision)
        values, left, first = self.values(cross), prior, cross[:, :head]
        if head:
            first = linalg.whiten(self.system.lower[:head, :head], first)
            left = prior - linalg.squared_norms(first)
            add_product(cross, -first, self.system.lower[:, :head])
        rest = linalg.whiten(tail, rounded(cross)[:, head:])
        white = np.hstack([rounded(first), rest])
        variance = rounded(left) - linalg.squared_norms(rest) + self.system.drift(white)[:, 0] ** 2
        return Found(values, variance, rounded(prior)), white, rounded(left)
