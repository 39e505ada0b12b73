"""Interpolating along curves, and so bringing those of a long table to common abscissae."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...data.fields import FEWEST_RUNS
from ...expansions.base import rms
from ...expansions.spline import Coordinate, Spline
from ..locations import STEEP

_DEGREES = (1, 3, 5, 7, 9)
_TUNED_DEGREE = 5
_PERIOD = 6  # of the points that are held out together; a spline forgets a gap within a few knots
_CLEARLY = 1.2  # the factor by which a spline must beat the plainer ones
_SAMPLED = 24  # curves
_SAME_TIME = 1e-12  # of the largest: two abscissae that differ by the rounding of a sum of steps
_SHARED = 0.8  # of the cells between each curve's ends
_REACH = 3  # steps; random abscissae leave a longer gap at an end one time in twenty
_MOST_KNOTS = 4000


class Curve(NamedTuple):
    t: np.ndarray  # rising
    values: np.ndarray  # (len(t), m)


@dataclass(frozen=True)
class Interpolation:
    degree: int
    coordinate: Coordinate

    @classmethod
    def best_for(cls, curves: Sequence[Curve], ends: bool = False) -> Self:
        """By the error at held-out points, and with `ends` also at each curve's first and last."""
        best, least = None, np.inf
        for coordinate in _coordinates(curves):
            for option in (cls(degree, coordinate) for degree in _DEGREES):
                error = option.error(curves, ends)
                if best is None or _CLEARLY * error < least:
                    best, least = option, error
        assert best
        return best

    def __call__(self, t: np.ndarray, values: np.ndarray) -> Spline:
        return Spline.through(t, values, self.degree, self.coordinate)

    def error(self, curves: Sequence[Curve], ends: bool = False) -> float:
        kept = slice(None) if ends else slice(1, -1)
        return float(rms(np.concatenate([self.misses(each)[kept] for each in curves])))

    def misses(self, curve: Curve) -> np.ndarray:
        """The RMS error at each point when it is held out."""
        errors, phase = np.empty(len(curve.t)), np.arange(len(curve.t)) % _PERIOD
        for held in (phase == k for k in np.unique(phase)):
            predicted = self(curve.t[~held], curve.values[~held]).values(curve.t[held])
            errors[held] = rms((predicted - curve.values[held]).T)
        return errors


def _coordinates(curves: Sequence[Curve]) -> Iterator[Coordinate]:
    """Linear; then logarithmic, from zero as for frequencies or from the start of a transient.

    A steep start from zero is a fast transient or a root, as in diffusion. They differ between the
    first two points, so both are tuned, and the rest of the curves can tell which it is.
    """
    low, high = float(min(t[0] for t, _ in curves)), float(max(t[-1] for t, _ in curves))
    step = float(np.median([t[1] for t, _ in curves])) - low
    yield Coordinate(low, high - low)
    if 0 < 3 * low < high:
        yield Coordinate(0.0, low, log=True)
    yield Coordinate(low - step, step, log=True)
    if low == 0 and _start_steeply(curves):
        yield Coordinate(0.0, high, power=0.5)
        yield _tuned(curves, lambda share: Coordinate(-share * step, share * step, log=True))
        yield _tuned(curves, lambda power: Coordinate(0.0, high, power=power))


def _start_steeply(curves: Sequence[Curve]) -> bool:
    slopes = [rms(np.diff(values, axis=0).T) / np.diff(t) for t, values in curves]
    return sum(each[0] for each in slopes) > STEEP * sum(each.mean() for each in slopes)


def _tuned(curves: Sequence[Curve], family: Callable[[float], Coordinate]) -> Coordinate:
    """Without each curve's first point, which is left to test the outcome."""
    from scipy.optimize import minimize_scalar  # slow to import

    def squared_error(parameter: float) -> float:
        return (Interpolation(_TUNED_DEGREE, family(parameter)).error(curves) / size) ** 2

    curves = [Curve(t[1:], values[1:]) for t, values in curves]
    size = max(np.ptp(values) for _, values in curves)
    return family(float(minimize_scalar(squared_error, bounds=(0.05, 1), method="bounded").x))


def on_common_abscissae(t: np.ndarray, z: np.ndarray, rows: list[np.ndarray]) -> tuple[Curve, bool]:
    """A column for each run, given its rows, with NaN where it has no value; and whether the values
    are interpolated. Abscissae that few runs reach are left out.
    """
    levels, level = np.unique(t, return_inverse=True)
    is_new = np.append(True, np.diff(levels) > _SAME_TIME * np.abs(levels).max())
    levels, level = levels[is_new], (np.cumsum(is_new) - 1)[level]
    if is_shared := len(t) >= _SHARED * sum(np.ptp(level[own]) + 1 for own in rows):
        knots, table = levels, np.full((len(levels), len(rows)), np.nan)
        for run, own in enumerate(rows):
            table[level[own], run] = z[own]
    else:
        firsts = (own[np.unique(level[own], return_index=True)[1]] for own in rows)
        knots, table = _resampled([Curve(t[own], z[own, None]) for own in firsts])
    reached = np.isfinite(table).sum(axis=1) >= FEWEST_RUNS
    return Curve(knots[reached], table[reached]), not is_shared


def _resampled(curves: list[Curve]) -> Curve:
    """At abscissae that are spread as the curves' own are, and a little more closely."""
    pooled = np.concatenate([t for t, _ in curves])
    count = min(3 * max(len(t) for t, _ in curves) // 2, _MOST_KNOTS)
    # Curves that share a first or last point would otherwise crowd the knots there.
    knots = np.unique(np.quantile(np.unique(pooled), np.linspace(0, 1, count)))
    long_enough = {run: curve for run, curve in enumerate(curves) if len(curve.t) > _REACH}
    sample = list(long_enough.values())[:: 1 + len(long_enough) // _SAMPLED]
    interpolation = Interpolation.best_for(sample, ends=True)
    table = np.full((len(knots), len(curves)), np.nan)
    for run, (t, values) in long_enough.items():
        # A curve that stops a few steps short of the others is continued. Another has ended early.
        start = knots[0] if t[0] - knots[0] <= t[_REACH] - t[0] else t[0]
        stop = knots[-1] if knots[-1] - t[-1] <= t[-1] - t[-1 - _REACH] else t[-1]
        within = (start <= knots) & (knots <= stop)
        table[within, run] = interpolation(t, values).values(knots[within])[:, 0]
    return Curve(knots, table)
