"""Candidate points, which also serve as a quadrature rule for the domain's measure rho."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..domains import Box, Cloud, Domain, Normal

Seed = int | np.random.Generator


@dataclass(frozen=True, eq=False)
class Pool:
    """Distinct points. Those spread as rho itself come first, in the order of a Sobol sequence."""

    points: np.ndarray
    weights: np.ndarray  # of the quadrature; they sum to one
    density: np.ndarray  # of rho at each point, relative to its peak

    @classmethod
    def of(cls, domain: Domain, size: int, seed: Seed, taken: np.ndarray | None = None) -> Self:
        """About `size` points that are not yet `taken`, or all that a cloud has left.

        Good designs are denser than rho near the faces of a box and in the tails of a normal law.
        Half of the pool comes from such a law q, and weights 1 / (1 + q / rho) undo the mixing.
        """
        rng = np.random.default_rng(seed)
        if isinstance(domain, Cloud):
            points, counts = np.unique(domain.points, axis=0, return_counts=True)
            rows = rng.permutation(len(points))[: size + (0 if taken is None else len(taken))]
            return cls(points[rows], counts[rows], np.ones(len(rows))).without(taken)
        if isinstance(domain, Box):
            points, excess = _towards_faces(domain, size // 2, rng)
            density = np.ones(len(points))
        elif isinstance(domain, Normal):
            points, excess, density = _into_tails(domain, size // 2, rng)
        else:
            return cls.even(domain.sobol(size, rng)).without(taken)
        return cls(points, 1 / (1 + excess), density).without(taken)

    @classmethod
    def even(cls, points: np.ndarray) -> Self:
        points = points[np.sort(np.unique(points, axis=0, return_index=True)[1])]
        return cls(points, np.full(len(points), 1 / len(points)), np.ones(len(points)))

    def __len__(self) -> int:
        return len(self.points)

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


def _towards_faces(box: Box, half: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Uniform points and Chebyshev-distributed ones, with q / rho at each."""
    uniform, drawn = box.sobol(half, rng), 1 << (half - 1).bit_length()
    u = Box([(0, 1)] * box.dim).sobol(drawn, rng)
    clustered = box.from_unit(np.sin(np.pi / 2 * u) ** 2)
    allowed = box.contains(clustered)
    points = np.vstack([uniform, clustered[allowed]])
    t = np.clip(box.to_unit(points), 1e-12, 1 - 1e-12)
    log_arcsine = -np.log(np.pi * np.sqrt(t * (1 - t))).sum(axis=1)
    # Under a constraint, the uniform points are denser by the share of the box that it cuts away.
    share = max(box.contains(box.from_unit(u)).mean(), 1 / drawn)
    return points, np.exp(np.minimum(log_arcsine, 600)) * share * drawn / half


def _into_tails(normal: Normal, half: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Points of rho and of a wider normal law, with q / rho and the density of rho at each."""
    widening = 1 + 2 / normal.dim  # in many inputs, a little moves most of the mass a long way
    standard = Normal(np.zeros(normal.dim))
    z = np.vstack([standard.sobol(half, rng), widening * standard.sobol(half, rng)])
    energy = np.sum(z**2, axis=1) / 2
    excess = np.exp(energy * (1 - widening**-2) - normal.dim * np.log(widening))
    return z * normal.std + normal.mean, excess, np.exp(energy.min() - energy)


def unit_coordinates(domain: Domain | None, *groups: np.ndarray) -> list[np.ndarray]:
    """Each group of points, on one scale for distances on which the domain is about a unit wide."""
    points = np.vstack(groups)
    if isinstance(domain, Box):
        least = np.where(np.isin(range(domain.dim), domain.log), domain.low / 2, -np.inf)
        unit = domain.to_unit(np.maximum(points, least))  # a stray run may have no logarithm
    elif isinstance(domain, Normal):
        unit = (points - domain.mean) / np.multiply(domain.std, 5)
    else:
        width = np.ptp(points, axis=0)
        unit = (points - points.min(axis=0)) / np.where(width > 0, width, 1)
    return np.split(unit, np.cumsum([len(group) for group in groups[:-1]], dtype=int))
