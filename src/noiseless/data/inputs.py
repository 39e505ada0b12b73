"""One input of a simulation: the values that it takes, and how likely each is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ..arguments import real_array
from ..errors import InputError
from .quadrature import Line, gauss, panels

_LARGEST_GAUSS = 128  # beyond this, clustering at the ends wastes nodes, and panels take over
_PANEL_ORDERS = (2, 192)  # the least and the most, between breaks
_TAIL = 10  # standard deviations, beyond which a normal input has probability 2e-23
NO_BREAKS = np.empty(0)

Level = str | bool | int | float


class Input:
    """A probability measure on the line. Methods take and give vectors.

    A continuous kind needs only `ends`, `from_unit` and `to_unit`. A discrete one is not
    `is_continuous`, and lists its values in `quadrature`. The rest follows from those.
    """

    is_continuous = True
    is_logarithmic = False  # whether it is best drawn on a logarithmic axis
    is_whole = False
    levels: tuple[Level, ...] = ()  # of a category, whose values are positions among these

    @property
    def steps(self) -> int:
        """How many values it has, if those are separate and in order; or else 0."""
        return 0

    @property
    def period(self) -> float | None:
        """The full turn of an angle, which starts at its lower end."""
        return None

    @property
    def kind(self) -> "Input":
        """What a model must know of it, whatever its measure."""
        return REAL

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest value, either of which may be infinite."""
        raise NotImplementedError

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        """The quantile function, which carries the uniform measure on [0, 1] to this one."""
        raise NotImplementedError

    def to_unit(self, x: np.ndarray) -> np.ndarray:
        """The inverse of `from_unit`."""
        raise NotImplementedError

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.ends).all())

    @property
    def is_random(self) -> bool:
        """Whether it favours some values, and so describes chance and not a range of choice."""
        return False

    @property
    def is_pinned(self) -> bool:
        return self.ends[0] == self.ends[1]

    def contains(self, x: np.ndarray) -> np.ndarray:
        return (self.ends[0] <= x) & (x <= self.ends[1])

    def from_score(self, z: np.ndarray) -> np.ndarray:
        """The values that are as far into the tails as z is for a standard normal variable."""
        return self.from_unit(special.ndtr(z))

    def to_score(self, x: np.ndarray) -> np.ndarray:
        return normal_score(self.to_unit(x))

    def coordinates(self, x: np.ndarray) -> np.ndarray:
        """Columns between which distances are measured, and in which it is about a unit wide."""
        return (self.to_unit(x) if self.is_bounded else self.to_score(x) / 5)[:, None]

    def quadrature(self, count: int, breaks: np.ndarray = NO_BREAKS) -> Line:
        """About `count` nodes, and weights that sum to one.

        If there are nodes enough, panels end at the `breaks`, which lie between the ends.
        """
        edges = np.unique([0, 1, *self.to_unit(breaks)])
        if len(breaks) and (order := panel_order(count, len(edges) - 1)):
            u, weights = gauss(order, edges)
        else:
            u, weights = gauss(count) if count <= _LARGEST_GAUSS else panels(edges[[0, -1]], count)
        return self.from_unit(u), weights / weights.sum()

    def encoded(self, cells: np.ndarray, name: str) -> np.ndarray:
        """The floats that stand for values as users give them."""
        return real_array(cells, name)

    def decoded(self, x: np.ndarray) -> list[Any]:
        """The inverse of `encoded`."""
        return x.tolist()

    def spelled(self, value: float) -> str:
        """One value, for a message."""
        return f"{value:.4g}"

    def spanning(self, x: np.ndarray) -> "Input":
        """The even measure of this kind over what some runs cover."""
        return spanning(float(x.min()), float(x.max()))

    def measured_by(self, law: "Input", name: str) -> "Input":
        """A measure that the user gave for an input of this kind, in this one's codes."""
        if law.levels:
            raise InputError(
                f"{name} is a Category here, but the model took it for a number; give it a "
                f"range, or fit again with it as a category"
            )
        return law


@dataclass(frozen=True)
class Real(Input):
    """The kind of an input that is a plain number. It has no measure, so in a domain it stands for
    an input that was not named.
    """

    ends = (-np.inf, np.inf)


