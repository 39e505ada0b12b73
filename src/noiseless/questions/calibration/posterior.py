"""The posterior density, as a function of normal scores z, in which the prior is standard."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from propcache.api import cached_property
from scipy.special import chdtrc, logsumexp, ndtri_exp

from ...compute.threads import slices
from ...errors import InputError
from ...expansions.base import rms
from ...model.covariance import covariance
from ...model.fitted import Fitted
from ...model.posterior import Posterior, Stacked
from .measurements import Measurements
from .noise import Correlation, Scatter, scatter_of
from .prior import Prior

LEAST_P_VALUE = 1e-3

_PROBES = 4096
_CLOSEST = 32  # probes, which show the size of the model's error where it matters
_POOLED = 4  # probes, at which the correlation between tests is taken
_UNFORESEEN = 0.1  # of a widened error's variance, which is independent; empirical
_VALUES_PER_BLOCK = 2**20
_NEGLIGIBLE = 0.01  # of sigma, which changes a variance by one part in 10,000
_HUGE = 1e100  # in units of sigma; its square is still finite
_ALL = slice(None)

Chosen = np.ndarray | slice  # among the measurements


class Comparison(NamedTuple):
    """Of the model with the measurements, at k points."""

    residuals: np.ndarray  # (k, m)
    std: np.ndarray  # (k, m): of the model's error
    chi_squared: np.ndarray  # (k,): infinite outside the domain
    log_likelihood: np.ndarray  # (k,): up to a constant


@dataclass(frozen=True, eq=False)
class CalibrationPosterior:
    """Residuals, slopes and deviations are in units of each measurement's sigma."""

    fitted: Fitted
    measurements: Measurements
    prior: Prior
    seed: int
    widening: float = 1  # of the model's error

    def residuals(self, z: np.ndarray) -> np.ndarray:
        """Predictions less measurements, (k, m)."""
        data = self.measurements
        return _finite((self.predicted(z) - data.values) / data.sigma)

    def predicted(self, z: np.ndarray) -> np.ndarray:
        """For each measurement, in its own units."""
        return self._measured(Stacked.values, z)

    def jacobian(self, z: np.ndarray, discrete: bool = False) -> np.ndarray:
        """Of the residuals, (k, m, d). See `Prior.slopes`."""
        slopes = np.nan_to_num(self._measured(Stacked.gradient, z))
        return slopes @ self.prior.slopes(z, discrete) / self.measurements.sigma[:, None]

    def std(self, z: np.ndarray, some: Chosen = _ALL) -> np.ndarray:
        """Of the model's error, (k, m)."""
        std = self._measured(Stacked.std, z, some)
        return _finite(self.widening * std / self.measurements.sigma[some])

    def _measured(
        self, method: Callable[..., np.ndarray], z: np.ndarray, some: Chosen = _ALL
    ) -> np.ndarray:
        """What a method of the response gives for the output and the test of these measurements."""
        response, columns = self.fitted.response.holding(self.measurements.columns[some])
        x = self._in_each_test(z)
        results = method(response, x.reshape(-1, x.shape[2]))
        return results.reshape(x.shape[:2] + results.shape[1:])[:, self._rows[some], columns]

    def _in_each_test(self, z: np.ndarray) -> np.ndarray:
        """The points, (k, tests, d). Tests that do not differ count as one."""
        return self.prior.in_tests(z, np.arange(self._tests))

    @property
    def _tests(self) -> int:
        return self.measurements.tests if self.prior.conditions else 1

    @property
    def _rows(self) -> np.ndarray:
        return self.measurements.rows * bool(self.prior.conditions)

    def linearised(
        self, z: np.ndarray, std: np.ndarray, discrete: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The residuals and their Jacobian, whitened."""
        both = np.dstack([self.residuals(z), self.jacobian(z, discrete)])
        white = self.scatter.whiten(std, both)[0]
        return white[:, :, 0], white[:, :, 1:]

    def misfit(self, z: np.ndarray, std: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Chi-squared, infinite outside the domain, and the log determinant of the covariance."""
        return self._misfit(z, self.residuals(z), std)

    def _misfit(
        self, z: np.ndarray, residuals: np.ndarray, std: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        white, log_det = self.scatter.whiten(std, residuals[:, :, None])
        return np.where(self.prior.allows(z), np.sum(white**2, axis=(1, 2)), np.inf), log_det

    def p_values(self, z: np.ndarray) -> np.ndarray:
        """The chance of so large a chi-squared, were these the true inputs."""
        return chdtrc(len(self.measurements.columns), self.compared(z).chi_squared)

    def is_plausible(self, z: np.ndarray) -> np.ndarray:
        return self.p_values(z) >= LEAST_P_VALUE

    def log_density(self, z: np.ndarray) -> np.ndarray:
        """Up to a constant."""
        found = (self._compared(each, self._std_if_any(each)) for each in self._blocks(z))
        return np.concatenate([each.log_likelihood for each in found]) - np.sum(z**2, 1) / 2

    def compared(self, z: np.ndarray) -> Comparison:
        """Beside a jump the prediction lies between the pieces, where the simulation never does.
        So each measurement is compared with the piece that explains it best.

        The chance of being in all those pieces is taken as the least of theirs. That is a bound,
        and is reached where they share a boundary, as the outputs of one simulation tend to. It
        adds to chi-squared as an equally unlikely miss would.
        """
        return self._compared(z, self.std(z))

    def _compared(self, z: np.ndarray, std: np.ndarray) -> Comparison:
        residuals, log_chance = self.residuals(z), np.zeros(len(z))
        for own, part in self._in_pieces:
            residuals[:, own], std[:, own], log_chances = self._likeliest_pieces(z, own, part)
            log_chance = np.minimum(log_chance, log_chances.min(axis=1))
        misfit, log_det = self._misfit(z, residuals, std)
        chi_squared = misfit + ndtri_exp(log_chance - np.log(2)) ** 2
        return Comparison(residuals, std, chi_squared, log_chance - (misfit + log_det) / 2)

    def _likeliest_pieces(self, z: np.ndarray, own: np.ndarray, part: Posterior) -> np.ndarray:
        """For these measurements of one output: the residual and the deviation in that piece, and
        the logarithm of the factor that makes its density the mixture's.
        """
        x, data = self._in_each_test(z)[:, self._rows[own]], self.measurements
        branches = part.branches(self.fitted.response.seen(x.reshape(-1, x.shape[2])))
        chances, values, std = np.reshape(np.array(branches), (3, -1, *x.shape[:2]))
        residuals = _finite((values - data.values[own]) / data.sigma[own])
        std = _finite(self.widening * std / data.sigma[own])
        densities = -np.log(total := np.hypot(1, std)) - (residuals / total) ** 2 / 2
        with np.errstate(divide="ignore"):
            joint = densities + np.log(chances)
        found = np.array([residuals, std, logsumexp(joint, axis=0) - densities])
        return np.take_along_axis(found, joint.argmax(axis=0)[None, None], 1)[:, 0]

    @cached_property
    def _in_pieces(self) -> list[tuple[np.ndarray, Posterior]]:
        """The measurements of each output that has pieces, and its model."""
        fitted, found = self.fitted, []
        holders = np.array([*map(fitted.part_holding, self.measurements.columns)])
        for k, part in enumerate(fitted.response.parts):
            if k in holders and part.branches(fitted.response.seen(fitted.runs.x[fitted.used][:1])):
                found.append((np.flatnonzero(holders == k), part))
        return found

    def outside(self, z: np.ndarray) -> np.ndarray:
        """Whether each point lies outside the region of the runs, in any test."""
        x = self._in_each_test(z)
        outside = self.fitted.region(np.unique(self.measurements.columns)).outside(
            x.reshape(-1, x.shape[2])
        )
        return outside.reshape(x.shape[:2]).max(axis=1)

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
        outputs, places = np.unique(self.measurements.columns, return_inverse=True)
        correlation = Correlation.of((self.fitted.held_out - self.fitted.runs.y)[:, outputs])
        if self.measurements.tests > 1:
            between = self._between_tests(outputs)[np.ix_(self._rows, self._rows)]
            correlation = correlation.across(between, places)
        if self.widening > 1:  # an error of unforeseen size has an unforeseen shape too
            correlation = correlation.loosened(_UNFORESEEN)
        typical = rms(self.std(self.probes[:_CLOSEST]))
        return scatter_of(correlation, typical, self.measurements.correlation)

    def _between_tests(self, outputs: np.ndarray) -> np.ndarray:
        """The correlation of the model's errors, pooled over the outputs and the closest probes."""
        total = 1e-9 * np.eye(self._tests)
        for x in self._in_each_test(self.probes[:_POOLED]):
            each = np.nan_to_num(covariance(self.fitted, x, x)[:, :, outputs], posinf=0, neginf=0)
            total += np.sum(each / (np.trace(each) + 1e-300), axis=2)
        return total / np.sqrt(np.outer(np.diag(total), np.diag(total)))

    def _std_if_any(self, z: np.ndarray) -> np.ndarray:
        """The model's error costs more than its values, and is often too small to matter."""
        std = np.zeros((len(z), len(self.measurements.columns)))
        if self._is_unsure.any():
            std[:, self._is_unsure] = self.std(z, self._is_unsure)
        return std

    @cached_property
    def _is_unsure(self) -> np.ndarray:
        """Of each measurement. The errors of all the others together are negligible."""
        largest = np.max([self.std(block).max(axis=0) for block in self._blocks(self.probes)], 0)
        return largest * np.sqrt(len(largest)) >= _NEGLIGIBLE

    def _blocks(self, z: np.ndarray) -> list[np.ndarray]:
        size = 1 + _VALUES_PER_BLOCK // (self._tests * len(self.fitted.runs.outputs))
        return [z[rows] for rows in slices(len(z), size)]


def _finite(values: np.ndarray) -> np.ndarray:
    """Far from the runs a prediction or its error may have no bound."""
    return np.fmax(np.fmin(values, _HUGE), -_HUGE)
