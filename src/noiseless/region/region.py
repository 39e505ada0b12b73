"""The part of input space that the runs speak for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product

import numpy as np
from propcache.api import cached_property

from ..compute.expression import Op, symbols
from ..data.conditions import Conditions, filled, filled_formulas, idle
from ..data.inputs import REAL, Input
from ..data.kinds import Category
from ..domains import Box, Domain
from ..wording import listed
from .exclusions import (
    Exclusion,
    LoweredRegion,
    at_levels,
    beyond_limits,
    beyond_limits_at_levels,
    beyond_lines,
    excluded,
    off_crosses,
    within_arcs,
    within_balls,
    within_discs,
)
from .long_form import LongForm
from .relations import Relation, projected, relations_among
from .scaling import Scaling, tree_of

_UNLIKELY = 12.0  # a place is avoided if even filling would leave it empty with chance exp(-this)
_MOST_EXAMINED = 20_000
_MOST_COUNTS = 24  # distinct whole values, beyond which an input was only rounded
_MOST_HOLLOW = 12  # inputs among which holes are looked for, two at a time
_LEAST_HOLE = 0.02  # of the square of two inputs
_OUTERMOST = 8  # gaps between runs, from which a tail is measured
_RIM = 4  # runs that stand for the edge of a hole
_BEHIND = 256  # runs that it is compared with
_NEIGHBOURS = 16  # the distance that holds this many is the spacing at a run
_THINNING = 1.6  # times their median spacing; at a sharp edge it is about the root of 2
_FAILING = 0.7  # of the way from a failed run to the nearest that succeeded
_WIDE_ARC = 3  # times the next widest between the runs
_FREELY_COMBINED = 0.8  # of the combinations of levels that independent choices would give


class Region:
    """The box around the runs, less the corners and holes that they plainly avoid, and within any
    surface that they keep to. Arcs of an angle and levels of a category that have no runs are not
    part of it, nor are the surroundings of runs that `failed`. An input puts no point
    outside at levels to which it does not apply.

    What it leaves out is a list of `Exclusion`s, which exporters read too. Of their coordinates,
    the first d are the inputs, and the next d are those in which the runs are evenly spread.
    """

    def __init__(
        self,
        x: np.ndarray,
        kinds: Sequence[Input] = (),
        conditions: Conditions = (),
        outcomes: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.conditions, (self.succeeded, self.failed) = conditions, outcomes or (x, x[:0])
        self.kinds, self.categories = kinds, [k for k, kind in enumerate(kinds) if kind.levels]
        self.x, self.low, self.high = x, x.min(axis=0), x.max(axis=0)
        self.width = np.where(self.high > self.low, self.high - self.low, 1)
        self.varying: list[int] = np.flatnonzero(self.high > self.low).tolist()

    @cached_property
    def _straight(self) -> list[int]:
        return [k for k in self.varying if self._scaling.chart(k).is_straight]

    def unit(self, x: np.ndarray) -> np.ndarray:
        return (x - self.low) / self.width

    @cached_property
    def _sample(self) -> np.ndarray:
        """Runs in random order, so that the first few stand for all."""
        return self.x[np.random.default_rng(0).permutation(len(self.x))[:_MOST_EXAMINED]]

    @cached_property
    def _curves(self) -> LongForm | None:
        return LongForm.of(self.x)

    def _drawn(self, *inputs: int) -> np.ndarray:
        """The rows that are separate evidence on where these inputs lie: of a curve, only one."""
        rows = self._sample
        if (form := self._curves) is not None and form.along not in inputs:
            rows = self.x[form.first[:: 1 + len(form.first) // _MOST_EXAMINED]]
        return rows[self._apply(rows, inputs)] if self.conditions else rows

    def _apply(self, x: np.ndarray, inputs: Sequence[int]) -> np.ndarray:
        """Whether all these inputs do, at each point."""
        return np.all(~idle(x, self.conditions)[:, list(inputs)], axis=1)

    @cached_property
    def _levels(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each input's distinct values, and how many runs have them."""
        return [np.unique(column, return_counts=True) for column in self._sample.T]

    def levels_of(self, k: int) -> np.ndarray:
        """The values of a switch as whole numbers, in the order in which the runs come to them."""
        values, first = np.unique(self.x[:, k], return_index=True)
        return values[np.argsort(first)].astype(int)

    @cached_property
    def counts(self) -> np.ndarray:
        """Plain inputs that look like a number of things: always whole, and with a few levels."""
        most = min(_MOST_COUNTS, len(self._sample) / 2)
        few = [1 < len(values) <= most and not (values % 1).any() for values, _ in self._levels]
        plain = [kind == REAL for kind in self.kinds] or True
        return np.array(few) & plain & (np.maximum(-self.low, self.high) < 2**52)

    @cached_property
    def switches(self) -> np.ndarray:
        """Categories, and inputs that are only ever 0 or 1. If all are the latter, the runs are a
        factorial design, which stands for its whole box.
        """
        found = np.array([values.tolist() == [0, 1] for values, _ in self._levels])
        found &= self._scaling.straight & (not found[self.varying].all() or bool(self.categories))
        found[self.categories] = True
        return found

    @cached_property
    def stepped(self) -> np.ndarray:
        """Inputs that take no values but the runs': switches, constants, and properties of a
        category's levels, as its density is of a material.
        """
        found = self.switches | (self.high == self.low)
        for k, j in product(self.categories, self._straight):
            count = len(self._levels[k][0])
            if len(self._levels[j][0]) <= count <= len(self._sample) / 2:
                found[j] |= len(np.unique(self._sample[:, [k, j]], axis=0)) == count
        return found

    @cached_property
    def baseline(self) -> np.ndarray:
        """Each input's commonest value."""
        return np.array([values[counts.argmax()] for values, counts in self._levels])

    @cached_property
    def never_together(self) -> np.ndarray:
        """(d, d): the pairs of inputs that were swept one at a time, but never both in one run."""
        moved = (self._sample != self.baseline).astype(float)
        swept = moved.any(axis=0) & ~self.stepped
        paired = swept[:, None] & (swept | self.switches & moved.any(axis=0))
        possible = ~idle(self._sample, self.conditions).T @ moved > 0
        return (moved.T @ moved == 0) & (paired | paired.T) & possible & possible.T

    @cached_property
    def relations(self) -> list[Relation]:
        # A few levels, or the cross of two sweeps, lie on a quadric that nobody means to keep to.
        conditional = {each.input for each in self.conditions}  # two of them can make a cross
        curved = [
            k
            for k in self._straight
            if len(self._levels[k][0]) > 3
            and not self.never_together[k].any()
            and k not in conditional
        ]
        return relations_among(self.unit(self._sample), self._straight, curved)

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
        return excluded(filled(x, self.conditions), self._off_surfaces)

    def avoids(self, x: np.ndarray, leniently: bool = False) -> np.ndarray:
        """Whether each point lies in a corner or hole without runs, or off their surface."""
        return excluded(self._coordinates(x), self._avoided(leniently))

    def outside(self, x: np.ndarray) -> np.ndarray:
        return excluded(self._coordinates(x), self._exclusions)

    def lowered(self) -> LoweredRegion:
        x = filled_formulas(symbols(Op.X, len(self.low)), self.conditions)
        return LoweredRegion([*x, *self._scaling.formulas(x)], self._exclusions)

    @cached_property
    def _scaling(self) -> Scaling:
        return Scaling.of(self.x, self.kinds)

    def _coordinates(self, x: np.ndarray) -> np.ndarray:
        x = filled(x, self.conditions)
        return np.hstack([x, self._scaling.unit(x)])

    @cached_property
    def _exclusions(self) -> list[Exclusion]:
        every = [self._beyond_box, self._off_sweeps, self._unrun, self._around_failures]
        every += self._avoided(leniently=True)
        return [exclusion for exclusion in every if len(exclusion.columns)]

    def _avoided(self, leniently: bool) -> list[Exclusion]:
        corners = self._far_corners if leniently else self._corners
        return [corners, self._holes, self._arcs, self._beyond_levels, *self._off_surfaces]

    @property
    def _beyond_box(self) -> Exclusion:
        rounding = 1e-12 * np.maximum(np.abs(self.low), np.abs(self.high))
        limits = np.concatenate([self.low - rounding, self.high + rounding])
        rows = np.column_stack([np.repeat([-1, 1], len(self.low)), limits])
        inputs = np.tile(range(len(self.low)), 2)
        ends = np.tile(self._scaling.straight, 2)
        return Exclusion("box", beyond_limits, inputs[ends, None], rows[ends])

    @property
    def _unrun(self) -> Exclusion:
        pairs = [
            (k, code)
            for k in self.categories
            for code in np.setdiff1d(range(len(self.kinds[k].levels)), self.x[:, k])
        ]
        inputs, codes = np.hsplit(np.array(pairs, int).reshape(-1, 2), 2)
        return Exclusion("levels", at_levels, inputs, codes.astype(float))

    @property
    def _around_failures(self) -> Exclusion:
        """A ball about each failed run, less those that lie deep in a larger one."""
        scaling, dim = self._scaling, len(self.low)
        centres, radii, kept = scaling.unit(self.failed), np.empty(0), []
        if len(self.succeeded) and len(places := scaling.spatial(centres)):
            good = tree_of(scaling.spatial(scaling.unit(self.succeeded)))
            radii = _FAILING * good.query(places)[0]
            tree, covered = tree_of(places), np.zeros(len(places), bool)
            for k in np.argsort(-radii, kind="stable"):
                if not covered[k]:
                    kept.append(k)
                    covered[tree.query_ball_point(places[k], radii[k] / 4)] = True
        columns = np.tile(dim + np.arange(dim), (len(kept), 1))
        shape = partial(within_balls, tuple(map(scaling.chart, range(dim))))
        return Exclusion("failures", shape, columns, np.column_stack([centres[kept], radii[kept]]))

    @cached_property
    def _empty_arcs(self) -> dict[int, tuple[float, float]]:
        """For the angles that have one far wider than the rest, its start and length in turns."""
        arcs = {}
        for k in (k for k, kind in enumerate(self.kinds) if kind.period):
            turns = np.unique((self.x[:, k] - self._scaling.low[k]) / self.kinds[k].period % 1)
            gaps = np.diff(turns, append=turns[0] + 1)
            if gaps.max() > _WIDE_ARC * np.sort(gaps)[:-1].max(initial=0):
                arcs[k] = turns[gaps.argmax()], gaps.max()
        return arcs

    @property
    def _arcs(self) -> Exclusion:
        rows = [(start + length / 2, length - 1e-6) for start, length in self._empty_arcs.values()]
        columns = len(self.low) + np.array([*self._empty_arcs], int)[:, None]
        return Exclusion("arcs", within_arcs, columns, np.reshape(rows, (-1, 2)))

    @cached_property
    def _beyond_levels(self) -> Exclusion:
        """For each level of a category, the ends of other inputs' ranges that its runs avoid."""
        t, pairs, rows = self._scaling.unit(self._sample), [], []
        for k, j, sign in product(self.categories, self._straight, (-1, 1)):
            every = np.unique(sign * t[:, j])
            for code in self._levels[k][0]:
                own = np.unique(sign * t[t[:, k] == code, j])
                if len(own) * np.log(np.mean(every <= own[-1])) < -_UNLIKELY:
                    pairs.append([k, j])
                    rows.append([code, sign, sign * (own[-1] + 2 * np.ptp(own) / len(own))])
        parameters = np.reshape(rows, (-1, 3))
        return Exclusion("ranges", beyond_limits_at_levels, self._spread(pairs), parameters)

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

    def _least_gap(self, *inputs: int) -> float:
        """Between the runs and a corner that they avoid, which then has area gap^2 / 2."""
        return np.sqrt(2 * _UNLIKELY / max(len(self._drawn(*inputs)), 1))

    @cached_property
    def _corners(self) -> Exclusion:
        """For pairs of inputs, what lies beyond a diagonal line that the runs just reach."""
        t, every = self._scaling.unit(self._sample), self._scaling.unit(self.x)
        pairs, lines = [], []
        for i, j in combinations(self._straight, 2):
            for a, b in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                if (a > 0) + (b > 0) - (a * t[:, i] + b * t[:, j]).max() > self._least_gap(i, j):
                    pairs.append([i, j])
                    lines.append([a, b, (a * every[:, i] + b * every[:, j]).max()])
        return Exclusion("corners", beyond_lines, self._spread(pairs), np.reshape(lines, (-1, 3)))

    @cached_property
    def _far_corners(self) -> Exclusion:
        """The same, less the band in which new points may reach further than the runs did."""
        t, lines = self._scaling.unit(self._sample), self._corners.parameters.copy()
        # Corners outnumber the box's faces d to 1, and should still flag fewer new points.
        scales = 1 + np.log(len(self.low))
        for line, pair in zip(lines, self._corners.columns - len(self.low), strict=True):
            heights = _distinct_in_plane(t[:, pair]) @ line[:2]
            line[2] += max(self._least_gap() / 4, scales * _tail_scale(heights))
        return replace(self._corners, parameters=lines)

    @cached_property
    def _holes(self) -> Exclusion:
        """For pairs of inputs, empty discs."""
        t = self._scaling.unit(self._sample)
        examined = [[i, j] for i, j in combinations(self._straight[:_MOST_HOLLOW], 2)]
        pairs, discs = [], []
        for pair in examined:
            free = self._apply(self._sample, pair)
            found = _empty_discs(t[:, pair], free, _UNLIKELY + np.log(len(examined)))
            pairs += [pair] * len(found)
            discs += list(found)
        return Exclusion("holes", within_discs, self._spread(pairs), np.reshape(discs, (-1, 3)))

    def _spread(self, pairs: list[list[int]]) -> np.ndarray:
        """The columns of these inputs' evenly spread coordinates."""
        return len(self.low) + np.array(pairs, int).reshape(-1, 2)

    def probes(self, domain: Domain | None, count: int) -> np.ndarray:
        """Points of the domain, or else typical ones, which do not depend on the levels' codes."""
        if domain is None:
            return self.typical_points(count)
        x = domain.sobol(count)
        for k in self.categories if domain.is_product else ():
            codes, chances = domain.inputs[k].quadrature(1)
            order = _distinct(np.append(self.levels_of(k), codes))
            weights = np.bincount(codes.astype(int), chances, len(self.kinds[k].levels))
            u = Box([(0, 1)] * domain.dim).sobol(count)[:, k]
            law = Category(range(len(order)), weights[order.astype(int)])
            x[:, k] = order[law.from_unit(u).astype(int)]
        return filled(x, self.conditions)

    def typical_points(self, count: int) -> np.ndarray:
        """Up to `count` new points of the region, spread as the runs are.

        Each input follows the runs' own distribution, smoothed, and continued past the extreme
        runs by the gap that sampling leaves there. Each level of a switch is as likely as another.
        """
        u, scaling = Box([(0, 1)] * len(self.low)).sobol(count), self._scaling
        unit, across = scaling.unit(self._sample), scaling.unit(self._drawn())
        along = self._curves and self._curves.along
        columns = ((unit if k == along else across)[:, k] for k in range(len(self.low)))
        x = scaling.back(np.column_stack(list(map(_quantiles, columns, u.T))))
        # An input that has kept its sign may well have to.
        x = np.clip(
            x,
            np.where(self.low > 0, self.low / 2, -np.inf),
            np.where(self.high < 0, self.high / 2, np.inf),
        )
        for k, kind in enumerate(self.kinds):
            if kind.period:
                start, length = self._empty_arcs.get(k, (0, 0))
                x[:, k] = kind.from_unit((start + length + (1 - length) * u[:, k]) % 1)
            elif kind.is_whole:  # the ends are given as much room as the numbers between
                wider = x[:, k] + (x[:, k] - self.low[k]) / self.width[k] - 0.5
                x[:, k] = np.clip(np.rint(wider), self.low[k], self.high[k])
        if (fixed := self.stepped).any():
            x[:, fixed] = self.settings(u)
        if (tied := self.tied & ~fixed).any():
            t = projected(self.unit(x), self.relations, ~fixed)
            x = np.where(fixed, x, self.low + t * self.width)
            x = x[np.all((t[:, tied] >= 0) & (t[:, tied] <= 1), axis=1)]
        return filled(x[~self.avoids(x)], self.conditions)

    def settings(self, u: np.ndarray) -> np.ndarray:
        """Of the `stepped` inputs, at points u of the unit cube: in any combination or, if the runs
        plainly keep to some, in those.
        """
        inputs, runs = np.flatnonzero(self.stepped), self._sample[:, self.stepped]
        choices, combined = [_distinct(column) for column in runs.T], _distinct(runs)
        possible = np.prod([float(len(each)) for each in choices])
        if len(combined) < _FREELY_COMBINED * possible * -np.expm1(-len(runs) / possible):
            return _picked(combined, u[:, inputs[0]])
        return np.column_stack(list(map(_picked, choices, u[:, inputs].T)))