REAL = Real()


def panel_order(count: int, pieces: int) -> int:
    """The nodes that each piece gets, or 0 if they would be too few."""
    least, most = _PANEL_ORDERS
    return min(-(-count // pieces), most) if count >= least * pieces else 0


def normal_score(u: np.ndarray) -> np.ndarray:
    """The standard normal quantile, kept finite at 0 and 1."""
    return special.ndtri(np.clip(u, 2.0**-53, 1 - 2.0**-53))


@dataclass(frozen=True)
class _Interval(Input):
    low: float
    high: float

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high


class Uniform(_Interval):
    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return np.clip(self.low + (self.high - self.low) * u, self.low, self.high)

    def to_unit(self, x: np.ndarray) -> np.ndarray:
        return (x - self.low) / (self.high - self.low)


class LogUniform(_Interval):
    is_logarithmic = True

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return np.clip(self.low * (self.high / self.low) ** u, self.low, self.high)

    def to_unit(self, x: np.ndarray) -> np.ndarray:
        return (np.log(x) - np.log(self.low)) / (np.log(self.high) - np.log(self.low))

    def coordinates(self, x: np.ndarray) -> np.ndarray:
        return super().coordinates(np.maximum(x, self.low / 2))  # a stray run may have no logarithm


class ByScore(Input):
    """A rising function of a standard normal variable. It writes `from_score` and `to_score`."""

    is_random = True

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return self.from_score(normal_score(u))

    def to_unit(self, x: np.ndarray) -> np.ndarray:
        return special.ndtr(self.to_score(x))

    def quadrature(self, count: int, breaks: np.ndarray = NO_BREAKS) -> Line:
        """In the score, since the quantile function is singular at its ends."""
        scores = np.clip(self.to_score(breaks), -_TAIL, _TAIL)
        edges = np.union1d(scores, np.arange(-_TAIL, _TAIL + 1))
        if len(breaks) and (order := panel_order(count, len(edges) - 1)):
            z, weights = gauss(order, edges)
            weights = weights * np.exp(-z * z / 2)
        elif count <= _LARGEST_GAUSS:
            z, weights = special.roots_hermitenorm(count)
        else:  # on the whole line the trapezoidal rule converges as fast
            z = np.linspace(-1, 1, count) * min(20, np.sqrt(count))
            weights = np.exp(-z * z / 2)
        return self.from_score(z), weights / weights.sum()


@dataclass(frozen=True)
class NormalInput(ByScore):
    mean: float
    std: float

    ends = (-np.inf, np.inf)

    def from_score(self, z: np.ndarray) -> np.ndarray:
        return z * self.std + self.mean

    def to_score(self, x: np.ndarray) -> np.ndarray:
        return (x - self.mean) / self.std


@dataclass(frozen=True)
class Fixed(Input):
    """An input that keeps one value, as one does that never varied in the runs."""

    value: float

    is_continuous = False

    @property
    def ends(self) -> tuple[float, float]:
        return self.value, self.value

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return np.full(len(u), float(self.value))

    def to_unit(self, x: np.ndarray) -> np.ndarray:
        return np.full(len(x), 0.5)

    def quadrature(self, count: int, breaks: np.ndarray = NO_BREAKS) -> Line:
        return np.array([self.value], float), np.ones(1)


@dataclass(frozen=True)
class Widened(Input):
    """Another input with its scores multiplied by a factor, for drawing from deep in its tails."""

    narrow: Input
    factor: float

    @property
    def ends(self) -> tuple[float, float]:
        return self.narrow.ends

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return self.narrow.from_score(self.factor * normal_score(u))

    def to_unit(self, x: np.ndarray) -> np.ndarray:
        return special.ndtr(self.narrow.to_score(x) / self.factor)

    def log_ratio(self, x: np.ndarray) -> np.ndarray:
        """The logarithm of its density over the other's."""
        return self.narrow.to_score(x) ** 2 / 2 * (1 - self.factor**-2) - np.log(self.factor)


def spanning(low: float, high: float) -> Input:
    """Uniform between two values, which may be equal."""
    return Uniform(low, high) if low < high else Fixed(low)
