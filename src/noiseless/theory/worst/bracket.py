"""A worst-case error, enclosed from both sides."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ...compute.doubledouble import Precision


@dataclass(frozen=True)
class WorstCase:
    """low <= the largest squared L2(rho) error over the unit ball of H^s <= high.

    `function` has unit norm and, unless `low` is the floor of Theorem 3.4, an error of at least
    `low`. Both ends allow for truncation and rounding. If `estimated`, they also contain an
    estimate, and not a bound, of the error of quadrature.
    """

    low: float
    high: float
    function: Callable[[Any], np.ndarray] = field(repr=False)
    method: str
    precision: Precision
    estimated: bool

    @property
    def width(self) -> float:
        """Relative to `low`."""
        return (self.high - self.low) / self.low if self.low > 0 else np.inf

    def within(self, low: float = 0, high: float = np.inf) -> Self:
        """Narrowed by what is known another way."""
        high = min(self.high, high)
        return replace(self, low=float(min(max(self.low, low), high)), high=float(high))

    def __str__(self) -> str:
        return (
            f"{self.low:.6e} <= worst squared error <= {self.high:.6e} "
            f"({self.method}, {self.precision}{', ends estimated' if self.estimated else ''})"
        )
