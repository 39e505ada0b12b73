"""What `probability` and `quantile` return."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...wording import assignments, digits, wrapped
from ..ending import Ending
from .event import Mode


class Distribution(NamedTuple):
    """Of the predictions over the domain: a histogram, and the tail that was asked about."""

    edges: np.ndarray
    density: np.ndarray  # between the edges
    values: np.ndarray
    chances: np.ndarray  # of lying beyond each of those values
    upper: bool  # whether beyond is above


class Mark(NamedTuple):
    """Where a result lies on that tail's curve, each as (a bound, the value, the other bound)."""

    threshold: tuple[float, float, float]
    chance: tuple[float, float, float]  # rising


def one_sided(low: float, high: float) -> str:
    """A probability that the runs cannot tell from 0 or from 1 is stated by its other bound."""
    if high < 1:
        return f"at most {high:.2g}"
    if low > 0:
        return f"at least {low:.2g}" if low < 0.9 else f"at least 1 - {1 - low:.2g}"
    return "anything from 0 to 1"


@dataclass(frozen=True, eq=False, repr=False)
class Bounded:
    """A figure of one output's distribution, with its bounds."""

    value: float
    low: float
    high: float
    extrapolated: tuple[float, float]  # what they would be, were the model right past the runs
    output: str
    domain: str  # in words
    distribution: Distribution
    notes: tuple[str, ...]

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        first, *rest = self._lines()
        lines = [wrapped("  ", each) for each in rest]
        notes = [wrapped("Note: ", note) for note in self.notes]
        return "\n".join([first, *lines, *notes])

    def __repr__(self) -> str:
        return str(self)

    def _lines(self) -> list[str]:
        raise NotImplementedError

    @property
    def mark(self) -> Mark:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """As plain data, for JSON. An infinite bound is None."""
        low, high, *extrapolated = (
            end if np.isfinite(end) else None for end in (self.low, self.high, *self.extrapolated)
        )
        return {
            "output": self.output,
            "value": self.value,
            "low": low,
            "high": high,
            "extrapolated": extrapolated,
            "domain": self.domain,
            "notes": list(self.notes),
        }

    def _if_extrapolated(self) -> list[str]:
        low, high = self.extrapolated
        if self.high - self.low <= 2 * (high - low):
            return []
        form = f".{digits(high, high - low)}g"
        return [
            f"If the model's trend holds past the runs, which they cannot show, the bounds are "
            f"{low:{form}} to {high:{form}}."
        ]

    @property
    def _digits(self) -> int:
        return digits(self.value, self.high - self.low)


@dataclass(frozen=True, eq=False, repr=False)
class Probability(Bounded):
    """The chance that an output is above a threshold, or at most that, over a domain.

    `value` is the surrogate's own. `low` and `high` are estimated to hold the simulation's with
    95% confidence. They allow for the surrogate's error; for the sampling's, which alone would put
    them `sampling_error` to either side; and for anything at all past the runs. `extrapolated` is
    the pair without that last, for those who know that no other regime begins there.

    `x` is the likeliest point at which the event occurs, or NaN, and `point` has it by name. Of a
    system, `modes` has the `Probability` of each way to fail, and `by_output` their values.
    """

    threshold: float
    above: bool
    sampling_error: float
    when: str | None
    modes: tuple["Probability", ...]
    point: dict[str, Any] | None
    x: np.ndarray

    @property
    def by_output(self) -> dict[str, float]:
        """Each output's own chance of failing, whatever the others do."""
        found: dict[str, float] = {}
        for each in self.modes or [self]:
            found[each.output] = min(found.get(each.output, 0) + each.value, 1)
        return found

    @property
    def event(self) -> str:
        joint = " or " if self.when == "any" else " and "
        own = Mode(None, self.threshold, self.above).words(self.output)
        return joint.join(each.event for each in self.modes) or own

    @property
    def mark(self) -> Mark:
        if self.above == self.distribution.upper:
            return Mark((self.threshold,) * 3, (self.low, self.value, self.high))
        return Mark((self.threshold,) * 3, (1 - self.high, 1 - self.value, 1 - self.low))

    def _lines(self) -> list[str]:
        lines = self._figures()
        for each in self.modes:
            bounds = f"between {each.low:.3g} and {each.high:.3g}"
            lines.append(f"Alone, {each.event}: {each.value:.3g}, {bounds}.")
        if self.point and self.modes:
            lines.append(f"It is likeliest at {assignments(self.point, 4)}.")
        return lines

    def _figures(self) -> list[str]:
        form = f".{self._digits - 1}e" if self.value < 0.01 else f".{self._digits}g"
        if self.low > 0 and self.high < 1:
            return [
                f"P({self.event}) = {self.value:{form}} over {self.domain}",
                f"95% bounds {self.low:{form}} to {self.high:{form}}, with the model's error; "
                f"sampling alone gives ± {self.sampling_error:.0e}.",
                *self._if_extrapolated(),
            ]
        if self.value in (0, 1):
            own = f"{self.event} {'always' if self.value else 'never'} occurs in the model."
        else:
            own = f"The model's own figure is {self.value:{form}}."
        return [
            f"P({self.event}) is {one_sided(self.low, self.high)} over {self.domain}",
            f"That is an estimated 95% bound. {own}",
            *self._if_extrapolated(),
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "question": "probability",
            "above" if self.above else "below": self.threshold,
            **super().to_dict(),
            "sampling_error": self.sampling_error,
            "event": self.event,
            "x": self.point,
            "by_output": self.by_output,
            "modes": [each.to_dict() for each in self.modes],
        }


@dataclass(frozen=True, eq=False, repr=False)
class FailureProbability(Probability, Ending):
    """A `Probability` that a campaign found, with its `Ending`."""

    def _lines(self) -> list[str]:
        return [*super()._lines(), self._ending_in_words]

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), **self._ending}


@dataclass(frozen=True, eq=False, repr=False)
class Quantile(Bounded):
    """The value that an output is at most, with probability `level` over a domain.

    `low` and `high` are estimated to hold the simulation's with 95% confidence, as for a
    `Probability`. One is infinite if more probability lies past the runs than beyond the quantile.
    """

    level: float

    @property
    def mark(self) -> Mark:
        return Mark((self.low, self.value, self.high), (min(self.level, 1 - self.level),) * 3)

    def _lines(self) -> list[str]:
        value, low, high = (
            f"{each:.{self._digits}g}" for each in (self.value, self.low, self.high)
        )
        return [
            f"The {self.level:.12g} quantile of {self.output} is {value} over {self.domain}",
            f"95% bounds {low} to {high}, with the model's error and the sampling's.",
            *self._if_extrapolated(),
        ]

    def to_dict(self) -> dict[str, Any]:
        return {"question": "quantile", "level": self.level, **super().to_dict()}
