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
from .holes import distinct_in_plane, empty_discs, tail_scale
from .long_form import LongForm
from .neighbours import tree_of
from .relations import Relation, relations_among
from .scaling import Scaling

_UNLIKELY = 12.0  # a place is avoided if even filling would leave it empty with chance exp(-this)
_MOST_EXAMINED = 20_000
_MOST_COUNTS = 24  # distinct whole values, beyond which an input was only rounded
_MOST_HOLLOW = 12  # inputs among which holes are looked for, two at a time
_FAILING = 0.7  # of the way from a failed run to the nearest that succeeded
_WIDE_ARC = 3  # times the next widest between the runs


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
        return [k for k in self.varying if self.scaling.chart(k).is_straight]

    def unit(self, x: np.ndarray) -> np.ndarray:
        return (x - self.low) / self.width

    @cached_property
    def sample(self) -> np.ndarray:
        """Runs in random order, so that the first few stand for all."""
        return self.x[np.random.default_rng(0).permutation(len(self.x))[:_MOST_EXAMINED]]

    @cached_property
    def curves(self) -> LongForm | None:
        return LongForm.of(self.x)

    def drawn(self, *inputs: int) -> np.ndarray:
        """The rows that are separate evidence on where these inputs lie: of a curve, only one."""
        rows = self.sample
        if (form := self.curves) is not None and form.along not in inputs:
            rows = self.x[form.first[:: 1 + len(form.first) // _MOST_EXAMINED]]
        return rows[self._apply(rows, inputs)] if self.conditions else rows

    def _apply(self, x: np.ndarray, inputs: Sequence[int]) -> np.ndarray:
        """Whether all these inputs do, at each point."""
        return np.all(~idle(x, self.conditions)[:, list(inputs)], axis=1)

    @cached_property
    def _levels(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each input's distinct values, and how many runs have them."""
        return [np.unique(column, return_counts=True) for column in self.sample.T]

    def levels_of(self, k: int) -> np.ndarray:
        """The values of a switch as whole numbers, in the order in which the runs come to them."""
        values, first = np.unique(self.x[:, k], return_index=True)
        return values[np.argsort(first)].astype(int)

    @cached_property
    def counts(self) -> np.ndarray:
        """Plain inputs that look like a number of things: always whole, and with a few levels."""
        most = min(_MOST_COUNTS, len(self.sample) / 2)
        few = [1 < len(values) <= most and not (values % 1).any() for values, _ in self._levels]
        plain = [kind == REAL for kind in self.kinds] or True
        return np.array(few) & plain & (np.maximum(-self.low, self.high) < 2**52)

    @cached_property
    def switches(self) -> np.ndarray:
        """Categories, and inputs that are only ever 0 or 1. If all are the latter, the runs are a
        factorial design, which stands for its whole box.
        """
        found = np.array([values.tolist() == [0, 1] for values, _ in self._levels])
        found &= self.scaling.straight & (not found[self.varying].all() or bool(self.categories))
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
            if len(self._levels[j][0]) <= count <= len(self.sample) / 2:
                found[j] |= len(np.unique(self.sample[:, [k, j]], axis=0)) == count
        return found

    @cached_property
    def baseline(self) -> np.ndarray:
        """Each input's commonest value."""
        return np.array([values[counts.argmax()] for values, counts in self._levels])

    @cached_property
    def never_together(self) -> np.ndarray:
        """(d, d): the pairs of inputs that were swept one at a time, but never both in one run."""
        moved = (self.sample != self.baseline).astype(float)
        swept = moved.any(axis=0) & ~self.stepped
        paired = swept[:, None] & (swept | self.switches & moved.any(axis=0))
        possible = ~idle(self.sample, self.conditions).T @ moved > 0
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
        return relations_among(self.unit(self.sample), self._straight, curved)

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
        return LoweredRegion([*x, *self.scaling.formulas(x)], self._exclusions)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.x, self.kinds)

    def _coordinates(self, x: np.ndarray) -> np.ndarray:
        x = filled(x, self.conditions)
        return np.hstack([x, self.scaling.unit(x)])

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
        ends = np.tile(self.scaling.straight, 2)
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
        scaling, dim = self.scaling, len(self.low)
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
    def empty_arcs(self) -> dict[int, tuple[float, float]]:
        """For the angles that have one far wider than the rest, its start and length in turns."""
        arcs = {}
        for k in (k for k, kind in enumerate(self.kinds) if kind.period):
            turns = np.unique((self.x[:, k] - self.scaling.low[k]) / self.kinds[k].period % 1)
            gaps = np.diff(turns, append=turns[0] + 1)
            if gaps.max() > _WIDE_ARC * np.sort(gaps)[:-1].max(initial=0):
                arcs[k] = turns[gaps.argmax()], gaps.max()
        return arcs

    @property
    def _arcs(self) -> Exclusion:
        rows = [(start + length / 2, length - 1e-6) for start, length in self.empty_arcs.values()]
        columns = len(self.low) + np.array([*self.empty_arcs], int)[:, None]
        return Exclusion("arcs", within_arcs, columns, np.reshape(rows, (-1, 2)))

    @cached_property
    def _beyond_levels(self) -> Exclusion:
        """For each level of a category, the ends of other inputs' ranges that its runs avoid."""
        t, pairs, rows = self.scaling.unit(self.sample), [], []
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
        return np.sqrt(2 * _UNLIKELY / max(len(self.drawn(*inputs)), 1))

    @cached_property
    def _corners(self) -> Exclusion:
        """For pairs of inputs, what lies beyond a diagonal line that the runs just reach."""
        t, every = self.scaling.unit(self.sample), self.scaling.unit(self.x)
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
        t, lines = self.scaling.unit(self.sample), self._corners.parameters.copy()
        # Corners outnumber the box's faces d to 1, and should still flag fewer new points.
        scales = 1 + np.log(len(self.low))
        for line, pair in zip(lines, self._corners.columns - len(self.low), strict=True):
            heights = distinct_in_plane(t[:, pair]) @ line[:2]
            line[2] += max(self._least_gap() / 4, scales * tail_scale(heights))
        return replace(self._corners, parameters=lines)

    @cached_property
    def _holes(self) -> Exclusion:
        """For pairs of inputs, empty discs."""
        t = self.scaling.unit(self.sample)
        examined = [[i, j] for i, j in combinations(self._straight[:_MOST_HOLLOW], 2)]
        pairs, discs = [], []
        for pair in examined:
            free = self._apply(self.sample, pair)
            found = empty_discs(t[:, pair], free, _UNLIKELY + np.log(len(examined)))
            pairs += [pair] * len(found)
            discs += list(found)
        return Exclusion("holes", within_discs, self._spread(pairs), np.reshape(discs, (-1, 3)))

    def _spread(self, pairs: list[list[int]]) -> np.ndarray:
        """The columns of these inputs' evenly spread coordinates."""
        return len(self.low) + np.array(pairs, int).reshape(-1, 2)
