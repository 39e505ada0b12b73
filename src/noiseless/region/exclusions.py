"""The test for a point outside a region, as tables and formulas that any language can evaluate."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..compute.expression import Expression, Op, symbols
from ..compute.threads import slices
from ..kernels.charts import Chart

_VALUES_PER_BLOCK = 2**18


@dataclass(frozen=True, eq=False)
class Exclusion:
    """A family of sets, one for each row of two tables. A point with coordinates u is in set j if
    `excess(u[columns[j]], parameters[j])` is positive.

    `excess` gets arrays of shapes (p, points, rows) and (q, rows), and gives (points, rows). It
    keeps to arithmetic, `abs` and NumPy's elementary functions, so that it also runs on symbols.
    """

    name: str  # an identifier
    excess: Callable[[np.ndarray, np.ndarray], np.ndarray]
    columns: np.ndarray  # (rows, p)
    parameters: np.ndarray  # (rows, q)

    def contains(self, u: np.ndarray) -> np.ndarray:
        found = np.zeros(len(u), bool)
        for rows in slices(len(self.columns), 1 + _VALUES_PER_BLOCK // (1 + len(u))):
            chosen = np.moveaxis(u[:, self.columns[rows]], -1, 0)
            found |= np.any(self.excess(chosen, self.parameters[rows].T) > 0, axis=1)
        return found

    @property
    def formula(self) -> Expression:
        """The excess, in which the leaves X are a row's p coordinates and then its q parameters."""
        p, q = self.columns.shape[1], self.parameters.shape[1]
        leaves = symbols(Op.X, p + q)
        return self.excess(leaves[:p, None, None], leaves[p:, None]).item()


def excluded(u: np.ndarray, exclusions: Iterable[Exclusion]) -> np.ndarray:
    """Whether each point is in any set of any of them."""
    return np.any([np.zeros(len(u), bool), *(each.contains(u) for each in exclusions)], axis=0)


@dataclass(frozen=True, eq=False)
class LoweredRegion:
    """All that an exporter reads: a point is outside if its coordinates are in any exclusion."""

    coordinates: list[Expression]  # in the leaves X, the inputs
    exclusions: list[Exclusion]  # none of them empty


def beyond_limits(u: np.ndarray, row: np.ndarray) -> np.ndarray:
    """Past a limit of one coordinate: above it if the sign is 1, and below it if that is -1."""
    sign, limit = row
    return sign * (u[0] - limit)


def beyond_lines(u: np.ndarray, row: np.ndarray) -> np.ndarray:
    a, b, limit = row
    return a * u[0] + b * u[1] - limit


def within_discs(u: np.ndarray, row: np.ndarray) -> np.ndarray:
    a, b, radius = row
    return radius**2 - ((u[0] - a) ** 2 + (u[1] - b) ** 2)


def within_balls(charts: Sequence[Chart], u: np.ndarray, row: np.ndarray) -> np.ndarray:
    """In all the coordinates, with distances as `Scaling.spatial` gives them."""
    excess = row[-1] ** 2
    for chart, gap in zip(charts, map(np.subtract, u, row), strict=False):
        if chart.count:
            excess = excess - (1 + abs(gap) - abs(1 - abs(gap))) / 2  # the lesser of it and 1
        elif chart.period:
            excess = excess - (1 - np.cos(2 * np.pi * gap)) / (2 * np.pi**2)
        else:
            excess = excess - gap * gap
    return excess


def off_crosses(u: np.ndarray, row: np.ndarray) -> np.ndarray:
    """Both coordinates lie away from the centre, by more than the half-widths of the arms."""
    first, second = (abs(u[k] - row[k]) / row[2 + k] - 1 for k in (0, 1))
    return (first + abs(first)) * (second + abs(second))


def within_arcs(u: np.ndarray, row: np.ndarray) -> np.ndarray:
    """The coordinate, the arc's middle and its length are all in full turns."""
    middle, length = row
    return np.cos(2 * np.pi * (u[0] - middle)) - np.cos(np.pi * length)


def at_levels(u: np.ndarray, row: np.ndarray) -> np.ndarray:
    return 0.5 - abs(u[0] - row[0])


def beyond_limits_at_levels(u: np.ndarray, row: np.ndarray) -> np.ndarray:
    """The first coordinate is at a level, and the second is past its limit there."""
    first, second = at_levels(u, row), beyond_limits(u[1:], row[1:])
    return (first + abs(first)) * (second + abs(second))
