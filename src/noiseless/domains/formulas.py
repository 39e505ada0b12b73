"""Constraints that are written as formulas. They are parsed and interpreted, and never executed."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any, Self

import numpy as np
from propcache.api import cached_property

from ..data.coding import Kinds
from ..errors import InputError
from ..wording import listed
from .blends import Plane

LONGEST = 20_000  # characters
_ROUNDED = 5e-6  # of its terms, by which a linear equation may miss: they may have six digits

OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
}
COMPARISONS: dict[type, np.ufunc] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
FUNCTIONS = ("abs", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "tanh", "radians")
_OF_SEVERAL: dict[str, np.ufunc] = {"min": np.minimum, "max": np.maximum, "hypot": np.hypot}

_KEYWORDS = ("and", "or", "not", "in", "True", "False")
_SIGNS = {"^": "**", "\N{LESS-THAN OR EQUAL TO}": "<=", "\N{GREATER-THAN OR EQUAL TO}": ">="}
_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?P<quoted>(?:[^`]|``)+)`"""
    rf"|(?<![\w.])(?P<word>[^\W\d]\w*+)(?P<call>\s*\()?|[{re.escape(''.join(_SIGNS))}]"
)


@dataclass(frozen=True)
class ConstraintFormula:
    """A formula that is true or false. In its `text` the inputs are x0, x1 and so on."""

    text: str

    @classmethod
    def parse(cls, written: str, position: Callable[[str], int]) -> Self:
        """From the user's words. `position` finds an input by name, or raises an InputError."""

        def variable(name: str) -> str:
            try:
                return f"x{position(name)}"
            except InputError:
                if name == "pi":
                    return repr(np.pi)
                raise

        if len(written) > LONGEST:
            raise InputError(f"constraint: a formula may have at most {LONGEST:,} characters")
        formula = cls(_substituted(" ".join(written.splitlines()).strip(), variable))
        try:
            is_test = _is_test(formula.tree)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            is_test = False
        if not is_test:
            raise InputError(
                f'constraint: {written!r:.200} is not a comparison such as "a + 2*b**2 <= 1". '
                f"Write each product with *, and a name that has spaces or signs in `backticks`"
            )
        return formula

    @cached_property
    def tree(self) -> ast.expr:
        return ast.parse(self.text, mode="eval").body

    @property
    def columns(self) -> list[int]:
        """The inputs that it reads."""
        names = (node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name))
        return sorted({int(name[1:]) for name in names if re.fullmatch(r"x\d+", name)})

    @property
    def equations(self) -> list[Self]:
        """Those that must hold whatever the rest do, each as a formula of its own."""
        return [type(self)(" == ".join(map(ast.unparse, e))) for e in _equations(self.tree)]

    def planes(self, kinds: Kinds) -> list[Plane]:
        """The linear ones among its equations, and among the inequalities that must hold."""
        found = []
        for is_equation, pairs in (True, _equations(self.tree)), (False, _inequalities(self.tree)):
            forms = (_affine(ast.BinOp(left, ast.Sub(), right), kinds) for left, right in pairs)
            found += [Plane(f[:-1], -float(f[-1]), is_equation) for f in forms if f is not None]
        return found

    def moved(self, places: Sequence[int]) -> Self:
        """For points that have input k at `places[k]`."""
        return type(self)(_substituted(self.text, lambda name: f"x{places[int(name[1:])]}"))

    def words(self, names: Sequence[str]) -> str:
        return _substituted(self.text, lambda name: _quoted(names[int(name[1:])]))

    @np.errstate(all="ignore")  # a comparison with NaN is false, and so rules the point out
    def holds(self, points: np.ndarray, kinds: Kinds) -> np.ndarray:
        try:
            return np.broadcast_to(_value(self.tree, points, kinds), len(points)) != 0
        except (RecursionError, OverflowError):
            raise InputError("it is nested too deeply, or has too large a number") from None

    @np.errstate(all="ignore")
    def slacks(self, points: np.ndarray, kinds: Kinds) -> list[np.ndarray]:
        """For each inequality that must hold whatever the rest do, by how much it does."""
        return [
            np.zeros(len(points)) + _value(more, points, kinds) - _value(less, points, kinds)
            for less, more in _inequalities(self.tree)
        ]


def _substituted(text: str, variable: Callable[[str], str]) -> str:
    """With each name replaced. This comes before parsing, so that an input may be called lambda."""

    def replaced(token: re.Match[str]) -> str:
        if token["quoted"]:
            return variable(token["quoted"].replace("``", "`"))
        if token["word"] and not token["call"] and token["word"] not in _KEYWORDS:
            return variable(token["word"])
        return _SIGNS.get(token[0], token[0])

    return _TOKEN.sub(replaced, text)


