"""From a model and measurements to a calibration."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtr

from ...arguments import whole
from ...compute import memory
from ...compute.threads import serial_blas
from ...data.conditions import idle
from ...data.fields import Abscissa
from ...errors import InputError
from ...expansions.base import rms
from ...model.fitted import Fitted
from ...model.measure import Measure
from ...wording import listed
from ..fixed import fixed_values
from .least_squares import local_fits
from .mcmc import MOST_R_HAT, Sample, sample
from .measurements import Measurements
from .modes import Answer, best_fit, fixed_if_alone, pieces_of, unfixed
from .posterior import LEAST_P_VALUE, CalibrationPosterior
from .prior import Prior
from .result import Calibration
from .size import with_noise_found

DRAWS = 2000  # the fewest from which answers are told apart

_MOST_DRAWS = 100_000
_AT_THE_END = 3.5  # in scores: within 2e-4 of the range
_FAR_TAIL = 3.5
_SLIGHT = 0.3  # of sigma
_NOTICEABLE = 0.1  # of the posterior, outside the region of the runs


def problem_of(
    fitted: Fitted,
    measured: Any,
    sigma: Any,
    fixed: Any = None,
    domain: Any = None,
    seed: int = 0,
    covariance: Any = None,
) -> CalibrationPosterior:
    """From what `Surrogate.calibrate` was given."""
    data = Measurements.of(measured, sigma, fitted.runs.outputs, covariance)
    size = 8 * data.tests * len(fitted.runs.outputs) * 128 * (6 * len(fitted.runs.inputs) + 12)
    memory.require(size, "this calibration", "fit a model of fewer outputs")
    known = fixed_values(fixed, fitted, data.tests)
    conditions = {k: values for k, values in known.items() if np.ptp(values)}
    measure = Measure.of(fitted, domain, known).within_the_runs()
    prior = Prior.of(measure, np.unique(data.columns), conditions)
    problem = CalibrationPosterior(fitted, data, prior, whole(seed, "seed", 0))
    return with_noise_found(problem) if sigma is None and covariance is None else problem


@serial_blas()
def calibrate(problem: CalibrationPosterior, count: int = DRAWS) -> Calibration:
    if whole(count, "samples") > _MOST_DRAWS:
        raise InputError(f"samples must be at most {_MOST_DRAWS:,}, not {count:,}")
    problem, centres = local_fits(problem)
    fitted, data, prior = problem.fitted, problem.measurements, problem.prior
    draws = sample(problem, centres, max(count, DRAWS))
    pieces = pieces_of(problem, draws)
    best = np.vstack([best_fit(problem, draws, pieces == k) for k in range(pieces.max() + 1)])
    points, (residuals, std, misfits, _) = prior.points(best), problem.compared(best)
    names = np.array([fitted.runs.inputs[k] for k in prior.free], object)
    loose = unfixed(problem, draws, pieces)
    # A free input that is idle in the first test may apply in another.
    conditions = tuple(
        each
        for each in fitted.runs.conditions
        if each.switch not in prior.conditions or each.input not in prior.free
    )
    runs, coded = replace(fitted.runs, conditions=conditions), prior.points(draws.scores[:count])
    loose &= ~idle(coded, conditions)[:, prior.free].all(axis=0)
    result = Calibration(
        inputs=fitted.runs.inputs,
        kinds=fitted.runs.kinds,
        partly_idle=runs.conditions,
        coded=coded,
        pieces=pieces[:count],
        answers=tuple(
            Answer(runs.decoded(x), x, float(np.mean(pieces == k)), float(misfit))
            for k, (x, misfit) in enumerate(zip(points, misfits, strict=True))
        ),
        unfixed=tuple(names[loose]),
        conditions=tuple(fitted.runs.inputs[k] for k in prior.conditions),
        outputs=tuple(
            fitted.runs.outputs[k] + (f" in row {row + 1}" if data.tests > 1 else "")
            for row, k in zip(data.rows, data.columns, strict=True)
        ),
        columns=data.columns,
        abscissa=_abscissa(problem),
        measured=data.values,
        sigma=data.sigma if data.estimate is None else data.estimate,
        predicted=data.values + residuals[0] * data.sigma,
        model_error=std[0] * data.sigma,
        # Fitting can only lower chi-squared, so this errs towards believing the fit.
        p_value=float(problem.p_values(best).max()),
        convergence=draws.convergence,
        prior=prior,
    )
    notes = _notes(result, problem, draws, best[0], names, loose)
    return replace(result, warnings=tuple(_warnings(result, data)), notes=tuple(notes))


def _abscissa(problem: CalibrationPosterior) -> Abscissa | None:
    """Where each measurement lies along a curve: one of outputs, or one output's over a sweep."""
    data, runs = problem.measurements, problem.fitted.runs
    if data.tests == 1 and (own := problem.fitted.abscissa):
        return Abscissa(own.name, own.values[data.columns])
    if len(problem.prior.conditions) == 1 and not np.ptp(data.columns):
        ((k, values),) = problem.prior.conditions.items()
        return None if runs.kinds[k].levels else Abscissa(runs.inputs[k], values[data.rows])
    return None


