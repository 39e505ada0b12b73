"""How likely an output is to pass a threshold, and the threshold that it passes so often."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..analysis.measure import Measure
from ..analysis.objective import output_index
from ..arguments import number, whole
from ..compute.threads import serial_blas
from ..errors import InputError
from ..model.fitted import Fitted
from ..sampling.distances import chance_of_success
from ..sampling.pool import unit_coordinates
from .output import Output, compared_with
from .risk import Distribution, Probability, Quantile
from .tail import LEVEL, RESOLUTION, Tail

ACCURACY = 0.01  # of the sampling, relative to the probability

_PROBES = 1024
_POINTS = 2**14  # under the histogram, and for the notes
_BINS = 60
_ROUGH = 0.2  # a relative error of the sampling that calls for a note


def probability(
    fitted: Fitted,
    output: str | int | None = None,
    above: float | None = None,
    below: float | None = None,
    domain: Any = None,
    seed: int = 0,
) -> Probability:
    """See `Surrogate.probability`."""
    column, (threshold, is_above) = output_index(fitted.runs.outputs, output), limit(above, below)
    measure = Measure.of(fitted, domain).within_the_runs()
    tail = rarer_tail(fitted, column, threshold, measure, ACCURACY, whole(seed, "seed", 0))
    risk = probability_of(tail, threshold, is_above, measure)
    return replace(risk, notes=(*risk.notes, *measure.notes()))


def limit(above: float | None, below: float | None) -> tuple[float, bool]:
    """The threshold, and whether the event lies above it."""
    if (above is None) == (below is None):
        raise InputError(
            "give one threshold, as above or as below. For the chance of leaving a band, ask for "
            "each side and add them"
        )
    name, value = ("below", below) if above is None else ("above", above)
    if not (isinstance(value, int | float | np.integer | np.floating) and np.isfinite(value)):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    return float(value), above is not None


def rarer_tail(
    fitted: Fitted, column: int, threshold: float, measure: Measure, accuracy: float, seed: int
) -> Tail:
    """The side of the threshold that holds less, since only a small chance has relative digits."""
    lower = compared_with(threshold, fitted, column)
    is_below = lower.values(measure.points(_PROBES)) <= lower.threshold(threshold)
    output = replace(lower, upper=bool(is_below.mean() > 0.5))
    with serial_blas():
        return Tail.beyond(output, measure.domain, output.threshold(threshold), accuracy, seed)


def probability_of(tail: Tail, threshold: float, above: bool, measure: Measure) -> Probability:
    with serial_blas():
        value, low, high, sampling = tail.estimate()
    if not np.ptp(runs := tail.output.of_runs):
        # A constant fits without error, and only the number of runs speaks for it.
        high = 1 - (1 - LEVEL) ** (1 / len(runs))
    if above != tail.output.upper:
        value, low, high = 1 - value, 1 - high, 1 - low
    return Probability(
        value=value,
        low=low,
        high=high,
        output=tail.output.name,
        domain=measure.words,
        distribution=_distribution(tail, measure),
        notes=_notes(tail, threshold),
        threshold=threshold,
        above=above,
        sampling_error=sampling,
    )


def quantile(
    fitted: Fitted, level: float, output: str | int | None = None, domain: Any = None, seed: int = 0
) -> Quantile:
    """See `Surrogate.quantile`."""
    level, column = number(level, "level", 0, 1), output_index(fitted.runs.outputs, output)
    if (chance := min(level, 1 - level)) < 9.9 * RESOLUTION:
        raise InputError(f"level must be at least {10 * RESOLUTION:g} from 0 and 1, not {level!r}")
    measure, own = Measure.of(fitted, domain).within_the_runs(), Output(fitted, column, level > 0.5)
    with serial_blas():
        tail = Tail.holding(own, measure.domain, chance, ACCURACY, whole(seed, "seed", 0))
        ends = (
            _farthest(lambda z: tail.estimate(z).high >= chance, tail, -1),
            _farthest(lambda z: tail.estimate(z).low < chance, tail, 1),
        )
    value, (low, high) = float(own.in_units(tail.threshold)), np.sort(own.in_units(np.array(ends)))
    return Quantile(
        value=value,
        low=float(low),
        high=float(high),
        output=own.name,
        domain=measure.words,
        distribution=_distribution(tail, measure),
        notes=(*_notes(tail, value), *measure.notes()),
        level=level,
    )


def _farthest(is_plausible: Callable[[float], bool], tail: Tail, side: int) -> float:
    """Where to one side of the tail's threshold the quantile can no longer lie.

    The bisection is in the logarithm of the distance, since the bounds may be of any width.
    """
    near, far = tail.threshold, tail.extremes[side > 0]
    inner = max(np.spacing(abs(near)), 1e-12 * np.ptp(tail.output.values_at_runs))
    outer = max(abs(far - near), inner)
    for _ in range(14):
        middle = np.sqrt(inner) * np.sqrt(outer)
        inner, outer = (middle, outer) if is_plausible(near + side * middle) else (inner, middle)
    return float(near + side * outer)


def _distribution(tail: Tail, measure: Measure) -> Distribution:
    output = tail.output
    y = output.in_units(output.values(measure.points(_POINTS)))
    low, high = np.quantile(y, [1e-3, 1 - 1e-3])
    if high - low < 1e-12 * abs(low) + 1e-150:
        low, high = low + (abs(low) or 1) * np.array([-0.5, 0.5])
    counts, edges = np.histogram(y, _BINS, (low, high))
    least = max(tail.chance / 30, RESOLUTION) if tail.chance else 1e-4
    chances = np.union1d(np.geomspace(least, 0.5, 100), np.linspace(0.5, 0.9, 20))
    values = output.in_units(tail.quantile(chances))
    return Distribution(edges, counts / len(y) / np.diff(edges), values, chances, output.upper)


def _notes(tail: Tail, threshold: float) -> tuple[str, ...]:
    """What the figure rests on, where that is not the runs."""
    output, notes = tail.output, []
    name, runs = output.name, output.of_runs
    if not np.ptp(runs):
        return (f"{name} is the same in every run, which says little of what lies between them.",)
    if not np.isfinite(tail.threshold):
        return (f"The fit's `bounds` or `transform` keep {name} to one side of {threshold:g}.",)
    if tail.chance and not runs.min() <= threshold <= runs.max():
        notes.append(
            f"No run reaches {threshold:.6g}; {name} ranges from {runs.min():.6g} to "
            f"{runs.max():.6g} in them. The figure rests on extrapolation."
        )
    if tail.chance and tail.estimate().sampling_error > _ROUGH * tail.chance:
        notes.append("The event is hard to sample, so even the bounds are rough.")
    return (*notes, *_where_runs_failed(tail))


def _where_runs_failed(tail: Tail) -> list[str]:
    """A simulator that breaks down often does so where the design does too."""
    fitted, x = tail.output.fitted, tail.output.fitted.runs.x
    lost = fitted.left_out & np.isfinite(x).all(axis=1)
    lost &= ~fitted.used | np.isnan(fitted.runs.y[:, tail.output.column])
    if not lost.any():
        return []
    rows = np.flatnonzero(np.isfinite(tail.z))[:_POINTS]
    unit = unit_coordinates(tail.domain, tail.x[rows], x[fitted.used & ~lost], x[lost])
    weights = tail.weights.ravel()[rows]
    share = weights @ (chance_of_success(*unit) < 0.5) / weights.sum()
    return [
        f"The simulator gave no result in {lost.sum()} of {len(x)} runs. Their surroundings hold a "
        f"probability of about {share:.1g}, and there the model's predictions stand in for it."
    ]
