"""Inputs that are not plain real numbers: whole numbers, catalogues, categories and angles."""

import re
import unicodedata
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from propcache.api import cached_property
from scipy import linalg, special

from ..arguments import is_missing, real_array
from ..errors import InputError
from ..wording import listed
from .inputs import NO_BREAKS, Fixed, Input, Level, LogUniform, Uniform, normal_score
from .quadrature import Line

MOST_LEVELS = 256
_ALWAYS_LISTED = 16  # whole numbers that a rule takes in full, however few nodes were asked for
_LARGEST_GAUSS = 1024


def _ends(kind: str, low: Any, high: Any) -> tuple[float, float]:
    numbers = all(isinstance(end, Real) and np.isfinite(float(end)) for end in (low, high))
    if not numbers or low > high:
        raise InputError(
            f"{kind}({low!r}, {high!r}): low and high must be finite numbers, with the lower first"
        )
    return float(low), float(high)


@dataclass(frozen=True)
class Integer(Input):
    """The whole numbers from `low` to `high`, both included, and all equally likely."""

    low: int
    high: int

    is_continuous = False
    is_whole = True

    def __post_init__(self) -> None:
        low, high = _ends("Integer", self.low, self.high)
        if low % 1 or high % 1 or max(-low, high) > 2**52:
            raise InputError(
                f"Integer({low:g}, {high:g}): low and high must be whole numbers below 2^52. "
                f"For every number between them, give the pair ({low:g}, {high:g})"
            )
        object.__setattr__(self, "low", int(low))
        object.__setattr__(self, "high", int(high))

    @property
    def kind(self) -> Input:
        return self

    @property
    def ends(self) -> tuple[float, float]:
        return float(self.low), float(self.high)

    @property
    def steps(self) -> int:
        return self.high - self.low + 1

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return self.low + np.minimum(np.maximum(np.floor(u * self.steps), 0), self.steps - 1)

    def to_unit(self, x: np.ndarray) -> np.ndarray:
        return (x - self.low + 0.5) / self.steps

    def contains(self, x: np.ndarray) -> np.ndarray:
        return super().contains(x) & (x == np.round(x))

    def coordinates(self, x: np.ndarray) -> np.ndarray:
        return ((x - self.low) / max(self.steps - 1, 1))[:, None]

    def quadrature(self, count: int, breaks: np.ndarray = NO_BREAKS) -> Line:
        """Every value or, if they are too many, Gauss's rule for their sum, which lies between."""
        n = self.steps
        if n <= max(count, _ALWAYS_LISTED):
            return np.arange(self.low, self.high + 1.0), np.full(n, 1 / n)
        k = np.arange(1.0, min(count, _LARGEST_GAUSS))  # the recurrence of Gram's polynomials
        nodes, vectors = linalg.eigh_tridiagonal(
            np.zeros(len(k) + 1), k / 2 * np.sqrt((n - k) * (n + k) / (4 * k * k - 1))
        )
        return nodes + (self.low + self.high) / 2, vectors[0] ** 2

    def decoded(self, x: np.ndarray) -> list[Any]:
        return [int(value) if value.is_integer() else value for value in x.tolist()]

    def spelled(self, value: float) -> str:
        return f"{value:.16g}"

    def spanning(self, x: np.ndarray) -> Input:
        return Integer(np.floor(x.min()), np.ceil(x.max()))

    def measured_by(self, law: Input, name: str) -> Input:
        """A range stands for the whole numbers in it."""
        if law.is_whole or (law.steps and not np.any(law.quadrature(1)[0] % 1)):
            return law
        low, high = np.ceil(law.ends[0]), np.floor(law.ends[1])
        if not isinstance(law, Uniform | Fixed) or low > high:
            raise InputError(f"{name} is an integer; give a whole number, or an even range of them")
        return law if law.is_pinned else Integer(low, high)


