"""The measure over which a model is averaged, and how far the runs speak for it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..data.inputs import Input
from ..data.region import Region
from ..data.relations import projected
from ..domains import Domain, Independent, as_domain
from ..model.fitted import Fitted
from ..wording import listed

_PROBES = 2048
_NOTICEABLE = 0.02  # the share of the measure that may lie away from the runs without a note
_SHELL = 0.05  # of the ranges: the half thickness from which points are drawn onto a surface


@dataclass(frozen=True, eq=False)
class Within(Domain):
    """The uniform measure on a region that is not a box."""

    region: Region
    names: tuple[str, ...]

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        """A thin shell projects evenly onto its surface. Points beyond the shell become NaN."""
        region, fixed, run = self.region, self.region.stepped, np.zeros(u.shape)
        if fixed.any():
            run[:, fixed] = region.settings(u)
        t = np.where(fixed, region.unit(run), u + region.tied * _SHELL * (2 * u - 1))
        moved = projected(t, region.relations, ~fixed)
        x = np.where(fixed, run, region.low + moved * region.width)
        for k, kind in enumerate(region.kinds):
            if kind.is_whole and not fixed[k]:
                x[:, k] = kind.spanning(region.x[:, k]).from_unit(moved[:, k])
        return np.where(np.linalg.norm(moved - t, axis=1, keepdims=True) < _SHELL, x, np.nan)

    def contains(self, points: np.ndarray) -> np.ndarray:
        inside = np.all((self.region.low <= points) & (points <= self.region.high), axis=1)
        inside[inside] = ~self.region.avoids(points[inside])
        return inside


@dataclass(frozen=True, eq=False)
class Measure:
    """A domain, with its inputs put in the model's order."""

    domain: Domain
    region: Region
    inputs: tuple[str, ...]
    given: bool  # whether the user chose the domain

    @classmethod
    def of(cls, fitted: Fitted, domain: Any = None) -> Self:
        """This domain, or else the fit's, or else the box around the runs."""
        inputs, region = fitted.runs.inputs, fitted.region()
        chosen = fitted.settings.domain
        if domain is not None:
            chosen = fitted.runs.matched(as_domain(domain), chosen.inputs if chosen else ())
        if chosen is None:
            return cls(box_around(region, inputs), region, inputs, given=False)
        return cls(chosen, region, inputs, given=True)

    def within_the_runs(self) -> Self:
        """In place of a box that nobody asked for, the part of it where the runs lie."""
        if self.given or self.region.avoids(self.points(_PROBES), True).mean() < _NOTICEABLE:
            return self
        within = Within(self.region, self.inputs)
        trial = within.from_unit(np.random.default_rng(0).random((8 * _PROBES, within.dim)))
        # A sliver is too dear to sample, and the box then comes with its warning.
        return replace(self, domain=within) if within.contains(trial).mean() > 1e-3 else self

    @property
    def axes(self) -> tuple[Input, ...] | None:
        """Each input's own measure, or None if the inputs are not independent."""
        return self.domain.inputs if self.domain.is_product else None

    @property
    def words(self) -> str:
        if self.given:
            return "the given domain"
        return "the box around the runs" if self.domain.is_product else "the region of the runs"

    def points(self, count: int, seed: int | np.random.Generator = 0) -> np.ndarray:
        return self.domain.sobol(count, seed)

    def notes(self) -> tuple[str, ...]:
        """Where an average over this measure rests on extrapolation."""
        region, points, notes = self.region, self.points(_PROBES), []
        # Even a good design stops short of the faces, by a few times the gap between runs.
        margin = (region.high - region.low) * min(0.5, 0.05 + 4 / len(region.x))
        beyond = (points < region.low - margin) | (points > region.high + margin)
        # The ends of a category or an angle are arbitrary, so `outside` judges those.
        beyond &= (ordered := [not (kind.levels or kind.period) for kind in region.kinds])
        if (share := beyond.any(axis=1).mean()) > _NOTICEABLE:
            names = listed(np.compress(beyond.any(axis=0), self.inputs))
            notes.append(
                f"About {share:.0%} of {self.words} lies well beyond the runs, in {names}. "
                f"The model extrapolates there."
            )
        within = np.where(ordered, np.clip(points, region.low, region.high), points)
        share = region.outside(within).mean()
        if share > _NOTICEABLE and region.relations:
            notes.append(
                f"In the runs, {region.ties(self.inputs)}, which {self.words} "
                f"ignores. Averages over it rest on extrapolation, and the shares of those inputs "
                f"are arbitrary."
            )
        elif share > _NOTICEABLE:
            notes.append(
                f"About {share:.0%} of {self.words} lies in corners or holes that the runs avoid. "
                f"The model extrapolates there."
            )
        return tuple(notes)


def box_around(region: Region, inputs: tuple[str, ...]) -> Domain:
    laws = (kind.spanning(column) for kind, column in zip(region.kinds, region.x.T, strict=True))
    return Independent(tuple(laws), inputs)
