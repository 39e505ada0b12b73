"""The spectrum that a fit learned."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import svdvals

from ..compute.doubledouble import rounded
from ..compute.linalg import add_to_diagonal, cholesky
from ..expansions.base import Expansion
from ..expansions.dense import KernelSum
from ..expansions.legendre import LegendreSeries
from ..expansions.patches import Patchwork
from ..expansions.tridiagonal import BrokenLine
from ..kernels import Brownian, Kernel
from .structure import unwrapped

_MOST_POINTS = 500


class LearnedSpectrum(NamedTuple):
    values: np.ndarray  # falling, and relative to the largest
    ridge: float  # on the same scale; modes below it are damped
    words: str  # what the values are


def learned_spectrum(expansion: Expansion) -> LearnedSpectrum:
    core = unwrapped(expansion)[0]
    match core:
        case LegendreSeries():
            # The constant term is the outputs' level, which says nothing of their smoothness.
            sizes = np.sort(np.abs(core.coefficients[1:]))[::-1]
            sizes = sizes[sizes > 0]
            values = (sizes / sizes.max(initial=0)) ** 2
            return LearnedSpectrum(values, 0, "squared coefficients of the Legendre terms")
        case KernelSum():
            ridge = float(core.ridge.mean()) / len(core.centres)
            return _on_points(core.kernel, core.centres, ridge, "the kernel")
        case Patchwork():
            commonest = np.bincount(core.choices).argmax()
            patch = core.members[np.argmax(core.choices == commonest)]
            whose = "the commonest kernel in one of its patches"
            return _on_points(core.kernels[commonest], core.centres[patch], 0, whose)
        case BrokenLine():
            return _on_points(Brownian(), core.knots[1:, None], 0, "the kernel")
    return LearnedSpectrum(np.empty(0), 0, "")


def _on_points(kernel: Kernel, points: np.ndarray, ridge: float, whose: str) -> LearnedSpectrum:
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
