"""Constraints that are Python functions, and their formulas where they have any.

The function is run on symbols. At each comparison it is stopped, and run again for both outcomes,
so `and`, `or`, `if` and `max` are all followed.
"""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from numbers import Real
from typing import Any, NoReturn, Self

import numpy as np

from ..data.coding import Kinds, as_given
from ..errors import InputError
from .blends import Plane
from .formulas import FUNCTIONS, LONGEST, ConstraintFormula

_MOST_CALLS = 512
_MOST_COMPARISONS = 64  # on one way through; a loop until convergence never ends on symbols

Outcomes = dict[str, bool]  # of the comparisons on one way through a function


@dataclass(frozen=True, eq=False)
class Predicate:
    """A function of one point, which is made of these columns."""

    function: Callable[[np.ndarray], Any]
    columns: tuple[int, ...]

    def moved(self, places: Sequence[int]) -> Self:
        return type(self)(self.function, tuple(places[k] for k in self.columns))

    def words(self, names: Sequence[str]) -> str:
        return repr(self.function)

    def holds(self, points: np.ndarray, kinds: Kinds) -> np.ndarray:
        given = as_given(points[:, self.columns], tuple(kinds[k] for k in self.columns))
        return np.array(list(map(self._verdict, given)), bool)

    def _verdict(self, point: np.ndarray) -> bool:
        try:
            verdict = self.function(point)
        except Exception as error:
            raise InputError(
                f"constraint: given the point {point.tolist()} as one array, in the order of the "
                f"inputs, the function raised {error!r}"
            ) from error
        if np.size(verdict) != 1 or np.asarray(verdict).dtype.kind == "f":
            raise InputError(
                f"constraint: the function must return True or False, as `p[0] + p[1] <= 1` does, "
                f"but it returned {verdict!r:.60}"
            )
        return bool(verdict)

    def slacks(self, points: np.ndarray, kinds: Kinds) -> list[np.ndarray]:
        return []

    def planes(self, kinds: Kinds) -> list[Plane]:
        return []

    def traced(self, kinds: Kinds, trials: np.ndarray) -> "ConstraintFormula | Self":
        """Its formula, if it has one that agrees with it at the trial points."""
        verdicts = self.holds(trials, kinds)
        try:
            text = _formula(self.function, kinds)
            if isinstance(text, str):
                formula = ConstraintFormula(ast.unparse(ast.parse(text)))  # with fewer brackets
                if np.array_equal(formula.holds(trials, kinds), verdicts):
                    return formula
        except (Exception, _NeedsNumbers):  # it does to numbers what symbols cannot do
            pass
        return self


# Neither is an Exception, so that the function's own handlers let them pass.
class _NeedsNumbers(BaseException):
    pass


class _Undecided(BaseException):
    """Its argument is a comparison whose outcome has not been chosen."""


def _formula(function: Callable[[np.ndarray], Any], kinds: Kinds) -> str | bool:
    calls = count()

    def given(outcomes: Outcomes) -> str | bool:
        if next(calls) > _MOST_CALLS or len(outcomes) > _MOST_COMPARISONS:
            raise _NeedsNumbers
        symbols = (
            _Symbol(ast.Name(f"x{k}"), outcomes, levels=kind.levels) for k, kind in enumerate(kinds)
        )
        try:
            return bool(function(np.fromiter(symbols, object)))
        except _Undecided as stop:
            (test,) = stop.args
        return _branch(test, *(given(outcomes | {test: each}) for each in (True, False)))

    return given({})


def _branch(test: str, then: str | bool, otherwise: str | bool) -> str | bool:
    if then == otherwise:
        return then
    ways = [
        f"({own})" if rest is True else f"({own}) and ({rest})"
        for own, rest in ((test, then), (f"not ({test})", otherwise))
        if rest
    ]
    if len(text := " or ".join(ways)) > LONGEST:
        raise _NeedsNumbers
    return text


