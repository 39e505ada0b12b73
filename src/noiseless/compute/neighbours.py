"""Nearest neighbours by trying every point. SciPy's tree makes `std` up to 1.7 times as slow."""

import numpy as np

from .arithmetic import (
    Limbs,
    like,
    load,
    load_one,
    multiply_add,
    scratch,
    store,
    store_one,
    subtract,
    where_above,
)
from .doubledouble import plain
from .jit import compiled
from .lanes import WIDTH, in_loops
from .threads import slices, spread

_PAIRS_PER_TASK = 2**18


def nearest(x: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each x, the distances and indices of so many of the points, the nearest first."""
    if x.shape[1] != points.shape[1] or count > len(points):  # the loop does not check bounds
        raise ValueError(f"cannot find {count} neighbours of {x.shape} among {points.shape}")
    x, points, found = plain(x), plain(points), np.empty((len(x), 2, count))
    tasks = slices(len(x), WIDTH * (1 + _PAIRS_PER_TASK // (WIDTH * len(points))))
    spread(lambda rows: _search(x[rows], points, found[rows]), tasks)
    return np.sqrt(found[:, 0]), found[:, 1].astype(int)


@in_loops
def _nearer(a: Limbs, b: Limbs) -> Limbs:
    """Of two pairs of a squared distance and an index."""
    return where_above(a[0], b[0], b, a)


@in_loops
def _inserted(before: Limbs, held: Limbs, new: Limbs) -> Limbs:
    """What a place holds next. All that is farther than the new point moves down, ties too."""
    return where_above(before[0], new[0], before, _nearer(held, new))


@compiled
def _search(x: np.ndarray, points: np.ndarray, found: np.ndarray) -> None:
    """Each lane keeps a sorted list for one x, and every point is inserted with no branch."""
    (n, dim), count, source = points.shape, found.shape[2], (points,)
    here = scratch(source, dim * WIDTH)
    lists = scratch(source, count * WIDTH) + scratch(source, count * WIDTH)
    for first in range(0, len(x), WIDTH):
        for lane in range(WIDTH):
            for k in range(dim):
                store_one(here, k * WIDTH + lane, like(here, x[min(first + lane, len(x) - 1), k]))
        for rank in range(count):
            store(lists, rank * WIDTH, like(lists, np.inf))
        for j in range(n):
            square = like(here, 0.0)
            for k in range(dim):
                gap = subtract(load(here, k * WIDTH), load_one(source, j * dim + k))
                square = multiply_add(gap, gap, square)
            # From the far end, so that no step waits for another.
            new, held = square + like(here, float(j)), load(lists, (count - 1) * WIDTH)
            for rank in range(count - 1, 0, -1):
                before = load(lists, (rank - 1) * WIDTH)
                store(lists, rank * WIDTH, _inserted(before, held, new))
                held = before
            store(lists, 0, _nearer(held, new))
        for lane in range(min(WIDTH, len(x) - first)):
            for rank in range(count):
                found[first + lane, 0, rank] = lists[0][rank * WIDTH + lane]
                found[first + lane, 1, rank] = lists[1][rank * WIDTH + lane]
