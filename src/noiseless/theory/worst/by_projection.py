"""The best estimator's worst case where the Gram matrix is singular even in double-double.

With Z = M^(s/2) E = Q R the error is |M^(s/2) (I - Q Q')|^2. Working on Z and not on K_s = Z' Z
doubles the digits. It needs every mode that rounding can see, so only a fast decay allows it.
"""

from typing import Any

import numpy as np

from ...arguments import as_points
from ...compute import linalg
from ...compute.doubledouble import DoubleDouble, Precision, rounded, sqrt
from ..modes import Modes
from .bracket import WorstCase
from .lanczos import top

_WIDE = Precision.DOUBLE_DOUBLE
_MOST_WORK = 2e8  # modes times points squared


def by_projection(modes: Modes, x: np.ndarray, s: float, tol: float) -> WorstCase | None:
    """None if rounding, or the modes left out, could move Q by more than a little."""
    n, invisible = len(x), modes.log_value(0) + 2.3 * np.log(_WIDE.eps) / s
    count = modes.count_above(invisible, int(min(2**14, _MOST_WORK / n**2)))
    if count <= n:
        return None
    root = modes.values(count, s / 2, _WIDE)
    columns = modes.functions(count, x, _WIDE) * root
    sizes = np.maximum(rounded(linalg.squared_norms(columns)), float(root[0]) ** 2)
    allowance = (32 + count + n) * _WIDE.eps * np.sqrt(sizes) + np.sqrt(
        _left_out(modes, x, s, count)
    )
    basis, lower = _orthonormalised(columns)
    if not allowance**2 @ rounded(linalg.inverse_diagonal(lower)) < 0.01 / n:
        return None
    across = basis.T.copy()

    def unseen(v: np.ndarray) -> DoubleDouble:
        """The part of M^(s/2) v that the points cannot see."""
        return root * v - across @ (basis @ (root * v))

    # Projecting twice keeps the product symmetric and positive far below the rounding of one.
    def apply(v: np.ndarray) -> np.ndarray:
        once = unseen(v)
        return rounded(root * (once - across @ (basis @ once)))

    (z,), (u,), residual = top(apply, count, tol / 50)
    cardinal = rounded(linalg.unwhiten(lower, across * root[:, None]))
    drift = 2 * allowance @ np.linalg.norm(cardinal, axis=0) + allowance.max()
    weights = root * unseen(u) / np.sqrt(z)

    def function(points: Any) -> np.ndarray:
        inside = as_points(points, x.shape[1])
        return rounded(modes.functions(count, inside, _WIDE) @ weights)

    low, high = max(np.sqrt(z) - drift, 0) ** 2, (np.sqrt(z + residual) + drift) ** 2
    high += np.exp(s * modes.log_value(count))
    method = f"projection in {count} modes"
    return WorstCase(float(low), float(high), function, method, _WIDE, False)


def _left_out(modes: Modes, x: np.ndarray, s: float, count: int) -> np.ndarray | float:
    """A bound on the sum of mu_j^s e_j(x)^2 after the first `count` modes."""
    if (rough := modes.power_kernel(s / 10)) is None:
        return modes.sup_square * modes.tail(count, s)
    return np.exp(0.9 * s * modes.log_value(count)) * rough.on(x.shape[1]).diagonal(x)


def _orthonormalised(rows: DoubleDouble) -> tuple[DoubleDouble, DoubleDouble]:
    """Q' and R' with rows = R' Q', by Gram-Schmidt; twice is enough, and thrice is safe."""
    basis, lower = rows.copy(), _WIDE.zeros(len(rows), len(rows))
    for k in range(len(rows)):
        row, earlier = basis[k], basis[:k]
        for _ in range(3 if k else 0):
            along = earlier @ row
            row, lower[k, :k] = row - along @ earlier, lower[k, :k] + along
        lower[k, k] = sqrt(row @ row)
        basis[k] = row / lower[k, k]
    return basis, lower
