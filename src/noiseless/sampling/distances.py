"""Choices that need only distances: filling gaps, and keeping away from runs that failed."""

import numpy as np
from scipy.spatial import KDTree

_VOTERS = 12


def gaps(candidates: np.ndarray, taken: np.ndarray, rank: int = 1) -> np.ndarray:
    """The distance from each candidate to the nearest point that is taken, or the next nearest."""
    if not len(taken):
        return np.full(len(candidates), np.inf)
    return KDTree(taken).query(candidates, [rank])[0][:, 0]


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
    nearest, votes = _voters(points, runs, power)
    return np.average(values[nearest], 1, votes)


def _voters(points: np.ndarray, runs: np.ndarray, power: float) -> tuple[np.ndarray, np.ndarray]:
    distance, nearest = KDTree(runs).query(points, range(1, 1 + min(_VOTERS, len(runs))))
    distance = np.maximum(distance, 1e-100)
    return nearest, (distance[:, :1] / distance) ** power


def chance_of_success(points: np.ndarray, succeeded: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """An estimate, by a vote of the nearest runs.

    A lone failure is outvoted except close by, so that a chance crash leaves only a small hole.
    A run that lies behind another has no vote, or a cluster would speak for what lies past an edge.
    """
    if not len(failed):
        return np.ones(len(points))
    runs = np.vstack([succeeded, failed])
    nearest, votes = _voters(points, runs, points.shape[1] + 2)
    steps = runs[nearest] - points[:, None]
    along = steps @ steps.mT
    behind = np.triu(along > np.diagonal(along, 0, 1, 2)[:, :, None], 1).any(axis=1)
    return np.average(nearest < len(succeeded), 1, votes * ~behind)
