"""The posterior density, as a function of normal scores z, in which the prior is standard."""

from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property
from scipy.special import chdtrc

from ...compute.threads import slices
from ...errors import InputError
from ...expansions.base import rms
from ...model.fitted import Fitted
from .measurements import Measurements
from .prior import Prior
from .scatter import Correlation, Scatter, scatter_of

LEAST_P_VALUE = 1e-3

_PROBES = 4096
_CLOSEST = 32  # probes, which show the size of the model's error where it matters
_VALUES_PER_BLOCK = 2**20
_NEGLIGIBLE = 0.01  # of sigma, which changes a variance by one part in 10,000
_HUGE = 1e100  # in units of sigma; its square is still finite


@dataclass(frozen=True, eq=False)
class Problem:
    """Residuals, slopes and deviations are in units of each measurement's sigma."""

    fitted: Fitted
    measurements: Measurements
    prior: Prior
    seed: int
    widening: float = 1  # of the model's error

    def residuals(self, z: np.ndarray) -> np.ndarray:
        """Predictions less measurements, (k, m)."""
        data = self.measurements
        values = self.fitted.response.values(self.prior.points(z))[:, data.columns]
        return _finite((values - data.values) / data.sigma)

    def jacobian(self, z: np.ndarray, discrete: bool = False) -> np.ndarray:
        """Of the residuals, (k, m, d). See `Prior.slopes`."""
        data = self.measurements
        slopes = self.fitted.response.gradient(self.prior.points(z))[:, data.columns]
        return np.nan_to_num(slopes) @ self.prior.slopes(z, discrete) / data.sigma[:, None]

    def std(self, z: np.ndarray) -> np.ndarray:
        """Of the model's error, (k, m)."""
        data = self.measurements
        std = self.fitted.response.std(self.prior.points(z))[:, data.columns]
        return _finite(self.widening * std / data.sigma)

    def linearised(
        self, z: np.ndarray, std: np.ndarray, discrete: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The residuals and their Jacobian, whitened."""
        both = np.dstack([self.residuals(z), self.jacobian(z, discrete)])
        white = self.scatter.whiten(std, both)[0]
        return white[:, :, 0], white[:, :, 1:]

    def misfit(self, z: np.ndarray, std: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Chi-squared, infinite outside the domain, and the log determinant of the covariance."""
        white, log_det = self.scatter.whiten(std, self.residuals(z)[:, :, None])
        return np.where(self.prior.allows(z), np.sum(white**2, axis=(1, 2)), np.inf), log_det

    def p_values(self, z: np.ndarray) -> np.ndarray:
        """The chance of so large a chi-squared, were these the true inputs."""
        return chdtrc(len(self.measurements.columns), self.misfit(z, self.std(z))[0])

    def is_plausible(self, z: np.ndarray) -> np.ndarray:
        return self.p_values(z) >= LEAST_P_VALUE

    def log_density(self, z: np.ndarray) -> np.ndarray:
        """Up to a constant."""
        terms = [sum(self.misfit(block, self._std_if_any(block))) for block in self._blocks(z)]
        return -(np.concatenate(terms) + np.sum(z**2, axis=1)) / 2

    def outside(self, z: np.ndarray) -> np.ndarray:
        """Whether each point lies outside the region of the runs."""
        return self.fitted.region().outside(self.prior.points(z))

    @cached_property
    def probes(self) -> np.ndarray:
        """Scores spread over the prior, in rising order of their distance from the data."""
        z = self.prior.scores(_PROBES, self.seed)
        if not len(z):
            raise InputError("fixed: no point of the domain was found that has these values")
        distances = [rms(self.residuals(block).T) for block in self._blocks(z)]
        return z[np.argsort(np.concatenate(distances), kind="stable")]

    @cached_property
    def scatter(self) -> Scatter:
        errors = (self.fitted.held_out - self.fitted.runs.y)[:, self.measurements.columns]
        return scatter_of(Correlation.of(errors), rms(self.std(self.probes[:_CLOSEST])))

    def _std_if_any(self, z: np.ndarray) -> np.ndarray:
        """The model's error costs more than its values, and is often too small to matter."""
        return np.zeros((len(z), len(self.measurements.columns))) if self._is_exact else self.std(z)

    @cached_property
    def _is_exact(self) -> bool:
        sizes = (
            np.linalg.norm(self.std(block), axis=1).max() for block in self._blocks(self.probes)
        )
        return all(size < _NEGLIGIBLE for size in sizes)

    def _blocks(self, z: np.ndarray) -> list[np.ndarray]:
        size = 1 + _VALUES_PER_BLOCK // len(self.fitted.runs.outputs)
        return [z[rows] for rows in slices(len(z), size)]


def _finite(values: np.ndarray) -> np.ndarray:
    """Far from the runs a prediction or its error may have no bound."""
    return np.fmax(np.fmin(values, _HUGE), -_HUGE)
