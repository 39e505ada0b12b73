"""What a fit does not know at the candidates, and how further runs would reduce it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial import KDTree

from ..compute.doubledouble import Precision, rounded
from ..compute.threads import slices
from ..expansions import legendre
from ..expansions.base import binary_scale, rms
from ..expansions.dense import KernelSum
from ..expansions.legendre import LegendreSeries
from ..kernels import Matern
from ..kernels.structure import warped
from ..model.response import Direct, Response
from .distances import gaps, local_mean
from .factor import Covariance, Factor, at_random

_MOST_CONDITIONED = 2000  # runs; the exact posterior costs their square for each candidate
_VALUES_PER_BLOCK = 2**22
_EVEN = 0.1  # the share of the error that is taken to lie just where the kernel says; empirical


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
class Scene:
    """Where uncertainty is wanted. The last `pending` of the points are being run already."""

    points: np.ndarray  # as the response takes them
    unit: np.ndarray  # the same, on a scale for measuring distances
    weights: np.ndarray
    pending: int
    runs: np.ndarray  # as the response takes them
    unit_runs: np.ndarray
    rank: int  # of the approximation to the covariance
    rng: np.random.Generator

    @property
    def pending_places(self) -> range:
        return range(len(self.points) - self.pending, len(self.points))


def uncertainty_of(response: Response, scale: np.ndarray, scene: Scene) -> Uncertainty:
    """Of the response's outputs together, each over its `scale`.

    A variance does not depend on the runs' values, so the two expansions whose covariance is known
    are conditioned exactly on pending runs. Any other model needs only its `std`.
    """
    if isinstance(response, Direct):
        fit = response.expansion
        if isinstance(fit, KernelSum) and len(fit.centres) <= _MOST_CONDITIONED:
            weights = _stake(response, scale, scene) * _surprise(fit, scene)
            posterior = Covariance.posterior(fit, scene.points)
            return _factored(posterior, float(fit.ridge.mean()), weights, scene)
        if isinstance(fit, LegendreSeries):
            return _of_series(fit, _stake(response, scale, scene), scene)
    blocks = slices(len(scene.points), 1 + _VALUES_PER_BLOCK // len(scale))
    std = np.concatenate([rms((response.std(scene.points[rows]) / scale).T) for rows in blocks])
    return _by_distance(std, scene.weights, scene)


def _surprise(fit: KernelSum, scene: Scene) -> np.ndarray | float:
    """How much worse than elsewhere the kernel predicts held-out runs near each point, squared.

    A kernel's variance depends only on where the runs are, and so overlooks a kink or a peak.
    """
    weights = rounded(fit.weights).T
    squares = np.sum((weights / binary_scale(weights)) ** 2, axis=1)
    squares /= fit.system.projector_diagonal()
    distance, places = KDTree(scene.runs).query(fit.centres)
    if distance.any() or not squares.any():  # the centres are not runs, or nothing was missed
        return 1.0
    nearby = local_mean(scene.unit, scene.unit_runs[places], squares / squares.mean(), 2)
    return _EVEN + (1 - _EVEN) * nearby


def _stake(response: Direct, scale: np.ndarray, scene: Scene) -> np.ndarray:
    """What a unit of the expansion's variance at each point adds to the squared relative error."""
    slope = response.values(scene.points) if response.transform.unit else 1.0
    return scene.weights * np.mean((slope * response.amplitude / scale) ** 2, axis=-1)


def _factored(
    covariance: Covariance, ridge: float, weights: np.ndarray, scene: Scene
) -> Uncertainty:
    factor = Factor(covariance)
    for place in scene.pending_places:
        if factor.variance[place]:
            factor.add(place, ridge)
    known = len(factor.pivots)
    features = factor.extend(scene.rank, at_random(weights, scene.rng)).features[:, known:]
    return Uncertainty(np.array(features), factor.variance + ridge, weights)


def _by_distance(std: np.ndarray, weights: np.ndarray, scene: Scene) -> Uncertainty:
    """An error of this size that vanishes at the runs and is correlated over their spacing."""
    gap = gaps(scene.unit, scene.unit_runs)
    spacing = float(np.quantile(gap, 0.9)) or 1.0
    size = std * np.tanh(gap / spacing)
    correlation = Covariance.prior(Matern(2.5, spacing), scene.unit, Precision.FLOAT64)
    local = _factored(correlation, 0.0, weights * size**2, scene)
    return Uncertainty(local.features * size[:, None], local.noise * size**2, weights)


def _of_series(fit: LegendreSeries, weights: np.ndarray, scene: Scene) -> Uncertainty:
    """The error of the coefficients, and beside it that of the terms which the series omits."""
    basis, ones = (
        legendre.basis(warped(scene.points, fit.warps), fit.degrees),
        np.ones(len(weights)),
    )
    coefficients = Uncertainty(solve_triangular(fit.triangle, basis, "T").T, ones, weights)
    for place in scene.pending_places:
        coefficients.observe(place)
    omitted = _by_distance(ones, weights, scene)
    return Uncertainty(np.hstack([coefficients.features, omitted.features]), omitted.noise, weights)
