"""Coordinates in which the runs fill the unit cube evenly, for measuring distances."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..compute.expression import Expression, maximum, minimum

_MOST_EXAMINED = 4096


@dataclass(frozen=True, eq=False)
class Scaling:
    """Takes [low, high] to [0, 1] in each input: linearly, or through its logarithm."""

    low: np.ndarray
    high: np.ndarray
    log: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> Self:
        """The logarithm is taken where it at least halves the unevenness of an input's values."""
        low, high = x.min(axis=0), x.max(axis=0)
        high = np.where(high > low, high, high + np.abs(high) + 1)
        log = (low > 0) & (high > 3 * low)
        for k in np.flatnonzero(log):
            levels = np.unique(x[:: 1 + len(x) // _MOST_EXAMINED, k])
            log[k] = len(levels) > 2 and 2 * _unevenness(np.log(levels)) < _unevenness(levels)
        return cls(low, high, log)

    @property
    def bends(self) -> np.ndarray:
        """Those of the `Warp`s that do the same."""
        return np.log(np.divide(self.high, self.low, np.ones(len(self.log)), where=self.log))

    @property
    def physical_bends(self) -> np.ndarray:
        """The same with the logarithm of every input whose zero lies clear of the runs, as that of
        a length or a temperature does. Physical laws are often simplest so.
        """
        clear = (self.high > 1.05 * self.low) & (self.high < 50 * self.low)
        return replace(self, log=self.log | clear).bends

    def unit(self, x: np.ndarray) -> np.ndarray:
        """Below a tenth of the lowest run, a logarithm goes on along its tangent."""
        t = (x - self.low) / (self.high - self.low)
        ratio = x[:, self.log] / self.low[self.log]
        logarithm = np.log(np.maximum(ratio, 0.1)) + np.minimum(10 * ratio - 1, 0)
        t[:, self.log] = logarithm / self.bends[self.log]
        return t

    def formulas(self, x: np.ndarray) -> list[Expression]:
        """`unit` of one point of symbols."""
        t = (x - self.low) / (self.high - self.low)
        for k in np.flatnonzero(self.log):
            ratio = x[k] / self.low[k]
            t[k] = (maximum(ratio, 0.1).log() + minimum(10 * ratio - 1, 0)) / self.bends[k]
        return list(t)

    def rates(self, x: np.ndarray) -> np.ndarray:
        """The derivatives of `unit`, at points among the runs."""
        return 1 / np.where(self.log, x * self.bends, self.high - self.low)

    def back(self, t: np.ndarray) -> np.ndarray:
        return np.where(
            self.log, self.low * np.exp(t * self.bends), self.low + t * (self.high - self.low)
        )


def tree_of(points: np.ndarray) -> Any:
    from scipy.spatial import KDTree  # slow to import, and values alone have no use for it

    return KDTree(points, balanced_tree=False)


def _unevenness(levels: np.ndarray) -> float:
    """The mean distance of sorted values from equally spaced ones, over their range."""
    return float(
        np.abs(levels - np.linspace(levels[0], levels[-1], len(levels))).mean() / np.ptp(levels)
    )