@dataclass(frozen=True)
class Discrete(Input):
    """Numbers from a catalogue, all equally likely. A model takes them for numbers like any
    others, and nothing that is chosen lies between them.
    """

    values: Any

    is_continuous = False

    def __post_init__(self) -> None:
        given = list(self.values) if isinstance(self.values, set | frozenset) else self.values
        try:
            values = real_array(given, "Discrete")
        except InputError:
            values = np.empty(0)
        if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
            raise InputError(
                f"Discrete takes a list of finite numbers, such as [0.5, 0.6, 0.8], not "
                f"{self.values!r:.80}. Choices that have no order go in a Category"
            )
        object.__setattr__(self, "values", tuple(np.unique(values).tolist()))

    def __repr__(self) -> str:
        return f"Discrete({list(self.values)})"

    @cached_property
    def _listed(self) -> np.ndarray:
        return np.array(self.values)

    @property
    def kind(self) -> Input:
        return self

    @property
    def ends(self) -> tuple[float, float]:
        return self.values[0], self.values[-1]

    @property
    def steps(self) -> int:
        return len(self.values)

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return self._listed[np.clip(np.nan_to_num(u) * self.steps, 0, self.steps - 1).astype(int)]

    def to_unit(self, x: np.ndarray) -> np.ndarray:
        return np.interp(x, self._listed, (np.arange(self.steps) + 0.5) / self.steps)

    def contains(self, x: np.ndarray) -> np.ndarray:
        return np.isin(x, self._listed)

    def quadrature(self, count: int, breaks: np.ndarray = NO_BREAKS) -> Line:
        return self._listed, np.full(self.steps, 1 / self.steps)

    def encoded(self, cells: np.ndarray, name: str) -> np.ndarray:
        """A value that misses one of the list by rounding, as 3 * 0.1 does, is that one."""
        nearest = self.from_unit(self.to_unit(x := real_array(cells, name)))
        return np.where(np.isclose(x, nearest, 1e-13, 0), nearest, x)

    def spelled(self, value: float) -> str:
        return f"{value:.10g}"

    def spanning(self, x: np.ndarray) -> Input:
        within = self._listed[(x.min() <= self._listed) & (self._listed <= x.max())]
        return Discrete(within) if len(within) else super().spanning(x)

    def measured_by(self, law: Input, name: str) -> Input:
        """A range stands for the values in it."""
        if not law.is_continuous and not law.levels:
            return law
        if not isinstance(law, Uniform | LogUniform) or not law.contains(self._listed).any():
            raise InputError(
                f"{name} is one of {listed(map(self.spelled, self.values), 20)}; give a value, a "
                f"Discrete, or a range that holds some of those"
            )
        return self.spanning(np.array(law.ends))


@dataclass(frozen=True)
class Angle(Uniform):
    """A periodic input, for which `high` is the same as `low`. All directions are as likely."""

    low: float = 0.0
    high: float = 360.0

    def __post_init__(self) -> None:
        low, high = _ends("Angle", self.low, self.high)
        if low == high:
            raise InputError(f"Angle({low:g}, {high:g}): high must be one full turn beyond low")
        object.__setattr__(self, "low", low)
        object.__setattr__(self, "high", high)

    @property
    def kind(self) -> Input:
        return self

    @property
    def period(self) -> float:
        return self.high - self.low

    def coordinates(self, x: np.ndarray) -> np.ndarray:
        phase = 2 * np.pi * self.to_unit(x)
        return np.column_stack([np.cos(phase), np.sin(phase)]) / 2

    def encoded(self, cells: np.ndarray, name: str) -> np.ndarray:
        x = np.array(real_array(cells, name))
        beyond = np.isfinite(x) & ((x < self.low) | (x >= self.high))
        wrapped = self.low + (x[beyond] - self.low) % self.period
        x[beyond] = np.where(wrapped < self.high, wrapped, self.low)  # rounding can reach the end
        return x

    def spanning(self, x: np.ndarray) -> Input:
        """The whole turn, unless the values keep to an arc that does not cross its ends."""
        arc = super().spanning(x)
        across = self.period - np.ptp(x)
        return arc if across > 3 * np.diff(np.unique(x)).max(initial=0) else self


