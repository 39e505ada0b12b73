"""Cholesky factorisation and what follows from it, in the precision of the matrix.

Right-hand sides are rows, as kernel matrices of new points against the runs are.
"""

import numpy as np
from scipy.linalg import blas, lapack

from . import panels
from .blas import solved
from .doubledouble import (
    Array,
    DoubleDouble,
    add_product,
    limbs,
    panel_tasks,
    rounded,
    widened,
)
from .threads import serial_blas, slices, spread

_BLOCK = 64
_PANEL = 96
_WORTH_SHARING = 600  # rows, from which threads share an inverse


def cholesky(matrix: Array) -> Array | None:
    """L with L L' = matrix, or None if it is not numerically positive definite.

    Only the lower triangle is read, and the matrix is overwritten.
    """
    if not isinstance(matrix, DoubleDouble):
        upper, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
        return None if failed or not np.isfinite(upper.diagonal()).all() else upper.T
    matrix = DoubleDouble(*limbs(matrix))
    for rows in slices(len(matrix), _BLOCK):
        left = _substitute(matrix, matrix[rows, : rows.start].copy())
        corner = matrix[rows, rows].copy()
        add_product(corner, -left, left)
        if not panels.factor_block(limbs(corner)):
            return None
        matrix[rows, : rows.start], matrix[rows, rows] = left, corner
        matrix.hi[rows, rows.stop :] = matrix.lo[rows, rows.stop :] = 0
    return matrix


def _substitute(lower: DoubleDouble, sides: DoubleDouble, triangular: bool = False) -> DoubleDouble:
    factor, target = limbs(lower), (sides.hi, sides.lo)
    spread(
        lambda task: panels.substitute(factor, target, task.start, task.stop, triangular),
        panel_tasks(len(sides), sides.shape[1] ** 2 // (6 if triangular else 2)),
    )
    return sides


def whiten(lower: Array, sides: Array) -> Array:
    """L^-1 b for each row b."""
    if isinstance(lower, DoubleDouble):
        return _substitute(lower, widened(sides).copy())
    return solved(lower, sides)


def unwhiten(lower: Array, sides: Array) -> Array:
    """L'^-1 b for each row b, so that `unwhiten(L, whiten(L, b))` solves the system."""
    if isinstance(lower, DoubleDouble):  # read backwards, L' is lower triangular
        return whiten(lower[::-1, ::-1].T, sides[:, ::-1])[:, ::-1]
    return solved(lower, sides, transposed=True)


def _inverse_factor(lower: Array) -> Array:
    """L'^-1, whose rows have the entries of the inverse as their inner products."""
    if isinstance(lower, DoubleDouble):
        return _substitute(lower, DoubleDouble(np.eye(len(lower))), triangular=True)
    return lapack.dtrtri(lower.T)[0]


def inverse(lower: Array) -> Array:
    """The lower triangle of (L L')^-1. What lies above the diagonal has no meaning."""
    if not isinstance(lower, DoubleDouble):
        return lapack.dpotri(lower.T)[0].T if len(lower) < _WORTH_SHARING else _by_panels(lower)
    rows, out = _inverse_factor(lower), DoubleDouble(np.zeros(lower.shape))
    add_product(out, rows, rows, triangular=True)
    return out


def _by_panels(lower: np.ndarray) -> np.ndarray:
    """As LAPACK does it, from L'^-1 times its transpose, but in the pool's threads.

    That factor is kept above the diagonal, since fresh memory costs as much as the product.
    """
    out = np.zeros(lower.shape)

    def invert(rows: slice) -> None:
        trailing = lower[rows.start :, rows.start :]
        out[rows, rows.start :] = whiten(trailing, np.eye(rows.stop - rows.start, len(trailing)))

    def multiply(rows: slice) -> None:
        factor = out[: rows.stop, rows.start :]
        out[rows, : rows.stop] = factor[rows] @ factor.T

    with serial_blas():
        for stage in (invert, multiply):
            spread(stage, slices(len(lower), _PANEL))
    return out


def inverse_diagonal(lower: Array) -> Array:
    return squared_norms(_inverse_factor(lower))


def squared_norms(rows: Array) -> Array:
    if not isinstance(rows, DoubleDouble):
        return np.einsum("ij,ij->i", rows, rows)
    out, source = DoubleDouble(np.zeros(len(rows))), limbs(rows)
    panels.row_dots(source, source, limbs(out))
    return out


def log_determinant(lower: Array) -> float:
    """Of L L'."""
    return 2 * float(np.log(rounded(lower).diagonal()).sum())


def subtract_outer(matrix: Array, row: Array) -> None:
    """matrix -= row' row, in place. In float64 only the lower triangle is changed."""
    if isinstance(matrix, DoubleDouble):
        add_product(matrix, -row.T, row.T)
    else:
        blas.dsyr(-1.0, row[0], a=matrix.T, overwrite_a=True)


def add_to_diagonal(matrix: Array, amount: Array) -> None:
    index = np.diag_indices(len(matrix))
    matrix[index] = matrix[index] + amount
