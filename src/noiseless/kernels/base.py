"""What a kernel is, and the sums and products of kernels."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from propcache.api import cached_property

from ..arguments import as_points, number
from ..compute.expression import Expression, Op, Term, Untraceable, as_expression, symbols
from .evaluators import Evaluator, Tabulated, Traced


class Kernel:
    """A positive definite function k(x, y).

    A subclass writes `formula` once, on symbols; that one definition is evaluated in float64
    and double-double, differentiated and exported. A kernel that has no formula writes
    `tabulate`, and is then limited to float64.
    """

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        """k(x, y), where x and y are arrays of one symbol for each input."""
        raise Untraceable(f"{type(self).__name__} has no formula")

    def tabulate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The float64 matrix k(x_i, y_j). Used only where there is no formula."""
        raise NotImplementedError

    def check(self, points: np.ndarray) -> None:
        """Raises an InputError if the kernel is not defined at some of the points."""

    @property
    def is_restricted(self) -> bool:
        """Whether `check` may refuse some points."""
        return type(self).check is not Kernel.check

    def per_input(self, dim: int) -> tuple[Kernel, ...]:
        """One kernel for each input whose product is this one; empty if there are none."""
        return ()

    def expression(self, dim: int) -> Expression:
        return as_expression(self.formula(symbols(Op.X, dim), symbols(Op.Y, dim)))

    def on(self, dim: int) -> Evaluator:
        """The kernel made ready for points with `dim` coordinates."""
        if dim not in self._evaluators:
            try:
                self._evaluators[dim] = Traced(self.formula, dim)
            except Untraceable:
                self._evaluators[dim] = Tabulated(self.tabulate)
        return self._evaluators[dim]

    @cached_property
    def _evaluators(self) -> dict[int, Evaluator]:
        return {}

    def _require(self, name: str, low: float = 0, high: float = np.inf) -> None:
        """Checks that a field is a number between these limits, and makes it a float."""
        object.__setattr__(self, name, number(getattr(self, name), name, low, high))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_evaluators"}

    def __call__(self, x: Any, y: Any = None) -> np.ndarray:
        """The matrix k(x_i, y_j) for points as rows; y defaults to x."""
        rows = as_points(x, name="x")
        columns = rows if y is None else as_points(y, rows.shape[1], "y")
        self.check(rows)
        self.check(columns)
        return self.on(rows.shape[1]).matrix(rows, columns)

    def __add__(self, other: Kernel | Term) -> Kernel:
        return Sum((self, _as_kernel(other)))

    def __mul__(self, other: Kernel | Term) -> Kernel:
        return Product((self, _as_kernel(other)))

    def __radd__(self, other: Term) -> Kernel:
        return Sum((_as_kernel(other), self))

    def __rmul__(self, other: Term) -> Kernel:
        return Product((_as_kernel(other), self))


def _as_kernel(value: Kernel | Term) -> Kernel:
    return value if isinstance(value, Kernel) else Constant(value)


class Separable(Kernel):
    """The product over the inputs of one kernel of one variable."""

    def factor(self, x: Expression, y: Expression) -> Expression:
        raise NotImplementedError

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        return prod(map(self.factor, x, y))

    def per_input(self, dim: int) -> tuple[Kernel, ...]:
        return (self,) * dim


@dataclass(frozen=True)
class Constant(Kernel):
    """k(x, y) = value. A number in a sum or product of kernels stands for this."""

    value: Term = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.value, Expression):
            object.__setattr__(self, "value", number(self.value, "a kernel's weight", closed=True))

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        return as_expression(self.value)

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, repr=False)
class _Combination(Kernel):
    parts: tuple[Kernel, ...]

    @property
    def is_restricted(self) -> bool:
        return any(part.is_restricted for part in self.parts)

    def check(self, points: np.ndarray) -> None:
        for part in self.parts:
            part.check(points)


class Sum(_Combination):
    """What `a + b` gives for kernels."""

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        return sum(part.formula(x, y) for part in self.parts)

    def tabulate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.sum([part(x, y) for part in self.parts], axis=0)

    def __repr__(self) -> str:
        return f"({' + '.join(map(repr, self.parts))})"


class Product(_Combination):
    """What `a * b` gives for kernels."""

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        return prod(as_expression(part.formula(x, y)) for part in self.parts)

    def tabulate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.prod([part(x, y) for part in self.parts], axis=0)

    def __repr__(self) -> str:
        return " * ".join(map(repr, self.parts))
