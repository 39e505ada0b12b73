"""Rules of quadrature on an interval, and their products."""

from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

_PANEL = 16

Line = tuple[np.ndarray, np.ndarray]  # nodes and weights along one input


class Rule(NamedTuple):
    nodes: np.ndarray  # (m, d)
    weights: np.ndarray  # (m,), positive, with sum 1


def gauss(order: int, edges: ArrayLike = (0, 1)) -> Line:
    """Nodes and weights of Gauss and Legendre's rule on each panel between rising edges."""
    (nodes, weights), ends = _legendre(order), np.asarray(edges, float)[:, None]
    half = np.diff(ends, axis=0) / 2
    return (ends[:-1] + half * (nodes + 1)).ravel(), (half * weights).ravel()


_legendre = lru_cache(special.roots_legendre)


def panels(edges: np.ndarray, size: int) -> Line:
    """A composite Gauss rule on [0, 1] whose panels end at the edges, and more where needed."""
    order = int(np.clip(size // len(edges), 2, _PANEL))
    pieces = np.maximum(1, np.round(np.diff(edges) * size / order)).astype(int)
    ends = np.interp(np.arange(pieces.sum() + 1), np.cumsum([0, *pieces]), edges)
    return gauss(order, ends)


def equally_weighted(nodes: np.ndarray) -> Rule:
    return Rule(nodes, np.full(len(nodes), 1 / len(nodes)))


def product(lines: list[Line]) -> Rule:
    grids = np.meshgrid(*(nodes for nodes, _ in lines), indexing="ij")
    weights = reduce(np.multiply.outer, (weights for _, weights in lines))
    return Rule(np.column_stack([grid.ravel() for grid in grids]), weights.ravel())
