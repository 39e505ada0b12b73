"""The volume that some costs dominate, and what a further point would add to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from propcache.api import cached_property
from scipy.special import ndtr

from ...compute.threads import slices

_BEYOND = 0.25  # of a front's extent: how far past its worst costs volume still counts
_STEEPEST = 200  # a trade between two costs that is steeper than this does not widen the extent
_VALUES_PER_BLOCK = 2**20


def undominated(costs: np.ndarray) -> np.ndarray:
    """The rows that no other matches in every cost, in order of the first. Of equal rows, one."""
    left, kept = np.lexsort(costs.T[::-1]), []
    while len(left):
        kept.append(left[0])
        left = left[(costs[left] < costs[left[0]]).any(axis=1)]
    return np.array(kept, int)


def corner_of(costs: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The worst costs of interest: a little past those of the front. `scale` stands in for the
    extent of a front that has none.
    """
    front = costs[undominated(costs)]
    extent = np.maximum(np.ptp(front, axis=0), 1e-6 * scale)
    t = (front - front.min(axis=0)) / extent
    front = front[undominated(t + t.sum(axis=1, keepdims=True) / _STEEPEST)]
    extent = np.ptp(front, axis=0)
    return front.max(axis=0) + _BEYOND * np.where(extent > 1e-6 * scale, extent, scale)


@dataclass(frozen=True, eq=False)
class Dominated:
    """What lies above some point of a front, and below a corner."""

    front: np.ndarray  # (n, 2 or 3)
    corner: np.ndarray

    @classmethod
    def by(cls, costs: np.ndarray, corner: np.ndarray) -> Self:
        costs = costs[(costs < corner).all(axis=1)]
        return cls(costs[undominated(costs)], corner)

    def with_points(self, costs: np.ndarray) -> Self:
        return self.by(np.vstack([self.front, costs]), self.corner)

    @cached_property
    def _rest(self) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper corners of boxes that tile what is not dominated."""
        return _boxes(self.front, self.corner)

    @property
    def volume(self) -> float:
        ideal = self.front.min(axis=0, initial=np.inf) if len(self.front) else self.corner
        return float(np.prod(self.corner - ideal) - self.gain(ideal[None], 0 * ideal[None])[0])

    def gain(self, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        """The expected growth of the volume, for points whose costs are independent and normal."""
        (low, high), found = self._rest, np.empty(len(mean))
        axes = [np.unique([a, b], return_inverse=True) for a, b in zip(low.T, high.T, strict=True)]
        for rows in slices(len(mean), 1 + _VALUES_PER_BLOCK // len(low)):
            volumes = np.ones((len(low), 1))
            for k, (edges, places) in enumerate(axes):
                below = _shortfall(edges[:, None] - mean[rows, k], std[rows, k])
                first, last = places.reshape(2, -1)
                volumes = volumes * (below[last] - below[first])
            found[rows] = volumes.sum(axis=0)
        return found

    def spread(self, costs: np.ndarray, count: int) -> list[int]:
        """Up to `count` of these points, each in turn the one that adds most."""
        chosen: list[int] = []
        while len(chosen) < count:
            gains = self.with_points(costs[chosen]).gain(costs, 0 * costs)
            if not gains.max() > 0:
                break
            chosen.append(int(gains.argmax()))
        return chosen


def _boxes(front: np.ndarray, corner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In slices of the last cost. Within each, the points below it leave a staircase."""
    front = front[np.argsort(front[:, -1], kind="stable")]
    edges = np.array([-np.inf, *front[:, -1], corner[-1]])
    if len(corner) == 2:
        reach = np.minimum.accumulate([corner[0], *front[:, 0]])
        low = np.column_stack([np.full(len(reach), -np.inf), edges[:-1]])
        return low, np.column_stack([reach, edges[1:]])
    lows, highs, stairs = [], [], front[:0, :-1]
    for k in range(len(front) + 1):
        stairs = np.vstack([stairs, front[max(k - 1, 0) : k, :-1]])
        low, high = _boxes(stairs := stairs[undominated(stairs)], corner[:-1])
        lows.append(np.insert(low, 2, edges[k], axis=1))
        highs.append(np.insert(high, 2, edges[k + 1], axis=1))
    return np.vstack(lows), np.vstack(highs)


@np.errstate(all="ignore")
def _shortfall(room: np.ndarray, std: np.ndarray) -> np.ndarray:
    """E max(room - std Z, 0) for a standard normal Z."""
    t = np.nan_to_num(room / np.abs(std)).clip(-40, 40)
    return np.where(t > -40, room * ndtr(t) + std * np.exp(-t * t / 2) / np.sqrt(2 * np.pi), 0)
