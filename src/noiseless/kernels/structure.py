"""Kernels built from others by splitting, bending or projecting the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from propcache.api import cached_property

from ..arguments import number
from ..compute.derivative import gradient
from ..compute.doubledouble import Precision, rounded
from ..compute.expression import (
    Expression,
    Op,
    Term,
    as_expression,
    if_positive,
    maximum,
    minimum,
    symbols,
)
from ..compute.pairwise import Pairwise
from ..errors import InputError
from .base import Kernel

_LAST_TURN = 1e-12  # nearer to a pole, the distance from it is lost in rounding
_NEARLY_ZERO = 1e-100  # but not from a pole at zero
HAIR = 1e-16


@dataclass(frozen=True)
class Tensor(Kernel):
    """The product over the inputs of one kernel of one variable for each."""

    factors: tuple[Kernel, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "factors", tuple(self.factors))

    def _with_inputs(self, dim: int) -> list[tuple[Kernel, slice]]:
        if dim != len(self.factors):
            raise InputError(f"the tensor kernel has {len(self.factors)} factors, for {dim} inputs")
        return [(factor, slice(k, k + 1)) for k, factor in enumerate(self.factors)]

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        return prod(as_expression(g.formula(x[k], y[k])) for g, k in self._with_inputs(len(x)))

    def tabulate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.prod([g(x[:, k], y[:, k]) for g, k in self._with_inputs(x.shape[1])], axis=0)

    @property
    def is_restricted(self) -> bool:
        return any(factor.is_restricted for factor in self.factors)

    def check(self, points: np.ndarray) -> None:
        for factor, k in self._with_inputs(points.shape[1]):
            factor.check(points[:, k])

    def per_input(self, dim: int) -> tuple[Kernel, ...]:
        return self.factors


@dataclass(frozen=True)
class Weighted(Kernel):
    """1 - weight + weight k, for a weight between 0 and 1.

    As a factor of a tensor kernel it says how much its input matters, apart from how smoothly.
    With small weights, interactions of many inputs are rare and the kernel is nearly additive.
    """

    kernel: Kernel
    weight: Any

    def __post_init__(self) -> None:
        if not isinstance(self.weight, Expression):
            weight = number(self.weight, "weight", closed=True)
            if weight > 1:
                raise InputError(f"weight must be at most 1 for a definite kernel, not {weight:g}")
            object.__setattr__(self, "weight", weight)

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        return 1 + self.weight * (self.kernel.formula(x, y) - 1)

    def tabulate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return 1 + self.weight * (self.kernel(x, y) - 1)

    @property
    def is_restricted(self) -> bool:
        return self.kernel.is_restricted

    def check(self, points: np.ndarray) -> None:
        self.kernel.check(points)


@dataclass(frozen=True)
class Linear(Kernel):
    """The sum of weights_k x_k y_k. Added to a kernel, it gives the fit a linear trend."""

    weights: tuple[Any, ...]

    def __post_init__(self) -> None:
        weights = tuple(
            each if isinstance(each, Expression) else number(each, "weights", closed=True)
            for each in self.weights
        )
        object.__setattr__(self, "weights", weights)

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        if len(x) != len(self.weights):
            raise InputError(f"the kernel has {len(self.weights)} weights, for {len(x)} inputs")
        return np.sum(x * self.weights * y)


@dataclass(frozen=True)
class Growing(Kernel):
    """exp(rate (x + y - 1)), of one variable. As a factor, it lets a kernel's amplitude vary."""

    rate: Any

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        return (self.rate * (x[0] - 0.5)).exp() * (self.rate * (y[0] - 0.5)).exp()


