"""The part of input space that the runs speak for."""

from itertools import combinations

import numpy as np
from propcache.api import cached_property

from ..compute.threads import slices
from ..domains import Box
from ..wording import listed
from .relations import Relation, projected, relations_among
from .scaling import Scaling, tree_of

_UNLIKELY = 12.0  # a place is avoided if even filling would leave it empty with chance exp(-this)
_MOST_EXAMINED = 20_000
_MOST_HOLLOW = 12  # inputs among which holes are looked for, two at a time
_LEAST_HOLE = 0.02  # of the square of two inputs


class Region:
    """The box around the runs, less the corners and holes that they plainly avoid, and within any
    surface that they keep to.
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
        t, off = self.unit(x), np.zeros(len(x), bool)
        for relation in self.relations:
            off |= relation.distance(t) > 2 * relation.thickness + 1e-6
        return off

    @cached_property
    def _scaling(self) -> Scaling:
        return Scaling.of(self.x)

    @cached_property
    def _cuts(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Half-spaces normal . t <= limit, which the runs reach, and a slack for new points."""
        t, axes, normals = self._scaling.unit(self._sample), np.eye(len(self.low)), []
        gap = np.sqrt(2 * _UNLIKELY / len(t))  # the corner beyond it has area gap^2 / 2
        for i, j in combinations(self.varying, 2):
            for a, b in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                if (a > 0) + (b > 0) - (a * t[:, i] + b * t[:, j]).max() > gap:
                    normals.append(a * axes[i] + b * axes[j])
        matrix = np.reshape(normals, (-1, len(axes)))
        blocks = (self._scaling.unit(self.x[rows]) for rows in slices(len(self.x), 4096))
        return matrix, np.max([(block @ matrix.T).max(axis=0) for block in blocks], axis=0), gap / 4

    @cached_property
    def _holes(self) -> list[tuple[list[int], np.ndarray]]:
        """For pairs of inputs, empty discs as rows of centre and radius."""
        t = self._scaling.unit(self._sample)
        pairs = [[i, j] for i, j in combinations(self.varying[:_MOST_HOLLOW], 2)]
        discs = (_empty_discs(t[:, pair], _UNLIKELY + np.log(len(pairs))) for pair in pairs)
        return [(pair, found) for pair, found in zip(pairs, discs, strict=True) if len(found)]

    def avoids(self, x: np.ndarray, leniently: bool = False) -> np.ndarray:
        """Whether each point lies in a corner or hole without runs, or off their surface."""
        (normals, limits, slack), t = self._cuts, self._scaling.unit(x)
        avoided = np.any(t @ normals.T > limits + leniently * slack, axis=1)
        for (i, j), discs in self._holes:
            for a, b, radius in discs:
                avoided |= (t[:, i] - a) ** 2 + (t[:, j] - b) ** 2 < radius**2
        return avoided | self.is_off_surface(x)

    def outside(self, x: np.ndarray) -> np.ndarray:
        rounding = 1e-12 * np.maximum(np.abs(self.low), np.abs(self.high))
        beyond = np.any((x < self.low - rounding) | (x > self.high + rounding), axis=1)
        if self.never_together.any():
            moved = np.abs(x - self.baseline) > 1e-6 * self.width
            beyond |= np.any(moved @ self.never_together & moved, axis=1)
        return beyond | self.avoids(x, leniently=True)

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
    """Discs of the unit square that would hold more than `unlikely` runs, were they spread evenly.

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
    return discs[inside.mean(axis=1) > least]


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
