"""Holding back a prediction that runs far past every run."""

from dataclasses import dataclass

import numpy as np

from ..compute.expression import Expression, maximum, minimum


@dataclass(frozen=True)
class Damping:
    """The identity from `low` to `high`. Beyond them it levels off smoothly, within `margin`."""

    low: float
    high: float
    margin: float

    def _beyond(self, z: np.ndarray) -> np.ndarray:
        return np.clip((z - np.clip(z, self.low, self.high)) / self.margin, -1e100, 1e100)

    def __call__(self, z: np.ndarray) -> np.ndarray:
        t = self._beyond(z)
        return np.clip(z, self.low, self.high) + self.margin * t / np.hypot(1, t)

    def slope(self, z: np.ndarray) -> np.ndarray:
        return np.hypot(1, self._beyond(z)) ** -3

    def formula(self, z: Expression) -> Expression:
        within = minimum(maximum(z, self.low), self.high)
        t = (z - within) / self.margin
        return within + self.margin * t / (1 + t * t).sqrt()