@dataclass(frozen=True)
class Warp:
    """An increasing map of one input that takes [low, high] to [0, 1].

    It is the logarithm of the distance from a pole outside the interval, with slopes at the two
    ends in the ratio exp(bend). So a bend of 0 is linear, and log(high / low) is the logarithm of
    the input. Where only `turn` of the way from the interval to the pole is left, it goes on along
    its tangent.

    With a `power`, the input's distance from `low` is first raised to that.
    """

    low: float
    high: float
    bend: Any = 0.0
    turn: float = 0.1
    power: Any = 1.0

    @property
    def _has_pole_at_zero(self) -> bool:
        is_plain = isinstance(self.bend, float) and self.power == 1
        return is_plain and self.low > 0 and self.bend == np.log(self.high / self.low)

    @property
    def span(self) -> tuple[float, float]:
        """The inputs between which it keeps its form: short of its tangent, and of its root."""
        if self.power != 1:
            return self.low, replace(self, power=1.0).span[1]
        if not self.bend:
            return -np.inf, np.inf
        if self._has_pole_at_zero:
            return self.turn * self.low, np.inf
        reach = (1 - self.turn) * (self.high - self.low) / np.expm1(abs(self.bend))
        return (self.low - reach, np.inf) if self.bend > 0 else (-np.inf, self.high + reach)

    def reaching(self, first: float, last: float) -> "Warp":
        """Still a logarithm over this wider range, as a steep end needs. If the pole lies within
        it, the turn comes the sooner the further in that is.
        """
        beyond = max(self.low - first if self.bend > 0 else last - self.high, 0)
        left, least = 1 - np.expm1(abs(self.bend)) * beyond / (self.high - self.low), _LAST_TURN
        if self._has_pole_at_zero:
            left, least = min(first / self.low, 1), _NEARLY_ZERO
        return replace(self, turn=float(np.clip(0.75 * abs(left), least, self.turn)))

    def __call__(self, x: Expression) -> Expression:
        t = (x - self.low) * (1 / (as_expression(self.high) - self.low))
        t, bend = root(t, self.power), as_expression(self.bend)
        if bend.equals(0):
            return t
        far_end = bend.exp()
        distance = x * (1 / self.low) if self._has_pole_at_zero else 1 + (far_end - 1) * t
        closest = self.turn * minimum(far_end, 1)
        beyond = if_positive(closest - distance, distance * (1 / closest) - 1, 0)
        return (maximum(distance, closest).log() + beyond) * (1 / bend)


def root(t: Expression, power: Any) -> Expression:
    """t to a power. It is odd, and straight within a hair of zero, so that its slope is finite."""
    if as_expression(power).equals(1):
        return t
    return t * (maximum(abs(t), HAIR).log() * (power - 1)).exp()


def warped(points: np.ndarray, warps: Sequence[Warp]) -> np.ndarray:
    """The points with each input put through its warp."""
    return _warping(tuple(warps)).at(points).T


@lru_cache(maxsize=64)
def _warping(warps: tuple[Warp, ...]) -> Pairwise:
    formulas = [warp(y) for warp, y in zip(warps, symbols(Op.Y, len(warps)), strict=True)]
    return Pairwise(formulas, len(warps))


def warp_rates(points: np.ndarray, warps: Sequence[Warp]) -> np.ndarray:
    """The derivative of each input's warp at the points."""
    dim = len(warps)
    whole = sum(warp(y) for warp, y in zip(warps, symbols(Op.Y, dim), strict=True))
    return Pairwise(gradient(as_expression(whole), Op.Y, dim), dim).at(points).T


@dataclass(frozen=True)
class _Mapped(Kernel):
    """A kernel of the images of its two points."""

    kernel: Kernel

    def image(self, x: np.ndarray) -> np.ndarray:
        """Of one point of symbols."""
        raise NotImplementedError

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        return self.kernel.formula(self.image(x), self.image(y))

    def _images(self, points: np.ndarray) -> np.ndarray:
        # In double-double, so that the end of an interval is not mapped a rounding error past 1.
        formulas = list(map(as_expression, self.image(symbols(Op.Y, points.shape[1]))))
        return rounded(Pairwise(formulas, points.shape[1]).at(points, Precision.DOUBLE_DOUBLE)).T

    def tabulate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.kernel(self._images(x), self._images(y))

    @cached_property
    def is_restricted(self) -> bool:
        return self.kernel.is_restricted

    def check(self, points: np.ndarray) -> None:
        if self.is_restricted:  # every prediction comes this way, and seldom needs the images
            images = self._images(points)
            try:
                self.kernel.check(images)
            except InputError as error:
                raise InputError(f"{error} once {type(self).__name__.lower()}") from None


@dataclass(frozen=True)
class Warped(_Mapped):
    """k(w(x), w(y)), with one warp for each input."""

    warps: tuple[Warp, ...]

    def image(self, x: np.ndarray) -> np.ndarray:
        if len(x) != len(self.warps):
            raise InputError(f"the kernel has {len(self.warps)} warps, for {len(x)} inputs")
        return np.array([warp(t) for warp, t in zip(self.warps, x, strict=True)])


@dataclass(frozen=True)
class Projected(_Mapped):
    """k(x', y'), where x' is x followed by its inner product with each of the directions."""

    directions: tuple[tuple[Any, ...], ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "directions", tuple(map(tuple, self.directions)))

    def image(self, x: np.ndarray) -> np.ndarray:
        if any(len(row) != len(x) for row in self.directions):
            raise InputError(f"each direction needs one entry for each of {len(x)} inputs")
        return np.array([*x, *(np.sum(x * row) for row in self.directions)])
