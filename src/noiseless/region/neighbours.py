"""Choices that need only distances: filling gaps, and the mean of the runs nearby."""

from typing import Any

import numpy as np

_VOTERS = 12


def tree_of(points: np.ndarray) -> Any:
    from scipy.spatial import KDTree  # slow to import, and values alone have no use for it

    return KDTree(points, balanced_tree=False)


def gaps(candidates: np.ndarray, taken: np.ndarray, rank: int = 1) -> np.ndarray:
    """The distance from each candidate to the nearest point that is taken, or the next nearest."""
    if not len(taken):
        return np.full(len(candidates), np.inf)
    return tree_of(taken).query(candidates, [rank])[0][:, 0]


def farthest(candidates: np.ndarray, taken: np.ndarray, count: int) -> list[int]:
    """Up to `count` candidates, each as far as can be from those taken and those before it."""
    gap = gaps(candidates, taken)
    chosen: list[int] = []
    while len(chosen) < count and gap.any():
        chosen.append(int(gap.argmax()))
        gap = np.minimum(gap, np.linalg.norm(candidates - candidates[chosen[-1]], axis=1))
    return chosen


def local_mean(
    points: np.ndarray, runs: np.ndarray, values: np.ndarray, power: float
) -> np.ndarray:
    """Shepard's mean of the values at the nearest runs, with weights 1 / distance^power."""
    distance, nearest = tree_of(runs).query(points, range(1, 1 + min(_VOTERS, len(runs))))
    distance = np.maximum(distance, 1e-100)
    return np.average(values[nearest], 1, (distance[:, :1] / distance) ** power)
