"""Where the runs were made and where predictions will be asked, whatever the outputs."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property

from ..data.conditions import Conditions, filled, idle
from ..data.inputs import REAL, Input
from ..kernels import Warp
from ..model.relative import keeps_sign
from ..region.neighbours import farthest, tree_of
from ..region.region import Region
from ..region.scaling import Logarithms, Scaling

_PERIOD = 8  # of many levels, a fold holds every eighth
_NOTICEABLE = 0.003  # of the probes
STEEP = 1.25  # times its usual slope: a response that leaves zero so may be a root
_FEWEST_FOR_ROOT = 5  # values
_MOST_THINNED = 12_000
_MOST_WEIGHED = 4096


@dataclass(frozen=True, eq=False)
class Fold:
    """Runs that are held out together."""

    held: np.ndarray  # (n,): whether each run is
    inputs: tuple[int, ...] = ()  # those in which none of the rest shares their levels

    def split(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of these runs that are left, and those that are held out."""
        return rows[~self.held[rows]], rows[self.held[rows]]


@dataclass(frozen=True, eq=False)
class RunLocations:
    x: np.ndarray  # (n, d): distinct and finite
    probes: np.ndarray  # typical new points, over which the error is estimated
    seed: int = 0
    kinds: tuple[Input, ...] = ()  # of the first inputs; any others are plain numbers
    conditions: Conditions = ()
    unlevelled: tuple[int, ...] = ()  # inputs whose shared values are no levels of a design
    groups: tuple[np.ndarray, ...] = ()  # the columns of each encoded angle and category

    def __len__(self) -> int:
        return len(self.x)

    def kind(self, k: int) -> Input:
        return self.kinds[k] if k < len(self.kinds) else REAL

    @cached_property
    def region(self) -> Region:
        return Region(self.x, self.kinds, self.conditions)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.x, self.kinds)

    @cached_property
    def unit(self) -> np.ndarray:
        return self.scaling.unit(self.x)

    @cached_property
    def order(self) -> np.ndarray:
        """The runs in random order."""
        return np.random.default_rng(self.seed).permutation(len(self.x))

    @cached_property
    def ends(self) -> np.ndarray:
        """(2, d): the least and the greatest of the runs and the probes."""
        both = np.vstack([self.x, self.probes])
        return np.stack([both.min(axis=0), both.max(axis=0)])

    def reaching(self, warps: Iterable[Warp]) -> tuple[Warp, ...]:
        """The same at the runs, and fit for wherever predictions will be asked."""
        first, last = self.ends
        return tuple(map(Warp.reaching, warps, np.where(self.starts_at_zero, 0, first), last))

    @cached_property
    def starts_at_zero(self) -> np.ndarray:
        """Of each input: whether probes go on evenly to there, as they do not in a normal tail."""
        near, further = np.quantile(np.vstack([self.x, self.probes]), [0.002, 0.004], axis=0)
        return (self.ends[0] >= 0) & (2 * near - further < near / 3)

    @cached_property
    def from_zero(self) -> tuple[int, ...]:
        """The inputs that begin with a run at zero, and leave a gap there in which to be steep."""
        begin = (self.scaling.low == 0) & (self.ends[0] == 0) & ~self.scaling.log
        inputs = np.flatnonzero(begin & self.scaling.straight).tolist()
        return tuple(k for k in inputs if len(np.unique(self.x[:, k])) >= _FEWEST_FOR_ROOT)

    @cached_property
    def at_zero(self) -> dict[int, Fold]:
        """For each of those inputs, the runs there."""
        return {k: Fold(self.x[:, k] == 0, (k,)) for k in self.from_zero}

    @cached_property
    def logarithms(self) -> Logarithms:
        return Logarithms(*np.where(self.passes_zero, 0, self.scaling.logarithms))

    @cached_property
    def passes_zero(self) -> np.ndarray:
        """Of each input: whether the probes take it to a sign that no run has."""
        flipped = np.sum(self.probes * np.sign(self.x[0]) < 0, axis=0)
        return keeps_sign(self.x) & (flipped > _NOTICEABLE * len(self.probes))

    def possible(self, x: np.ndarray) -> np.ndarray:
        """The nearest points at which a prediction could be asked."""
        return filled(x, self.conditions)

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """How much of the region each of these runs speaks for: little, for one in a cluster."""
        if not 2 < len(rows) <= _MOST_WEIGHED:
            return np.ones(len(rows))
        t = self.scaling.spatial(self.unit[rows])
        gaps = tree_of(t).query(t, [2])[0][:, 0]
        return np.minimum(2 * gaps / (np.quantile(gaps, 0.75) or 1), 1) ** 2 + 1e-9

    def spread_out(self, size: int) -> np.ndarray:
        """Some of the runs, each as far as can be from those before it, so that no gap opens."""
        rows = self.order[: max(_MOST_THINNED, 2 * size)]
        t = np.asfortranarray(self.scaling.spatial(self.unit[rows]))  # distances sum by column
        return np.unique(rows[farthest(t, t[:0], size)])

    @cached_property
    def levels(self) -> dict[int, np.ndarray]:
        """For the inputs in which many runs share a value, the rank of each run's value.

        That is so on grids, in sweeps and in clusters. A run that is held out alone then leaves
        others at its level, which a new point does not have. Categories are not among these
        inputs, since nothing lies between their levels.
        """
        found, applies = {}, ~idle(self.x, self.conditions)
        for k, t in enumerate(self.unit.T):
            if self.scaling.chart(k).count or k in self.unlevelled or self._is_exhausted(k):
                continue
            order = np.argsort(t, kind="stable")
            steps = np.diff(t[order])
            # Values count as one if they are far closer than a random point is to its neighbours.
            ranks = np.empty(len(t), int)
            ranks[order] = np.append(0, np.cumsum(steps > steps @ steps / 50))
            chosen = ranks[applies[:, k]]  # a stand-in is no level of the design
            if len(chosen) and ranks.any() and np.mean(np.bincount(chosen)[chosen] > 1) > 1 / 3:
                found[k] = ranks
        return found

    def _is_exhausted(self, k: int) -> bool:
        """Whether an input has separate values, and runs at all that will be asked about."""
        steps = self.kind(k).steps and len(self.probes)
        return bool(steps and np.isin(self.probes[:, k], self.x[:, k]).all())

    @cached_property
    def folds(self) -> list[Fold]:
        """Shared levels, from the inside of each input's range where there are such.

        Each costs a fit, so there are fewer as the runs get more.
        """
        alike: dict[bytes, list[int]] = {}
        for k, ranks in self.levels.items():
            first = np.unique(ranks, return_index=True)[1]
            alike.setdefault(first[ranks].tobytes(), []).append(k)
        folds, applies = [], ~idle(self.x, self.conditions)
        for inputs in alike.values():
            ranks = self.levels[inputs[0]]
            shared = np.flatnonzero(np.bincount(ranks[applies[:, inputs[0]]]) > 1)
            inner = shared[(shared > 0) & (shared < ranks.max())]
            shared = inner if len(inner) else shared[-1:]
            # A symmetric response gives a level away through its mirror image, so both go together,
            # unless they are neighbours and there are others to be had.
            depth = np.minimum(shared, ranks.max() - shared)
            apart = (2 * shared != ranks.max() + 1) | (len(shared) < 3)
            shared, phase = shared[apart], np.unique(depth[apart], return_inverse=True)[1] % _PERIOD
            count = int(np.clip(6000 / len(ranks) / len(alike), 1, phase.max() + 1))
            for chosen in np.arange(count) * (phase.max() + 1) // count:
                held = np.isin(ranks, shared[phase == chosen]) & applies[:, inputs[0]]
                folds.append(Fold(held, tuple(inputs)))
        return folds
