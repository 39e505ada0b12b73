"""The scale on which an output is fitted."""

from dataclasses import dataclass

import numpy as np

from ..compute.expression import Expression, if_positive

_LARGEST_EXPONENT = 700.0


@dataclass(frozen=True)
class Transform:
    """z = y if `unit` is 0, and z = log(y / unit) otherwise. A negative unit suits negative y."""

    unit: float = 0.0

    @property
    def name(self) -> str:
        return "log" if self.unit else "none"

    @property
    def words(self) -> str:
        return "; fitted to the logarithm of the output" if self.unit else ""

    @property
    def ceiling(self) -> float:
        """The logarithm at which `back` stops growing, short of overflow."""
        return _LARGEST_EXPONENT - max(float(np.log(abs(self.unit))), 0)

    def forward(self, y: np.ndarray) -> np.ndarray:
        return np.log(y / self.unit) if self.unit else y

    def back(self, z: np.ndarray) -> np.ndarray:
        return self.unit * np.exp(np.minimum(z, self.ceiling)) if self.unit else z

    def formula(self, z: Expression) -> Expression:
        """`back` of a symbol."""
        if not self.unit:
            return z
        return self.unit * if_positive(z - self.ceiling, self.ceiling, z).exp()

    def slope(self, z: np.ndarray) -> np.ndarray:
        """dy / dz."""
        return self.back(z) if self.unit else np.ones_like(z)
