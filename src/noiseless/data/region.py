"""The part of input space that the runs speak for."""

from itertools import combinations

import numpy as np
from propcache.api import cached_property

from ..compute.threads import slices
from ..domains import Box

_THIN = 0.01  # runs that vary less than this in some direction lie on a subspace
_UNLIKELY = 12.0  # a corner is cut if even filling would leave it empty with chance exp(-this)
_MOST_EXAMINED = 20_000


class Region:
    """The box around the runs, less the corners and directions that they plainly avoid.

    It is convex, so it does not see holes.
    """

    def __init__(self, x: np.ndarray) -> None:
        self.x, self.low, self.high = x, x.min(axis=0), x.max(axis=0)
        self.width = np.where(self.high > self.low, self.high - self.low, 1)

    def unit(self, x: np.ndarray) -> np.ndarray:
        return (x - self.low) / self.width

    @cached_property
    def _sample(self) -> np.ndarray:
        if len(self.x) <= _MOST_EXAMINED:
            return self.unit(self.x)
        return self.unit(self.x[np.random.default_rng(0).choice(len(self.x), _MOST_EXAMINED)])

    @cached_property
    def thin_directions(self) -> np.ndarray:
        """Unit rows along which the runs hardly vary, although the inputs involved do."""
        varying = np.flatnonzero(self.high > self.low)
        t = self._sample[:, varying] - self._sample[:, varying].mean(axis=0)
        axes = np.linalg.eigh(t.T @ t)[1].T
        thin = axes[np.ptp(t @ axes.T, axis=0) < _THIN]
        directions = np.zeros((len(thin), len(self.low)))
        directions[:, varying] = thin
        return directions

    @property
    def tied(self) -> np.ndarray:
        """Whether each input has a part in some thin direction."""
        return np.abs(self.thin_directions).max(axis=0, initial=0) > _THIN

    @cached_property
    def _cuts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Half-spaces normal . t <= limit + slack, in unit coordinates. Runs reach the limit."""
        t, axes = self._sample, np.eye(len(self.low))
        normals = [*self.thin_directions, *-self.thin_directions]
        slack = [np.ptp(t @ normal) + 1e-6 for normal in normals]
        gap = np.sqrt(2 * _UNLIKELY / len(t))  # the corner beyond it has area gap^2 / 2
        for i, j in combinations(np.flatnonzero(self.high > self.low), 2):
            for a, b in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                if (a > 0) + (b > 0) - (a * t[:, i] + b * t[:, j]).max() > gap:
                    normals.append(a * axes[i] + b * axes[j])
                    slack.append(gap / 4)
        matrix = np.reshape(normals, (-1, len(axes)))
        reach = [(self.unit(self.x[s]) @ matrix.T).max(axis=0) for s in slices(len(self.x), 4096)]
        return matrix, np.max(reach, axis=0), np.array(slack)

    def _is_cut(self, t: np.ndarray, leniently: bool) -> np.ndarray:
        normals, limits, slack = self._cuts
        return np.any(t @ normals.T > limits + leniently * slack, axis=1)

    def outside(self, x: np.ndarray) -> np.ndarray:
        rounding = 1e-12 * np.maximum(np.abs(self.low), np.abs(self.high))
        beyond = np.any((x < self.low - rounding) | (x > self.high + rounding), axis=1)
        return beyond | self._is_cut(self.unit(x), leniently=True)

    def typical_points(self, count: int) -> np.ndarray:
        """Up to `count` new points, spread as the runs are; none if they lie on a subspace.

        Each input follows the runs' own distribution, smoothed, and continued past the extreme
        runs by the gap that sampling leaves there. A switch between two values keeps to them.
        """
        u = Box([(0, 1)] * len(self.low)).sobol(count)
        t = np.column_stack([_quantiles(*pair) for pair in zip(self._sample.T, u.T, strict=True)])
        return (self.low + t * self.width)[~self._is_cut(t, leniently=False)]


def _quantiles(sample: np.ndarray, u: np.ndarray) -> np.ndarray:
    levels, counts = np.unique(sample, return_counts=True)
    if len(levels) <= 2:
        return np.quantile(sample, u, method="inverted_cdf")
    ranks = np.cumsum(counts) - counts / 2
    ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    knots = np.linspace(0, 1, min(len(levels), 2 + len(levels) // 16))
    # Repeated extremes are the faces of a grid, and nothing lies beyond those.
    margin = np.where(counts[[0, -1]] > 1, 0, 1 / (len(levels) + 1))
    heights = np.interp(knots, ranks, levels)
    heights[[0, -1]] += margin * [-1, 1] * (heights[[1, -1]] - heights[[0, -2]]) / knots[1]
    return np.interp(u, knots, heights)
