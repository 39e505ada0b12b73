"""The power function: the worst error at one point."""

from typing import Any

import numpy as np

from ..arguments import as_points
from ..compute.doubledouble import rounded
from ..compute.threads import slices
from ..errors import warn
from ..kernels import Kernel
from .estimator import Estimator, PointsAndRidge, rounding


class PowerFunction:
    """P with |f(x) - fit(x)| <= P(x) |f|, the norm being that of the native space of `space`.

    With u the fit's weights on the runs, P^2 = k_s(x, x) - 2 u' k_s(X, x) + u' K_s u. It is formed
    in double-double where the kernels allow, and what rounding may have taken off is added back.
    """

    def __init__(self, kernel: Kernel, space: Kernel, design: PointsAndRidge) -> None:
        self.space, self.points = space, design.points
        dim = self.points.shape[1]
        self.estimator = Estimator(kernel, design, kernel.on(dim).best_precision)
        self.precision = space.on(dim).best_precision
        self.gram = space.on(dim).matrix(self.points, self.points, self.precision)
        # For the kernel's own space and no ridge, any weights do worse than the exact ones.
        if (space is not kernel or design.shift.any()) and not self.estimator.is_resolved:
            warn(
                f"the Gram matrix is singular in {self.estimator.precision}, so this is the power "
                f"function of a fit with a jitter of {self.estimator.rounding.max():.0e}"
            )

    def __call__(self, points: Any) -> np.ndarray:
        x, precision = as_points(points, self.points.shape[1]), self.precision
        self.space.check(x)
        space, own = self.space.on(x.shape[1]), self.gram.diagonal()
        slack = rounding(own, float(rounded(own).mean()), precision.eps)
        out = np.empty(len(x))
        for rows in slices(len(x), max(64, 2**18 // len(self.points))):
            u = precision.cast(self.estimator.solve(self.estimator.cross(x[rows])))
            prior = space.diagonal(x[rows], precision)
            terms = u * (u @ self.gram - 2 * space.matrix(x[rows], self.points, precision))
            lost = rounded(u) ** 2 @ slack + 32 * precision.eps * rounded(prior)
            out[rows] = np.maximum(rounded(prior + terms.sum(axis=1)), 0) + lost
        return np.sqrt(out)
