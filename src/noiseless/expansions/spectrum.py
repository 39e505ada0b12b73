"""The spectrum that a fit learned."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import svdvals

from ..compute.doubledouble import rounded
from ..compute.linalg import add_to_diagonal, cholesky
from ..kernels import Kernel

_MOST_POINTS = 500


class LearnedSpectrum(NamedTuple):
    values: np.ndarray  # falling, and relative to the largest
    ridge: float  # on the same scale; modes below it are damped
    words: str  # what the values are


NO_SPECTRUM = LearnedSpectrum(np.empty(0), 0, "")


def kernel_spectrum(
    kernel: Kernel, points: np.ndarray, ridge: float, whose: str
) -> LearnedSpectrum:
    """Nyström's estimate of the eigenvalues, under the distribution of the points.

    They are the squared singular values of a Cholesky factor. Rounding a double-double factor to
    float64 moves those by only 1e-16 of the largest, so eigenvalues near 1e-28 can still be seen.
    """
    points = np.random.default_rng(0).permutation(points)[:_MOST_POINTS]
    evaluator, n = kernel.on(points.shape[1]), len(points)
    precision, words = evaluator.best_precision, f"eigenvalues of {whose}, estimated on {n} runs"
    gram = evaluator.matrix(points, None, precision)
    shift = 10 * precision.eps * float(rounded(gram).trace())
    add_to_diagonal(gram, np.full(n, shift))
    lower = cholesky(gram)
    values = np.empty(0) if lower is None else svdvals(np.tril(rounded(lower))) ** 2 - shift
    values = values[values > 10 * shift]
    if not len(values):
        return LearnedSpectrum(values, 0, words)
    return LearnedSpectrum(values / values[0], ridge * n / values[0], words)
