"""A surface between the runs that succeeded and those that failed, as flat as they allow."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

_NUGGET = 1e-9


def side_of_success(
    succeeded: np.ndarray, failed: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """A function of points, in unit coordinates, that is positive where a run should succeed.

    It is the separator of widest margin. A vote of the nearest runs would give a jagged boundary,
    in whose corners a search along it comes to rest.
    """
    runs = np.vstack([succeeded, failed])
    signs = np.repeat([1.0, -1.0], [len(succeeded), len(failed)])
    root = cholesky(_kernel(runs, runs) * np.outer(signs, signs) + _NUGGET * np.eye(len(runs)))
    # The dual problem, the least of a'Qa / 2 - sum(a) over a >= 0, as one of least squares.
    target = solve_triangular(root, np.ones(len(runs)), trans="T")
    weights = nnls(root, target, maxiter=30 * len(runs))[0]
    support = weights > 0
    return lambda points: _kernel(points, runs[support]) @ (weights * signs)[support]


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Planes cost least, and then quadrics. The rough term can enclose a lone failure."""
    linear = 1 + (a - 0.5) @ (b - 0.5).T
    return linear + 0.03 * linear**2 + 1e-5 * np.exp(-cdist(a, b))
