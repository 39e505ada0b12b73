"""Inputs that are not lengths along a line: angles, and the levels of a category."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..compute.expression import Expression, Term, as_expression, if_positive
from ..errors import InputError
from .base import Constant, Kernel, Product, Sum
from .radial import Radial
from .structure import Tensor, Weighted


class Chart:
    """Lays the values of one input out in a Euclidean space."""

    period = 0.0  # after which they repeat, if they do
    count = 0  # of its levels, if it has such
    places: tuple[tuple[Any, ...], ...] = ()  # of those

    @property
    def is_straight(self) -> bool:
        return not (self.period or self.count)

    def coordinates(self, x: Expression) -> list[Expression]:
        raise NotImplementedError

    def gap(self, x: Expression, y: Expression) -> Expression:
        """The distance between two values there, up to its sign."""
        raise NotImplementedError

    def spatial(self, x: np.ndarray) -> np.ndarray:
        """Rows of numbers that are as far apart as the values x."""
        raise NotImplementedError


@dataclass(frozen=True)
class Straight(Chart):
    def coordinates(self, x: Expression) -> list[Expression]:
        return [x]

    def gap(self, x: Expression, y: Expression) -> Expression:
        return x - y

    def spatial(self, x: np.ndarray) -> np.ndarray:
        return x[:, None]


@dataclass(frozen=True)
class Circle(Chart):
    """With the period as its circumference, so that near values are as far apart as on a line."""

    period: float = 1.0

    def coordinates(self, x: Any) -> list[Any]:
        radius = self.period / (2 * np.pi)
        return [radius * np.cos(x * (1 / radius)), radius * np.sin(x * (1 / radius))]

    def gap(self, x: Expression, y: Expression) -> Expression:
        """The chord. The sine of a difference is expanded, so that no pair costs a sine."""
        a, b = x * (np.pi / self.period), y * (np.pi / self.period)
        return (a.sin() * b.cos() - a.cos() * b.sin()) * (self.period / np.pi)

    def spatial(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack(self.coordinates(x))


@dataclass(frozen=True)
class Levels(Chart):
    """The values 0, 1, ... stand for levels. Each has a place in a few latent coordinates, and a
    direction of its own, which alone would put any two levels `apart`.
    """

    count: int = 1
    places: tuple[tuple[Any, ...], ...] = ()  # for each coordinate, an entry for each level
    apart: Any = 1.0  # or one for each level, of which two levels take the root mean square

    def coordinates(self, x: Expression) -> list[Expression]:
        """The latent ones."""
        return [entry(row, x) for row in self.places]

    def gap(self, x: Expression, y: Expression) -> Expression:
        differ = (x - y) * (x - y) - 0.25
        if not self.places and not np.ndim(self.apart):
            return if_positive(differ, self.apart, 0)
        halves = [as_expression(each) * each * 0.5 for each in np.atleast_1d(self.apart)]
        steps = [a - b for a, b in zip(self.coordinates(x), self.coordinates(y), strict=True)]
        squares = sum((step * step for step in steps), entry(halves, x) + entry(halves, y))
        return if_positive(differ, squares, 0).sqrt()

    def spatial(self, x: np.ndarray) -> np.ndarray:
        own = np.eye(self.count) * np.divide(self.apart, np.sqrt(2))
        return np.vstack([*self.places, own]).T[np.rint(x).clip(0, self.count - 1).astype(int)]


def entry(table: Sequence[Term], x: Expression, first: int = 0) -> Expression:
    """table[x - first], by bisection."""
    if len(table) == 1 or _is_uniform(table):
        return as_expression(table[0])
    half = len(table) // 2
    below, above = entry(table[:half], x, first), entry(table[half:], x, first + half)
    return if_positive(x - (first + half - 0.5), above, below)


def _is_uniform(table: Sequence[Term]) -> bool:
    return not any(isinstance(each, Expression) for each in table) and len(set(table)) == 1


@dataclass(frozen=True)
class Charted(Kernel):
    """A kernel of the differences between two points, given each chart's gap in their place."""

    kernel: Kernel
    charts: tuple[Chart, ...]

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        gaps = [chart.gap(a, b) for chart, a, b in zip(self.charts, x, y, strict=True)]
        return self.kernel.formula(np.array(gaps), np.array([as_expression(0)] * len(gaps)))

    def per_input(self, dim: int) -> tuple[Kernel, ...]:
        return tuple(map(Charted, self.kernel.per_input(dim), zip(self.charts)))


def on_charts(kernel: Kernel, charts: tuple[Chart, ...], names: tuple[str, ...]) -> Kernel:
    """The kernel with each of its distances measured on the charts."""
    if all(chart.is_straight for chart in charts):
        return kernel
    match kernel:
        case Constant():
            return kernel
        case Radial():
            return Charted(kernel, charts)
        case Sum() | Product():
            return replace(kernel, parts=tuple(on_charts(k, charts, names) for k in kernel.parts))
        case Weighted():
            return replace(kernel, kernel=on_charts(kernel.kernel, charts, names))
        case Tensor() if len(kernel.factors) == len(charts):
            return Tensor(tuple(map(on_charts, kernel.factors, zip(charts), zip(names))))
    point = np.full((1, len(charts)), 0.3)
    for chart, name, axis in zip(charts, names, np.eye(len(charts)), strict=True):
        if chart.count or not _repeats(kernel, point, chart.period * axis):
            raise InputError(
                f"kernel: {kernel} would take {name} for a plain number. Give it a radial kernel "
                f"such as Gaussian or Matern, as one factor of a Tensor if need be, or no kernel"
            )
    return kernel


def _repeats(kernel: Kernel, point: np.ndarray, shift: np.ndarray) -> bool:
    x, y = (point + np.outer([part, 1 + part], shift) for part in (0.1, 0.2))
    values = kernel.on(point.shape[1]).matrix(x, y)
    return bool(np.allclose(values, values[0, 0], rtol=1e-9, atol=0))
