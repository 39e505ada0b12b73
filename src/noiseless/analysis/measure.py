"""The measure over which a model is averaged, and how far the runs speak for it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..data.inputs import Input, spanning
from ..data.region import Region
from ..domains import Domain, Independent, as_domain
from ..model.fitted import Fitted
from ..wording import listed

_PROBES = 2048
_NOTICEABLE = 0.02  # the share of the measure that may lie away from the runs without a note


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
        inputs, region = fitted.runs.inputs, Region(fitted.runs.x[fitted.used])
        chosen = fitted.settings.domain
        if domain is not None:
            chosen = fitted.runs.matched(as_domain(domain))
        if chosen is None:
            return cls(box_around(region, inputs), region, inputs, given=False)
        return cls(chosen, region, inputs, given=True)

    @property
    def axes(self) -> tuple[Input, ...] | None:
        """Each input's own measure, or None if the inputs are not independent."""
        return self.domain.inputs if self.domain.is_product else None

    @property
    def words(self) -> str:
        return "the given domain" if self.given else "the box around the runs"

    def points(self, count: int, seed: int | np.random.Generator = 0) -> np.ndarray:
        return self.domain.sobol(count, seed)

    def notes(self) -> tuple[str, ...]:
        """Where an average over this measure rests on extrapolation."""
        region, points, notes = self.region, self.points(_PROBES), []
        # Even a good design stops short of the faces, by a few times the gap between runs.
        margin = (region.high - region.low) * min(0.5, 0.05 + 4 / len(region.x))
        beyond = (points < region.low - margin) | (points > region.high + margin)
        if (share := beyond.any(axis=1).mean()) > _NOTICEABLE:
            names = listed(np.compress(beyond.any(axis=0), self.inputs))
            notes.append(
                f"About {share:.0%} of {self.words} lies well beyond the runs, in {names}. "
                f"The model extrapolates there."
            )
        share = region.outside(np.clip(points, region.low, region.high)).mean()
        if share > _NOTICEABLE and len(region.thin_directions):
            tied = np.compress(region.tied, self.inputs)
            notes.append(
                f"In the runs, {listed(tied)} are tied by a linear relation, which {self.words} "
                f"ignores. Averages over it rest on extrapolation, and the shares of those inputs "
                f"are arbitrary."
            )
        elif share > _NOTICEABLE:
            notes.append(
                f"About {share:.0%} of {self.words} lies in corners that the runs avoid. "
                f"The model extrapolates there."
            )
        return tuple(notes)


def box_around(region: Region, inputs: tuple[str, ...]) -> Domain:
    return Independent(tuple(map(spanning, region.low, region.high)), inputs)
