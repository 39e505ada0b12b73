"""What `probability` and `quantile` return."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..wording import counted, wrapped

if TYPE_CHECKING:
    from ..surrogate import Surrogate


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


@dataclass(frozen=True, eq=False, repr=False)
class Bounded:
    """A figure of one output's distribution, with its bounds."""

    value: float
    low: float
    high: float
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
        """As plain data, for JSON."""
        names = ("output", "value", "low", "high", "domain")
        return {**{name: getattr(self, name) for name in names}, "notes": list(self.notes)}

    @property
    def _digits(self) -> int:
        """Significant ones, to one past the first that is in doubt."""
        with np.errstate(divide="ignore", invalid="ignore"):
            known = np.floor(np.log10(abs(self.value))) - np.floor(np.log10(self.high - self.low))
        return int(np.clip(np.nan_to_num(known), 1, 10)) + 2


@dataclass(frozen=True, eq=False, repr=False)
class Probability(Bounded):
    """The chance that an output is above a threshold, or at most that, over a domain.

    `value` is the surrogate's own. `low` and `high` are estimated to hold the simulation's with
    95% confidence: they allow for the surrogate's error, and for the sampling's, which alone would
    put them `sampling_error` to either side.
    """

    threshold: float
    above: bool
    sampling_error: float

    @property
    def event(self) -> str:
        return f"{self.output} {'>' if self.above else '<='} {self.threshold:g}"

    @property
    def mark(self) -> Mark:
        if self.above == self.distribution.upper:
            return Mark((self.threshold,) * 3, (self.low, self.value, self.high))
        return Mark((self.threshold,) * 3, (1 - self.high, 1 - self.value, 1 - self.low))

    def _lines(self) -> list[str]:
        if self.value in (0, 1):
            verb, other = ("never", self.high) if self.value == 0 else ("always", 1 - self.low)
            return [
                f"{self.event} {verb} occurs in the model, over {self.domain}",
                f"The chance that it {'does not' if self.value else 'does'} in the simulation is "
                f"estimated to be at most {other:.2g}.",
            ]
        form = f".{self._digits - 1}e" if self.value < 0.01 else f".{self._digits}g"
        return [
            f"P({self.event}) = {self.value:{form}} over {self.domain}",
            f"95% bounds {self.low:{form}} to {self.high:{form}}, with the model's error; "
            f"sampling alone gives ± {self.sampling_error:.0e}.",
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "question": "probability",
            "above" if self.above else "below": self.threshold,
            **super().to_dict(),
            "sampling_error": self.sampling_error,
        }


@dataclass(frozen=True, eq=False, repr=False)
class FailureProbability(Probability):
    """A `Probability` that a campaign found, with the model of its runs.

    `runs` counts them, with any that gave no result. `converged` says whether it stopped by its
    own rule, and `reason` why it stopped.
    """

    surrogate: "Surrogate"
    runs: int
    converged: bool
    reason: str

    def _lines(self) -> list[str]:
        ending = f"Stopped after {counted(self.runs, 'run')}, because {self.reason}."
        return [*super()._lines(), ending]

    def to_dict(self) -> dict[str, Any]:
        ending = {"runs": self.runs, "converged": self.converged, "reason": self.reason}
        return {**super().to_dict(), **ending}


@dataclass(frozen=True, eq=False, repr=False)
class Quantile(Bounded):
    """The value that an output is at most, with probability `level` over a domain.

    `low` and `high` are estimated to hold the simulation's with 95% confidence, as for a
    `Probability`.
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
        ]

    def to_dict(self) -> dict[str, Any]:
        return {"question": "quantile", "level": self.level, **super().to_dict()}