def _quoted(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name not in _KEYWORDS
    return name if is_plain else f"`{name.replace('`', '``')}`"


def _is_test(node: ast.expr) -> bool:
    match node:
        case ast.BoolOp(_, parts):
            return any(map(_is_test, parts))
        case ast.UnaryOp(ast.Not()) | ast.Compare():
            return True
    return False


def _inequalities(node: ast.expr, is_true: bool = True) -> Iterator[tuple[ast.expr, ast.expr]]:
    """The lesser and the greater side of each that follows from the node's being true, or false."""
    match node:
        case ast.UnaryOp(ast.Not(), inner):
            yield from _inequalities(inner, not is_true)
        case ast.BoolOp(joint, parts) if isinstance(joint, ast.And) == is_true:
            for part in parts:
                yield from _inequalities(part, is_true)
        case ast.Compare(first, signs, rest) if is_true or len(signs) == 1:
            for sign, (left, right) in zip(signs, pairwise([first, *rest]), strict=True):
                if isinstance(sign, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
                    rises = isinstance(sign, ast.Lt | ast.LtE) == is_true
                    yield (left, right) if rises else (right, left)


def _equations(node: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    match node:
        case ast.BoolOp(ast.And(), parts):
            for part in parts:
                yield from _equations(part)
        case ast.Compare(first, signs, rest):
            for sign, sides in zip(signs, pairwise([first, *rest]), strict=True):
                if isinstance(sign, ast.Eq):
                    yield sides


@np.errstate(all="ignore")
def _affine(node: ast.expr, kinds: Kinds) -> np.ndarray | None:
    """The factor on each input and then the constant, if it is linear in numbers."""
    unit = np.eye(len(kinds) + 1)

    def form(node: ast.expr) -> np.ndarray:
        match node:
            case ast.Name(name) if not kinds[int(name[1:])].levels:
                return unit[int(name[1:])]
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return -form(operand) if isinstance(sign, ast.USub) else form(operand)
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                return OPERATORS[type(sign)](form(left), form(right))
            case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
                a, b = form(left), form(right)
                if not b[:-1].any():
                    return OPERATORS[type(sign)](a, b[-1])
                if isinstance(sign, ast.Mult) and not a[:-1].any():
                    return a[-1] * b
        if re.search(r"\bx\d|['\"]", ast.unparse(node)):
            return unit[-1] * np.nan
        return unit[-1] * _value(node, unit[:0], kinds)

    return found if np.isfinite(found := form(node)).all() else None


def _value(node: ast.expr, points: np.ndarray, kinds: Kinds) -> Any:
    """Floats, with 1 for true and 0 for false."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name(name) if name.startswith("x"):
                return _numbers(points[:, int(name[1:])], kinds[int(name[1:])].levels)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return -value(operand) if isinstance(sign, ast.USub) else value(operand)
            case ast.UnaryOp(ast.Not(), operand):
                return 1.0 * (value(operand) == 0)
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return OPERATORS[type(operator)](value(left), value(right))
            case ast.BoolOp(joint, parts):
                both = np.logical_and if isinstance(joint, ast.And) else np.logical_or
                return 1.0 * reduce(both, map(value, parts))
            case ast.Compare(first, signs, rest):
                tests = map(compared, signs, [first, *rest], rest)
                return 1.0 * reduce(np.logical_and, tests)
            case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
                return getattr(np, name)(value(argument))
            case ast.Call(ast.Name(name), [_, _, *_] as arguments, []) if name in _OF_SEVERAL:
                return reduce(_OF_SEVERAL[name], map(value, arguments))
        raise InputError(
            f"a formula may have numbers, inputs, arithmetic, comparisons, and, or, not, and the "
            f"functions {listed([*FUNCTIONS, *_OF_SEVERAL], 20)}"
        )

    def compared(sign: ast.cmpop, left: ast.expr, right: ast.expr) -> Any:
        match sign, left, right:
            case ast.In() | ast.NotIn(), _, ast.List(items) | ast.Tuple(items) | ast.Set(items):
                among = reduce(np.logical_or, [compared(ast.Eq(), left, e) for e in items], False)
                return among == isinstance(sign, ast.In)
            case (ast.Eq() | ast.NotEq(), ast.Name(name), ast.Constant(level)) | (
                ast.Eq() | ast.NotEq(),
                ast.Constant(level),
                ast.Name(name),
            ) if (kind := kinds[int(name[1:])]).levels:
                code = kind.encoded(np.array([level], object), "its category")
                return COMPARISONS[type(sign)](points[:, int(name[1:])], code)
        if type(sign) not in COMPARISONS:
            raise InputError("compare with <, <=, >, >=, ==, != or `in [...]`")
        a, b = value(left), value(right)
        form = _affine(ast.BinOp(left, ast.Sub(), right), kinds) if type(sign) is ast.Eq else None
        if form is None or all(kinds[k].is_whole for k in np.flatnonzero(form[:-1])):
            return COMPARISONS[type(sign)](a, b)
        read = np.flatnonzero(form[:-1])
        return np.abs(a - b) <= _ROUNDED * np.abs(points[:, read]) @ np.abs(form[read])

    return value(node)


def _numbers(column: np.ndarray, levels: tuple[Any, ...]) -> np.ndarray:
    if any(isinstance(level, str) for level in levels):
        raise InputError(f"a category can only be compared with a level, as in == {levels[0]!r}")
    return np.array(levels, float)[column.astype(int)] if levels else column
