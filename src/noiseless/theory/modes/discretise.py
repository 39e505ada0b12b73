"""Three ways to turn a kernel's integral operator into a matrix and find its eigenpairs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy import linalg as scipy_linalg

from ...compute import linalg
from ...compute.doubledouble import Precision, rounded, sqrt
from ...data.quadrature import Rule, gauss
from ...domains import Domain
from ...errors import InputError
from ...kernels import Kernel

_WIDE = Precision.DOUBLE_DOUBLE


class Eigenpairs(NamedTuple):
    method: str
    values: np.ndarray  # positive, falling, and above the rounding of the method
    functions: Callable[[int, np.ndarray], np.ndarray]  # the first so many, at points


def nystrom(kernel: Kernel, rule: Rule) -> Eigenpairs:
    """Exact for the rule's own discrete measure. The kernel extends the vectors off the nodes."""
    root, evaluator = np.sqrt(rule.weights), kernel.on(rule.nodes.shape[1])
    values, vectors = _eigh(root[:, None] * evaluator.matrix(rule.nodes, None) * root, kernel)
    extension = root[:, None] * vectors / values
    return Eigenpairs(
        "Nyström", values, lambda k, x: evaluator.matrix(x, rule.nodes) @ extension[:, :k]
    )


def galerkin(kernel: Kernel, interval: Domain, degree: int) -> Eigenpairs:
    """In Legendre polynomials. The inner integral stops at the diagonal, where kernels have kinks.

    So the error falls spectrally for the Matérn kernels, where Nyström's falls like a power.
    """
    nodes, weights = gauss(degree + degree // 4)
    scale, evaluator = np.sqrt(2 * np.arange(degree) + 1), kernel.on(1)

    def basis(u: np.ndarray) -> np.ndarray:
        return legendre.legvander(2 * u - 1, degree - 1) * scale

    inner = nodes[:, None] * nodes  # row i is the rule on [0, nodes_i]
    points = interval.from_unit(nodes[:, None])
    rows = [
        evaluator.matrix(point[None], interval.from_unit(row[:, None]))[0]
        for point, row in zip(points, inner, strict=True)
    ]
    weighted, t = np.array(rows) * weights * nodes[:, None], 2 * inner - 1
    moments, previous, current = np.empty((degree, len(nodes))), np.zeros_like(t), np.ones_like(t)
    for j in range(degree):
        moments[j] = scale[j] * np.einsum("ij,ij->i", weighted, current)
        previous, current = current, ((2 * j + 1) * t * current - j * previous) / (j + 1)
    triangle = (moments * weights) @ basis(nodes)
    values, vectors = _eigh(triangle + triangle.T, kernel)
    return Eigenpairs(
        "Legendre-Galerkin", values, lambda k, x: basis(interval.to_unit(x)[:, 0]) @ vectors[:, :k]
    )


def graded(kernel: Kernel, rule: Rule) -> Eigenpairs:
    """Nyström for a spectrum that falls below float64 rounding, to high relative accuracy.

    Pivoted Cholesky in double-double gives a factor with graded columns. Rounding it disturbs each
    singular value only relatively, and so does Jacobi's method (Demmel and Veselić).
    """
    evaluator, nodes, root = kernel.on(rule.nodes.shape[1]), rule.nodes, np.sqrt(rule.weights)
    factor, left = _WIDE.zeros(len(nodes), len(nodes)), evaluator.diagonal(nodes, _WIDE)
    floor, pivots = 1e-29 * rounded(left).max(), list[int]()
    while len(pivots) < len(nodes):
        k, pivot = len(pivots), int(np.argmax(rounded(left) * rule.weights))
        if float(left[pivot]) <= floor:
            break
        column = evaluator.matrix(nodes, nodes[[pivot]], _WIDE)[:, 0]
        if k:
            column = column - factor[:, :k] @ factor[pivot, :k]
        factor[:, k] = column / sqrt(left[pivot])
        left = left - factor[:, k] * factor[:, k]
        pivots.append(pivot)
    factor = factor[:, : len(pivots)]
    singular, _, right, scales, *_ = scipy_linalg.lapack.dgejsv(
        root[:, None] * rounded(factor), joba=0
    )
    singular = singular * scales[0] / scales[1]
    kept = singular**2 > 1e3 * floor
    lower, mixture = factor[pivots].copy(), right[:, kept] / singular[kept]

    def functions(k: int, x: np.ndarray) -> np.ndarray:
        newton = linalg.whiten(lower, evaluator.matrix(x, nodes[pivots], _WIDE))
        return rounded(newton) @ mixture[:, :k]

    return Eigenpairs("Nyström in double-double", singular[kept] ** 2, functions)


def _eigh(matrix: np.ndarray, kernel: Kernel) -> tuple[np.ndarray, np.ndarray]:
    """From the lower triangle, largest first, without the eigenvalues that are rounding."""
    if not np.isfinite(np.tril(matrix)).all():
        raise InputError(f"kernel: {kernel} is not finite everywhere on the domain")
    values, vectors = np.linalg.eigh(matrix)
    if not values[-1] > 0 or values[0] < -1e-4 * values[-1]:
        raise InputError(f"kernel: {kernel} is not positive definite on the domain")
    kept = np.flatnonzero(values > 1e-14 * values[-1])[::-1]
    return values[kept], vectors[:, kept]
