"""What a campaign needs between runs: where the answer may lie, and what an error there costs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...expansions.base import rms
from ...questions.calibration.least_squares import local_fits
from ...questions.calibration.mcmc import rough_sample
from ...questions.calibration.posterior import CalibrationPosterior

_DRAWS = 64


@dataclass(frozen=True, eq=False)
class PlausibleFits:
    problem: CalibrationPosterior
    points: np.ndarray  # draws from the posterior, and other fits that cannot be ruled out
    fits: bool
    miss: float  # the root of the least chi-squared

    @classmethod
    def of(cls, problem: CalibrationPosterior) -> Self:
        """Where the model is poor the posterior is thin, yet the answer may lie there."""
        problem, centres = local_fits(problem)
        rng = np.random.default_rng([problem.seed, 1])
        z = np.vstack([rough_sample(problem, centres, _DRAWS, rng)[1], centres])
        misfits, plausible = problem.compared(z).chi_squared, problem.is_plausible(z)
        points = problem.prior.points(z[plausible | (np.arange(len(z)) < _DRAWS)])
        return cls(problem, points, bool(plausible.any()), float(np.sqrt(misfits.min())))


def disturbance(problem: CalibrationPosterior, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each run, how far the model's error there would move the posterior, in its deviations.

    To first order only the part of the error that a change of inputs could mimic does so. The rest
    still spoils chi-squared, and so the result is at least the RMS error in units of sigma.
    """
    data, prior = problem.measurements, problem.prior
    errors = (problem.fitted.response.values(x) - y)[:, data.columns] / data.sigma
    slopes = problem.jacobian(prior.scores_at(x), discrete=True)
    if data.correlation is not None:
        white = np.linalg.inv(np.linalg.cholesky(data.correlation))
        errors, slopes = errors @ white.T, white @ slopes
    left, singular, _ = np.linalg.svd(slopes, full_matrices=False)
    shifts = np.einsum("kmj,km->kj", left, errors) * singular / np.hypot(1, singular)
    return np.maximum(np.linalg.norm(shifts, axis=1), rms(errors.T))
