"""Least squares from many starts at once, by Levenberg and Marquardt's method."""

from dataclasses import replace

import numpy as np

from .posterior import CalibrationPosterior
from .prior import MOST_SCORE

_STARTS = 128
_MOST_SETTINGS = 512
_WIDENINGS = (2, 4)
_MOST_STEPS = 60
_LONGEST_STEP = 1.0  # in scores. Near the end of a range they flatten, and would trap a long step


def local_fits(problem: CalibrationPosterior) -> tuple[CalibrationPosterior, np.ndarray]:
    """Where searches end. Each is anchored at its start, so that where the data leave the inputs
    free, the results are spread as the prior is.

    A model's error is only estimated, and in places is a few times larger. If nothing fits without
    that, the measurements count as evidence for it, and the problem comes back with it widened.
    """
    starts = _starts(problem)
    z = descend(problem, starts, starts, np.ones(problem.prior.dim), tolerance=1e-2)
    for each in (problem, *(replace(problem, widening=factor) for factor in _WIDENINGS)):
        if each.is_plausible(z[[each.log_density(z).argmax()]]).all():
            return each, z
    return problem, z


def _starts(problem: CalibrationPosterior) -> np.ndarray:
    """The closest probes, as many from anywhere, and the closest at any levels that those lack.

    No search leaves its levels, and a walker sticks at levels that have no fit of their own.
    """
    prior, probes, half = problem.prior, problem.probes, _STARTS // 2
    anywhere = np.random.default_rng(problem.seed).permutation(len(probes))[:half]
    usual = np.append(np.arange(len(probes))[:half], anywhere)
    levels = prior.points(probes) * [bool(each.levels) for each in prior.axes]
    _, closest, settings = np.unique(levels, axis=0, return_index=True, return_inverse=True)
    lacking = np.sort(np.delete(closest, settings[usual]))[:_MOST_SETTINGS]
    return probes[np.append(usual, lacking)]


def descend(
    problem: CalibrationPosterior,
    starts: np.ndarray,
    anchors: np.ndarray,
    weights: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Local minima of chi-squared + the sum of weights * (z - anchor)^2, to within `tolerance`.

    The model's error is held at its size at the start of each pass, since a search could otherwise
    lower chi-squared by going where the model is poor. The first pass also moves whole numbers.
    """
    z = starts
    for discrete in (True, False):
        z = _descended(problem, z.copy(), anchors, weights, tolerance, discrete)
    return z


def _descended(
    problem: CalibrationPosterior,
    z: np.ndarray,
    anchors: np.ndarray,
    weights: np.ndarray,
    tolerance: float,
    discrete: bool,
) -> np.ndarray:
    std, damping, active = problem.std(z), np.full(len(z), 1e-3), np.arange(len(z))

    def costs_at(points: np.ndarray) -> np.ndarray:
        return problem.misfit(points, std[active])[0] + (points - anchors[active]) ** 2 @ weights

    costs = costs_at(z)
    for _ in range(_MOST_STEPS):
        residuals, jacobian = problem.linearised(z[active], std[active], discrete)
        # As one tall system, since the normal equations would lose the prior beside precise data.
        penalty = np.broadcast_to(np.diag(np.sqrt(weights)), (len(active), *2 * weights.shape))
        left, singular, right = np.linalg.svd(np.hstack([jacobian, penalty]), full_matrices=False)
        offsets = np.sqrt(weights) * (z[active] - anchors[active])
        along = np.einsum("kmj,km->kj", left, np.hstack([residuals, offsets]))
        shift = damping[active, None] * np.linalg.norm(along, axis=1, keepdims=True) ** 2
        step = -np.einsum("kj,kjd->kd", along * singular / (singular**2 + shift), right)
        step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        trial = np.clip(z[active] + step, -MOST_SCORE, MOST_SCORE)
        trial_costs = costs_at(trial)
        better = trial_costs < costs[active]
        z[active[better]], costs[active[better]] = trial[better], trial_costs[better]
        damping[active] *= np.where(better, 1 / 4, 8)
        active = active[(np.sum(along**2, axis=1) > tolerance) & (damping[active] < 1e8)]
        if not len(active):
            break
    return z
