"""What the lowered form of a variance needs beyond that of the values."""

from dataclasses import dataclass, replace
from functools import cache, partial
from math import prod

import numpy as np

from ..compute.derivative import tangent
from ..compute.doubledouble import Precision
from ..compute.expression import Expression, Op, Untraceable, as_expression, maximum, minimum
from .lowered import Affine, CentreSum, Columnwise, Segments, Step, Whole, applied
from .partition import Partition


@dataclass(frozen=True, eq=False)
class Unexplained(Whole):
    """The variance of the source, less what a `System` of the rows explains.

    It holds no factor, which would grow with the square of the rows: its reader makes one.
    """

    formula: Expression  # the covariance of two rows, in the leaves X and Y
    rows: np.ndarray  # (n, source.width)
    ridge: np.ndarray  # (n,)
    trend: np.ndarray | None  # (n,)
    precision: Precision

    width = 1


@dataclass(frozen=True, eq=False)
class Nearest(Whole):
    """For each of the points nearest the source, in turn: its distance and its row of a table."""

    points: np.ndarray  # (n, source.width)
    table: np.ndarray  # (n, q)
    count: int

    @property
    def width(self) -> int:
        return self.count * (1 + self.table.shape[1])

    @property
    def neighbours(self) -> list[tuple[Step, Step]]:
        """The distance and the row of each."""
        places = np.arange(self.width).reshape(self.count, -1)
        return [(self[each[0]], self[each[1:]]) for each in places]


def constants(values: np.ndarray, x: Step) -> Step:
    """Columns that are the same at every x."""
    return Affine(x[0], np.zeros((1, len(values))), np.asarray(values, float))


def total(columns: Step) -> Step:
    return Affine(columns, np.ones((columns.width, 1)), np.zeros(1))


def sum_of_squares(columns: Step) -> Step:
    return total(applied(lambda t: t * t, columns))


def cell_weights(partition: Partition, t: Step) -> Step:
    """A column for each cell: its weight before normalisation."""

    def fade(t: Expression, face: Expression, width: Expression) -> Expression:
        s = minimum(maximum((t - face) / width + 0.5, 0), 1)
        return s * s * s * (10 + s * (6 * s - 15))

    factors = (
        applied(fade, t[k], constants(faces, t), constants(2 * inwards * partition.margins, t))
        for side, inwards in enumerate((1, -1))
        for k, faces in enumerate(partition.tree.cells[:, side].T)
    )
    return applied(lambda *each: prod(each), *factors)


def rate(output: Step, variable: Step) -> Step:
    """The derivative of one column with respect to a step of one column, in forward mode."""

    @cache
    def of(step: Step, column: int) -> Step | None:
        if step is variable:
            return constants(np.ones(1), variable)
        if (home := step[column].spans[0])[0] is not step:
            return of(home[0], home[1].start)
        if isinstance(step, Columnwise):
            read = [(source, column if source.width > 1 else 0) for source in step.sources]
        else:
            read = [(source, k) for source in step.sources for k in range(source.width)]
        terms = [
            applied(lambda a, b: a * b, _partial(step, column, k), inner)
            for k, each in enumerate(read)
            if (inner := of(*each)) is not None
        ]
        return applied(lambda *each: sum(each), *terms) if terms else None

    return of(output, 0) or constants(np.zeros(1), variable)


def _partial(step: Step, column: int, k: int) -> Step:
    """Of one of a step's columns, with respect to the k-th number that it reads."""
    slope = partial(tangent, leaf=Op.X, direction=[*map(as_expression, [0] * k + [1])])
    match step:
        case Columnwise():
            return replace(step, formula=slope(step.formula))[column]
        case CentreSum():
            return replace(step, formula=slope(step.formula), offset=0 * step.offset)[column]
        case Affine():
            return constants(step.matrix[k, [column]], step.source)
        case Segments():
            return replace(step, heights=step.slopes, slopes=0 * step.slopes)[column]
    raise Untraceable(f"a {type(step).__name__} has no lowered derivative")
