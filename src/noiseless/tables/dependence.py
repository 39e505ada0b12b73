"""How closely one column follows from others, by two regressions that take milliseconds."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import betainc

from noiseless.tables.spacing import Vector, is_balanced

Matrix = NDArray[np.float64]

_FALSE_ALARMS = 0.002  # The chance that a free column is found to depend on others.
_MOST_TERMS = 20
_PATIENCE = 4  # So many terms in a row may fail to help.
_MOST_PAIRED = 12  # With more columns than this, products are tried only of terms that helped.
_MOST_FOR_NEIGHBOURS = 4  # With more, the nearest row is not near.


class Dependence(IntEnum):
    NONE = 0
    LOOSE = 1
    CLOSE = 2  # The others leave under a fifth of its variance.
    EXACT = 3  # Under a fiftieth, which is as well as so quick a regression can tell.


_CLOSE, _EXACT = 0.2, 0.02


def dependence(column: Vector, others: Matrix) -> tuple[Dependence, int]:
    """That of a standardised column on standardised others, and how many rows it rests on."""
    rows = _independent_rows(column)
    if len(rows) < 4 or not others.size or not np.ptp(column[rows]):
        return Dependence.NONE, len(rows)
    y, x = column[rows] - column[rows].mean(), np.nan_to_num(others[rows])
    share = _left_by_polynomial(x, y)
    if share > _EXACT and x.shape[1] <= _MOST_FOR_NEIGHBOURS:
        share = min(share, _left_by_neighbours(x, y))
    return Dependence(sum(share < bound for bound in (1, _CLOSE, _EXACT))), len(rows)


def _independent_rows(column: Vector) -> NDArray[np.intp]:
    """One row for each value, unless that would leave too few of a count or a flag.

    The rows of one run's curve repeat its inputs, each of which would seem to give the others.
    """
    known = np.flatnonzero(~np.isnan(column))
    _, first, counts = np.unique(column[known], return_index=True, return_counts=True)
    is_thinned = len(first) >= 20 or (len(first) >= 5 and is_balanced(counts))
    return known[first] if is_thinned else known


def _left_by_polynomial(x: Matrix, y: Vector) -> float:
    """The share of the variance that a sparse polynomial leaves, or 1 if chance would do as well.

    Terms are taken greedily, by orthogonal least squares. Each brings its products with every
    column into the running, so the degree rises only where that pays.
    """
    count, width = x.shape
    block = _first_terms(x.T)
    candidates = np.empty((len(block) + _MOST_TERMS * width, count))
    basis, lengths = np.full((1, count), count**-0.5), np.empty(0)
    residual, share, ways, tiny = y, 1.0, 1.0, 1e-9 * count
    p_values: list[float] = []
    for size in range(1, min(_MOST_TERMS, count // 2) + 1):
        # Only the square of what the basis leaves of each candidate is kept up to date.
        candidates[len(lengths) : len(lengths) + len(block)] = block
        lengths = np.append(lengths, np.sum(block**2, 1) - np.sum((block @ basis.T) ** 2, 1))
        running = candidates[: len(lengths)]
        best = np.argmax((running @ residual) ** 2 / np.where(lengths > tiny, lengths, np.inf))
        if lengths[best] <= tiny:
            break
        term = running[best] - (basis @ running[best]) @ basis
        term /= np.linalg.norm(term)
        basis, residual = np.vstack([basis, term]), residual - (residual @ term) * term
        lengths -= (running @ term) ** 2
        block = x.T * term * count**0.5

        # The F test, with Bonferroni's allowance for all the sets of terms that could be chosen.
        left, freedom = min((residual @ residual) / (y @ y), 1), count - 1 - size
        ways *= len(lengths) / size
        p_values.append(ways * betainc(freedom / 2, size / 2, left))
        if p_values[-1] < _FALSE_ALARMS:
            share = min(share, left * (count - 1) / freedom)
        if share < _EXACT or min(p_values) < min(p_values[-_PATIENCE:]):
            break
    return share


def _first_terms(x: Matrix) -> Matrix:
    """Of these rows, the first three powers; and the products of two, if they are few."""
    pairs = [x[:k] * x[k] for k in range(1, len(x))] if len(x) <= _MOST_PAIRED else []
    return np.vstack([x, x**2, x**2 * x, *pairs])


def _left_by_neighbours(x: Matrix, y: Vector) -> float:
    """The same share, from how far each row is from its nearest. This sees jumps and ripples."""
    rows = np.arange(len(y))
    first, second = KDTree(x).query(x, k=2)[1].T
    nearest = np.where(first == rows, second, first)
    share = float(np.sum((y - y[nearest]) ** 2) / (2 * y @ y))
    # For a free column it is 1, give or take at most this. Many rows may share one neighbour.
    spread = np.sqrt(np.mean(np.bincount(nearest) ** 2.0) / len(y))
    return share if share < 1 - 3.5 * spread else 1.0
