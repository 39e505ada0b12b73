"""What a fit does not know at the candidates, and how further runs would reduce it."""

from dataclasses import dataclass

import numpy as np

from ..compute.doubledouble import Precision
from ..expansions.base import rms
from ..expansions.covariance import Covariance
from ..model.covariance import Nearness
from ..model.posterior import Posterior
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


def greedy_batch(uncertainties: list[Uncertainty], appeal: np.ndarray, count: int) -> list[int]:
    """Candidates one by one, each with the greatest gain times its appeal, while any has some."""
    chosen: list[int] = []
    while len(chosen) < count:
        merit = np.sum([each.gains() for each in uncertainties], axis=0)[: len(appeal)] * appeal
        merit[chosen] = 0
        if not merit.max() > 0:
            break
        chosen.append(int(merit.argmax()))
        for each in uncertainties:
            each.observe(chosen[-1])
    return chosen


@dataclass(frozen=True, eq=False)
class Candidates:
    """Where uncertainty is wanted. The last `pending` of the points are being run already."""

    points: np.ndarray  # as the response takes them
    weights: np.ndarray
    pending: int
    nearness: Nearness
    rank: int  # of the approximation to the covariance
    rng: np.random.Generator

    @property
    def pending_places(self) -> range:
        return range(len(self.points) - self.pending, len(self.points))


def uncertainty_of(response: Posterior, scale: np.ndarray, at: Candidates) -> Uncertainty:
    """Of the outputs together, each over its `scale`, once the pending runs are in."""

    def pooled(part: np.ndarray) -> np.ndarray:
        """A model may stray without bound where it has no runs, and the sizes will be squared."""
        return rms((np.minimum(part, 1e50 * np.minimum(scale, 1e250)) / scale).T)

    known, gain, rest = response.error_parts(at.points, pooled)
    # What has no known covariance is taken to fade towards the runs, where only scatter is left.
    unit = at.nearness.coordinates(at.points)
    fading = rest * np.tanh(gaps(unit, at.nearness.runs) / at.nearness.spacing)
    nearness = Covariance.prior(at.nearness.kernel, unit, Precision.FLOAT64)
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
