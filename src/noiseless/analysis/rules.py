"""Gauss rules along one input that follow a model's warp and stop at its kinks."""

import numpy as np
from scipy import special

from ..domains import Box, Cloud, Domain, Normal
from ..kernels.factors import Regularity
from ..kernels.structure import warped
from ..theory.quadrature import Rule, gauss

_HIGHEST_ORDER = 96  # of one panel; more nodes go into more panels
_LOWEST_ORDER = 2  # of a panel between kinks
_TAIL = 10.0  # standard deviations, beyond which a normal input has probability 2e-23
_GENTLE = 0.3  # the bend that one panel takes in its stride


def axis_rule(axis: Domain, along: Regularity, count: int) -> Rule:
    """A rule of about `count` nodes for the measure of one input.

    Panels end at the kinks if there are nodes enough for that.
    """
    if isinstance(axis, Cloud):
        return Rule(axis.points, np.ones(1))
    if isinstance(axis, Normal):
        if not len(along.kinks) and count <= _HIGHEST_ORDER:
            nodes, weights = axis.quadrature(0, count)
            return Rule(nodes[:, None], weights)
        mean, std = axis.mean[0], axis.std[0]
        low, high = mean - _TAIL * std, mean + _TAIL * std
        whole = np.linspace(low, high, int(2 * _TAIL) + 1)
        kinks = np.append(along.kinks, whole)
        rule = axis_rule(Box([(low, high)]), Regularity(None, kinks), count)
        z = (rule.nodes[:, 0] - mean) / std
        return _normalised(rule.nodes, rule.weights * np.exp(-z * z / 2))
    assert isinstance(axis, Box)
    inside = along.kinks[(axis.low < along.kinks) & (along.kinks < axis.high)]
    kinks = np.unique(axis.to_unit(inside[:, None]))
    if len(kinks) and count >= _LOWEST_ORDER * (len(kinks) + 1):
        edges = np.concatenate([[0], kinks, [1]])
    else:
        edges = _even_edges(axis, along, count)
    u, weights = gauss(min(-(-count // (len(edges) - 1)), 2 * _HIGHEST_ORDER), edges)
    return _normalised(axis.from_unit(u[:, None]), weights)


def _even_edges(axis: Box, along: Regularity, count: int) -> np.ndarray:
    """Panels of equal width in the warped input, so that none lies near the warp's pole."""
    panels = -(-count // _HIGHEST_ORDER)
    if along.warp is None or abs(along.warp.bend) < _GENTLE or axis.log:
        return np.linspace(0, 1, panels + 1)
    panels = max(panels, min(count // 8, int(np.ceil(abs(along.warp.bend) / 2))))
    u = special.expit(np.linspace(-37, 37, 2049))  # crowded towards both ends
    heights = warped(axis.from_unit(u[:, None]), [along.warp])[:, 0]
    inner = np.interp(np.linspace(heights[0], heights[-1], panels + 1)[1:-1], heights, u)
    return np.concatenate([[0], inner, [1]])


def _normalised(nodes: np.ndarray, weights: np.ndarray) -> Rule:
    return Rule(nodes, weights / weights.sum())