class _Symbol:
    def __init__(
        self, node: ast.expr, outcomes: Outcomes, size: int = 1, levels: tuple[Any, ...] = ()
    ) -> None:
        if size > LONGEST // 10:  # a loop that feeds on its own result doubles it at each turn
            raise _NeedsNumbers
        self.node, self.outcomes, self.size, self.levels = node, outcomes, size, levels

    def combined(self, build: Callable[..., ast.expr], *operands: Any) -> Any:
        if not all(isinstance(each, _Symbol | Real | np.bool_) for each in operands):
            return NotImplemented  # NumPy then goes through an array element by element
        size = 1 + sum(each.size if isinstance(each, _Symbol) else 1 for each in operands)
        return _Symbol(build(*map(_node, operands)), self.outcomes, size)

    def compared(self, sign: ast.cmpop, other: Any) -> Any:
        if self.levels and isinstance(sign, ast.Eq) and not isinstance(other, _Symbol):
            return np.bool_(self._is_at(other))
        if not isinstance(other, _Symbol | Real):
            return NotImplemented
        return self._decided(sign, _node(other))

    def _is_at(self, level: Any) -> bool:
        """Nothing is asked that the outcomes so far have settled."""
        tests = [ast.Compare(self.node, [ast.Eq()], [ast.Constant(each)]) for each in self.levels]
        known = [self.outcomes.get(ast.unparse(test)) for test in tests]
        possible = True if True in known else None
        left = [each for each, met in zip(self.levels, known, strict=True) if met is possible]
        if level not in left or len(left) == 1:
            return level in left
        return bool(self._decided(ast.Eq(), ast.Constant(left[left.index(level)])))

    def _decided(self, sign: ast.cmpop, other: ast.expr) -> np.bool_:
        if (test := ast.unparse(ast.Compare(self.node, [sign], [other]))) not in self.outcomes:
            raise _Undecided(test)
        return np.bool_(self.outcomes[test])

    def __neg__(self) -> Any:
        return self.combined(lambda a: ast.UnaryOp(ast.USub(), a), self)

    def __ne__(self, other: Any) -> Any:
        equal = self.compared(ast.Eq(), other)
        return equal if equal is NotImplemented else ~equal

    def __bool__(self) -> bool:
        return not self._decided(ast.Eq(), ast.Constant(0))

    def __hash__(self) -> int:
        """So that a dict can be asked for a level."""
        if not self.levels:
            raise _NeedsNumbers
        return hash(next(filter(self._is_at, self.levels)))

    def _refuse(self, *_: Any) -> NoReturn:
        raise _NeedsNumbers

    __float__ = __int__ = __index__ = __repr__ = __format__ = _refuse


def _node(operand: Any) -> ast.expr:
    if isinstance(operand, _Symbol):
        return operand.node
    size = ast.Constant(abs(float(operand)))
    return ast.UnaryOp(ast.USub(), size) if operand < 0 else size


def _add_methods() -> None:
    """Python's operators, and the methods that NumPy's functions of the same names call."""

    def arithmetic(operator: ast.operator, order: int) -> Callable[..., Any]:
        return lambda *both: both[0].combined(
            lambda a, b: ast.BinOp(a, operator, b), *both[::order]
        )

    def comparison(sign: ast.cmpop) -> Callable[..., Any]:
        return lambda self, other: self.compared(sign, other)

    def function(name: str) -> Callable[..., Any]:
        return lambda *each: each[0].combined(lambda *a: ast.Call(ast.Name(name), [*a], []), *each)

    operators = {"add": ast.Add(), "sub": ast.Sub(), "mul": ast.Mult(), "truediv": ast.Div()}
    operators |= {"floordiv": ast.FloorDiv(), "mod": ast.Mod(), "pow": ast.Pow()}
    signs = {"lt": ast.Lt(), "le": ast.LtE(), "gt": ast.Gt(), "ge": ast.GtE(), "eq": ast.Eq()}
    methods = {f"__{name}__": arithmetic(each, 1) for name, each in operators.items()}
    methods |= {f"__r{name}__": arithmetic(each, -1) for name, each in operators.items()}
    methods |= {f"__{name}__": comparison(each) for name, each in signs.items()}
    methods |= {name: function(name) for name in (*FUNCTIONS, "hypot")}
    for name, method in {**methods, "__abs__": methods["abs"]}.items():
        setattr(_Symbol, name, method)


_add_methods()
