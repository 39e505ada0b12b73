"""The covariance of Brownian motion."""

from dataclasses import dataclass

import numpy as np

from ..compute.expression import Expression, minimum
from ..errors import InputError
from .base import Separable


@dataclass(frozen=True)
class Brownian(Separable):
    """min(x, y) for x, y >= 0, and its product over the inputs if there are several."""

    def factor(self, x: Expression, y: Expression) -> Expression:
        return minimum(x, y)

    def check(self, points: np.ndarray) -> None:
        if (points < 0).any():
            row, column = np.argwhere(points < 0)[0]
            raise InputError(
                f"the Brownian kernel needs inputs of at least 0; "
                f"row {row + 1}, column {column + 1} is {points[row, column]:g}"
            )
