"""Formulas of two points, evaluated over whole point sets on all cores."""

from collections.abc import Callable, Sequence
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
from numba import typeof

from . import machine
from .arithmetic import Limbs
from .doubledouble import Array, DoubleDouble, Precision, concatenate, limbs, plain, rounded
from .expression import Expression, as_expression
from .instructions import interpreter
from .native import Native
from .program import Program, assemble
from .threads import slices, spread

_WORK_PER_TASK = 3_000_000  # instructions times pairs, in float64: some tenths of a millisecond
_FEWEST_ROWS = 64  # in a task
_NO_PARAMETERS = np.empty(0)
_WORTH_COMPILING = 30_000_000  # pairs; both the cost and the saving grow with a program's length

_natives: "WeakKeyDictionary[Pairwise, Native]" = WeakKeyDictionary()  # addresses cannot be copied


class Pairwise:
    """Formulas f_q(x, y; parameters), ready to run. Points are float64 rows.

    How work is split depends on the sizes alone, so results do not depend on the thread count.
    """

    def __init__(self, formulas: Sequence[Expression], dim: int, parameters: int = 0) -> None:
        self.count, self.dim = len(formulas), dim
        self.program = assemble(formulas, dim, parameters)
        self._pairs = 0  # that it has been asked for in float64

    def loaded(self, precision: Precision, pairs: int = 0) -> Program:
        """To run on so many pairs. It is compiled once it has been run enough to repay that."""
        if precision is Precision.FLOAT64:
            self._pairs += pairs
            if self._pairs > _WORTH_COMPILING:
                native = _natives.get(self) or _natives.setdefault(self, Native(self.program))
                return self.program._replace(interpreter=native.address)
        return self.program._replace(interpreter=interpreter(precision.limbs))

    def tasks(self, x: np.ndarray, y: np.ndarray, precision: Precision, most: int) -> list[slice]:
        if x.shape[1] != self.dim or y.shape[1] != self.dim:  # the loops do not check bounds
            raise ValueError(f"expected points with {self.dim} coordinates")
        work = len(y) * len(self.program.code) * (1 if precision is Precision.FLOAT64 else 5)
        return slices(len(x), max(_FEWEST_ROWS, _WORK_PER_TASK // (work + 1), -(-len(x) // most)))

    def tabulate(
        self,
        x: np.ndarray,
        y: np.ndarray | None = None,
        precision: Precision = Precision.FLOAT64,
        parameters: np.ndarray = _NO_PARAMETERS,
    ) -> Array:
        """f_q(x_i, y_j) at [q, i, j]. Without y, the lower triangle of x against itself."""
        rows, columns = plain(x), plain(x if y is None else y)
        out = precision.zeros(self.count, len(rows), len(columns))
        program = self.loaded(precision, len(rows) * len(columns) // (2 if y is None else 1))
        spread(
            lambda task: machine.tabulate(
                program,
                parameters,
                rows,
                columns,
                task.start,
                task.stop,
                y is None,
                limbs(out),
            ),
            self.tasks(rows, columns, precision, most=32)[::-1],  # a triangle's long rows first
        )
        return out

    def at(self, y: np.ndarray, precision: Precision = Precision.FLOAT64) -> Array:
        """f_q(y_j) at [q, j], for formulas of the column point alone."""
        row = np.zeros((1, self.dim))
        if len(y) <= (size := _FEWEST_ROWS + _WORK_PER_TASK // (len(self.program.code) + self.dim)):
            return self.tabulate(row, y, precision)[:, 0]
        parts = spread(lambda task: self.tabulate(row, y[task], precision), slices(len(y), size))
        return concatenate(parts, axis=2)[:, 0]

    def contract(self, x: np.ndarray, y: np.ndarray, weights: Array) -> Array:
        """The sum over j of weights[m, j] f_q(x_i, y_j), at [i, m, q]. No matrix is stored."""
        return Contraction(self, y, weights)(x)

    def contract_groups(
        self, x: np.ndarray, groups: np.ndarray, y: np.ndarray, members: np.ndarray, weights: Array
    ) -> Array:
        """The sum over j of weights[g, j] f_q(x_i, y[members[g, j]]) at [i, q], for g = groups[i].

        It is quickest if points of the same group are neighbours.
        """
        if members.shape != weights.shape or not x.shape[1] == y.shape[1] == self.dim:
            raise ValueError("the groups, weights and points do not match")
        precision = Precision.of(weights)
        out = precision.zeros(len(x), 1, self.count)
        points = plain(x), plain(groups), plain(y), plain(members)
        program = self.loaded(precision, len(x) * members.shape[1])
        machine.contract_groups(program, *points, limbs(weights), limbs(out))
        return out[:, 0]

    def probe(
        self, x: np.ndarray, parameters: np.ndarray, matrix: Array, vector: Array
    ) -> tuple[Array, Array]:
        """tr(D_q matrix) and D_q vector, where D_q = f_q(x_i, x_j) is symmetric and never stored.

        Only the lower triangle of the symmetric `matrix` is read.
        """
        precision, x, operands = Precision.of(matrix), plain(x), (limbs(matrix), limbs(vector))
        program = self.loaded(precision, len(x) ** 2 // 2)

        def share(task: slice) -> Array:
            out = precision.zeros(self.count, len(x) + 1)
            machine.probe(program, parameters, x, task.start, task.stop, *operands, limbs(out))
            return out

        first, *others = spread(share, self.tasks(x, x, precision, most=6)[::-1])
        sums: np.ndarray | DoubleDouble = sum(others, first)
        return 2 * sums[:, -1], sums[:, :-1]


@cache
def _contract_in(precision: Precision) -> Callable[..., None]:
    """The loop's entry for one set of types, which spares Numba from finding them at every call."""
    program, points = assemble([as_expression(1)], 1), np.zeros((1, 1))
    arguments = (
        program,
        points,
        points,
        limbs(precision.zeros(1, 1)),
        limbs(precision.zeros(1, 1, 1)),
    )
    return machine.contract.compile(tuple(map(typeof, arguments)))


class Contraction:
    """`Pairwise.contract` with everything but x settled, plus an optional offset for each m.

    A single point takes about two microseconds, so what surrounds it is done here, once.
    """

    def __init__(
        self, formulas: Pairwise, y: np.ndarray, weights: Array, offset: Array | None = None
    ) -> None:
        self.formulas, self.y, self.weights = formulas, plain(rounded(y)), limbs(weights)
        self.precision, self.shape = Precision.of(weights), (len(weights), formulas.count)
        if self.y.shape != (weights.shape[1], formulas.dim):
            raise ValueError("the weights and points do not match")
        start = self.precision.zeros(1, *self.shape)
        if offset is not None:
            start[0] = offset[:, None]
        self.start = limbs(start)
        self.loop, self.program = _contract_in(self.precision), formulas.loaded(self.precision)

    def __call__(self, x: np.ndarray) -> Array:
        out = tuple([limb.repeat(len(x), 0) for limb in self.start])
        if len(x) <= _FEWEST_ROWS and x.shape[1:] == self.y.shape[1:]:
            self._add(self.program, x, out)
        else:
            program = self.formulas.loaded(self.precision, len(x) * len(self.y))
            tasks = self.formulas.tasks(x, self.y, self.precision, most=32)
            spread(lambda rows: self._add(program, x[rows], tuple(a[rows] for a in out)), tasks)
        return out[0] if len(out) == 1 else DoubleDouble(*out)

    def _add(self, program: Program, x: np.ndarray, out: Limbs) -> None:
        self.loop(program, plain(np.asarray(x, float)), self.y, self.weights, out)
