"""The part of a domain that lies past the runs in some input, where a probability is unknown."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from propcache.api import cached_property
from scipy import special

from ...domains import Box, Domain
from ...region.reach import reaches, stratum

_DRAWS = 256  # from each stretch
_PAST_THE_LAST = 0.05  # of the runs' range; for normal runs, about what `reach_of` allows


class Stretch(NamedTuple):
    """The values of one input that lie past the runs on one side, or one level that has no run."""

    column: int
    side: int  # -1 below the runs, 1 above them, and 0 for a level
    mass: float  # by that input's own law
    edge: float  # where it begins, or the level's code

    def holds(self, x: np.ndarray) -> np.ndarray:
        offset = x[:, self.column] - self.edge
        return self.side * offset >= 0 if self.side else offset == 0


@dataclass(frozen=True, eq=False)
class Unreached:
    domain: Domain
    stretches: tuple[Stretch, ...]

    @classmethod
    def of(cls, domain: Domain, runs: np.ndarray) -> Self:
        runs = runs[np.isfinite(runs).all(axis=1)]
        find = _of_laws if domain.inputs else _of_points
        return cls(domain, tuple(each for each in find(domain, runs) if each.mass > 0))

    def holds(self, x: np.ndarray) -> np.ndarray:
        return self._count(x) > 0

    def _count(self, x: np.ndarray) -> np.ndarray:
        return sum((each.holds(x) for each in self.stretches), np.zeros(len(x)))

    @cached_property
    def masses(self) -> np.ndarray:
        """What each stretch adds to the probability of them all, in the domain as constrained."""
        return np.array(list(map(self._mass_of, self.stretches)))

    def _mass_of(self, stretch: Stretch) -> float:
        if not self._has_law(stretch):
            return float(np.mean(stretch.holds(x := self._points) / self._count(x).clip(1)))
        x = self._draws(stretch, stretch.mass, self._scores)
        share = np.mean(self.domain.contains(x) / self._count(x).clip(1))
        return float(stretch.mass * share / self._share_kept)

    def _has_law(self, stretch: Stretch) -> bool:
        return bool(self.domain.inputs) and not self.domain.blended[stretch.column]

    @cached_property
    def _points(self) -> np.ndarray:
        return _points_of(self.domain)

    @cached_property
    def mass(self) -> float:
        return min(float(self.masses.sum()), 1.0) if self.stretches else 0.0

    @property
    def columns(self) -> list[int]:
        """The input of each stretch, the heaviest first."""
        return [self.stretches[k].column for k in np.argsort(-self.masses)]

    def extremes(self, mass: float) -> Iterator[np.ndarray]:
        """For each stretch that matters, points of which any one, if run, would leave it no more
        than its share of this mass. Those nearest the middle in the other inputs come first.
        """
        domain, share = self.domain, mass / (2 * self.domain.dim)
        for k in np.argsort(-self.masses)[: np.sum(self.masses > share)]:
            stretch = self.stretches[k]
            if self._has_law(stretch):
                z = self._scores[np.argsort(np.linalg.norm(self._scores, axis=1))]
                z = np.vstack([np.zeros(domain.dim), z])
                yield self._deepest(stretch, share * self._share_kept, z)
            else:
                x = self._points[stretch.holds(self._points)]
                yield x[np.argsort(-stretch.side * x[:, stretch.column], kind="stable")]

    def _deepest(self, stretch: Stretch, mass: float, z: np.ndarray) -> np.ndarray:
        """At that depth or, if a constraint ends the domain before it, as deep as can be found."""
        x = self._draws(stretch, stretch.mass, z)
        drawn = x[np.argsort(-stretch.side * x[:, stretch.column], kind="stable")]
        if stretch.side:
            depth = stretch.side * -special.ndtri(np.array([min(mass, stretch.mass)]))
            x = self.domain.from_scores(self.domain.given_score(z, stretch.column, depth))
        x = np.vstack([x, drawn])
        return x[self.domain.contains(x)]

    def _draws(self, stretch: Stretch, mass: float, z: np.ndarray) -> np.ndarray:
        """Points of the law, given that one input lies in the outermost so much of a stretch."""
        domain, k = self.domain, stretch.column
        tail = stretch.side * -special.ndtri(mass * special.ndtr(z @ domain.mixing[k]))
        own = tail if stretch.side else domain.inputs[k].to_score(np.array([stretch.edge]))
        return domain.from_scores(domain.given_score(z, k, own))

    @cached_property
    def _scores(self) -> np.ndarray:
        count = 8 * _DRAWS if self.domain.is_cut else _DRAWS
        return special.ndtri(Box([(0, 1)] * self.domain.dim).sobol(count))

    @cached_property
    def _share_kept(self) -> float:
        return self.domain.share_kept(np.random.default_rng(0))


def _of_laws(domain: Domain, runs: np.ndarray) -> Iterator[Stretch]:
    for k, reach in enumerate(reaches(domain, runs, stratum(len(runs)))):
        law = reach.law
        for side, mass in ((-1, reach.below), (1, reach.above)):
            if mass:
                edge = law.from_score(side * -special.ndtri(np.array([mass * (1 - 1e-9)])))
                yield Stretch(k, side, mass, float(edge[0]))
        for code, chance in zip(*law.quadrature(1), strict=True) if reach.unrun else ():
            if code in reach.unrun:
                yield Stretch(k, 0, chance, code)


def _of_points(domain: Domain, runs: np.ndarray) -> Iterator[Stretch]:
    """A list has no law for each input, so the runs speak for a little past their own range."""
    x = _points_of(domain)
    for k, (kind, column) in enumerate(zip(domain.kinds, runs.T, strict=True)):
        found = []
        if kind.levels:
            found = [Stretch(k, 0, 0, code) for code in np.setdiff1d(x[:, k], column)]
        elif not kind.period:
            margin = _PAST_THE_LAST * np.ptp(column)
            found = [
                Stretch(k, side, 0, np.nextafter(end + side * margin, side * np.inf))
                for side, end in ((-1, column.min()), (1, column.max()))
            ]
        yield from (each._replace(mass=each.holds(x).mean()) for each in found)


def _points_of(domain: Domain) -> np.ndarray:
    return domain.sobol(16 * _DRAWS) if domain.all_points is None else domain.all_points
