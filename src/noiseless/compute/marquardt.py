"""Levenberg-Marquardt steps for small networks, which leave the GIL to other threads."""

from typing import Any, NamedTuple

import numpy as np

from .blas import routine
from .jit import compiled
from .layers import propagate


class Regression(NamedTuple):
    """Networks of one shape, as `propagate` takes it, and the values that they should have at t."""

    widths: np.ndarray
    steps: np.ndarray
    bend: float
    t: np.ndarray
    z: np.ndarray  # a row for each network
    places: np.ndarray  # where each finds its weights among all, in rising order; some are shared


class Linearised(NamedTuple):
    """At some weights. The loops keep it up to date. The rest has an entry for each network."""

    weights: np.ndarray
    residual: np.ndarray
    jacobian: np.ndarray  # a row for each weight
    curvature: np.ndarray  # the inner products of those rows: the upper triangle


class Routines(NamedTuple):
    """Of BLAS and LAPACK. They are arguments, since a cached loop cannot hold an address."""

    gemv: Any
    syrk: Any
    potrf: Any
    trsv: Any
    trtri: Any


ROUTINES = Routines(
    routine("blas", "dgemv", 11),
    routine("blas", "dsyrk", 10),
    routine("lapack", "dpotrf", 5),
    routine("blas", "dtrsv", 8),
    routine("lapack", "dtrtri", 6),
)

# Fortran takes everything by reference, and sees an upper triangle of ours as a lower one.
_LOWER, _PLAIN, _TRANSPOSED = np.frombuffer(b"LNT", np.uint8).reshape(3, 1).copy()
_ZERO, _ONE, _STRIDE = np.zeros(1), np.ones(1), np.ones(1, np.intc)


@compiled
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    """Numba's own products take over a second to compile."""
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@compiled
def _product(matrix: np.ndarray, way: np.ndarray, v: np.ndarray, fortran: Routines) -> np.ndarray:
    """Fortran sees the transpose, so the plain way is v @ matrix, and the other matrix @ v."""
    rows, columns = np.full(1, matrix.shape[1], np.intc), np.full(1, len(matrix), np.intc)
    out = np.empty(matrix.size // len(v))
    fortran.gemv(
        way.ctypes, rows.ctypes, columns.ctypes, _ONE.ctypes, matrix.ctypes, rows.ctypes,
        v.ctypes, _STRIDE.ctypes, _ZERO.ctypes, out.ctypes, _STRIDE.ctypes,
    )  # fmt: skip
    return out


@compiled
def _own(weights: np.ndarray, places: np.ndarray) -> np.ndarray:
    own = np.empty(len(places))
    for k, place in enumerate(places):
        own[k] = weights[place]
    return own


@compiled
def _evaluate(
    problem: Regression, weights: np.ndarray, residual: np.ndarray, jacobian: np.ndarray
) -> None:
    """Fills in the residuals, and the Jacobians unless they are empty."""
    for k in range(len(residual)):
        own, row = _own(weights, problem.places[k]), residual[k]
        propagate(problem.widths, problem.steps, problem.bend, own, problem.t, row, jacobian[k])
        for i, wanted in enumerate(problem.z[k]):
            row[i] -= wanted


@compiled
def linearise(problem: Regression, at: Linearised, fortran: Routines) -> None:
    _evaluate(problem, at.weights, at.residual, at.jacobian)
    count, n = np.full(1, at.jacobian.shape[1], np.intc), np.full(1, problem.z.shape[1], np.intc)
    for k, jacobian in enumerate(at.jacobian):
        fortran.syrk(
            _LOWER.ctypes, _TRANSPOSED.ctypes, count.ctypes, n.ctypes, _ONE.ctypes,
            jacobian.ctypes, n.ctypes, _ZERO.ctypes, at.curvature[k].ctypes, count.ctypes,
        )  # fmt: skip


@compiled
def _pulled_back(
    problem: Regression, at: Linearised, changes: np.ndarray, fortran: Routines
) -> np.ndarray:
    """The transposed Jacobian times changes in the values."""
    pulls = np.zeros(len(at.weights))
    for k, places in enumerate(problem.places):
        for i, pull in enumerate(_product(at.jacobian[k], _TRANSPOSED, changes[k], fortran)):
            pulls[places[i]] += pull
    return pulls


@compiled
def _factored(
    problem: Regression, at: Linearised, shift: np.ndarray, fortran: Routines
) -> tuple[np.ndarray, bool]:
    size = len(at.weights)
    factor, n, fault = np.zeros((size, size)), np.full(1, size, np.intc), np.zeros(1, np.intc)
    for k, places in enumerate(problem.places):
        for i, place in enumerate(places):
            row, own = factor[place], at.curvature[k, i]
            for j in range(i, len(places)):
                row[places[j]] += own[j]
    for k in range(size):
        factor[k, k] += shift[k]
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
def _loss(residual: np.ndarray, weights: np.ndarray, decay: np.ndarray) -> float:
    return _dot(residual.ravel(), residual.ravel()) + _dot(decay * weights, weights)


@compiled
def descend(
    problem: Regression,
    at: Linearised,
    decay: np.ndarray,
    damping: float,
    count: int,
    fortran: Routines,
) -> float:
    """Tries so many steps on |residual|^2 + decay . weights^2, and returns the damping.

    Steps bend along the valley, by geodesic acceleration (Transtrum and Sethna 2012).
    """
    weights, left, no_rows = at.weights, np.empty(problem.z.shape), np.empty((len(problem.z), 0, 0))
    for _ in range(count):
        factor, is_definite = _factored(problem, at, decay + damping, fortran)
        if not is_definite:
            damping *= 10
            continue
        slope = _pulled_back(problem, at, at.residual, fortran) + decay * weights
        velocity = _solved(factor, -slope, fortran)
        _evaluate(problem, weights + velocity / 10, left, no_rows)
        for k, ahead in enumerate(left):  # which becomes minus the second derivative on the way
            rates = _product(at.jacobian[k], _PLAIN, _own(velocity, problem.places[k]), fortran)
            for i, rate in enumerate(rates):
                ahead[i] = 200 * (at.residual[k, i] + rate / 10 - ahead[i])
        acceleration = _solved(factor, _pulled_back(problem, at, left, fortran), fortran)
        if _dot(acceleration, acceleration) < _dot(velocity, velocity):
            moved = weights + velocity + acceleration / 2
            _evaluate(problem, moved, left, no_rows)
            if _loss(left, moved, decay) < _loss(at.residual, weights, decay):
                for k, each in enumerate(moved):
                    weights[k] = each
                linearise(problem, at, fortran)
                damping = max(damping / 3, 1e-14)
                continue
        damping = min(damping * 2.5, 1e8)
    return damping


@compiled
def complexity(
    problem: Regression, at: Linearised, decay: np.ndarray, fortran: Routines
) -> tuple[float, np.ndarray]:
    """Minus the log of Occam's factor, or else NaN; and how far the data determine each weight."""
    factor, is_definite = _factored(problem, at, decay, fortran)
    determined = np.zeros(len(factor))
    if not is_definite:
        return np.nan, determined
    n, fault = np.full(1, len(factor), np.intc), np.zeros(1, np.intc)
    fortran.trtri(_LOWER.ctypes, _PLAIN.ctypes, n.ctypes, factor.ctypes, n.ctypes, fault.ctypes)
    occam = 0.0
    for k, row in enumerate(factor):  # of the inverse
        occam -= np.log(row[k] * np.sqrt(decay[k]))
        determined[k] = max(1 - decay[k] * _dot(row[k:], row[k:]), 0)
    return occam, determined
