"""The part of input space that the runs speak for."""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from propcache.api import cached_property

from ..compute.expression import Op, symbols
from ..domains import Box
from ..wording import listed
from .exclusions import (
    Exclusion,
    LoweredRegion,
    beyond_limits,
    beyond_lines,
    excluded,
    off_crosses,
    within_discs,
)
from .relations import Relation, projected, relations_among
from .scaling import Scaling, tree_of

_UNLIKELY = 12.0  # a place is avoided if even filling would leave it empty with chance exp(-this)
_MOST_EXAMINED = 20_000
_MOST_HOLLOW = 12  # inputs among which holes are looked for, two at a time
_LEAST_HOLE = 0.02  # of the square of two inputs


class Region:
    """The box around the runs, less the corners and holes that they plainly avoid, and within any
    surface that they keep to.

    What it leaves out is a list of `Exclusion`s, which exporters read too. Of their coordinates,
    the first d are the inputs, and the next d are those in which the runs are evenly spread.
    """

    def __init__(self, x: np.ndarray) -> None:
        self.x, self.low, self.high = x, x.min(axis=0), x.max(axis=0)
        self.width = np.where(self.high > self.low, self.high - self.low, 1)
        self.varying: list[int] = np.flatnonzero(self.high > self.low).tolist()

    def unit(self, x: np.ndarray) -> np.ndarray:
        return (x - self.low) / self.width

    @cached_property
    def _sample(self) -> np.ndarray:
        """Runs in random order, so that the first few stand for all."""
        return self.x[np.random.default_rng(0).permutation(len(self.x))[:_MOST_EXAMINED]]

    @cached_property
    def _levels(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each input's distinct values, and how many runs have them."""
        return [np.unique(column, return_counts=True) for column in self._sample.T]

    @cached_property
    def switches(self) -> np.ndarray:
        """Inputs that only ever take one of two values. If all do, the runs are a factorial design,
        which stands for its whole box.
        """
        counts = np.array([len(values) for values, _ in self._levels])
        return (counts == 2) & (counts.max() > 2)

    @cached_property
    def baseline(self) -> np.ndarray:
        """Each input's commonest value."""
        return np.array([values[counts.argmax()] for values, counts in self._levels])

    @cached_property
    def never_together(self) -> np.ndarray:
        """(d, d): the pairs of inputs that were swept one at a time, but never both in one run."""
        moved = (self._sample != self.baseline).astype(float)
        swept = np.array([len(values) > 2 for values, _ in self._levels])
        return (moved.T @ moved == 0) & swept & swept[:, None]

    @cached_property
    def relations(self) -> list[Relation]:
        # A few levels, or the cross of two sweeps, lie on a quadric that nobody means to keep to.
        curved = [
            k
            for k in self.varying
            if len(self._levels[k][0]) > 3 and not self.never_together[k].any()
        ]
        return relations_among(self.unit(self._sample), self.varying, curved)

    @property
    def tied(self) -> np.ndarray:
        """Whether each input has a part in some relation."""
        weights = [relation.weights for relation in self.relations]
        return np.max([np.zeros(len(self.low)), *weights], axis=0) > 0.05

    def ties(self, inputs: tuple[str, ...]) -> str:
        """The relations in words."""
        kind = "quadratic" if self.relations[-1].quadratic.any() else "linear"
        return f"{listed(np.compress(self.tied, inputs))} are tied by a {kind} relation"

    def is_off_surface(self, x: np.ndarray) -> np.ndarray:
        return excluded(x, self._off_surfaces)

    def avoids(self, x: np.ndarray, leniently: bool = False) -> np.ndarray:
        """Whether each point lies in a corner or hole without runs, or off their surface."""
        return excluded(self._coordinates(x), self._avoided(leniently))

    def outside(self, x: np.ndarray) -> np.ndarray:
        return excluded(self._coordinates(x), self._exclusions)

    def lowered(self) -> LoweredRegion:
        x = symbols(Op.X, len(self.low))
        return LoweredRegion([*x, *self._scaling.formulas(x)], self._exclusions)

    @cached_property
    def _scaling(self) -> Scaling:
        return Scaling.of(self.x)

    def _coordinates(self, x: np.ndarray) -> np.ndarray:
        return np.hstack([x, self._scaling.unit(x)])

    @cached_property
    def _exclusions(self) -> list[Exclusion]:
        every = [self._beyond_box, self._off_sweeps, *self._avoided(leniently=True)]
        return [exclusion for exclusion in every if len(exclusion.columns)]

    def _avoided(self, leniently: bool) -> list[Exclusion]:
        slack = [0, 0, leniently * self._least_gap / 4]  # new points reach further than the runs
        corners = replace(self._corners, parameters=self._corners.parameters + slack)
        return [corners, self._holes, *self._off_surfaces]

    @property
    def _beyond_box(self) -> Exclusion:
        rounding = 1e-12 * np.maximum(np.abs(self.low), np.abs(self.high))
        limits = np.concatenate([self.low - rounding, self.high + rounding])
        rows = np.column_stack([np.repeat([-1, 1], len(self.low)), limits])
        return Exclusion("box", beyond_limits, np.tile(range(len(self.low)), 2)[:, None], rows)

    @property
    def _off_sweeps(self) -> Exclusion:
        pairs = np.argwhere(np.triu(self.never_together))
        crosses = np.hstack([self.baseline[pairs], 1e-6 * self.width[pairs]])
        return Exclusion("sweeps", off_crosses, pairs, crosses)

    @property
    def _off_surfaces(self) -> list[Exclusion]:
        inputs = np.arange(len(self.low))[None]
        limits = (np.array([[2 * each.thickness + 1e-6]]) for each in self.relations)
        return [
            Exclusion(f"surface{k}", partial(self._off_surface, relation), inputs, limit)
            for k, (relation, limit) in enumerate(zip(self.relations, limits, strict=True))
        ]

    def _off_surface(self, relation: Relation, x: np.ndarray, limit: np.ndarray) -> np.ndarray:
        return relation.distance(self.unit(x[:, :, 0].T))[:, None] - limit

    @property
    def _least_gap(self) -> float:
        """Between the runs and a corner that they avoid, which then has area gap^2 / 2."""
        return np.sqrt(2 * _UNLIKELY / len(self._sample))

    @cached_property
    def _corners(self) -> Exclusion:
        """For pairs of inputs, what lies beyond a diagonal line that the runs just reach."""
        t, every = self._scaling.unit(self._sample), self._scaling.unit(self.x)
        pairs, lines = [], []
        for i, j in combinations(self.varying, 2):
            for a, b in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                if (a > 0) + (b > 0) - (a * t[:, i] + b * t[:, j]).max() > self._least_gap:
                    pairs.append([i, j])
                    lines.append([a, b, (a * every[:, i] + b * every[:, j]).max()])
        return Exclusion("corners", beyond_lines, self._spread(pairs), np.reshape(lines, (-1, 3)))

    @cached_property
    def _holes(self) -> Exclusion:
        """For pairs of inputs, empty discs."""
        t = self._scaling.unit(self._sample)
        examined = [[i, j] for i, j in combinations(self.varying[:_MOST_HOLLOW], 2)]
        pairs, discs = [], []
        for pair in examined:
            found = _empty_discs(t[:, pair], _UNLIKELY + np.log(len(examined)))
            pairs += [pair] * len(found)
            discs += list(found)
        return Exclusion("holes", within_discs, self._spread(pairs), np.reshape(discs, (-1, 3)))

    def _spread(self, pairs: list[list[int]]) -> np.ndarray:
        """The columns of these inputs' evenly spread coordinates."""
        return len(self.low) + np.array(pairs, int).reshape(-1, 2)

    def typical_points(self, count: int) -> np.ndarray:
        """Up to `count` new points of the region, spread as the runs are.

        Each input follows the runs' own distribution, smoothed, and continued past the extreme
        runs by the gap that sampling leaves there. Switches are set as in some run.
        """
        u, scaling = Box([(0, 1)] * len(self.low)).sobol(count), self._scaling
        columns = zip(scaling.unit(self._sample).T, u.T, strict=True)
        x = scaling.back(np.column_stack([_quantiles(*pair) for pair in columns]))
        # An input that has kept its sign may well have to.
        x = np.clip(
            x,
            np.where(self.low > 0, self.low / 2, -np.inf),
            np.where(self.high < 0, self.high / 2, np.inf),
        )
        fixed = self.switches | (self.high == self.low)
        x[:, fixed] = self._sample[np.arange(count) % len(self._sample)][:, fixed]
        if (tied := self.tied & ~fixed).any():
            t = projected(self.unit(x), self.relations, ~fixed)
            x = np.where(fixed, x, self.low + t * self.width)
            x = x[np.all((t[:, tied] >= 0) & (t[:, tied] <= 1), axis=1)]
        return x[~self.avoids(x)]


def _empty_discs(t: np.ndarray, unlikely: float) -> np.ndarray:
    """Discs of the unit square that would hold more than `unlikely` runs, were they spread evenly,
    as rows of centre and radius.

    Centres keep to values that each input took, so the space between a grid's lines is no hole.
    """
    ticks = np.linspace(0, 1, 25)
    taken = [column[np.abs(column - ticks[:, None]).argmin(axis=1)] for column in t.T]
    lattice = np.stack(np.meshgrid(*taken), axis=-1).reshape(-1, 2)
    # A cluster counts as one run, or it would make the rest of the square seem avoided.
    count = len(np.unique(np.floor(t * 2 * np.sqrt(len(t))) @ [1, 1j]))
    least = max(unlikely / count, _LEAST_HOLE)
    radii = tree_of(t).query(lattice)[0]
    large = np.pi * radii**2 > least
    centres, radii = lattice[large], radii[large]
    inside = np.linalg.norm(centres[:, None] - lattice, axis=2) < radii[:, None]
    # The region reaches past its last runs by half their spacing.
    discs = np.column_stack([centres, radii - 0.5 / np.sqrt(count)])
    return np.unique(discs[inside.mean(axis=1) > least], axis=0)


def _gaps_met(levels: np.ndarray) -> np.ndarray:
    """Those in which evenly spaced points fall. Among n random values their median is 1.7 / n."""
    places = np.linspace(levels[0], levels[-1], 66)[1:-1]
    return np.diff(levels)[np.searchsorted(levels, places).clip(1, len(levels) - 1) - 1]


def _quantiles(sample: np.ndarray, u: np.ndarray) -> np.ndarray:
    levels, counts = np.unique(sample, return_counts=True)
    if len(levels) == 1:
        return np.full(len(u), levels[0])
    # Repeated values count once: the baseline of a sweep is no likelier than its other levels.
    ranks = np.linspace(0, 1, len(levels))
    knots = np.linspace(0, 1, min(len(levels), 2 + len(levels) // 16))
    # Repeated or evenly spaced values were chosen, and nothing lies beyond their extremes.
    chosen = (counts[[0, -1]] > 1) | np.allclose(levels, ranks, 0, 1e-6)
    # The gap left by sampling is as wide as those between clusters, if there are any.
    margin = np.where(chosen, 0, max(1 / (len(levels) + 1), np.median(_gaps_met(levels)) / 1.7))
    heights = np.interp(knots, ranks, levels)
    heights[[0, -1]] += margin * [-1, 1] * (heights[[1, -1]] - heights[[0, -2]]) / knots[1]
    return np.interp(u, knots, heights)
