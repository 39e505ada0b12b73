"""Spectra in closed form: a sequence of eigenvalues, each with its multiplicity."""

from bisect import bisect_left

import numpy as np

from ...compute.doubledouble import DoubleDouble, rounded
from .base import Masses, Modes, series_masses


class ModesInLevels(Modes):
    """Level 0 is single, and the later ones follow a formula in their index."""

    countable = 2**53

    def log_level(self, index: np.ndarray) -> DoubleDouble:
        raise NotImplementedError

    def multiplicity(self, index: np.ndarray) -> np.ndarray:
        return np.ones_like(index)

    def level_of(self, mode: np.ndarray) -> np.ndarray:
        """The level that each mode belongs to; both count from 0."""
        return mode

    def log_values(self, count: int) -> DoubleDouble:
        levels = self.level_of(np.arange(count))
        return self.log_level(np.arange(levels[-1] + 1.0))[levels]

    def log_value(self, mode: int) -> float:
        return float(self.log_level(self.level_of(np.array([mode])).astype(float))[0])

    def count_above(self, log_value: float, most: int) -> int:
        end = 32
        while end < most and self.log_value(end) > log_value:
            end *= 4
        return bisect_left(range(min(end, most)), -log_value, key=lambda j: -self.log_value(j))

    def tail_masses(self, start: int, s: float) -> Masses:
        # Begin with the whole of the level that `start` falls in, so that a tail is never short.
        return series_masses(
            lambda index: rounded(self.log_level(index)),
            self.multiplicity,
            int(self.level_of(np.array(start))),
            s,
            self.decay.t,
        )


def log_bessel(order: float, argument: float, index: np.ndarray) -> DoubleDouble:
    """log(I_(order + j)(z) / I_order(z)) at whole j, by the backward recurrence for the ratios."""
    from mpmath import MPContext

    mp = MPContext()
    mp.dps = 40
    count = int(index.max())
    ratio, ratios = mp.zero, []
    for j in range(count + 40 + int(10 * np.sqrt(argument)), 0, -1):  # the start is forgotten
        ratio = argument / (2 * (order + j) + argument * ratio)
        ratios.append(ratio)
    logs = np.cumsum([mp.zero, *map(mp.log, ratios[::-1][:count])])[index.astype(int)]
    head = logs.astype(float)
    return DoubleDouble(head, (logs - head).astype(float))
