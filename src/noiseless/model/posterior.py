"""Outputs that were fitted together, in the user's units and with calibrated uncertainty."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..compute.doubledouble import rounded
from ..compute.expression import Expression, hypot, maximum, minimum
from ..compute.threads import slices
from ..data.conditions import Conditions, filled, idle
from ..expansions.base import Expansion, excess
from ..expansions.covariance import Covariance
from ..expansions.lowered import Step, applied, joined
from ..expansions.spectrum import LearnedSpectrum
from ..expansions.structure import Structure
from ..expansions.transform import Transform
from . import factors
from .error_bars import ErrorBars

DEVIATIONS_95 = NormalDist().inv_cdf(0.975)  # from the middle of a 95% interval to either end

_VALUES_PER_BLOCK = 2**22

Pooling = Callable[[np.ndarray], np.ndarray]  # of an array's columns, one for each output
# (C, gain, rest): the error is gain times a field of covariance C, plus an independent rest whose
# size alone is known. Gain and rest are pooled over the outputs.
ErrorParts = tuple[Covariance, np.ndarray, np.ndarray]


class Branches(NamedTuple):
    """The truth at k points as a mixture of normal laws. Each is (branches, k)."""

    chances: np.ndarray
    values: np.ndarray
    std: np.ndarray


@dataclass(frozen=True)
class Damping:
    """The identity from `low` to `high`. Beyond them it levels off smoothly, within `margin`."""

    low: float
    high: float
    margin: float
    doubt: float = factors.HELD_BACK  # the share of what it takes off that counts as a deviation

    def _beyond(self, z: np.ndarray) -> np.ndarray:
        return np.clip((z - np.clip(z, self.low, self.high)) / self.margin, -1e100, 1e100)

    def __call__(self, z: np.ndarray) -> np.ndarray:
        t = self._beyond(z)
        return np.clip(z, self.low, self.high) + self.margin * t / np.hypot(1, t)

    def slope(self, z: np.ndarray) -> np.ndarray:
        return np.hypot(1, self._beyond(z)) ** -3

    def formula(self, z: Expression) -> Expression:
        within = minimum(maximum(z, self.low), self.high)
        t = (z - within) / self.margin
        return within + self.margin * t / (1 + t * t).sqrt()


@dataclass(frozen=True, eq=False)
class Posterior:
    """An expansion of the transformed outputs, and its error bars. Results are (k, m)."""

    expansion: Expansion
    transform: Transform
    error_bars: ErrorBars
    limits: np.ndarray | None = None  # (2, d): beyond these inputs the prediction is held
    damping: Damping | None = None  # holds back an expansion that runs far past every run
    bounds: tuple[float, float] | None = None  # which no prediction or interval passes
    conditions: Conditions = ()  # on the inputs that apply at some levels only

    def column(self, k: int) -> "Posterior":
        """Of one of its outputs, at a cost that does not grow with the others."""
        if len(self.error_bars.floor) == 1:
            return self
        expansion, error_bars = self.expansion.column(k), self.error_bars.column(k)
        return replace(self, expansion=expansion, error_bars=error_bars)

    def _filled(self, x: np.ndarray) -> np.ndarray:
        return filled(x, self.conditions)

    def _lowered_filled(self, x: Step) -> Step:
        columns = list(x) if self.conditions else [x]
        for each in self.conditions:
            columns[each.input] = applied(each.formula, columns[each.input], x[each.switch])
        return joined(*columns)

    def _held(self, x: np.ndarray) -> np.ndarray:
        if self.limits is None:
            return x
        return np.minimum(np.maximum(x, self.limits[0]), self.limits[1])

    def transformed(self, x: np.ndarray) -> np.ndarray:
        """The predictions before the transform is undone."""
        z = self.expansion.values(self._held(self._filled(x)))
        return self.damping(z) if self.damping else z

    def values(self, x: np.ndarray) -> np.ndarray:
        return self._output(self.transformed(x))

    def _output(self, z: np.ndarray) -> np.ndarray:
        y = self.transform.back(z)
        return np.clip(y, *self.bounds) if self.bounds else y

    def gradient(self, x: np.ndarray) -> np.ndarray:
        held = self._held(self._filled(x))
        is_followed = (held == x) & ~idle(x, self.conditions)
        slopes = self.expansion.gradient(held) * is_followed[:, None]
        if not (self.damping or self.transform.unit or self.bounds):
            return slopes
        z = self.expansion.values(held)
        rate, z = (self.damping.slope(z), self.damping(z)) if self.damping else (1, z)
        is_free = self._output(z) == self.transform.back(z)
        return slopes * (is_free * rate * self.transform.slope(z))[:, :, None]

    def lowered(self, x: Step) -> Step:
        return self._lowered_output(self._lowered_transformed(self._lowered_filled(x)))

    def _lowered_free(self, x: Step) -> Step:
        """The expansion's values at the held point, before any damping."""
        held = x if self.limits is None else joined(*map(_clipped, x, *self.limits.tolist()))
        return self.expansion.lowered(held)

    def _lowered_transformed(self, x: Step) -> Step:
        z = self._lowered_free(x)
        return applied(self.damping.formula, z) if self.damping else z

    def _lowered_output(self, z: Step) -> Step:
        y = applied(self.transform.formula, z)
        return _clipped(y, *self.bounds) if self.bounds else y

    def _lowered_spread(self, x: Step, variance: Step) -> Step:
        total = self.error_bars.lowered(x, variance)
        z = self._lowered_free(x)
        if self.damping:
            damped, doubt = self._lowered_transformed(x), self.damping.doubt
            total = applied(lambda t, a, b: hypot(t, doubt * (a - b)), total, z, damped)
        if self.limits is not None:
            total = applied(lambda t, a, b: hypot(t, a - b), total, z, self.expansion.lowered(x))
        return total

    def lowered_std(self, x: Step) -> Step:
        x = self._lowered_filled(x)
        stretch = applied(self.transform.slope_formula, self._lowered_transformed(x))
        spread = self._lowered_spread(x, self.expansion.lowered_variance(x))
        return applied(lambda a, b: a * abs(b), spread, stretch)

    def lowered_interval(self, x: Step, deviations: float) -> tuple[Step, Step]:
        x = self._lowered_filled(x)
        below, above, variance = self.expansion.lowered_straddle(x, _tail(deviations))
        steps = self._lowered_transformed(x), self._lowered_spread(x, variance)
        a = self._lowered_output(applied(lambda z, s, to: z + to - deviations * s, *steps, below))
        b = self._lowered_output(applied(lambda z, s, to: z + to + deviations * s, *steps, above))
        return applied(minimum, a, b), applied(maximum, a, b)

    def cost(self) -> float:
        return self.expansion.cost()

    def structure(self, x: np.ndarray) -> Structure:
        """What means and Sobol indices can use of its form, where x are typical points."""
        inner = self.expansion.structure()
        is_plain = self.transform == Transform() and not self.damping and not self.conditions
        if is_plain and np.array_equal(self.values(x), self.expansion.values(x)):  # and unclipped
            return inner
        # A curved function of a sum of products is not one.
        return Structure(inner.regularity, rounding=self._stretch(x).mean(axis=0) * inner.rounding)

    def spectrum(self) -> LearnedSpectrum:
        return self.expansion.spectrum()

    @np.errstate(over="ignore", invalid="ignore")  # far from the runs a variance has no bound
    def spread(self, x: np.ndarray) -> np.ndarray:
        """The standard deviation before the transform is undone."""
        x = self._filled(x)
        return self._spread(x, self.expansion.variance(x))

    def _spread(
        self, x: np.ndarray, variance: np.ndarray, z: np.ndarray | None = None
    ) -> np.ndarray:
        calibrated = self.error_bars.calibrated(x, np.nan_to_num(variance, nan=np.inf))
        return self.total_spread(x, calibrated, z)

    def total_spread(
        self, x: np.ndarray, calibrated: np.ndarray, z: np.ndarray | None = None
    ) -> np.ndarray:
        """Where a prediction was held back, the truth may lie as far off as the free expansion.

        z is the expansion's values at the held points, if they are at hand.
        """
        total, held = self.error_bars.total(x, calibrated), self._held(x)
        if self.damping:
            z = self.expansion.values(held) if z is None else z
            total = np.hypot(total, self.damping.doubt * (z - self.damping(z)))
        if (beyond := (held != x).any(axis=1)).any():
            change = self.expansion.values(x[beyond]) - self.expansion.values(held[beyond])
            total[beyond] = np.hypot(total[beyond], np.nan_to_num(change, nan=np.inf))
        return total

    def _stretch(self, x: np.ndarray) -> np.ndarray:
        return np.abs(self.transform.slope(self.transformed(x)))

    @np.errstate(over="ignore", invalid="ignore")
    def std(self, x: np.ndarray) -> np.ndarray:
        if self.transform == Transform() and not self.damping:
            return self.spread(x)
        x = self._filled(x)
        (z, variance), held = self.expansion.moments(x), self._held(x)
        if (beyond := (held != x).any(axis=1)).any():
            z[beyond] = self.expansion.values(held[beyond])
        slope = self.transform.slope(self.damping(z) if self.damping else z)
        return self._spread(x, variance, z) * np.abs(slope)

    def interval(self, x: np.ndarray, deviations: float) -> tuple[np.ndarray, np.ndarray]:
        """Beside a jump it runs from the lower side's end to the upper side's."""
        x = self._filled(x)
        with np.errstate(over="ignore", invalid="ignore"):
            below, above, variance = self.expansion.straddle(x, _tail(deviations))
            reach = deviations * self._spread(x, variance)
        z = self.transformed(x)
        a, b = self._output(z + below - reach), self._output(z + above + reach)
        return np.minimum(a, b), np.maximum(a, b)

    @np.errstate(over="ignore", invalid="ignore")
    def branches(self, x: np.ndarray) -> Branches | None:
        """The pieces that the truth may be in, if its one output has any."""
        if (found := self.expansion.branches(x := self._filled(x))) is None:
            return None
        chances, centres, variances = found
        z = self.transformed(x)[:, 0] + centres
        spreads = np.array([self._spread(x, each)[:, 0] for each in variances])
        return Branches(chances, self._output(z), spreads * np.abs(self.transform.slope(z)))

    def error_parts(self, x: np.ndarray, pool: Pooling) -> ErrorParts:
        x = self._filled(x)
        covariance, variance = self.expansion.covariance(x), self.expansion.variance(x)
        whole = np.sqrt(variance + self.error_bars.noise) + 1e-150
        known = np.minimum(np.sqrt(np.maximum(rounded(covariance.diagonal), 0)), whole)
        gains, rests = [], []
        for rows in slices(len(x), 1 + _VALUES_PER_BLOCK // len(self.error_bars.floor)):
            calibrated = self.error_bars.calibrated(x[rows], variance[rows])
            gain, stretch = calibrated / whole[rows, None], self._stretch(x[rows])
            rest = excess(self.total_spread(x[rows], calibrated), gain * known[rows, None])
            gains.append(pool(gain * stretch))
            rests.append(pool(rest * stretch))
        return covariance, np.concatenate(gains), np.concatenate(rests)


def _tail(deviations: float) -> float:
    return NormalDist().cdf(-deviations)


def _clipped(column: Step, low: float, high: float) -> Step:
    """At a tie these choose t, and so keep its slope, as `Posterior.gradient` does."""
    column = applied(lambda t: maximum(low, t), column) if low > -np.inf else column
    return applied(lambda t: minimum(high, t), column) if high < np.inf else column


@dataclass(frozen=True, eq=False)
class Stacked:
    """Posteriors side by side, which see only the inputs listed in `active`."""

    parts: tuple[Posterior, ...]
    active: np.ndarray

    def seen(self, x: np.ndarray) -> np.ndarray:
        return x if len(self.active) == x.shape[1] else x[:, self.active]

    def holding(self, outputs: np.ndarray) -> tuple["Stacked", np.ndarray]:
        """Only the parts that hold these outputs, and the outputs' columns in them."""
        widths = [len(part.error_bars.floor) for part in self.parts]
        holders = np.repeat(np.arange(len(widths)), widths)
        is_wanted = np.bincount(holders[outputs], minlength=len(widths)) > 0
        columns = np.cumsum(is_wanted[holders])[outputs] - 1
        return replace(self, parts=tuple(compress(self.parts, is_wanted))), columns

    def values(self, x: np.ndarray) -> np.ndarray:
        x = self.seen(x)
        if len(self.parts) == 1:
            return self.parts[0].values(x)
        return np.hstack([part.values(x) for part in self.parts])

    def gradient(self, x: np.ndarray) -> np.ndarray:
        slopes = np.hstack([part.gradient(self.seen(x)) for part in self.parts])
        out = np.zeros((*slopes.shape[:2], x.shape[1]))
        out[:, :, self.active] = slopes
        return out

    def lowered(self, x: Step) -> Step:
        return joined(*(part.lowered(x[self.active]) for part in self.parts))

    def std(self, x: np.ndarray) -> np.ndarray:
        return np.hstack([part.std(self.seen(x)) for part in self.parts])

    def interval(self, x: np.ndarray, deviations: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = zip(
            *(part.interval(self.seen(x), deviations) for part in self.parts), strict=True
        )
        return np.hstack(low), np.hstack(high)

    def lowered_interval(self, x: Step, deviations: float) -> tuple[Step, Step]:
        ends = (part.lowered_interval(x[self.active], deviations) for part in self.parts)
        low, high = zip(*ends, strict=True)
        return joined(*low), joined(*high)
