"""From the side that the runs show to a boundary between two pieces."""

from dataclasses import replace

import numpy as np

from ....expansions.composite.chained import Corrected
from ....expansions.composite.piecewise import Boundary
from ....expansions.kernel.sum import KernelSum
from ....kernels import Gaussian
from ....region.neighbours import gaps
from ....region.scaling import Scaling
from ...sides import BLUR, Side, placed

_SURE, _SUREST = 3.0, 20.0  # deviations: to be clear of a jump, and to overrule a crease
_SLIGHT = 1e-3
# The length of a bump, in the least gap across the boundary. An optimiser is drawn to its flank,
# which claims to be on the run's side, and the boundary is as likely to pass there as anywhere.
_NARROW = 0.02


def boundary_of(side: Side, x: np.ndarray) -> Boundary:
    """As a jump, and of any width."""
    mean = side.expansion(x)
    # The mean's squared length in the posterior's precision is its product with the pulls.
    length = float(side.pulls[side.kept] @ mean.values(mean.centres)[:, 0])
    return Boundary(mean, 1 / length, 1.0, 0.0)


def pinned(
    boundary: Boundary, x: np.ndarray, signs: np.ndarray, gap: np.ndarray, scaling: Scaling
) -> Boundary:
    """With a narrow bump at each run that it would not put on its own side, which is known.

    `gap` is the first piece less the second at the runs, in deviations of the output.
    """
    is_misled = signs * np.sign(boundary.crease) * gap < -_SLIGHT
    wanted = np.where(is_misled, _SUREST, -np.inf) if boundary.crease else _SURE
    lifts = wanted * boundary.width - signs * boundary.side.values(x)[:, 0]
    if not (weak := lifts > 0).any():
        return boundary
    t = scaling.spatial(scaling.unit(x))
    lengths = np.full(x.shape[1], _NARROW * gaps(t[signs > 0], t[signs < 0]).min())
    kernel = BLUR**2 * placed(Gaussian(lengths), scaling.warps(scaling.bends), scaling.charts)
    weights, ridge = (signs * lifts / BLUR**2)[None, weak], np.full(weak.sum(), BLUR**2)
    bumps = KernelSum(kernel, x[weak], weights, None, ridge)
    return replace(boundary, side=Corrected(difference=bumps, source=boundary.side, factor=1.0))
