"""Gauss rules that follow a model's warps and kinks, and an analysis on a product of them."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import special

from ..compute.threads import slices
from ..data.inputs import Input, panel_order
from ..data.quadrature import Rule
from ..kernels import Warp
from ..kernels.factors import Regularity
from ..kernels.structure import warped
from .integrals import Function, Integrals, Standardised, refined

_FEWEST_NODES = 7  # an input; with fewer, no two coarser rules are good enough to check them
_MOST_NODES = 2**16
_MOST_VALUES = 2**23
_POINTS_PER_CALL = 2**14
_HIGHEST_ORDER = 96  # of one panel; more nodes go into more panels
_GENTLE = 0.3  # a bend that needs no panels of its own


def analyse(
    function: Standardised,
    axes: Sequence[Input],
    along: Sequence[Regularity],
    indices: bool,
    evaluations: float,
) -> Integrals | None:
    """None if so few evaluations leave the grid too coarse."""
    # A category, or a few whole numbers, are summed in full however fine the other rules are.
    coarse, fine = ([len(axis.quadrature(count)[0]) for axis in axes] for count in (7, 8))
    listed = [float(a) for a, b in zip(coarse, fine, strict=True) if a == b]
    varying = max(1, len(axes) - len(listed))
    allowed = min(evaluations / 2, _MOST_VALUES / len(function.unit)) / np.prod(listed)
    most = int(min(allowed ** (1 / varying), _MOST_NODES))
    if most < _FEWEST_NODES:
        return None
    noise = function.noise

    def integrate(count: int) -> tuple[np.ndarray, np.ndarray]:
        rules = [axis_rule(*pair, count) for pair in zip(axes, along, strict=True)]
        values = _integrals(function, rules, indices)
        return values, np.vstack([noise, noise * (2 * np.sqrt(values[1:]) + noise)])

    values, errors, count = refined(integrate, 8, most)
    kind = "one-dimensional quadrature" if varying == 1 else "a product of Gauss rules"
    return Integrals(values, errors, f"{kind} with about {count} nodes an input")


def _integrals(function: Function, rules: Sequence[Rule], indices: bool) -> np.ndarray:
    sizes = np.array([len(rule.weights) for rule in rules])
    strides = np.append(np.cumprod(sizes[:0:-1])[::-1], 1)
    weights = reduce(np.kron, [rule.weights for rule in rules])

    def points(rows: slice) -> np.ndarray:
        places = np.arange(rows.start, rows.stop) // strides[:, None] % sizes[:, None]
        return np.hstack([rule.nodes[at] for rule, at in zip(rules, places, strict=True)])

    f = np.vstack([function(points(rows)) for rows in slices(len(weights), _POINTS_PER_CALL)])
    mean = weights @ f
    f -= mean
    first, total = [], []
    for rule, stride in zip(rules if indices else [], strides, strict=False):
        lines = f.reshape(-1, len(rule.weights), stride, f.shape[1])  # along this input
        others = weights.reshape(lines.shape[:3]).sum(axis=1)
        effect = np.einsum("aibm,ab->im", lines, others)
        first.append(rule.weights @ effect**2)
        departures = lines - np.einsum("aibm,i->abm", lines, rule.weights)[:, None]
        total.append(weights @ departures.reshape(f.shape) ** 2)
    return np.array([mean, weights @ f**2, *first, *total])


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
