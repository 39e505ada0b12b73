"""A response that rests on a plateau, continued through it by a function that changes sign there.

Runs on the plateau tell only that function's sign, and the others its size too (Tobin 1958). A
force of contact rises as a power of the overlap, so the power is learned with the kernel. If the
response leaves the plateau by a jump, the sizes say nothing of the edge, and only signs are used.
"""

from dataclasses import dataclass, replace

import numpy as np
from propcache.api import cached_property

from ..expansions.base import Expansion, rms
from ..kernels import Matern, Warp
from ..kernels.charts import Chart
from ..region.neighbours import gaps
from .locations import RunLocations
from .sides import BLUR, LENGTHS, Attempt, Side, climbed, placed, propagated, side_of

_MOST_RUNS = 75  # of each side near the other, and as many again that are spread out
_ROUNDS = 4
_AT_THE_EDGE = 16  # probes
_SURE = 4.0  # deviations
_CLEARLY = 3.0  # nats by which the sizes must speak against a jump
# The parameters after the lengths: the greatest size, the power, and the noise of a size.
_START, _LEAST, _MOST = (0.3, 1, 3e-3), (1e-3, 0.2, 1e-6), (1e3, 2.3, 1)
# Deviations of the power's logarithm: in the prior, and once learned. The second is empirical. It
# does not fall with more runs, since a curved function can mimic another power.
_USUAL, _DOUBT = 0.5, 0.2


def continued(
    sites: RunLocations, is_off: np.ndarray, heights: np.ndarray
) -> tuple[Expansion, float]:
    """From whether each run is off the plateau and, if so, its height above the threshold.

    It is positive off the plateau, on no particular scale, and its variance is in its own units.
    With it comes a further deviation, which that variance leaves out.
    """
    rows, scaling = _witnesses(sites, is_off), sites.scaling
    x, signs, known = sites.x[rows], np.where(is_off[rows], 1.0, -1.0), heights[rows] > 0
    choices = scaling.plainest_warps
    jump = side_of(x, signs, choices, scaling.charts)
    if known.any():
        sizes = np.where(known, heights[rows] / heights.max(), np.nan)
        fits = (Censored(x, signs, sizes, warps, scaling.charts) for warps in choices)
        best = max(fits, key=lambda each: each.evidence)
        alone = replace(best, x=x[known], signs=signs[known], sizes=sizes[known])
        if best.evidence > jump.evidence + alone.evidence + _CLEARLY:
            return best.expansion, best.doubt(sites.probes)
    return jump.expansion(x), 0.0


def _witnesses(sites: RunLocations, is_off: np.ndarray) -> np.ndarray:
    places, kept = sites.scaling.spatial(sites.unit), [sites.spread_out(2 * _MOST_RUNS)]
    for own in is_off, ~is_off:
        nearest = np.argsort(gaps(places[own], places[~own]), kind="stable")
        kept.append(np.flatnonzero(own)[nearest[:_MOST_RUNS]])
    return np.unique(np.concatenate(kept))


@dataclass(frozen=True, eq=False)
class Censored:
    """A Gaussian process with these signs at x, and a power of these sizes where they are known."""

    x: np.ndarray
    signs: np.ndarray
    sizes: np.ndarray  # up to 1, or NaN
    warps: tuple[Warp, ...]
    charts: tuple[Chart, ...]

    def _at(self, parameters: np.ndarray, start: Side | None) -> Side:
        """Its evidence is that of the sizes themselves, with a prior on the parameters."""
        lengths, (greatest, power, noise) = np.split(parameters, [dim := len(self.warps)])
        kernel, blur = placed(Matern(2.5, lengths), self.warps, self.charts), BLUR / lengths.min()
        values = greatest * self.sizes**power
        noises = np.clip(values / _SURE, _LEAST[-1], noise)  # no noise may hide a run's side
        side = propagated(kernel, self.x, self.signs, blur, start, values, noises)
        log_jacobian = np.nansum(np.log(power * values / self.sizes))
        unusual = np.append(np.log(lengths / dim**0.5) / 2, np.log(power) / _USUAL)
        return side._replace(evidence=side.evidence + log_jacobian - unusual @ unusual / 2)

    @cached_property
    def _likeliest(self) -> tuple[Side, np.ndarray]:
        *each, greatest, power, noise = np.eye((dim := len(self.warps)) + 3)
        every = np.sum(each, axis=0)
        steps = every, greatest, np.log2(1.5) * power, 2 * noise, every - greatest, *each, power / 8
        moves = [Attempt((2**step, 2**-step), 0.1) for step in steps] * _ROUNDS
        ends = zip((dim**0.5, *LENGTHS), (_START, _LEAST, _MOST), strict=True)
        start, least, most = (np.append([length] * dim, rest) for length, rest in ends)
        return climbed(self._at, self._at(start, None), start, moves, least, most)

    @property
    def evidence(self) -> float:
        return self._likeliest[0].evidence

    @cached_property
    def expansion(self) -> Expansion:
        return self._likeliest[0].expansion(self.x)

    def doubt(self, probes: np.ndarray) -> float:
        """By how much another power would change it at the edge. Elsewhere no sign would change."""
        (side, parameters), probes = self._likeliest, np.vstack([probes, self.x])
        edge = probes[np.argsort(np.abs(self.expansion.values(probes)[:, 0]))[:_AT_THE_EDGE]]
        steps = np.outer([-_DOUBT, _DOUBT], np.eye(len(parameters))[-2])
        low, high = (self._at(parameters * np.exp(each), side).expansion(self.x) for each in steps)
        return float(rms(high.values(edge) - low.values(edge))[0] / 2)
