"""Formulas of two points, evaluated over whole point sets on all cores."""

from collections.abc import Sequence

import numpy as np

from . import machine
from .doubledouble import Array, DoubleDouble, Precision, limbs, plain
from .expression import Expression
from .program import assemble
from .threads import slices, spread

_WORK_PER_TASK = 3_000_000  # instructions times pairs, in float64: some tenths of a millisecond
_NO_PARAMETERS = np.empty(0)


class Pairwise:
    """Formulas f_q(x, y; parameters), ready to run. Points are float64 rows.

    How work is split depends on the sizes alone, so results do not depend on the thread count.
    """

    def __init__(self, formulas: Sequence[Expression], dim: int, parameters: int = 0) -> None:
        self.count, self.dim = len(formulas), dim
        self.program = assemble(formulas, dim, parameters)

    def _tasks(self, x: np.ndarray, y: np.ndarray, precision: Precision, most: int) -> list[slice]:
        if x.shape[1] != self.dim or y.shape[1] != self.dim:  # the loops do not check bounds
            raise ValueError(f"expected points with {self.dim} coordinates")
        work = len(y) * len(self.program.code) * (1 if precision is Precision.FLOAT64 else 5)
        return slices(len(x), max(64, _WORK_PER_TASK // (work + 1), -(-len(x) // most)))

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
        spread(
            lambda task: machine.tabulate(
                self.program,
                parameters,
                rows,
                columns,
                task.start,
                task.stop,
                y is None,
                limbs(out),
            ),
            self._tasks(rows, columns, precision, most=32)[::-1],  # a triangle's long rows first
        )
        return out

    def at(self, y: np.ndarray, precision: Precision = Precision.FLOAT64) -> Array:
        """f_q(y_j) at [q, j], for formulas of the column point alone."""
        return self.tabulate(np.zeros((1, self.dim)), y, precision)[:, 0]

    def contract(self, x: np.ndarray, y: np.ndarray, weights: Array) -> Array:
        """The sum over j of weights[m, j] f_q(x_i, y_j), at [i, m, q]. No matrix is stored."""
        precision, y, factors = Precision.of(weights), plain(y), limbs(weights)
        out = precision.zeros(len(x), len(weights), self.count)
        spread(
            lambda rows: machine.contract(
                self.program, plain(x[rows]), y, factors, limbs(out[rows])
            ),
            self._tasks(x, y, precision, most=32),
        )
        return out

    def contract_groups(
        self, x: np.ndarray, groups: np.ndarray, y: np.ndarray, members: np.ndarray, weights: Array
    ) -> Array:
        """The sum over j of weights[g, j] f_q(x_i, y[members[g, j]]) at [i, q], for g = groups[i].

        It is quickest if points of the same group are neighbours.
        """
        if members.shape != weights.shape or not x.shape[1] == y.shape[1] == self.dim:
            raise ValueError("the groups, weights and points do not match")
        out = Precision.of(weights).zeros(len(x), 1, self.count)
        points = plain(x), plain(groups), plain(y), plain(members)
        machine.contract_groups(self.program, *points, limbs(weights), limbs(out))
        return out[:, 0]

    def probe(
        self, x: np.ndarray, parameters: np.ndarray, matrix: Array, vector: Array
    ) -> tuple[Array, Array]:
        """tr(D_q matrix) and D_q vector, where D_q = f_q(x_i, x_j) is symmetric and never stored.

        Only the lower triangle of the symmetric `matrix` is read.
        """
        precision, x, operands = Precision.of(matrix), plain(x), (limbs(matrix), limbs(vector))

        def share(task: slice) -> Array:
            out = precision.zeros(self.count, len(x) + 1)
            machine.probe(self.program, parameters, x, task.start, task.stop, *operands, limbs(out))
            return out

        first, *others = spread(share, self._tasks(x, x, precision, most=6)[::-1])
        sums: np.ndarray | DoubleDouble = sum(others, first)
        return 2 * sums[:, -1], sums[:, :-1]