@dataclass(frozen=True)
class Category(Input):
    """A choice among `levels` that have no order: names, numbers, or True and False.

    `weights` are in proportion to their probabilities, and equal by default. Inside the library,
    a level is its position among the levels, which is called its code.
    """

    levels: Any = ()
    weights: Any = None

    is_continuous = False

    def __post_init__(self) -> None:
        levels = _as_levels(self.levels)
        weights = np.ones(len(levels)) if self.weights is None else self.weights
        weights = real_array(weights, "Category: weights")
        valid = weights.shape == (len(levels),) and (weights >= 0).all()
        if not valid or not 0 < weights.sum() < np.inf:
            raise InputError(
                f"Category: weights must be {len(levels)} numbers, one for each level, that are "
                f"not negative and not all zero; they are {self.weights!r}"
            )
        object.__setattr__(self, "levels", levels)
        object.__setattr__(self, "weights", tuple(weights.tolist()))

    def __repr__(self) -> str:
        weights = "" if set(self.weights) == {1} else f", weights={list(self.weights)}"
        return f"Category({list(self.levels)}{weights})"

    @property
    def kind(self) -> Input:
        return Category(self.levels)

    @cached_property
    def _rule(self) -> Line:
        """The codes that can occur, and their probabilities."""
        codes = np.flatnonzero(self.weights)
        return codes.astype(float), np.take(self.weights, codes) / sum(self.weights)

    @property
    def ends(self) -> tuple[float, float]:
        return float(self._rule[0][0]), float(self._rule[0][-1])

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        codes, chances = self._rule
        return codes[np.searchsorted(np.cumsum(chances)[:-1], u, side="right")]

    def to_unit(self, x: np.ndarray) -> np.ndarray:
        codes, chances = self._rule
        return np.interp(x, codes, np.cumsum(chances) - chances / 2)

    @property
    def is_random(self) -> bool:
        return bool(np.ptp(self._rule[1]) > 1e-12)

    @cached_property
    def _rarest_first(self) -> Line:
        """In scores the rare levels lie out in a tail, where a search for rare events looks."""
        codes, chances = self._rule
        order = np.argsort(chances, kind="stable")
        return codes[order], chances[order]

    def from_score(self, z: np.ndarray) -> np.ndarray:
        codes, chances = self._rarest_first
        return codes[np.searchsorted(np.cumsum(chances)[:-1], special.ndtr(z), side="right")]

    def to_score(self, x: np.ndarray) -> np.ndarray:
        codes, chances = self._rarest_first
        middles, order = np.cumsum(chances) - chances / 2, np.argsort(codes)
        return normal_score(np.interp(x, codes[order], middles[order]))

    def contains(self, x: np.ndarray) -> np.ndarray:
        return np.isin(x, self._rule[0])

    def coordinates(self, x: np.ndarray) -> np.ndarray:
        """The corners of a simplex, so that any two levels are a unit apart."""
        return (x[:, None] == np.arange(len(self.levels))) / np.sqrt(2)

    def quadrature(self, count: int, breaks: np.ndarray = NO_BREAKS) -> Line:
        return self._rule

    def encoded(self, cells: np.ndarray, name: str) -> np.ndarray:
        items = cells.ravel().tolist()
        try:
            codes = {cell: self._code(cell, name) for cell in dict.fromkeys(items)}
        except TypeError:  # something that cannot be a key, such as a list
            raise InputError(f"{name} must hold one of {self._known} in each row") from None
        return np.fromiter(map(codes.__getitem__, items), float, len(items)).reshape(cells.shape)

    def knows(self, cell: Any) -> bool:
        """Whether the cell is one of its levels, in any spelling."""
        return any(_plain(level) == _plain(cell) for level in self.levels)

    def _code(self, cell: Any, name: str) -> float:
        """A level may also be written as files write it: in another case, or a number as text."""
        if is_missing(cell):
            return np.nan
        if cell in self.levels:
            return self.levels.index(cell)
        if isinstance(cell, str) and tidy(cell) in self.levels:
            return self.levels.index(tidy(cell))
        alike = [k for k, level in enumerate(self.levels) if _plain(level) == _plain(cell)]
        if len(alike) != 1:
            raise InputError(f"{name} has no level {cell!r}; its levels are {self._known}")
        return alike[0]

    @property
    def _known(self) -> str:
        return listed(map(repr, self.levels), most=60)

    def decoded(self, x: np.ndarray) -> list[Any]:
        return [None if np.isnan(code) else self.levels[round(code)] for code in x.tolist()]

    def spelled(self, value: float) -> str:
        return str(self.levels[round(value)])

    def spanning(self, x: np.ndarray) -> Input:
        return Category(self.levels, np.isin(np.arange(len(self.levels)), x))

    def measured_by(self, law: Input, name: str) -> Input:
        if law.levels:
            given, chances = np.array(law.levels, object), law.quadrature(1)
            given, weights = given[chances[0].astype(int)], chances[1]
        elif isinstance(law, Fixed | Integer | Discrete) and law.steps <= MOST_LEVELS:
            given, weights = law.quadrature(MOST_LEVELS)
        else:
            raise InputError(
                f"{name} is a category; give one of its levels, or a Category of some of "
                f"{self._known}"
            )
        if law.levels == self.levels:
            return law
        codes = self.encoded(given, name).astype(int)
        return Category(self.levels, np.bincount(codes, weights, len(self.levels)))


def _as_levels(given: Any) -> tuple[Level, ...]:
    if isinstance(given, str | bytes) or not np.iterable(given):
        raise InputError(f"Category takes a list of levels, such as ['CH4', 'H2'], not {given!r}")
    items = sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
    levels = tuple(item.item() if isinstance(item, np.generic) else item for item in items)
    if not 0 < len(levels) <= MOST_LEVELS:
        raise InputError(f"Category takes from 1 to {MOST_LEVELS} levels, not {len(levels):,}")
    for k, level in enumerate(levels):
        if type(level) not in (str, bool, int, float) or is_missing(level) or level in _ENDLESS:
            raise InputError(
                f"Category: a level must be text, a finite number, True or False, not {level!r}. "
                f"Give each a name, and let the simulator look it up"
            )
        if level in levels[:k]:
            raise InputError(f"Category has the level {level!r} twice; list each once")
    return levels


_ENDLESS = (-np.inf, np.inf)


def near_twins(levels: tuple[Level, ...]) -> list[Level]:
    """Those that differ from another only in case, spacing or a final stop, as slips do."""
    keys = [re.sub(r"[ _]|[.,;]$", "", str(_plain(level))) for level in levels]
    return [level for level, key in zip(levels, keys, strict=True) if keys.count(key) > 1]


def tidy(text: str) -> str:
    """Without the differences that nobody can see: padding, control codes, composed accents."""
    visible = (char for char in " ".join(text.split()) if unicodedata.category(char) != "Cc")
    return unicodedata.normalize("NFC", "".join(visible).strip(" \u200b\ufeff"))


def _plain(level: Any) -> str | float:
    """What is left of a level when its type, case and padding are ignored."""
    text = unicodedata.normalize("NFKC", tidy(str(level))).casefold()
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return text
