"""Levenberg-Marquardt steps for a small network, which leave the GIL to other threads."""

from typing import Any, NamedTuple

import numpy as np

from .blas import routine
from .jit import compiled
from .layers import propagate


class Regression(NamedTuple):
    """A network as `propagate` takes it, and the values z that it should have at the points t."""

    widths: np.ndarray
    steps: np.ndarray
    bend: float
    t: np.ndarray
    z: np.ndarray


class Linearised(NamedTuple):
    """At some weights. The loops keep its arrays up to date."""

    weights: np.ndarray
    residual: np.ndarray
    jacobian: np.ndarray  # a row for each weight
    curvature: np.ndarray  # the inner products of those rows: the upper triangle, with zeros below


class Routines(NamedTuple):
    """Of BLAS and LAPACK. They are arguments, since a cached loop cannot hold an address."""

    syrk: Any
    potrf: Any
    trsv: Any
    trtri: Any


ROUTINES = Routines(
    routine("blas", "dsyrk", 10),
    routine("lapack", "dpotrf", 5),
    routine("blas", "dtrsv", 8),
    routine("lapack", "dtrtri", 6),
)

# Fortran takes everything by reference, and sees an upper triangle of ours as a lower one.
_LOWER, _PLAIN, _TRANSPOSED = np.frombuffer(b"LNT", np.uint8).reshape(3, 1).copy()
_ZERO, _ONE, _STRIDE = np.zeros(1), np.ones(1), np.ones(1, np.intc)


@compiled
def _residual(problem: Regression, weights: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
    values = np.empty(len(problem.z))
    propagate(problem.widths, problem.steps, problem.bend, weights, problem.t, values, jacobian)
    return values - problem.z


@compiled
def linearise(problem: Regression, at: Linearised, fortran: Routines) -> None:
    for k, each in enumerate(_residual(problem, at.weights, at.jacobian)):
        at.residual[k] = each
    count, n = np.full(1, len(at.weights), np.intc), np.full(1, len(problem.z), np.intc)
    fortran.syrk(
        _LOWER.ctypes, _TRANSPOSED.ctypes, count.ctypes, n.ctypes, _ONE.ctypes,
        at.jacobian.ctypes, n.ctypes, _ZERO.ctypes, at.curvature.ctypes, count.ctypes,
    )  # fmt: skip


@compiled
def _factored(curvature: np.ndarray, shift: float, fortran: Routines) -> tuple[np.ndarray, bool]:
    factor, n, fault = curvature.copy(), np.full(1, len(curvature), np.intc), np.zeros(1, np.intc)
    for k in range(len(factor)):
        factor[k, k] += shift
    fortran.potrf(_LOWER.ctypes, n.ctypes, factor.ctypes, n.ctypes, fault.ctypes)
    return factor, not fault[0]


@compiled
def _solved(factor: np.ndarray, side: np.ndarray, fortran: Routines) -> np.ndarray:
    """In place."""
    n = np.full(1, len(side), np.intc)
    for way in (_PLAIN, _TRANSPOSED):
        fortran.trsv(
            _LOWER.ctypes, way.ctypes, _PLAIN.ctypes, n.ctypes,
            factor.ctypes, n.ctypes, side.ctypes, _STRIDE.ctypes,
        )  # fmt: skip
    return side


@compiled
def descend(
    problem: Regression, at: Linearised, decay: float, damping: float, count: int, fortran: Routines
) -> float:
    """Tries so many steps on |residual|^2 + decay |weights|^2, and returns the damping.

    Steps bend along the valley, by geodesic acceleration (Transtrum and Sethna 2012).
    """
    (weights, residual, jacobian, curvature), no_rows = at, np.empty((0, 0))
    for _ in range(count):
        factor, is_definite = _factored(curvature, decay + damping, fortran)
        if not is_definite:
            damping *= 10
            continue
        velocity = _solved(factor, -(jacobian @ residual) - decay * weights, fortran)
        ahead = _residual(problem, weights + velocity / 10, no_rows)
        bend = 200 * (residual + velocity @ jacobian / 10 - ahead)
        acceleration = _solved(factor, jacobian @ bend, fortran)
        if acceleration @ acceleration < velocity @ velocity:
            moved = weights + velocity + acceleration / 2
            left = _residual(problem, moved, no_rows)
            before = residual @ residual + decay * (weights @ weights)
            if left @ left + decay * (moved @ moved) < before:
                for k, each in enumerate(moved):
                    weights[k] = each
                linearise(problem, at, fortran)
                damping = max(damping / 3, 1e-14)
                continue
        damping = min(damping * 2.5, 1e8)
    return damping


@compiled
def complexity(at: Linearised, decay: float, fortran: Routines) -> tuple[float, float]:
    """Minus the log of Occam's factor, and how many weights the data determine; or else NaN."""
    factor, is_definite = _factored(at.curvature, decay, fortran)
    if not is_definite:
        return np.nan, np.nan
    occam = np.log(np.diag(factor) / np.sqrt(decay)).sum()
    n, fault = np.full(1, len(factor), np.intc), np.zeros(1, np.intc)
    fortran.trtri(_LOWER.ctypes, _PLAIN.ctypes, n.ctypes, factor.ctypes, n.ctypes, fault.ctypes)
    return occam, len(factor) - decay * (factor.ravel() @ factor.ravel())
