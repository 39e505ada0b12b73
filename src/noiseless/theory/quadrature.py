"""Rules for integrating against a domain's measure."""

from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..domains import Box, Cloud, Domain, Normal, Sphere

_LARGEST_GAUSS = 128  # beyond this, clustering at the ends wastes nodes, and panels take over
_PANEL = 16
_FEWEST_PER_AXIS = 4  # a product rule coarser than this loses to a Sobol sequence


class Rule(NamedTuple):
    nodes: np.ndarray  # (m, d)
    weights: np.ndarray  # (m,), positive, with sum 1


def rule(domain: Domain, size: int, kinks: np.ndarray | None = None) -> Rule:
    """About `size` nodes. On an interval, panels end at the `kinks` of the integrand.

    Rules of different sizes have independent errors, so that their difference estimates them.
    """
    if isinstance(domain, Cloud):
        count = len(domain.points)
        chosen = np.sort(np.random.default_rng(size).permutation(count)[:size])
        return _equally_weighted(domain.points[chosen])
    if isinstance(domain, Sphere):
        count = round(np.sqrt(size / 2))
        angles = np.arange(2 * count) / (2 * count), np.full(2 * count, 0.5 / count)
        square = _product([gauss(count), angles])
        return Rule(domain.from_unit(square.nodes), square.weights)
    if is_interval(domain) and kinks is not None:
        assert isinstance(domain, Box)
        edges = np.unique([0, 1, *np.clip(domain.to_unit(kinks)[:, 0], 0, 1)])
        nodes, weights = _panels(edges, size)
        return Rule(domain.from_unit(nodes[:, None]), weights)
    count = round(size ** (1 / domain.dim))
    if domain.is_product and count >= _FEWEST_PER_AXIS and count**domain.dim <= 1.5 * size:
        return _product([_along(domain.axis(k), count) for k in range(domain.dim)])
    return _equally_weighted(domain.sobol(2 ** round(np.log2(size)), seed=size))  # balanced


def is_interval(domain: Domain) -> bool:
    return isinstance(domain, Box) and domain.dim == 1 and domain.is_product


def gauss(order: int, edges: ArrayLike = (0, 1)) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights of Gauss and Legendre's rule on each panel between rising edges."""
    (nodes, weights), ends = _legendre(order), np.asarray(edges, float)[:, None]
    half = np.diff(ends, axis=0) / 2
    return (ends[:-1] + half * (nodes + 1)).ravel(), (half * weights).ravel()


_legendre = lru_cache(special.roots_legendre)


def _equally_weighted(nodes: np.ndarray) -> Rule:
    return Rule(nodes, np.full(len(nodes), 1 / len(nodes)))


def _along(axis: Domain, count: int) -> tuple[np.ndarray, np.ndarray]:
    if count <= _LARGEST_GAUSS:
        return axis.quadrature(0, count)
    if isinstance(axis, Normal):  # on the whole line the trapezoidal rule converges as fast
        z = np.linspace(-1, 1, count) * min(20, np.sqrt(count))
        return axis.mean[0] + axis.std[0] * z, special.softmax(-(z**2) / 2)
    nodes, weights = _panels(np.array([0.0, 1.0]), count)
    return axis.from_unit(nodes[:, None])[:, 0], weights


def _panels(edges: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A composite Gauss rule on [0, 1] whose panels end at the edges, and more where needed."""
    order = int(np.clip(size // len(edges), 2, _PANEL))
    pieces = np.maximum(1, np.round(np.diff(edges) * size / order)).astype(int)
    ends = np.interp(np.arange(pieces.sum() + 1), np.cumsum([0, *pieces]), edges)
    return gauss(order, ends)


def _product(axes: list[tuple[np.ndarray, np.ndarray]]) -> Rule:
    grids = np.meshgrid(*(nodes for nodes, _ in axes), indexing="ij")
    weights = reduce(np.multiply.outer, (weights for _, weights in axes))
    return Rule(np.column_stack([grid.ravel() for grid in grids]), weights.ravel())