def _warnings(result: Calibration, data: Measurements) -> Iterator[str]:
    if not result.fits:
        scores = (result.measured - result.predicted) / np.hypot(result.sigma, result.model_error)
        worst = int(np.abs(scores).argmax())
        yield (
            f"No inputs in {result.prior.words} fit the measurements, so the intervals mean "
            f"little. The closest miss {result.outputs[worst]} by {abs(scores[worst]):.3g} "
            f"standard deviations. Check the ranges, the units and sigma; or the simulation lacks "
            f"something that the test has."
        )
    elif alike := _persistence(result, data):
        yield (
            f"The misses form a pattern: neighbours have a correlation of {alike:.2f}. So the "
            f"simulation lacks something, or the noise needs a covariance. Either way the "
            f"intervals are too narrow, perhaps {np.sqrt((1 + alike) / (1 - alike)):.2g} times."
        )
    if not result.convergence.converged:
        yield (
            f"The sampler did not converge, so the intervals and shares are rough: R-hat is "
            f"{result.convergence.r_hat:.3g}, and should be under {MOST_R_HAT}. Fix some inputs, "
            f"or narrow their ranges."
        )


def _persistence(result: Calibration, data: Measurements) -> float:
    """The correlation of neighbouring misses, or 0 if chance could explain it.

    The model's own error is smooth, and is allowed for, so nothing shows unless that is small.
    """
    if rms(result.model_error / result.sigma) > _SLIGHT:
        return 0.0
    order = np.argsort(result.abscissa.values if result.abscissa else data.rows, kind="stable")
    misses = ((result.measured - result.predicted) / result.sigma)[order]
    if data.correlation is not None:  # what each adds to those before it
        lower = np.linalg.cholesky(data.correlation[np.ix_(order, order)])
        misses = solve_triangular(lower, misses, lower=True)
    # Misses far below sigma, as of data without noise, narrow nothing.
    found = float(misses[1:] @ misses[:-1] / max(misses @ misses, len(misses)))
    return found if ndtr(-found * len(misses) ** 0.5) < LEAST_P_VALUE else 0.0


def _notes(
    result: Calibration,
    problem: CalibrationPosterior,
    draws: Sample,
    z: np.ndarray,
    names: np.ndarray,
    loose: np.ndarray,
) -> Iterator[str]:
    prior = problem.prior
    if (sizes := problem.measurements.estimate) is not None:
        found = listed(f"{each:.3g}" for each in dict.fromkeys(sizes))
        yield (
            f"Sigma was estimated from the misses, as {found}. The intervals allow for that, but a "
            f"poor fit cannot show, since it would pass for noise."
        )
    tied = loose & fixed_if_alone(problem, draws) & (prior.dim > 1)
    if (loose & ~tied).any():
        yield f"The measurements say little about {listed(names[loose & ~tied])}."
    if tied.any():
        yield (
            f"The measurements do not fix {listed(names[tied])}: a change can be made up for by "
            f"other inputs. Fix one, or measure something else."
        )
    ended = prior.is_flat & prior.is_continuous & ~prior.is_periodic & (np.abs(z) > _AT_THE_END)
    if (ended := ended & ~loose).any():
        yield (
            f"The likeliest inputs lie at the end of the range of {listed(names[ended])}. A better "
            f"fit may lie beyond it."
        )
    if (far := ~prior.is_flat & (np.abs(z) > _FAR_TAIL)).any():
        yield f"The likeliest inputs lie far out in the prior of {listed(names[far])}."
    if (share := problem.outside(draws.scores[:DRAWS]).mean()) > _NOTICEABLE:
        yield (
            f"About {share:.0%} of the posterior lies outside the region of the runs, where the "
            f"model extrapolates."
        )
    if problem.widening > 1:
        yield (
            f"Nothing fits with the model's error as estimated, so it was taken as "
            f"{problem.widening:g} times that. If more runs do not mend this, sigma is too small "
            f"or the simulation lacks something."
        )
    if (ratio := float(rms(problem.std(draws.scores[:64]).ravel()))) > 1:
        yield (
            f"The model's error is {ratio:.3g} times sigma there. The intervals allow for it, and "
            f"runs near the likeliest inputs would narrow them."
        )
