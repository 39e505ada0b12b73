"""Improving a design by moving one point at a time.

In Mercer coordinates a point is a vector phi, with k(x, y) = phi(x) . phi(y), and the kernel's
integral operator is M = diag(mu). If the columns of Z are an orthonormal basis of what the design's
vectors leave, the error's covariance operator is Z' M Z. Its trace is the mean squared power
function, and its largest eigenvalue is the worst-case squared error on the unit ball.
"""

import numpy as np
from scipy import linalg

_SWEEPS = 8
_MOVES = 1000  # in all, which leaves a large design fewer sweeps
_RIVALS = 48  # candidates that are tried for each point's place
_WORTHWHILE = 5e-3  # the share of the trace that a sweep must remove


def exchanged(
    features: np.ndarray, leftover: np.ndarray, weights: np.ndarray, chosen: list[int]
) -> list[int]:
    """A design of the same size with no larger a trace.

    `features` has a row for each candidate, and `leftover` is the variance that it omits.
    """
    roots, axes = linalg.svd(features * np.sqrt(weights)[:, None], full_matrices=False)[1:]
    phi, chosen, n = features @ axes.T, list(chosen), len(chosen)
    for _ in range(min(_SWEEPS, max(1, _MOVES // n))):
        q, r = linalg.qr(phi[chosen].T)
        before = np.sum((roots[:, None] * q[:, n:]) ** 2)
        variance = np.sum((phi @ q[:, n:]) ** 2, axis=1) + leftover
        for _ in range(n):  # the oldest point leaves, and its successor joins at the end
            old = chosen.pop(0)
            q, r = linalg.qr_delete(q, r, 0, which="col", overwrite_qr=True, check_finite=False)
            free = q[:, n - 1 :]
            released = phi @ (free @ _unit(phi[old] @ free))
            rivals = _rivals(released, variance + released**2, chosen, old)
            if (new := _successor(phi, free, roots, leftover, rivals)) != old:
                variance += released**2 - (phi @ (free @ _unit(phi[new] @ free))) ** 2
            q, r = linalg.qr_insert(q, r, phi[new], n - 1, which="col", check_finite=False)
            chosen.append(new)
        if np.sum((roots[:, None] * q[:, n:]) ** 2) > (1 - _WORTHWHILE) * before:
            break
    return chosen


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / linalg.norm(vector)


def _rivals(released: np.ndarray, variance: np.ndarray, taken: list[int], old: int) -> np.ndarray:
    """The old point, then those whose error is most like its own, thinned out with distance."""
    likeness = released**2 / np.maximum(variance, 1e-6 * variance[old])
    likeness[[*taken, old]] = -1
    free = len(likeness) - len(taken) - 1
    if not free:
        return np.array([old])
    ranks = np.unique(np.geomspace(1, min(free, 8 * _RIVALS), _RIVALS).astype(int)) - 1
    return np.append(old, np.argsort(-likeness)[ranks])


def _successor(
    phi: np.ndarray, free: np.ndarray, roots: np.ndarray, leftover: np.ndarray, rivals: np.ndarray
) -> int:
    """The rival that removes most of the trace."""
    unseen = phi[rivals] @ free
    removed = np.sum((unseen @ free.T * roots) ** 2, axis=1)
    variance = np.sum(unseen**2, axis=1) + leftover[rivals]
    return int(rivals[np.argmax(removed / np.maximum(variance, 1e-6 * variance[0]))])
