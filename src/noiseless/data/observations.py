"""What a solver is given: points, what each row measures there, and the numbers."""

from dataclasses import dataclass

import numpy as np

from ..compute.doubledouble import Array, Precision
from ..kernels import Kernel


@dataclass(frozen=True, eq=False)
class Observations:
    """Each row measures the values of m functions at its point.

    A solver learns what a row measures only through `gram` and `trend`.
    """

    points: np.ndarray  # (n, d)
    values: np.ndarray  # (n, m)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: np.ndarray) -> "Observations":
        return Observations(self.points[rows], self.values[rows])

    @property
    def trend(self) -> np.ndarray:
        """What each row would measure of the constant function 1."""
        return np.ones(len(self))

    def gram(self, kernel: Kernel, precision: Precision) -> Array:
        """The covariances among the rows, under this kernel. Only the lower triangle is sure."""
        return kernel.on(self.points.shape[1]).matrix(self.points, None, precision)
