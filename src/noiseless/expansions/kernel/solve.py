"""The dense solution for a kernel and a ridge that are given, whatever precision that takes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...compute.doubledouble import Precision
from ...data.observations import Observations
from ...errors import InputError
from ...kernels import Kernel
from ..base import Solution, rms
from .sum import meets_equations, solve, weights_of


def solve_given(
    kernel: Kernel,
    data: Observations,
    ridge: np.ndarray,
    precision: Precision | None = None,
) -> Solution:
    """The solution for this ridge, in the least precision that delivers it.

    Where none does, the solution with the least jitter that can be trusted.
    """
    x, y = data.points, data.values
    evaluator = kernel.on(x.shape[1])
    diagonal = evaluator.diagonal(x)
    if not np.isfinite(diagonal).all():
        raise InputError(f"kernel: k(x, x) is not finite at {x[~np.isfinite(diagonal)][0]}")
    size = float(np.abs(diagonal).mean()) or 1.0
    best = precision or evaluator.best_precision
    if precision is None and best is not Precision.FLOAT64:
        quick = solve(kernel, data, ridge, Precision.FLOAT64)
        if quick and _is_accurate(quick, y, ridge, size):
            return quick
    chosen = None
    for jitter in _jitters(best, len(data)):
        solution = solve(kernel, data, ridge + jitter * size, best)
        if not (solution and _is_stable(solution, y, size)):
            continue
        # More jitter quiets the rounding, and is taken for as long as it costs no accuracy: it
        # does not where the kernel has finite rank and the solution is one of least squares.
        if chosen and (rms(solution.residuals) > 1.001 * rms(chosen.residuals)).any():
            break
        chosen = replace(solution, jitter=jitter)
        if not jitter or (_noise(solution, size) <= 1e-12 * rms(y)).all():
            break
    if chosen is None:
        raise InputError(f"kernel: {kernel} is not positive definite on these points")
    return chosen


def _jitters(precision: Precision, n: int) -> Iterator[float]:
    yield 0.0
    jitter = 10.0 ** np.ceil(np.log10(precision.eps * np.sqrt(n)))
    while jitter < 1e-6:
        yield float(jitter)
        jitter *= 100


def _is_accurate(solution: Solution, y: np.ndarray, ridge: np.ndarray, size: float) -> bool:
    """Whether float64 meets the equations to ten digits, and to far below the fit's error."""
    share = np.min(1e-10 * rms(y) / (rms(solution.held_out) + 1e-300), initial=1e-6)
    resolved = solution.held_out_variance.min() > 1e4 * solution.precision.eps * size
    return bool(resolved) and meets_equations(solution, y, ridge, share)


def _noise(solution: Solution, size: float) -> np.ndarray:
    """The rounding error of a sum whose weights cancel."""
    weights = weights_of(solution)
    return solution.precision.eps * size * np.sqrt(len(weights)) * rms(weights)


def _is_stable(solution: Solution, y: np.ndarray, size: float) -> bool:
    """Whether the pivots stand above rounding, and the sum's noise is far below its error."""
    quiet = _noise(solution, size) <= np.maximum(0.03 * rms(solution.held_out), 1e-14 * rms(y))
    resolved = solution.held_out_variance.min() > 10 * solution.precision.eps * size
    return bool(resolved and quiet.all())
