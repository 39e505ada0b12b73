"""Outputs of a fitted model, as a part of another."""

from dataclasses import dataclass

import numpy as np

from ..expansions.base import Expansion, rms
from ..expansions.covariance import Covariance
from ..expansions.lowered import Affine, Step, applied
from ..expansions.lowered_variance import sum_of_squares
from .posterior import Posterior


@dataclass(frozen=True, eq=False)
class Predicted(Expansion):
    """Its variance is the other model's own estimate, already calibrated."""

    posterior: Posterior
    outputs: np.ndarray  # which of its own
    matrix: np.ndarray  # of zeros and ones; with the offset, it takes points to the other's inputs
    offset: np.ndarray
    unit: float  # the size of the outputs, in which the variance is measured

    def _seen(self, x: np.ndarray) -> np.ndarray:
        return x @ self.matrix + self.offset

    def _pooled(self, sizes: np.ndarray) -> np.ndarray:
        return rms(sizes[:, self.outputs].T) / self.unit

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.posterior.values(self._seen(x))[:, self.outputs]

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self.posterior.gradient(self._seen(x))[:, self.outputs] @ self.matrix.T

    def variance(self, x: np.ndarray) -> np.ndarray:
        return self._pooled(self.posterior.std(self._seen(x))) ** 2

    def covariance(self, x: np.ndarray) -> Covariance:
        field, gain, _ = self.posterior.error_parts(self._seen(x), self._pooled)
        return Covariance.of_sum([(gain, field)])

    def cost(self) -> float:
        return self.posterior.cost()

    def lowered(self, x: Step) -> Step:
        return self.posterior.lowered(Affine(x, self.matrix, self.offset))[self.outputs]

    def lowered_variance(self, x: Step) -> Step:
        std = self.posterior.lowered_std(Affine(x, self.matrix, self.offset))[self.outputs]
        return sum_of_squares(
            applied(lambda std: std / (self.unit * len(self.outputs) ** 0.5), std)
        )
