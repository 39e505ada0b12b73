"""Thresholds on a plateau of the runs, as in "does it yield at all?".

A model of the values cannot place those. Its ripples lie to either side of the threshold, and a
normal error gives each side an even chance however small it is.
"""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from propcache.api import cached_property

from ..compute.threads import serial_blas
from ..data.conditions import filled
from ..expansions.composite.reduced import Reduced
from ..expansions.transform import Transform
from ..learning.assessment.error_bars import rounding_of
from ..learning.candidates.pieces.guesses import WITNESSES, plateaus
from ..learning.continuation import continued
from ..learning.locations import RunLocations
from ..model.error_bars import ErrorBars
from ..model.fitted import Fitted
from ..model.posterior import Posterior
from ..region.probes import typical_points

_PROBES = 2048


@dataclass(frozen=True, eq=False)
class Plateau:
    level: float
    runs: int  # that rest on it
    threshold: float
    sites: RunLocations
    y: np.ndarray

    @cached_property
    def margin(self) -> Posterior:
        """Of a function that crosses the threshold where the output does."""
        y, threshold, unit = self.y, self.threshold, np.ptp(self.y)
        sign = 1.0 if self.level <= threshold else -1.0
        is_off = (y > threshold) == (sign > 0)
        sites = replace(self.sites, probes=typical_points(self.sites.region, _PROBES))
        with serial_blas():
            expansion, doubt = continued(sites, is_off, sign * (y - threshold))
        in_units = Reduced(expansion, np.array([[sign * unit]]), np.array([threshold]))
        bars = ErrorBars(np.array([unit]), unit * doubt + rounding_of(y[:, None]))
        return Posterior(in_units, Transform(), bars, conditions=sites.conditions)

    def restated(self, own: np.ndarray, x: np.ndarray, deviations: float) -> np.ndarray:
        """A model's value at one point and its interval, each moved to the margin's side."""
        found = np.ravel([self.margin.values(x), *self.margin.interval(x, deviations)])
        is_above = found > self.threshold
        moved = np.where(is_above == (self.level > self.threshold), self.level, found)
        value, low, high = np.where(is_above == (own > self.threshold), own, moved)
        return np.array([value, min(low, value), max(high, value)])

    def words(self, name: str) -> str:
        return (
            f"{name} is exactly {self.level:g} in {self.runs} runs, so the answer rests on a model "
            f"of where that plateau ends. An output that passes through the threshold, as a margin "
            f"does, would tell more from each run."
        )


_known: "WeakKeyDictionary[Fitted, dict[tuple[int, float], Plateau | None]]" = WeakKeyDictionary()


def plateau_at(threshold: float, fitted: Fitted, column: int) -> Plateau | None:
    """One that is within the model's error of the threshold, if other runs lie past that."""
    known = _known.setdefault(fitted, {})
    if (key := (column, threshold)) not in known:
        known[key] = _plateau(threshold, fitted, column)
    return known[key]


def _plateau(threshold: float, fitted: Fitted, column: int) -> Plateau | None:
    rows, part = fitted.has_results([column]), fitted.posterior_of(column)
    x, y = (
        filled(fitted.response.seen(fitted.runs.x[rows]), part.conditions),
        fitted.runs.y[rows, column],
    )
    error = np.ravel(fitted.report.absolute_error)[column]
    is_near = np.abs(y - threshold) <= max(error, np.spacing(abs(threshold)))
    if is_near.sum() < WITNESSES or (y > threshold).all() or (y <= threshold).all():
        return None
    kinds = tuple(fitted.runs.kinds[k] for k in fitted.response.active)
    sites = RunLocations(x, x[:0], fitted.settings.seed, kinds, part.conditions)
    if not (near := [on for on in plateaus(sites, y) if is_near[on].all()]):
        return None
    on = max(near, key=np.count_nonzero)
    return Plateau(float(y[on][0]), int(on.sum()), threshold, sites, y)
