"""How far the runs reach into each input's law. Past that, a model only supposes.

An output that is a plane in every run may turn sharply just past the last of them, as when a second
mode of failure takes over. No error bar can see that, so what lies there counts as unknown.
"""

from dataclasses import dataclass
from itertools import repeat
from typing import Any, cast

import numpy as np
from scipy import special

from ..data.inputs import Input, LogUniform, Uniform
from ..data.kinds import Integer
from ..domains import Domain

_PAST_THE_LAST = 0.2  # in normal scores: how far into a tail a run speaks for
_SAMPLE = 512


def usual_gap(runs: int) -> float:
    """The share of a range by which even a good design may stop short of its end."""
    return min(0.5, 0.05 + 4 / runs)


def stratum(runs: int) -> float:
    """The most by which Sobol points or a Latin hypercube stop short of it, and at most an eighth.

    A bound forgives no more than this, since that is as far as its runs may lie apart.
    """
    return 0.5 ** max(runs.bit_length() - 1, 3)


@dataclass(frozen=True, eq=False)
class Reach:
    """Of one input."""

    law: Input
    column: np.ndarray  # its values in the runs
    below: float = 0.0  # the probability that lies past them on each side
    above: float = 0.0
    unrun: tuple[float, ...] = ()  # the codes of levels

    @property
    def beyond(self) -> float:
        """The probability of all that they do not reach."""
        codes, chances = self.law.quadrature(1) if self.unrun else ((), np.empty(0))
        return min(self.below + self.above + chances[np.isin(codes, self.unrun)].sum(), 1.0)

    def range_of_choice(self) -> Input:
        """The law of a range, cut short at the runs wherever they do not reach its end."""
        law, x = self.law, np.clip(self.column, *self.law.ends)
        if law.is_random or not 0 < self.beyond < 1:
            return law
        if law.levels:
            return law.spanning(self.column[law.contains(self.column)])
        low = float(x.min()) if self.below else law.ends[0]
        high = float(x.max()) if self.above else law.ends[1]
        if low < high and isinstance(law, Uniform | LogUniform | Integer):
            return cast(Any, type(law))(low, high)
        return law.spanning(x)


def reaches(domain: Domain, runs: np.ndarray, gap: float) -> list[Reach]:
    """For each input of a domain that has `inputs`."""
    sample = domain.sobol(_SAMPLE).T if domain.is_cut else [None] * domain.dim
    return list(map(reach_of, domain.inputs, runs.T, repeat(gap), sample))


def reach_of(law: Input, column: np.ndarray, gap: float, sample: np.ndarray | None = None) -> Reach:
    """An end of a range counts as reached if no more than the share `gap` lies past the runs.

    A `sample` of the input shows how little a constraint leaves there.
    """
    ends = np.array([column.min(), column.max()])
    if law.levels:
        unrun = np.setdiff1d(law.quadrature(1)[0], column)
        return Reach(law, column, unrun=tuple(unrun.tolist()))
    if law.period:  # it has no ends, and an error bar sees an empty arc
        return Reach(law, column)
    if law.is_random:
        scores = law.to_score(ends) * [1, -1] - _PAST_THE_LAST
        return Reach(law, column, *special.ndtr(scores).tolist())
    if law.is_pinned:
        margin = usual_gap(len(column)) * np.ptp(ends)
        value = law.ends[0]
        return Reach(law, column, float(value < ends[0] - margin), float(value > ends[1] + margin))
    unit = law.to_unit(np.clip(ends, *law.ends))
    # A run speaks for the whole of its own number's share.
    shares = np.array([unit[0], 1 - unit[1]]) - 0.5 / (law.steps or np.inf)
    gap = 0 if 0 < law.steps <= len(column) else gap
    left = shares if sample is None else np.mean([sample < ends[0], sample > ends[1]], axis=1)
    return Reach(law, column, *np.where(left > gap + 1e-12, shares, 0).tolist())
