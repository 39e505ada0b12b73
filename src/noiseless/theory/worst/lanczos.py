"""The top of the spectrum of a symmetric operator."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal

_MOST_STEPS = 400
_FEWEST_STEPS = 16  # so that a start vector short of the top eigenvector cannot end the search


class Ritz(NamedTuple):
    values: np.ndarray  # falling
    vectors: np.ndarray  # as rows
    residual: float  # of the first pair, and so a bound on its distance from an eigenvalue


def top(apply: Callable[[np.ndarray], np.ndarray], size: int, tol: float, keep: int = 1) -> Ritz:
    """By Lanczos' method, fully reorthogonalised.

    ARPACK would raise where eigenvalues cluster, as they do for evenly spaced points. This returns
    its residual instead, and the bracket widens by that.
    """
    steps = min(size, _MOST_STEPS)
    basis, diagonal, beside = np.zeros((steps + 1, size)), np.zeros(steps), np.zeros(steps)
    start = np.random.default_rng(0).standard_normal(size)
    basis[0] = start / np.linalg.norm(start)
    for k in range(steps):
        image, seen = apply(basis[k]), basis[: k + 1]
        diagonal[k] = image @ basis[k]
        for _ in range(2):
            image = image - (seen @ image) @ seen
        beside[k] = np.linalg.norm(image)
        values, vectors = eigh_tridiagonal(diagonal[: k + 1], beside[:k])
        residual = abs(beside[k] * vectors[-1, -1])
        exhausted = beside[k] <= 1e-14 * np.abs(values).max()
        if exhausted or (k >= _FEWEST_STEPS and residual <= tol * abs(values[-1])):
            break
        basis[k + 1] = image / beside[k]
    return Ritz(values[::-1][:keep], vectors.T[::-1][:keep] @ seen, float(residual))
