"""The size of a noise that nobody stated, from what the best fit leaves."""

from dataclasses import replace

import numpy as np
from scipy import special

from ...errors import InputError
from ...expansions.base import rms
from ...wording import counted
from .least_squares import local_fits
from .posterior import CalibrationPosterior

_PASSES = 8
_SETTLED = 0.1  # a change in the logarithm of sigma
_LEAST = 1e-9  # of the outputs' deviation
_FEWEST_TESTS = 3  # for each output to have a size of its own
_TAIL = 0.975


def with_noise_found(problem: CalibrationPosterior) -> CalibrationPosterior:
    """Sigma is the RMS miss, less the freedom that the inputs have used.

    The likelihood takes it larger by Student's quantile over the normal one, so that the 95%
    intervals of a linear model are exact. An output with too few readings could be fitted exactly,
    so as a share of its spread it is at least as noisy as any other.
    """
    data, fitted = problem.measurements, problem.fitted
    count, unknowns = len(data.values), problem.prior.dim
    if count <= unknowns:
        raise InputError(
            f"sigma: {counted(count, 'measurement')} cannot show the size of their noise, and fix "
            f"{counted(unknowns, 'input')} too. Give sigma, or more measurements"
        )
    apart = np.bincount(data.columns).max() >= _FEWEST_TESTS and not fitted.abscissa
    groups = np.unique(data.columns * apart, return_inverse=True)[1]
    sizes = np.bincount(groups)
    freedom, scarce = sizes * (1 - unknowns / count), apart & (sizes < _FEWEST_TESTS)
    scale = np.array([rms(fitted.deviations[data.columns[groups == k]]) for k in range(len(sizes))])
    sigma = scale / 10
    for _ in range(_PASSES):
        trial, z = local_fits(replace(problem, measurements=replace(data, sigma=sigma[groups])))
        found = trial.compared(z)
        misses = found.residuals[found.chi_squared.argmin()] * (sigma / scale)[groups]
        shares = np.maximum(np.sqrt(np.bincount(groups, misses**2) / freedom), _LEAST)
        before, sigma = sigma, scale * np.maximum(shares, scarce * shares[~scarce].max())
        if np.abs(np.log(sigma / before)).max() < _SETTLED:
            break
    allowance = special.stdtrit(freedom, _TAIL) / special.ndtri(_TAIL)
    widened = replace(data, sigma=(sigma * allowance)[groups], estimate=sigma[groups])
    return replace(problem, measurements=widened)
