"""Rules along one input that follow a model's warp and stop at its kinks."""

import numpy as np
from scipy import special

from ..data.inputs import Input, panel_order
from ..data.quadrature import Rule
from ..kernels import Warp
from ..kernels.factors import Regularity
from ..kernels.structure import warped

_HIGHEST_ORDER = 96  # of one panel; more nodes go into more panels
_GENTLE = 0.3  # a bend that needs no panels of its own


def axis_rule(axis: Input, along: Regularity, count: int) -> Rule:
    """About `count` nodes. Panels end at the kinks if there are nodes enough for that."""
    low, high = axis.ends
    breaks = np.unique(along.kinks[(low < along.kinks) & (along.kinks < high)])
    if not (len(breaks) and panel_order(count, len(breaks) + 1)):
        breaks = _even_breaks(axis, along.warp, count)
    nodes, weights = axis.quadrature(count, breaks)
    return Rule(nodes[:, None], weights)


def _even_breaks(axis: Input, warp: Warp | None, count: int) -> np.ndarray:
    """Panels of equal width in the warped input, so that none lies near the warp's pole."""
    if warp is None or abs(warp.bend) < _GENTLE or axis.is_logarithmic or not axis.is_bounded:
        return np.empty(0)
    panels = max(-(-count // _HIGHEST_ORDER), min(count // 8, int(np.ceil(abs(warp.bend) / 2))))
    x = axis.from_unit(special.expit(np.linspace(-37, 37, 2049)))  # crowded towards both ends
    heights = warped(x[:, None], [warp])[:, 0]
    return np.interp(np.linspace(heights[0], heights[-1], panels + 1)[1:-1], heights, x)
