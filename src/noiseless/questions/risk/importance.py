"""Importance sampling of a rare event in standard normal space. It knows nothing of models.

Two searches find the event's regions. Subset simulation (Au and Beck) follows the margin down to
any depth, but is led astray by a margin that falls slowly at first; draws from widened laws care
nothing for slopes, and meet every region that reaches outwards. A Gaussian mixture is then laid
over all that they found. Its draws are weighted exactly, so a poor mixture costs variance, which is
measured, and gives no bias.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ...data.inputs import normal_score
from ...region.neighbours import clusters

Margin = Callable[[np.ndarray], np.ndarray]  # of points (k, d); the event is where it is <= 0

_CHAIN = 10  # subset simulation keeps one point in so many, and walks this far from each
_LEVELS = 12  # so it goes down to a probability of 1e-12
_WIDTHS = (1.0, 1.5, 2.2, 3.2)  # a half-space of probability 1e-8 holds 4% of the widest law
_ACCEPTED = 0.35  # the share of Metropolis steps at which their length is aimed
_SETTLING = 16  # steps, in which points that were found far out drift to where the mass is
_CLUSTERS = (1, 12)  # one centre is the least noisy in many inputs, and many follow any shape
_SLACK = 4.0  # on a cluster's variances, since a proposal must have heavier tails than its target
_PLAIN = 0.1  # the share that is left to the standard normal law, which bounds every weight
_EVEN = 0.15  # the share that is spread over all clusters, however little mass they seem to have


class Component(NamedTuple):
    mean: np.ndarray
    axes: np.ndarray  # (d, d): orthonormal columns
    widths: np.ndarray  # (d,): the standard deviation along each

    @classmethod
    def round(cls, mean: np.ndarray, width: float = 1.0) -> Self:
        return cls(mean, np.eye(len(mean)), np.full(len(mean), width))

    def log_density(self, u: np.ndarray) -> np.ndarray:
        """Without the constant that all share."""
        t = (u - self.mean) @ (self.axes / self.widths)
        return -np.einsum("ij,ij->i", t, t) / 2 - np.log(self.widths).sum()


@dataclass(frozen=True, eq=False)
class Mixture:
    parts: tuple[Component, ...]
    shares: np.ndarray

    @classmethod
    def of(cls, mixtures: Sequence[Self], shares: Sequence[float]) -> Self:
        parts = tuple(part for each in mixtures for part in each.parts)
        return cls(parts, np.hstack([s * m.shares for m, s in zip(mixtures, shares, strict=True)]))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """From a scrambled Sobol sequence, so `count` should be a power of two."""
        from scipy.stats import qmc

        cube = qmc.Sobol(1 + len(self.parts[0].mean), rng=rng).random(count)
        owners = np.searchsorted(np.cumsum(self.shares)[:-1], cube[:, 0])
        u = normal_score(cube[:, 1:])
        for k, part in enumerate(self.parts):
            u[owners == k] = part.mean + (u[owners == k] * part.widths) @ part.axes.T
        return u

    def ratios(self, u: np.ndarray) -> np.ndarray:
        """(k, parts): each part's density over the standard normal one."""
        logarithms = np.array([part.log_density(u) for part in self.parts]).T
        return np.exp(np.clip(logarithms + np.einsum("ij,ij->i", u, u)[:, None] / 2, -600, 600))

    def weights(self, u: np.ndarray) -> np.ndarray:
        """The standard normal density over the mixture's."""
        return 1 / (self.ratios(u) @ self.shares)


def proposal(margin: Margin, known: np.ndarray, size: int, rng: np.random.Generator) -> Mixture:
    """A law that covers the event, for about 25 times `size` values of the margin.

    `known` are points, (k, d), that may lie in the event.
    """
    dim = known.shape[1]
    wide = Mixture(
        tuple(Component.round(np.zeros(dim), width) for width in _WIDTHS),
        np.full(len(_WIDTHS), 1 / len(_WIDTHS)),
    )
    *_, (deepest, _) = subsets(margin, dim, size, rng)
    found = [u[margin(u) <= 0] for u in (wide.draw(4 * size, rng), deepest, known) if len(u)]
    if not (found := [u for u in found if len(u)]):
        return wide
    starts = np.vstack([np.resize(rng.permutation(u), (size // 4, dim)) for u in found])
    settled = _walk(margin, 0.0, starts, _SETTLING, rng)[0][-2:].reshape(-1, dim)
    groups = [settled[rows] for count in _CLUSTERS for rows in clusters(settled, count, rng)]
    round_parts = [Component.round(each.mean(axis=0)) for each in groups]
    narrow_parts = [_narrowed(each) for each in groups if len(each) > 3 * dim]
    parts = (*wide.parts, *round_parts, *narrow_parts)
    even = Mixture(parts, np.full(len(parts), 1 / len(parts)))
    shares = (1 - _PLAIN - _EVEN) * _fitted_shares(even, margin, 4 * size, rng) + _EVEN / len(parts)
    shares[0] += _PLAIN
    return replace(even, shares=shares)


def subsets(
    margin: Margin, dim: int, size: int, rng: np.random.Generator, goal: float = 0.0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Draws with their margins, each set from the lowest tenth of the one before.

    It ends when that tenth is down to the goal, or falls no further. Draws whose margin is
    infinite lie outside the domain, and are not counted.
    """
    u, last = rng.standard_normal((size, dim)), np.inf
    values = margin(u)
    yield u, values
    for _ in range(_LEVELS):
        kept = np.argsort(values, kind="stable")[: 1 + np.sum(values < np.inf) // _CHAIN]
        if not goal < (level := values[kept[-1]]) < last:
            return
        chains, margins = _walk(margin, level, u[np.resize(kept, size // _CHAIN)], _CHAIN, rng)
        u, values, last = chains.reshape(-1, dim), margins.ravel(), level
        yield u, values


def _walk(
    margin: Margin, level: float, u: np.ndarray, steps: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The states and margins of Metropolis chains that keep to where the margin is <= level.

    The Crank-Nicolson step keeps the normal law, so only leaving that set can reject it. Lengths
    differ among the steps, since one region may be far thinner than another.
    """
    states, margins, values, length = [], [], margin(u), 0.5
    for _ in range(steps):
        angles = np.minimum(length * np.exp(rng.normal(0, 0.7, (len(u), 1))), np.pi / 2)
        tried = np.cos(angles) * u + np.sin(angles) * rng.standard_normal(u.shape)
        accepted = (new := margin(tried)) <= level
        u, values = np.where(accepted[:, None], tried, u), np.where(accepted, new, values)
        length = min(length * np.exp(3 * (accepted.mean() - _ACCEPTED)), 1.0)
        states.append(u)
        margins.append(values)
    return np.array(states), np.array(margins)


def _narrowed(u: np.ndarray) -> Component:
    """As thin as the points are, in the directions where they are much thinner than the law."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(u.T)))
    return Component(u.mean(axis=0), axes, np.sqrt(np.clip(_SLACK * variances, 1e-16, 1)))


def _fitted_shares(
    mixture: Mixture, margin: Margin, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Those that bring the mixture nearest to the law within the event, by weighted EM."""
    u, shares = mixture.draw(count, rng), mixture.shares
    ratios = mixture.ratios(u[margin(u) <= 0])
    if not len(ratios):
        return shares
    weights = special.softmax(-np.log(ratios @ shares))
    for _ in range(10):
        shares = shares * (weights / (ratios @ shares) @ ratios)
    return shares
