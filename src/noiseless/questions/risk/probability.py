"""How likely an output is to pass a threshold, and the threshold that it passes so often."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from propcache.api import cached_property

from ...arguments import number, position_of, whole
from ...compute.threads import serial_blas
from ...errors import InputError
from ...model.fitted import Fitted
from ...model.measure import Measure
from ...model.posterior import DEVIATIONS_95
from ...wording import listed
from ..output import Continued, InUnits, Output, Quantity
from ..plateau import plateau_at
from .event import Event, Mode
from .likeliest import likeliest
from .result import Distribution, Probability, Quantile
from .system import margin_of
from .tail import NEARLY, RESOLUTION, Estimate, Tail
from .unreached import Unreached

ACCURACY = 0.01  # of the sampling, relative to the probability

_PROBES = 1024
_POINTS = 2**14  # under the histogram, and for the notes
_BINS = 60
_NOTICEABLE = 0.25  # of the probability: what may lie past the runs without a note
_ROUGH = 0.2  # a relative error of the sampling that calls for a note


def probability(fitted: Fitted, event: Event, domain: Any = None, seed: int = 0) -> Probability:
    """See `Surrogate.probability`."""
    modes = event.on(fitted.runs.outputs)
    measure, columns = Measure.of(fitted, domain).within_the_runs(), [m.output for m in modes]
    question = Question(measure, modes, event.when, whole(seed, "seed", 0))
    risk = question.answer(_unreached(measure, columns))
    return replace(risk, notes=(*risk.notes, *measure.notes(columns)))


def _unreached(measure: Measure, columns: list[int]) -> Unreached:
    return Unreached.of(measure.domain, measure.fitted.failures(columns).succeeded)


@dataclass(frozen=True, eq=False)
class Question:
    """Of the chance that any of these modes occurs, or all, under this measure."""

    measure: Measure
    modes: list[Mode]
    when: str | None
    seed: int
    accuracy: float = ACCURACY

    @cached_property
    def margin(self) -> tuple[Quantity, float]:
        return margin_of(self.measure.fitted, self.modes, self.when)

    @cached_property
    def tail(self) -> Tail:
        """The side that holds less, since only a small chance has relative digits."""
        (side, y), domain = self.margin, self.measure.domain
        side = side.turned() if side.upper else side  # so that an event and its opposite agree
        if np.mean(side.values(domain.sobol(_PROBES)) <= side.threshold(y)) > 0.5:
            side = side.turned()
        with serial_blas():
            return Tail.beyond(side, domain, side.threshold(y), self.accuracy, self.seed)

    def answer(self, unreached: Unreached, estimate: Estimate | None = None) -> Probability:
        """From the tail's estimate or another, either of which believes the model everywhere."""
        (event, threshold), tail, measure = self.margin, self.tail, self.measure
        with serial_blas():
            value, low, high, sampling = estimate or tail.estimate()
            point, notes = self._likeliest(), _notes(tail, unreached, threshold)
        lost, gained = tail.unknown(unreached)
        bounds = np.clip([[low - lost, high + gained], [low, high]], 0, 1)
        if event.upper != tail.output.upper:
            value, bounds = 1 - value, 1 - bounds[:, ::-1]
        (low, high), extrapolated = bounds.tolist()
        alone = [replace(self, modes=[each], when=None) for each in self.modes]
        return Probability(
            value=value,
            low=low,
            high=high,
            extrapolated=(*extrapolated,),
            output=event.name,
            domain=measure.law,
            distribution=_distribution(tail, measure),
            notes=notes,
            threshold=threshold,
            above=event.upper,
            sampling_error=sampling,
            when=self.when if alone[1:] else None,
            modes=tuple(each.answer(unreached) for each in alone if alone[1:]),
            point=measure.fitted.runs.named_point(point) if np.isfinite(point).all() else None,
            x=measure.fitted.runs.decoded(point),
        )

    def _likeliest(self) -> np.ndarray:
        (event, y), tail = self.margin, self.tail
        z, is_own = tail.z.ravel(), event.upper == tail.output.upper
        failing = ((z <= tail.threshold) == is_own) & (z < np.inf)
        return likeliest(event, event.threshold(y), tail.domain, tail.x[failing])


def quantile(
    fitted: Fitted, level: float, output: str | int | None = None, domain: Any = None, seed: int = 0
) -> Quantile:
    """See `Surrogate.quantile`."""
    level, column = number(level, "level", 0, 1), position_of(output, fitted.runs.outputs, "output")
    if (chance := min(level, 1 - level)) < 9.9 * RESOLUTION:
        raise InputError(f"level must be at least {10 * RESOLUTION:g} from 0 and 1, not {level!r}")
    measure, own = Measure.of(fitted, domain).within_the_runs(), Output(fitted, column, level > 0.5)
    with serial_blas():
        tail = Tail.holding(own, measure.domain, chance, ACCURACY, whole(seed, "seed", 0))
        unreached = _unreached(measure, [column])
        believed = _plausible(tail, chance, Unreached(measure.domain, ()))
        ends = _plausible(tail, chance, unreached) if unreached.mass else believed
    value = float(own.in_units(tail.threshold))
    bounds = np.sort(_in_units(own, np.array([ends, believed])))
    if value in (own.part.bounds or ()):
        # Predictions that were cut off at a bound are all wrong one way, so no errors cancel.
        intervals = own.part.interval(fitted.response.seen(measure.points(_POINTS)), DEVIATIONS_95)
        low, high = np.quantile(intervals, level, axis=(1, 2))
        bounds = np.column_stack([bounds[:, 0].clip(max=low), bounds[:, 1].clip(min=high)])
    if plateau := plateau_at(value, fitted, column):
        height = plateau.level
        below, up_to = (
            Question(measure, [Mode(column, float(y), False)], None, seed).answer(unreached)
            for y in (np.nextafter(height, -np.inf), height)
        )
        value, bounds = _on_plateau(height, below, up_to, level, value, bounds)
    (low, high), extrapolated = bounds.tolist()
    return Quantile(
        value=value,
        low=low,
        high=high,
        extrapolated=(*extrapolated,),
        output=own.name,
        domain=measure.law,
        distribution=_distribution(tail, measure),
        notes=(*_notes(tail, unreached, value), *measure.notes([column])),
        level=level,
    )


