"""Formulas as data.

A kernel's formula is ordinary Python, run once on symbols. The resulting graph is then evaluated
in float64 or double-double, differentiated, or written out in another language.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum, IntFlag
from typing import Any, NoReturn

import numpy as np


class Op(IntEnum):
    CONSTANT = 0
    PARAMETER = 1
    X = 2
    Y = 3
    ADD = 4
    SUBTRACT = 5
    MULTIPLY = 6
    DIVIDE = 7
    SQRT = 8
    EXP = 9
    LOG = 10
    SIN = 11
    COS = 12
    IF_POSITIVE = 13
    # The rest appear only in programs.
    MULTIPLY_ADD = 14  # a b + c
    SCALED_GAP = 15  # (a - b) c
    COPY = 16
    PICK = 17  # one row's value, in every lane


class Varies(IntFlag):
    """Which of a kernel's two points a value depends on."""

    NEVER = 0
    WITH_X = 1
    WITH_Y = 2
    WITH_BOTH = 3


_LEAVES_VARY = {Op.X: int(Varies.WITH_X), Op.Y: int(Varies.WITH_Y)}
_DEPTH = operator.attrgetter("depth")


class Untraceable(TypeError):
    """The formula needs actual numbers, for instance to branch on."""


class Expression:
    """A node of a formula. A leaf's `value` is its number, or its index among its kind."""

    __slots__ = ("depth", "op", "operands", "rule", "value", "varies")

    def __init__(self, op: Op, *operands: Expression, value: float = 0) -> None:
        self.op, self.value, self.operands = op, value, operands
        varies, depth = _LEAVES_VARY.get(op, 0), 0
        for operand in operands:
            varies |= operand.varies
            if operand.depth >= depth:
                depth = operand.depth + 1
        self.varies: int = varies
        self.depth: int = depth
        self.rule: Rule | None = None  # see `with_derivative`

    def _combine(self, op: Op, a: Any, b: Any) -> Any:
        if type(a) is not type(b):
            if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
                return NotImplemented  # NumPy then applies the operator element by element
            a, b = as_expression(a), as_expression(b)
        if a.op and b.op:  # neither is a constant; a fit comes here some 30,000 times
            return Expression(op, a, b)
        identity = 0 if op in (Op.ADD, Op.SUBTRACT) else 1
        if b.equals(identity):
            return a
        if a.equals(identity) and op in (Op.ADD, Op.MULTIPLY):
            return b
        if op is Op.MULTIPLY and (a.equals(0) or b.equals(0)):
            return as_expression(0)
        return Expression(op, a, b)

    def equals(self, number: float) -> bool:
        return self.op is Op.CONSTANT and self.value == number

    def __add__(self, other: Term) -> Expression:
        return self._combine(Op.ADD, self, other)

    def __sub__(self, other: Term) -> Expression:
        return self._combine(Op.SUBTRACT, self, other)

    def __rsub__(self, other: Term) -> Expression:
        return self._combine(Op.SUBTRACT, other, self)

    def __mul__(self, other: Term) -> Expression:
        return self._combine(Op.MULTIPLY, self, other)

    def __truediv__(self, other: Term) -> Expression:
        return self._combine(Op.DIVIDE, self, other)

    def __rtruediv__(self, other: Term) -> Expression:
        return self._combine(Op.DIVIDE, other, self)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Expression:
        return 0 - self

    def __abs__(self) -> Expression:
        return if_positive(self, self, -self)

    def __pow__(self, power: float) -> Expression:
        if power < 0:
            return 1 / self**-power
        if power == 0.5:
            return self.sqrt()
        if power % 1:
            return if_positive(-self, np.nan, if_positive(self, (power * self.log()).exp(), 0))
        if power == 0:
            return as_expression(1)
        half = self ** (power // 2)
        return half * half * (self if power % 2 else 1)

    def __rpow__(self, base: float) -> Expression:
        return (self * as_expression(base).log()).exp()

    # NumPy's functions of the same names call these.

    def sqrt(self) -> Expression:
        return Expression(Op.SQRT, self)

    def exp(self) -> Expression:
        return Expression(Op.EXP, self)

    def log(self) -> Expression:
        return Expression(Op.LOG, self)

    def sin(self) -> Expression:
        return Expression(Op.SIN, self)

    def cos(self) -> Expression:
        return Expression(Op.COS, self)

    def _refuse(self, *_: object) -> NoReturn:
        raise Untraceable("a symbol has no value to compare or convert")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __float__ = _refuse
    __hash__ = object.__hash__


Term = Expression | float
Rule = tuple[Expression, Callable[[Expression], Expression]]


def as_expression(term: Term) -> Expression:
    """Arithmetic on a constant made here is done in the working precision, not by Python."""
    return term if isinstance(term, Expression) else Expression(Op.CONSTANT, value=float(term))


def symbols(op: Op, count: int) -> np.ndarray:
    """An object array of the leaves X, Y or PARAMETER numbered 0 to count - 1."""
    return np.fromiter((Expression(op, value=k) for k in range(count)), object, count)


def if_positive(test: Term, then: Term, otherwise: Term) -> Expression:
    return Expression(Op.IF_POSITIVE, *map(as_expression, (test, then, otherwise)))


def with_derivative(
    value: Expression, argument: Expression, derivative: Callable[[Expression], Expression]
) -> Expression:
    """`value`, a function of `argument` alone, to be differentiated as `derivative(argument)`.

    This is for a smooth function whose formula passes through one that is not, like a square root.
    """
    node = Expression(value.op, *value.operands)
    node.rule = argument, derivative
    return node


def minimum(a: Term, b: Term) -> Expression:
    return if_positive(as_expression(b) - a, a, b)


def maximum(a: Term, b: Term) -> Expression:
    return if_positive(as_expression(a) - b, a, b)


def hypot(a: Term, b: Term) -> Expression:
    """The root of a^2 + b^2, safe from overflow and underflow."""
    a, b = abs(as_expression(a)), abs(as_expression(b))
    large, ratio = maximum(a, b), minimum(a, b) / maximum(a, b)
    return if_positive(abs(a - b), large * (1 + ratio * ratio).sqrt(), (a + b) * 0.5**0.5)


def in_order(outputs: Iterable[Expression]) -> list[Expression]:
    """Every node under the outputs, each after its operands.

    The deepest operand comes first, which keeps few values alive at a time.
    """
    done: dict[Expression, None] = {}
    stack: list[Any] = list(outputs)[::-1]
    while stack:
        if (node := stack.pop()) is None:  # the operands of the node below are done
            done[stack.pop()] = None
        elif node not in done:
            stack += node, None, *sorted(node.operands, key=_DEPTH)
    return list(done)


def shared(outputs: Sequence[Expression]) -> list[Expression]:
    """The same formulas, with every repeated subexpression made one node."""
    by_content: dict[tuple, Expression] = {}
    twin: dict[Expression, Expression] = {}
    for node in in_order(outputs):
        operands = [twin[operand] for operand in node.operands]
        content = (node.op, node.value, node.rule is None, *map(id, operands))
        if content not in by_content:
            unchanged = all(map(operator.is_, operands, node.operands))
            by_content[content] = node if unchanged else Expression(node.op, *operands)
            if node.rule and not unchanged:
                by_content[content].rule = twin[node.rule[0]], node.rule[1]
        twin[node] = by_content[content]
    return [twin[output] for output in outputs]