def _distinct(rows: np.ndarray) -> np.ndarray:
    """In the order in which they come, so that the codes of levels cannot matter."""
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]


def _picked(choices: np.ndarray, u: np.ndarray) -> np.ndarray:
    return choices[np.minimum(u * len(choices), len(choices) - 1).astype(int)]


def _empty_discs(t: np.ndarray, free: np.ndarray, unlikely: float) -> np.ndarray:
    """Discs of the unit square that would hold more than `unlikely` runs, were they spread evenly,
    as rows of centre and radius. Only the `free` runs could have been.

    Centres keep to values that each input took, so the space between a grid's lines is no hole.
    """
    ticks = np.linspace(0, 1, 25)
    taken = [column[np.abs(column - ticks[:, None]).argmin(axis=1)] for column in t.T]
    lattice = np.stack(np.meshgrid(*taken), axis=-1).reshape(-1, 2)
    # A cluster counts as one run, or it would make the rest of the square seem avoided.
    count = max(len(_distinct_in_plane(np.floor(t[free] * 2 * np.sqrt(free.sum())))), 1)
    least = max(unlikely / count, _LEAST_HOLE)
    radii = tree_of(t).query(lattice)[0]
    large = np.pi * radii**2 > least
    centres, radii = lattice[large], radii[large]
    inside = np.linalg.norm(centres[:, None] - lattice, axis=2) < radii[:, None]
    # The region reaches past its last runs by half their spacing.
    discs = np.column_stack([centres, radii - 0.5 / np.sqrt(count)])
    discs = np.unique(discs[inside.mean(axis=1) > least], axis=0)
    return discs[_end_abruptly(_distinct_in_plane(t), discs[:, :2])] if len(discs) else discs


def _end_abruptly(t: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Whether the runs nearest each centre are about as dense as those behind them.

    If not, they only thin out there, as in the tails of a normal law, and new points still fall.
    """
    tree = tree_of(t)
    spacings = tree.query(t, [min(1 + _NEIGHBOURS, len(t))])[0][:, 0]
    around = spacings[tree.query(centres, min(len(t), _BEHIND))[1]]
    return around[:, :_RIM].mean(axis=1) < _THINNING * np.median(around, axis=1)


def _tail_scale(values: np.ndarray) -> float:
    """The s for which the chance of passing the largest value by t falls as exp(-t / s).

    In such a tail, k times the gap below the kth largest has mean s (Renyi's representation).
    """
    gaps = -np.diff(np.sort(values)[::-1][: 1 + _OUTERMOST])
    return float(np.mean(gaps * np.arange(1, 1 + len(gaps))))


def _distinct_in_plane(t: np.ndarray) -> np.ndarray:
    """Complex numbers sort far faster than rows do."""
    return np.unique(t @ [1, 1j]).view(float).reshape(-1, 2)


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
