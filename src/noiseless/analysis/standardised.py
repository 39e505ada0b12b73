"""Some of a model's outputs, brought to about zero mean and unit variance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..model.response import Direct
from ..solvers.base import binary_scale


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

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (self.part.values(x[:, self.active]) - self.centre) / self.unit
