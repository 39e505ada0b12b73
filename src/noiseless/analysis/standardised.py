"""Some of a model's outputs, brought to about zero mean and unit variance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..expansions.base import binary_scale
from ..expansions.structure import Structure
from ..model.posterior import Response


@dataclass(frozen=True, eq=False)
class Standardised:
    """(outputs - centre) / unit, whose squares neither cancel, overflow nor vanish."""

    part: Response
    active: np.ndarray  # the inputs that it sees
    centre: np.ndarray  # (m,)
    unit: np.ndarray  # (m,): powers of two
    structure: Structure  # of the part, in its own units

    @classmethod
    def on(cls, part: Response, active: np.ndarray, points: np.ndarray) -> Self:
        values = part.values(seen := points[:, active])
        centre = np.where(np.ptp(values, axis=0) > 0, values.mean(axis=0), values[0])
        return cls(part, active, centre, binary_scale(values - centre), part.structure(seen))

    @property
    def noise(self) -> np.ndarray:
        """About the rounding error of a value, which no rule of quadrature can see past."""
        return self.structure.rounding / self.unit

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (self.part.values(x[:, self.active]) - self.centre) / self.unit
