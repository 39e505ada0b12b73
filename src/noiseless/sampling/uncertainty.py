"""What a fit does not know at the candidates, and how further runs would reduce it."""

from dataclasses import dataclass

import numpy as np

from ..compute.doubledouble import Precision
from ..expansions.base import rms
from ..expansions.covariance import Covariance
from ..kernels import Matern
from ..model.posterior import Response
from ..region.neighbours import gaps
from .cholesky import Factor, at_random


@dataclass(eq=False)
class Uncertainty:
    """The error at candidate i is features_i . xi, for standard normal xi, plus its own noise."""

    features: np.ndarray  # (candidates, rank)
    noise: np.ndarray  # (candidates,): a variance
    weights: np.ndarray  # (candidates,): what a unit of variance there adds to the squared error

    def gains(self) -> np.ndarray:
        """By how much a run at each candidate would lower the expected squared error."""
        features = self.features
        moment = features.T @ (features * self.weights[:, None])
        removed = np.einsum("ij,ij->i", features @ moment, features)
        variance = np.einsum("ij,ij->i", features, features) + self.noise
        return np.divide(removed, variance, np.zeros(len(removed)), where=variance > 0)

    def observe(self, place: int) -> None:
        """Conditions on a run at this candidate, by Potter's square-root update."""
        seen, noise = self.features[place].copy(), self.noise[place]
        if variance := seen @ seen + noise:
            step = seen / (variance + np.sqrt(noise) * np.sqrt(variance))
            self.features -= np.outer(self.features @ seen, step)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Where uncertainty is wanted. The last `pending` of the points are being run already."""

    points: np.ndarray  # as the response takes them
    unit: np.ndarray  # the same, on a scale for measuring distances
    weights: np.ndarray
    pending: int
    unit_runs: np.ndarray
    rank: int  # of the approximation to the covariance
    rng: np.random.Generator

    @property
    def pending_places(self) -> range:
        return range(len(self.points) - self.pending, len(self.points))


def uncertainty_of(response: Response, scale: np.ndarray, at: Candidates) -> Uncertainty:
    """Of the outputs together, each over its `scale`, once the pending runs are in."""
    known, gain, rest = response.error_parts(at.points, lambda part: rms((part / scale).T))
    # What has no known covariance is taken to fade towards the runs, where only scatter is left.
    gap = gaps(at.unit, at.unit_runs)
    spacing = float(np.quantile(gap, 0.9)) or 1.0
    fading = rest * np.tanh(gap / spacing)
    nearness = Covariance.prior(Matern(2.5, spacing), at.unit, Precision.FLOAT64)
    features, noise = [], rest**2 - fading**2
    for covariance, size in ((known, gain), (nearness, fading)):
        factor = Factor(covariance)
        for place in at.pending_places:
            if factor.variance[place]:
                factor.add(place)
        factor.extend(at.rank, at_random(at.weights * size**2, at.rng))
        features.append(factor.features * size[:, None])
        noise = noise + factor.variance * size**2
    uncertainty = Uncertainty(np.hstack(features), noise, at.weights)
    for place in at.pending_places:
        uncertainty.observe(place)
    return uncertainty