def _on_plateau(
    height: float,
    below: Probability,
    up_to: Probability,
    level: float,
    value: float,
    bounds: np.ndarray,
) -> tuple[float, np.ndarray]:
    """A quantile and its bounds, made to agree with the chances to either side of a plateau."""
    if below.high < level <= up_to.low:
        return height, np.full((2, 2), height)
    if below.low < level <= up_to.high:
        bounds = np.column_stack([bounds[:, 0].clip(max=height), bounds[:, 1].clip(min=height)])
    return height if below.value < level <= up_to.value else value, bounds


def _in_units(output: Output, z: np.ndarray) -> np.ndarray:
    """A bound that the runs do not set is infinite, unless the user declared one."""
    transform, (low, high) = output.fitted.settings.options(output.column)
    endless = np.clip(-z if output.upper else z, low, high)
    if transform == "log":
        endless = np.where(endless * output.of_runs[0] < 0, 0, endless)
    return np.where(np.isfinite(z), output.in_units(np.where(np.isfinite(z), z, 0)), endless)


def _plausible(tail: Tail, chance: float, unreached: Unreached) -> tuple[float, float]:
    """The least and the greatest thresholds at which the probability may be this chance."""

    def may_be_more(z: float) -> bool:
        return tail.estimate(z).high + tail.unknown(unreached, z)[1] >= chance * NEARLY

    def may_be_less(z: float) -> bool:
        return tail.estimate(z).low - tail.unknown(unreached, z)[0] < chance * NEARLY

    return _farthest(may_be_more, tail, -1), _farthest(may_be_less, tail, 1)


def _farthest(is_plausible: Callable[[float], bool], tail: Tail, side: int) -> float:
    """Where to one side of the tail's threshold the quantile can no longer lie.

    The bisection is in the logarithm of the distance, since the bounds may be of any width.
    """
    near, far = tail.threshold, tail.extremes[side > 0]
    inner = max(np.spacing(abs(near)), 1e-12 * np.ptp(tail.output.values_at_runs))
    outer = max(abs(far - near), inner)
    if is_plausible(near + 2 * side * outer):
        return side * np.inf
    for _ in range(14):
        middle = np.sqrt(inner) * np.sqrt(outer)
        inner, outer = (middle, outer) if is_plausible(near + side * middle) else (inner, middle)
    return float(near + side * outer)


def _distribution(tail: Tail, measure: Measure) -> Distribution:
    if isinstance(output := tail.output, Continued):
        output, z = InUnits(output.fitted, output.column, output.upper), tail.z.copy()
        z[z < np.inf] = output.values(tail.x[z.ravel() < np.inf])
        tail = replace(tail, output=output, z=z)
    y = output.in_units(output.values(measure.points(_POINTS)))
    low, high = np.quantile(y, [1e-3, 1 - 1e-3])
    if high - low < 1e-12 * abs(low) + 1e-150:
        low, high = low + (abs(low) or 1) * np.array([-0.5, 0.5])
    counts, edges = np.histogram(y, _BINS, (low, high))
    least = max(tail.chance / 30, RESOLUTION) if tail.chance else 1e-4
    chances = np.union1d(np.geomspace(least, 0.5, 100), np.linspace(0.5, 0.9, 20))
    values = output.in_units(tail.quantile(chances))
    return Distribution(edges, counts / len(y) / np.diff(edges), values, chances, output.upper)


def _notes(tail: Tail, unreached: Unreached, threshold: float) -> tuple[str, ...]:
    """What the figure rests on, where that is not the runs."""
    output, notes = tail.output, []
    name, runs = output.name, output.of_runs
    if not np.ptp(runs):
        return (f"{name} is the same in every run, which says little of what lies between them.",)
    if output.is_by_count:
        return (
            f"No run passes the plateau of {name} at {threshold:g}, and only their number speaks "
            f"for that. If nothing can pass it, declare it in the fit's `bounds`.",
        )
    if not np.isfinite(tail.threshold):
        return (f"The fit's `bounds` or `transform` keep {name} to one side of {threshold:g}.",)
    if isinstance(output, Continued):
        notes.append(output.plateau.words(name))
    elif tail.chance and not runs.min() <= threshold <= runs.max():
        seen = (
            f"No run reaches {threshold:.6g}; {name} ranges from {runs.min():.6g} to "
            f"{runs.max():.6g} in them"
            if isinstance(output, Output)
            else f"The system fails in {'no' if runs.min() > threshold else 'every'} run"
        )
        notes.append(f"{seen}. The figure rests on extrapolation.")
    if tail.chance and tail.estimate().sampling_error > _ROUGH * tail.chance:
        notes.append("The event is hard to sample, so even the bounds are rough.")
    if unreached.mass > _NOTICEABLE * tail.chance:
        names = listed(dict.fromkeys(output.fitted.runs.inputs[k] for k in unreached.columns), 6)
        notes.append(
            f"A probability of {unreached.mass:.2g} lies past the runs in {names}, where another "
            f"regime could begin unseen, and the bounds allow for anything there. Runs further out "
            f"would narrow them; a campaign, such as `failure_probability`, makes those."
        )
    return tuple(notes)
