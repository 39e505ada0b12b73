"""Candidate points, which also serve as a quadrature rule for the domain's measure rho."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..data.coding import Kinds
from ..data.inputs import Input, NormalInput, Widened, normal_score
from ..domains import Box, Domain

Seed = int | np.random.Generator
Function = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Pool:
    """Distinct points. Those spread as rho itself come first, in the order of a Sobol sequence."""

    points: np.ndarray
    weights: np.ndarray  # of the quadrature; they sum to one
    density: np.ndarray  # of rho at each point, over its peak; it falls only in endless tails

    @classmethod
    def of(cls, domain: Domain, size: int, seed: Seed, taken: np.ndarray | None = None) -> Self:
        """About `size` points that are not yet `taken`, or all that a cloud has left.

        Good designs are denser than rho near the faces of a box and in the tails of a normal law.
        Half of the pool comes from such a law q, and weights 1 / (1 + q / rho) undo the mixing.
        """
        rng = np.random.default_rng(seed)
        if domain.all_points is not None:
            points, counts = np.unique(domain.all_points, axis=0, return_counts=True)
            rows = rng.permutation(len(points))[: size + (0 if taken is None else len(taken))]
            return cls(points[rows], counts[rows], np.ones(len(rows))).without(taken)
        if not domain.inputs:
            return cls.even(domain.sobol(size, rng)).without(taken)
        is_joint = domain.correlation or domain.blends
        points, excess = (_with_tails if is_joint else _with_ends)(domain, size // 2, rng)
        tails = [not each.is_bounded for each in domain.inputs]
        energy = np.sum(domain.to_scores(points)[:, tails] ** 2, axis=1) / 2
        density = np.exp(energy.min() - energy)
        # Integers and categories can make points coincide.
        return cls(points, 1 / (1 + excess), density).merged(points).without(taken)

    @classmethod
    def even(cls, points: np.ndarray) -> Self:
        points = points[np.sort(np.unique(points, axis=0, return_index=True)[1])]
        return cls(points, np.full(len(points), 1 / len(points)), np.ones(len(points)))

    def __len__(self) -> int:
        return len(self.points)

    def merged(self, points: np.ndarray) -> Self:
        """With these points in place of its own. Those that coincide become one."""
        _, first, group = np.unique(points, axis=0, return_index=True, return_inverse=True)
        weights, order = np.bincount(group, self.weights), np.argsort(first)
        return type(self)(points[first[order]], weights[order], self.density[first[order]])

    def where(self, kept: np.ndarray) -> Self:
        weights = self.weights[kept]
        return type(self)(self.points[kept], weights / (weights.sum() or 1), self.density[kept])

    def without(self, taken: np.ndarray | None) -> Self:
        taken = self.points[:0] if taken is None else taken
        known = set(map(tuple, taken[np.isin(taken[:, 0], self.points[:, 0])].tolist()))
        return self.where(np.array([tuple(x) not in known for x in self.points.tolist()], bool))

    def rms(self, values: np.ndarray) -> np.ndarray:
        """The L2(rho) norm of each column, safe from overflow and underflow."""
        size = np.abs(values).max(axis=0)
        return size * np.sqrt(self.weights @ (values / np.where(size > 0, size, 1)) ** 2)


def _with_ends(domain: Domain, half: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Points of rho and points of q, with q / rho at each."""
    plain, drawn = domain.sobol(half, rng), 1 << (half - 1).bit_length()
    u = Box([(0, 1)] * domain.dim).sobol(drawn, rng)
    widening = 1 + 2 / domain.dim  # in many inputs, a little moves most of the mass a long way
    laws = [_towards_ends(each, widening) for each in domain.inputs]
    outer = np.column_stack([draw(u[:, k]) for k, (draw, _) in enumerate(laws)])
    points = np.vstack([plain, outer[domain.contains(outer)]])
    log_ratio = np.sum([ratio(points[:, k]) for k, (_, ratio) in enumerate(laws)], axis=0)
    # Under a constraint, the points of rho are denser by the share that it cuts away.
    share = max(domain.contains(domain.from_unit(u)).mean(), 1 / drawn)
    return points, np.exp(np.minimum(log_ratio, 600)) * share * drawn / half


def _with_tails(domain: Domain, half: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The same for inputs that are drawn together, with a q whose scores are wider."""
    widening, drawn = 1 + 2 / domain.dim, 1 << (half - 1).bit_length()
    outer = domain.from_scores(
        widening * normal_score(Box([(0, 1)] * domain.dim).sobol(drawn, rng))
    )
    points = np.vstack([domain.sobol(half, rng), outer[domain.contains(outer)]])
    wide = Widened(NormalInput(0, 1), widening)
    log_ratio = wide.log_ratio(domain.to_scores(points)).sum(axis=1)
    return points, np.exp(np.minimum(log_ratio, 600)) * domain.share_kept(rng) * drawn / half


def _towards_ends(each: Input, widening: float) -> tuple[Function, Function]:
    """The quantile function of q along one input, and the logarithm of q / rho."""
    if not each.is_continuous:
        return each.from_unit, np.zeros_like
    if not each.is_bounded:
        wide = Widened(each, widening)
        return wide.from_unit, wide.log_ratio

    def log_arcsine(x: np.ndarray) -> np.ndarray:
        t = np.clip(each.to_unit(x), 1e-12, 1 - 1e-12)
        return -np.log(np.pi * np.sqrt(t * (1 - t)))

    return lambda u: each.from_unit(np.sin(np.pi / 2 * u) ** 2), log_arcsine  # Chebyshev's law


def unit_coordinates(
    domain: Domain | None, *groups: np.ndarray, kinds: Kinds = ()
) -> list[np.ndarray]:
    """Each group of points, on one scale for distances on which the domain is about a unit wide.

    With no domain, the points' own box stands in, for inputs of these `kinds`.
    """
    points = np.vstack(groups)
    if domain and domain.inputs:
        unit = domain.coordinates(points)
    else:
        width = np.ptp(points, axis=0)
        unit = (points - points.min(axis=0)) / np.where(width > 0, width, 1)
        columns = list(unit.T[:, :, None])
        for k, kind in enumerate(kinds or (domain.kinds if domain else ())):
            if kind.levels or kind.period:
                columns[k] = kind.coordinates(points[:, k])
        unit = np.hstack(columns)
    return np.split(unit, np.cumsum([len(group) for group in groups[:-1]], dtype=int))
