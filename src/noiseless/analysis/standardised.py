"""Some of a model's outputs, brought to about zero mean and unit variance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..expansions.base import binary_scale
from ..model.response import Direct
from .structure import evaluation_noise


@dataclass(frozen=True, eq=False)
class Standardised:
    """(outputs - centre) / unit, whose squares neither cancel, overflow nor vanish."""

    part: Direct
    active: np.ndarray  # the inputs that it sees
    centre: np.ndarray  # (m,)
    unit: np.ndarray  # (m,): powers of two

    @classmethod
    def on(cls, part: Direct, active: np.ndarray, points: np.ndarray) -> Self:
        values = part.values(points[:, active])
        centre = np.where(np.ptp(values, axis=0) > 0, values.mean(axis=0), values[0])
        return cls(part, active, centre, binary_scale(values - centre))

    @property
    def noise(self) -> np.ndarray:
        """About the rounding error of a value, which no rule of quadrature can see past."""
        slope = np.abs(self.centre) if self.part.transform.unit else 1
        return (slope * evaluation_noise(self.part.expansion)) / self.unit

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (self.part.values(x[:, self.active]) - self.centre) / self.unit
