"""The lowered form: a model as a few steps of plain arithmetic, which is all that exporters read.

A step gives `width` float64 numbers at each point, its columns, from the columns of earlier steps.
`model.lowered(x)` takes the step that gives the model's inputs and returns the one that gives its
outputs, so models compose as functions do:

    x = Inputs(2)
    cheap = first.lowered(x)
    z = second.lowered(joined(applied(np.log, x[0]), x[1], cheap))
    y = applied(lambda a, b: 0.3 * a + 0.7 * np.exp(b), cheap, z)

A step that several others read, like `cheap`, is computed once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..compute.doubledouble import Array, DoubleDouble
from ..compute.expression import Expression, Op, Term, as_expression, symbols
from .partition import Partition


class Step:
    """`step[k]` and `step[[j, k]]` select columns, and iterating gives each column in turn.

    A subclass that stores one of these properties as a field hides it with a default value.
    """

    @property
    def width(self) -> int:
        raise NotImplementedError

    @property
    def sources(self) -> tuple[Step, ...]:
        """The steps that this one reads."""
        raise NotImplementedError

    @property
    def spans(self) -> tuple[Span, ...]:
        """Where its columns are computed."""
        return ((self, range(self.width)),)

    def __getitem__(self, columns: Any) -> Step:
        return _join(map(self._span_of, np.atleast_1d(columns).tolist()))

    def __iter__(self) -> Iterator[Step]:
        return (self[k] for k in range(self.width))

    def _span_of(self, column: int) -> Span:
        for step, columns in self.spans:
            if 0 <= column < len(columns):
                return step, columns[column : column + 1]
            column -= len(columns)
        raise IndexError(f"the step has {self.width} columns")


Span = tuple[Step, range]  # some neighbouring columns of a step


@dataclass(frozen=True, eq=False)
class Inputs(Step):
    """The point itself."""

    width: int = 1
    sources = ()


@dataclass(frozen=True, eq=False)
class Join(Step):
    """Columns of other steps, side by side. Made by `joined` and by indexing."""

    spans: tuple[Span, ...] = ()

    @property
    def width(self) -> int:
        return sum(len(columns) for _, columns in self.spans)

    @property
    def sources(self) -> tuple[Step, ...]:
        return tuple(step for step, _ in self.spans)


@dataclass(frozen=True, eq=False)
class Columnwise(Step):
    """A formula, column by column, in which the leaf X k is source k. Made by `applied`."""

    formula: Expression
    sources: tuple[Step, ...] = ()
    width: int = 1


@dataclass(frozen=True, eq=False)
class Whole(Step):
    """A step that reads all the columns of one source at once."""

    source: Step

    @property
    def sources(self) -> tuple[Step, ...]:
        return (self.source,)


@dataclass(frozen=True, eq=False)
class Affine(Whole):
    """source @ matrix + offset."""

    matrix: np.ndarray
    offset: np.ndarray

    @property
    def width(self) -> int:
        return len(self.offset)


@dataclass(frozen=True, eq=False)
class CentreSum(Whole):
    """offset + the sum over j of weights_j formula(source, centres_j), in their precision."""

    formula: Expression  # in the leaves X and Y
    centres: np.ndarray  # (n, d)
    weights: Array  # (m, n)
    offset: Array  # (m,)

    @property
    def width(self) -> int:
        return len(self.weights)


@dataclass(frozen=True, eq=False)
class Segments(Whole):
    """Of one column: the line from the last knot that is not beyond it, or else the first."""

    knots: np.ndarray  # (n,), rising
    heights: np.ndarray  # (n, m)
    slopes: np.ndarray  # (n, m)

    @property
    def width(self) -> int:
        return self.heights.shape[1]


@dataclass(frozen=True, eq=False)
class Blend(Whole):
    """A sum over centres for each cell of a partition, weighted by the partition."""

    partition: Partition  # of the coordinates (source - origin) * scale
    origin: np.ndarray
    scale: np.ndarray
    formulas: tuple[Expression, ...]
    choices: np.ndarray  # (cells,): each cell's formula
    centres: np.ndarray  # (n, d)
    members: np.ndarray  # (cells, size): each cell's centres
    weights: DoubleDouble  # (cells, size)
    offsets: DoubleDouble  # (cells,)

    width = 1


def applied(function: Callable[..., Term], *sources: Step) -> Step:
    """`function` of one symbol for each source, column by column. A single column is repeated."""
    widths = [source.width for source in sources]
    if set(widths) - {1, max(widths)}:
        raise ValueError(f"steps of widths {widths} do not match")
    formula = as_expression(function(*symbols(Op.X, len(sources))))
    if formula.op is Op.X and len(sources) == 1:
        return sources[0]
    return Columnwise(formula, sources, max(widths))


def of_point(formulas: Callable[[np.ndarray], Iterable[Term]], x: Step) -> Step:
    """A column for each of the formulas that a function makes from the columns of x as symbols."""
    point = tuple(x)
    return joined(*(Columnwise(as_expression(f), point) for f in formulas(symbols(Op.X, x.width))))


def joined(*sources: Step) -> Step:
    """The columns of all the sources, side by side."""
    return _join(span for source in sources for span in source.spans)


def _join(spans: Iterable[Span]) -> Step:
    merged: list[Span] = []
    for step, columns in spans:
        if merged and merged[-1][0] is step and merged[-1][1].stop == columns.start:
            columns = range(merged.pop()[1].start, columns.stop)
        merged.append((step, columns))
    whole = len(merged) == 1 and len(merged[0][1]) == merged[0][0].width
    return merged[0][0] if whole else Join(tuple(merged))


def steps_to(output: Step) -> list[Step]:
    """Every step that the output needs, each once and after its sources."""
    done: dict[Step, None] = {}

    def visit(step: Step) -> None:
        if step not in done:
            for source in step.sources:
                visit(source)
            done[step] = None

    visit(output)
    return list(done)
