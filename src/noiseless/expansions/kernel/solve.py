"""Kernel regression by one Cholesky factorisation, in as much precision as it needs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from ...compute import memory
from ...compute.doubledouble import Array, Precision, rounded
from ...data.observations import Observations
from ...errors import InputError
from ...kernels import Kernel
from ..base import Expansion, Solution, rms
from .hermite import HermiteSum
from .leave_one_out import LeaveOneOut
from .sum import KernelSum
from .system import System

_MOST_KEPT = 1000  # runs, up to which an expansion holds on to its factor, for its variances
# SciPy's forward differences take a step of 1.5e-8. This much rounding leaves them four digits.
_MOST_ROUNDING = 2e-12  # of the values' standard deviation


def kernel_sum(
    kernel: Kernel, data: Observations, weights: Array, offset: Array | None, ridge: np.ndarray
) -> KernelSum:
    """With a weight for each row of the observations."""
    fields = kernel, data.points, weights, offset, ridge
    if data.slopes:
        return HermiteSum(*fields, data.slopes.run, data.slopes.direction)
    return KernelSum(*fields)


def bytes_needed(n: int, precision: Precision) -> float:
    """The factor and its inverse."""
    return 2 * 8 * n**2 * (1 if precision is Precision.FLOAT64 else 2)


def solve(
    kernel: Kernel,
    data: Observations,
    ridge: np.ndarray,
    precision: Precision,
    constant: bool = False,
    assessed: bool = True,
) -> Solution | None:
    """Solves (K + diag(ridge)) a + c = y for each column. None if the matrix is indefinite.

    The residuals' freedom is found only for a solution that will be `assessed`.
    """
    x, y, n = data.points, data.values, len(data)
    fewer = int(np.sqrt(memory.available_bytes() / bytes_needed(1, precision))) if n > 2000 else n
    memory.require(
        bytes_needed(n, precision),
        f"solving for {n} {'values and slopes' if data.slopes else 'runs'} at once in {precision}",
        f"use at most {fewer} runs, or give no kernel, so that a method for many runs is chosen",
    )
    system = System.factor(data.gram(kernel, precision), ridge, data.trend if constant else None)
    if system is None:
        return None
    weights, offset, amplitude = system.solved(data.numbers, np.median(y, axis=0))
    expansion = kernel_sum(kernel, data, weights, offset, ridge)
    diagonal, omission = _omitted(system, data)
    if not ((diagonal > 0).all() and (omission.variance > 0).all()):
        return None
    if n <= _MOST_KEPT:
        vars(expansion)["system"] = system
    return Solution(
        expansion=expansion,
        solver="dense Cholesky",
        precision=precision,
        residuals=y - expansion.values(x),
        held_out=omission.misses(rounded(weights)).T,
        held_out_variance=omission.variance,
        amplitude=amplitude,
        freedom=min(system.freedom(diagonal) if assessed else n, len(x)),
    )


@np.errstate(divide="ignore")
def _omitted(system: System, data: Observations) -> tuple[np.ndarray, LeaveOneOut]:
    """With the diagonal of P, which is all that is needed of it if only values were measured."""
    if not data.slopes:
        diagonal = system.projector_diagonal()
        return diagonal, LeaveOneOut.of(data.by_run, diagonal[:, None, None])
    projector = rounded(system.projector())
    return projector.diagonal(), LeaveOneOut.of_projector(data.by_run, projector)


def weights_of(solution: Solution) -> np.ndarray:
    """(rows, m), of a solution from `solve`."""
    return rounded(cast(KernelSum, solution.expansion).weights).T


def meets_equations(solution: Solution, y: np.ndarray, ridge: np.ndarray, share: float) -> bool:
    """Whether the residual is the ridge's, to within rounding or this share of the fit's error."""
    defect = rms(solution.residuals - (ridge[:, None] * weights_of(solution))[: len(y)])
    return bool((defect <= np.maximum(share * rms(solution.held_out), 1e-14 * rms(y))).all())


def is_smooth(expansion: Expansion, values: np.ndarray) -> bool:
    """Whether a kernel sum's rounding is hidden from optimisers, or as small as it can be made."""
    allowed = _MOST_ROUNDING * rms((values - values.mean(axis=0)).ravel())
    is_wide = expansion.precision is Precision.DOUBLE_DOUBLE
    return is_wide or bool(rms(cast(KernelSum, expansion).rounding) <= allowed)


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
