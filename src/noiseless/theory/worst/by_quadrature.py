"""The worst case for s = 1 or 2 from the kernel alone, with no spectrum.

With G = (K + D)^-1 and D the ridge's diagonal, the error operator at s = 1 has the kernel

    k(x, y) - k(x, X) (G + G D G) k(X, y).

Without the term G D G it is the posterior covariance, whose square is the operator at s = 2.

Nyström's method on a coarse rule finds the few worst functions. They belong to the unit ball
whatever the rule, so their error, integrated on finer rules, is a lower bound that misses the
truth only to second order. The upper end adds twice the coarse rule's first-order error.
"""

from typing import Any

import numpy as np

from ...arguments import as_points
from ...compute import linalg, memory
from ...compute.doubledouble import Array, Precision, concatenate, rounded
from ...domains import Domain
from ...kernels import Kernel
from ..estimator import Estimator, PointsAndRidge
from ..quadrature import rule
from .bracket import WorstCase
from .lanczos import top

_CANDIDATES = 8
_MOST_NODES = {Precision.FLOAT64: 4096, Precision.DOUBLE_DOUBLE: 2200}
_FINER = (3, 6)


def by_quadrature(
    kernel: Kernel, domain: Domain, design: PointsAndRidge, posterior: bool, tol: float
) -> WorstCase:
    """The top eigenvalue of the operator at s = 1, or of the posterior covariance."""
    widest, n = kernel.on(domain.dim).best_precision, len(design.points)
    estimator, size = Estimator(kernel, design, Precision.FLOAT64), max(512, 3 * n)
    if not estimator.is_resolved:
        estimator = Estimator(kernel, design, widest)
    while True:
        bracket, lost = _attempt(kernel, domain, estimator, posterior, size, tol)
        most = _MOST_NODES[estimator.precision]
        if bracket.width <= tol:
            return bracket
        if lost > tol * bracket.low / 4 and estimator.precision is not widest:
            estimator = Estimator(kernel, design, widest)
        elif bracket.estimated and bracket.high - bracket.low > 3 * lost and size < 0.8 * most:
            size = min(3 * size, most)
        else:
            return bracket


def _attempt(
    kernel: Kernel, domain: Domain, estimator: Estimator, posterior: bool, size: int, tol: float
) -> tuple[WorstCase, float]:
    """A bracket, and how much of its width is due to rounding."""
    design, precision, evaluator = estimator.design, estimator.precision, estimator.evaluator
    nodes, weights = rule(domain, size, design.points)
    memory.require(
        32.0 * len(nodes) ** 2, f"a worst case for {len(design.points)} points", "use fewer"
    )
    # A singular Gram matrix leaves only the posterior, which bounds the error from above.
    resolved, root = estimator.is_resolved, np.sqrt(weights)
    shift = design.shift if resolved and not posterior else 0 * design.shift
    prior = evaluator.matrix(nodes, nodes, precision)
    white = linalg.whiten(estimator.lower, estimator.cross(nodes)).copy()
    cardinal = linalg.unwhiten(estimator.lower, white).copy()
    white_t, cardinal_t = white.T.copy(), cardinal.T.copy()

    def apply(v: np.ndarray) -> np.ndarray:
        c = precision.cast(root * v)
        image = prior @ c - white @ (white_t @ c)
        if shift.any():
            image = image - cardinal @ (shift * (cardinal_t @ c))
        return root * rounded(image)

    values, vectors, residual = top(apply, len(nodes), tol / 50, _CANDIDATES)
    noise = 3 * weights @ rounded(cardinal) ** 2 @ estimator.rounding
    noise += 32 * precision.eps * weights @ np.abs(rounded(prior.diagonal()))
    kept = np.r_[True, values[1:] > 0.02 * abs(values[0])]
    values, vectors = np.maximum(values[kept], noise), vectors[kept]

    # Row a of `worst` weighs k(., nodes) and k(., X) to give a function of unit norm.
    centres = np.vstack([nodes, design.points])
    on_nodes = precision.cast(vectors * root / np.sqrt(values)[:, None])
    on_runs = on_nodes @ cardinal
    worst = concatenate([on_nodes, -on_runs], axis=1)
    error = concatenate([on_nodes, -on_runs - estimator.solve(on_runs * shift)], axis=1)

    def gram(factor: int) -> np.ndarray:
        fine = rule(domain, factor * size, design.points)
        errors = rounded(evaluator.combine(fine.nodes, centres, error))
        return (errors.T * fine.weights) @ errors

    images = np.array([apply(v) for v in vectors]) / np.sqrt(values)[:, None]
    exact = domain.all_points is not None and len(nodes) == len(domain.all_points)
    coarse = images @ images.T
    middle, finest = (coarse, coarse) if exact else map(gram, _FINER)
    ritz, mixtures = np.linalg.eigh(finest)
    allowance = 2 * np.linalg.norm(finest - middle, 2) + noise
    low = max(ritz[-1] - allowance, 0) if resolved else 0
    high = ritz[-1] + allowance + residual + 2 * np.linalg.norm(finest - coarse, 2)

    mixture = mixtures[:, -1:].T
    if posterior:  # at s = 2 the worst function is T u, for u the unit top eigenfunction
        u = mixture @ images
        function = _kernel_sum(kernel, nodes, precision.cast(root * u / np.linalg.norm(u)))
    else:
        function = _kernel_sum(kernel, centres, mixture @ worst)
    method = f"quadrature on {len(nodes)} nodes"
    bracket = WorstCase(float(low), float(high), function, method, precision, not exact)
    return bracket, float(2 * noise if resolved else high)


def _kernel_sum(kernel: Kernel, centres: np.ndarray, weights: Array) -> Any:
    def function(points: Any) -> np.ndarray:
        x = as_points(points, centres.shape[1])
        kernel.check(x)
        return rounded(kernel.on(x.shape[1]).combine(x, centres, weights))[:, 0]

    return function
