"""Choices that need only distances: the nearest runs, and filling gaps."""

from typing import Any

import numpy as np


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


def clusters(
    u: np.ndarray, count: int, rng: np.random.Generator, steps: int = 5
) -> list[np.ndarray]:
    """Rows, by k-means from far-apart points, so that a region with few still gets a centre."""
    from scipy.cluster.vq import vq

    first = int(rng.integers(len(u)))
    centres = u[[first, *farthest(u, u[[first]], count - 1)]]
    for _ in range(steps):
        owners = vq(u, centres)[0]
        found = [np.flatnonzero(owners == k) for k in np.unique(owners)]
        centres = np.array([u[rows].mean(axis=0) for rows in found])
    return found
