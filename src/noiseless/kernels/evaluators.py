"""A kernel at work on arrays of points: from its formula if it has one, else from its matrix."""

from collections.abc import Callable

import numpy as np
from propcache.api import cached_property

from ..compute.derivative import gradient
from ..compute.doubledouble import Array, Precision, rounded
from ..compute.expression import Op, Term, as_expression, symbols
from ..compute.pairwise import Contraction, Pairwise
from ..compute.threads import slices


class Traced:
    """Fused loops over a formula, in either precision."""

    best_precision = Precision.DOUBLE_DOUBLE

    def __init__(self, formula: Callable[[np.ndarray, np.ndarray], Term], dim: int) -> None:
        self.formula, self.dim = formula, dim
        self.expression = as_expression(formula(symbols(Op.X, dim), symbols(Op.Y, dim)))
        self.values = Pairwise([self.expression], dim)

    @property
    def cost(self) -> int:
        """Roughly, the operations for one entry. The constant stands for an exponential."""
        return int(np.diff(self.values.program.stages)[-1]) + 10

    @cached_property
    def slopes(self) -> Pairwise:
        return Pairwise(gradient(self.expression, Op.X, self.dim), self.dim)

    @cached_property
    def coincident(self) -> Pairwise:
        y = symbols(Op.Y, self.dim)
        return Pairwise([as_expression(self.formula(y, y))], self.dim)

    def matrix(
        self, x: np.ndarray, y: np.ndarray | None, precision: Precision = Precision.FLOAT64
    ) -> Array:
        """k(x_i, y_j). Without y it is k(x_i, x_j), of which only the lower triangle is sure."""
        return self.values.tabulate(x, y, precision)[0]

    def diagonal(self, x: np.ndarray, precision: Precision = Precision.FLOAT64) -> Array:
        return self.coincident.at(x, precision)[0]

    def combine(self, x: np.ndarray, centres: np.ndarray, weights: Array) -> Array:
        """The sum over j of weights[m, j] k(x_i, centres_j) at [i, m], as precise as they."""
        return self.values.contract(x, centres, weights)[:, :, 0]

    def combination(
        self, centres: np.ndarray, weights: Array, offset: Array | None
    ) -> Callable[[np.ndarray], np.ndarray]:
        """offset + `combine`, rounded to float64, as a function of x that is quick to call."""
        contraction = Contraction(self.values, centres, weights, offset)
        return lambda x: rounded(contraction(x))[:, :, 0]

    def combine_gradient(self, x: np.ndarray, centres: np.ndarray, weights: Array) -> np.ndarray:
        return rounded(self.slopes.contract(x, centres, weights))


class Tabulated:
    """The same operations for a kernel known only by its float64 matrix."""

    best_precision = Precision.FLOAT64
    cost = 1000

    def __init__(self, tabulate: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        self.tabulate = tabulate

    def matrix(
        self, x: np.ndarray, y: np.ndarray | None, precision: Precision = Precision.FLOAT64
    ) -> Array:
        return precision.cast(np.array(self.tabulate(x, x if y is None else y), float, order="C"))

    def diagonal(self, x: np.ndarray, precision: Precision = Precision.FLOAT64) -> Array:
        entries = np.empty(len(x))
        for rows in slices(len(x), 16):
            entries[rows] = self.tabulate(x[rows], x[rows]).diagonal()
        return precision.cast(entries)

    def combine(self, x: np.ndarray, centres: np.ndarray, weights: Array) -> Array:
        out = np.empty((len(x), len(weights)))
        for rows in slices(len(x), 1 + 2**20 // len(centres)):
            out[rows] = self.tabulate(x[rows], centres) @ rounded(weights).T
        return out

    def combination(
        self, centres: np.ndarray, weights: Array, offset: Array | None
    ) -> Callable[[np.ndarray], np.ndarray]:
        return lambda x: (
            self.combine(x, centres, weights) + rounded(0 if offset is None else offset)
        )

    def combine_gradient(self, x: np.ndarray, centres: np.ndarray, weights: Array) -> np.ndarray:
        """By central differences, with the step that balances truncation against rounding."""
        extent = np.ptp(centres, axis=0)
        steps = np.where(extent > 0, extent, 1) * Precision.FLOAT64.eps ** (1 / 3)
        rises = [
            self.combine(x + step, centres, weights) - self.combine(x - step, centres, weights)
            for step in np.diag(steps)
        ]
        return np.stack(rises, axis=-1) / (2 * steps)


Evaluator = Traced | Tabulated
