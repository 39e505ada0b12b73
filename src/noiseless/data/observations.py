"""What a solver is given: points, and the values and derivatives that were measured there."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from propcache.api import cached_property

from ..compute.doubledouble import Array, Precision
from ..kernels import Kernel
from ..kernels.jets import jet_gram


@dataclass(frozen=True, eq=False)
class Slopes:
    """Derivatives of m functions, each at one run and along one direction."""

    run: np.ndarray  # (s,): rising
    direction: np.ndarray  # (s, d): along one input, and any later ones that follow from it
    values: np.ndarray  # (s, m)

    def __len__(self) -> int:
        return len(self.run)

    def __getitem__(self, which: np.ndarray) -> "Slopes":
        return Slopes(self.run[which], self.direction[which], self.values[which])

    @property
    def input(self) -> np.ndarray:
        return (self.direction != 0).argmax(axis=1)

    def at(self, runs: np.ndarray, among: int) -> "Slopes":
        """Those at some of the runs, which are numbered afresh in this order."""
        place = np.full(among, -1)
        place[runs] = np.arange(len(runs))
        kept = np.flatnonzero(place[self.run] >= 0)
        order = np.argsort(place[self.run[kept]], stable=True)
        return replace(self, run=place[self.run])[kept[order]]


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows that each measure something of m functions: first the values, and then any slopes."""

    points: np.ndarray  # (n, d)
    values: np.ndarray  # (n, m)
    slopes: Slopes | None = None

    def __len__(self) -> int:
        """The number of rows."""
        return len(self.points) + len(self.slopes or ())

    def __getitem__(self, runs: np.ndarray | slice) -> "Observations":
        n = len(self.points)
        slopes = self.slopes and self.slopes.at(np.arange(n)[runs], n)
        return Observations(self.points[runs], self.values[runs], slopes or None)

    def moved(self, points: np.ndarray, rates: np.ndarray) -> Self:
        """In other coordinates, each a function of one input with these rates at the points."""
        if not (slopes := self.slopes):
            return replace(self, points=points)
        direction = slopes.direction * np.broadcast_to(rates, points.shape)[slopes.run]
        return replace(self, points=points, slopes=replace(slopes, direction=direction))

    def mapped(self, values: np.ndarray, rates: np.ndarray | float) -> Self:
        """Of other outputs, each a function of one of these with these rates at the points."""
        if not (slopes := self.slopes):
            return replace(self, values=values)
        scaled = slopes.values * np.broadcast_to(rates, values.shape)[slopes.run]
        return replace(self, values=values, slopes=replace(slopes, values=scaled))

    @cached_property
    def numbers(self) -> np.ndarray:
        """What each row measured, (rows, m)."""
        return np.vstack([self.values, self.slopes.values]) if self.slopes else self.values

    @cached_property
    def run(self) -> np.ndarray:
        """The run of each row."""
        of_values = np.arange(len(self.points))
        return np.append(of_values, self.slopes.run) if self.slopes else of_values

    @cached_property
    def by_run(self) -> np.ndarray:
        """The rows of each run, its value first, padded with -1."""
        order, counts = np.argsort(self.run, stable=True), np.bincount(self.run)
        table = np.full((len(counts), counts.max()), -1)
        table[np.arange(counts.max()) < counts[:, None]] = order
        return table

    @property
    def trend(self) -> np.ndarray:
        """What each row would measure of the constant function 1."""
        return 1.0 * (np.arange(len(self)) < len(self.points))

    @cached_property
    def jets(self) -> np.ndarray:
        """Each row as (x, a, u), which measures a f(x) + u . grad f(x)."""
        directions = [0 * self.points, *([self.slopes.direction] if self.slopes else [])]
        return np.column_stack([self.points[self.run], self.trend, np.vstack(directions)])

    def gram(self, kernel: Kernel, precision: Precision) -> Array:
        """The covariances among the rows, under this kernel. Only the lower triangle is sure."""
        if self.slopes:
            return jet_gram(kernel, self.jets, precision)
        return kernel.on(self.points.shape[1]).matrix(self.points, None, precision)
