"""One output of a fitted model, as a part of another."""

from dataclasses import dataclass

import numpy as np

from ..expansions.base import Expansion
from ..expansions.covariance import Covariance
from ..expansions.lowered import Linear, Step
from .response import Posterior


@dataclass(frozen=True, eq=False)
class Predicted(Expansion):
    """Its variance is the other model's own estimate, already calibrated."""

    posterior: Posterior
    output: int
    matrix: np.ndarray  # of zeros and ones; with the offset, it takes points to the other's inputs
    offset: np.ndarray
    unit: float  # the size of the output, in which the variance is measured

    def _seen(self, x: np.ndarray) -> np.ndarray:
        return x @ self.matrix + self.offset

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.posterior.values(self._seen(x))[:, [self.output]]

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self.posterior.gradient(self._seen(x))[:, [self.output]] @ self.matrix.T

    def variance(self, x: np.ndarray) -> np.ndarray:
        return (self.posterior.std(self._seen(x))[:, self.output] / self.unit) ** 2

    def covariance(self, x: np.ndarray) -> Covariance:
        field, gain, _ = self.posterior.error_parts(self._seen(x), lambda a: a[:, self.output])
        return Covariance.of_sum([(gain / self.unit, field)])

    def cost(self) -> float:
        return self.posterior.cost()

    def lowered(self, x: Step) -> Step:
        return self.posterior.lowered(Linear(x, self.matrix, self.offset))[self.output]
