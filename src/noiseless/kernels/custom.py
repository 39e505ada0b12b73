"""Kernels from a user's function, and from a formula kept as data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..arguments import real_array
from ..compute.expression import (
    Expression,
    Op,
    Term,
    Untraceable,
    as_expression,
    in_order,
    shared,
)
from ..errors import InputError
from .base import Kernel

_ARITY = {Op.IF_POSITIVE: 3} | dict.fromkeys((Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE), 2)
_ARITY |= dict.fromkeys((Op.SQRT, Op.EXP, Op.LOG, Op.SIN, Op.COS), 1)


@dataclass(frozen=True)
class Custom(Kernel):
    """The kernel `function(x, y)` of two points, each of shape (d,).

    A function made of arithmetic, `abs` and NumPy's `sum`, `dot`, `sqrt`, `exp`, `log`, `sin` and
    `cos` is traced, and is then as fast and precise as a built-in kernel. Any other is called from
    Python in float64, has its gradient taken by differences, and cannot be saved or exported.

    With `matrix=True` the function takes points as rows, (n, d) and (m, d), and returns the (n, m)
    matrix, as scikit-learn's kernels do. It is not traced.
    """

    function: Callable[[Any, Any], Any]
    matrix: bool = False

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        if self.matrix:
            raise Untraceable("a function of whole matrices")
        try:
            return as_expression(np.asarray(self.function(x.copy(), y.copy()), object).item())
        except Exception as error:  # a true fault in it will show again when it gets numbers
            raise Untraceable(str(error)) from error

    def tabulate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        x, y = x.copy(), y.copy()
        given = (
            self.function(x, y) if self.matrix else [[self.function(p, q) for q in y] for p in x]
        )
        entries = real_array(given, "the kernel's result")
        if entries.size != len(x) * len(y) or (self.matrix and entries.shape != (len(x), len(y))):
            raise InputError(
                "kernel: the function must return one number for two points, "
                "or the (n, m) matrix for two sets of points if given as Custom(f, matrix=True)"
            )
        return entries.reshape(len(x), len(y))


@dataclass(frozen=True)
class Formula(Kernel):
    """A traced kernel as plain data, which is how a user's function is saved.

    Each step is ("constant", value), ("x", input), ("y", input), or the name of an operation and
    the positions of the earlier steps that are its operands. The last step is the kernel.
    """

    steps: tuple[tuple[Any, ...], ...]

    @classmethod
    def of(cls, kernel: Kernel, dim: int) -> Self:
        nodes = in_order(shared([kernel.expression(dim)]))
        position: dict[Expression, float] = {node: k for k, node in enumerate(nodes)}
        return cls(
            tuple(
                (node.op.name.lower(), *([position[a] for a in node.operands] or [node.value]))
                for node in nodes
            )
        )

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        nodes: list[Expression] = []
        for name, *arguments in self.steps:
            op = Op[name.upper()]
            if op is Op.CONSTANT:
                nodes.append(as_expression(*arguments))
            elif op in (Op.X, Op.Y):
                nodes.append((x if op is Op.X else y)[arguments[0]])
            elif len(arguments) == _ARITY.get(op):
                nodes.append(Expression(op, *(nodes[k] for k in arguments)))
            else:
                raise InputError(f"not a step of a formula: {name} of {len(arguments)} operands")
        return nodes[-1]

    def __repr__(self) -> str:
        return f"Formula(<{len(self.steps)} steps>)"


def as_kernel(kernel: Any) -> Kernel:
    if isinstance(kernel, Kernel):
        return kernel
    if not callable(kernel) or isinstance(kernel, type):
        raise InputError(
            f"kernel must be one of noiseless.kernels, such as Gaussian(0.3), "
            f"or a function of two points, not {kernel!r}"
        )
    return Custom(kernel)
