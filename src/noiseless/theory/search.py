"""The largest value of a function on a domain."""

from collections.abc import Callable
from itertools import product

import numpy as np

from ..domains import Domain

Function = Callable[[np.ndarray], np.ndarray]

_STARTS = 4
_ROUNDS = 14
_FAR = (1e3, 1e6)  # standard deviations at which the behaviour at infinity is read off


def supremum(function: Function, domain: Domain) -> float:
    """By a scan that includes the corners, and a shrinking search around its best points.

    On an unbounded domain it is infinite if the function is still growing far from the centre.
    """
    if domain.all_points is not None:
        return float(function(domain.all_points).max())
    rng, dim = np.random.default_rng(0), domain.dim
    signs = rng.integers(0, 2, (256, dim)) if dim > 8 else np.array([*product((0, 1), repeat=dim)])
    unit = np.vstack([signs, np.full(dim, 0.5), rng.random((256 * min(dim, 4), dim))])
    limit = 0.0
    if not domain.is_bounded:
        rays = np.vstack([2 * signs - 1, np.eye(dim), -np.eye(dim)])
        near, limit = (float(function(domain.from_scores(far * rays)).max()) for far in _FAR)
        if limit > 1.001 * near:
            return np.inf

    def at(u: np.ndarray) -> np.ndarray:
        if domain.is_bounded:
            points = domain.from_unit(u)
        else:  # stretched, so as to reach deep into the tails
            points = domain.from_scores(3 * np.sinh(6 * u - 3))
        return np.where(domain.contains(points), function(points), 0)

    values = at(unit)
    order = np.argsort(values)[-_STARTS:]
    centres, best, reach = unit[order], values[order], len(unit) ** (-1 / dim)
    for _ in range(_ROUNDS):
        steps = rng.uniform(-reach, reach, (_STARTS, 8 * min(dim, 4), dim))
        trials = np.clip(centres[:, None] + steps, 0, 1)
        values = at(trials.reshape(-1, dim)).reshape(_STARTS, -1)
        better, chosen = values.max(axis=1) > best, values.argmax(axis=1)
        centres[better], best[better] = trials[better, chosen[better]], values.max(axis=1)[better]
        reach /= 2
    return max(float(best.max()), limit)
