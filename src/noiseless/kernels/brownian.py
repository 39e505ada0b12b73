"""The covariance of Brownian motion."""

from dataclasses import dataclass
from math import prod

import numpy as np

from ..compute.expression import Term, minimum
from ..errors import InputError
from .base import Kernel


@dataclass(frozen=True)
class Brownian(Kernel):
    """min(x, y) for x, y >= 0, and its product over the inputs if there are several."""

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        return prod(map(minimum, x, y))

    def check(self, points: np.ndarray) -> None:
        if (points < 0).any():
            row, column = np.argwhere(points < 0)[0]
            raise InputError(
                f"the Brownian kernel needs inputs of at least 0; "
                f"row {row + 1}, column {column + 1} is {points[row, column]:g}"
            )
