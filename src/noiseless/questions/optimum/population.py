"""A model's front, roughly and at many points, by breeding those that are on it."""

from collections.abc import Sequence

import numpy as np

from .objective import ConstrainedObjective, costs_of
from .search import Response
from .space import Space
from .volume import undominated

_BROOD = 400
_MOST_KEPT = 2000


def bred_front(
    response: Response,
    problems: Sequence[ConstrainedObjective],
    space: Space,
    u: np.ndarray,
    generations: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Points of the space's cube, and their costs. There are none if none meets the limits."""
    kept, costs = u[:0], np.empty((0, len(problems)))
    for _ in range(generations):
        y = response.values(x := space.points(u))
        usable = space.allows(x) & (problems[0].excess(y) <= 0).all(axis=1)
        kept, costs = (
            np.vstack([kept, u[usable]]),
            np.vstack([costs, costs_of(problems, y[usable])]),
        )
        if not len(rows := undominated(costs)):
            break
        if len(rows) > _MOST_KEPT:  # sorting out a front takes the square of its size
            ends = rows[costs[rows].argmin(axis=0)]
            rows = np.union1d(ends, rng.choice(rows, _MOST_KEPT, replace=False))
        kept, costs = kept[rows], costs[rows]
        a, b, c = kept[rng.integers(len(kept), size=(3, _BROOD))]
        jumps = 10 ** rng.uniform(-2.5, -0.5, (_BROOD, 1)) * rng.standard_normal(a.shape)
        steps = rng.random((_BROOD, 1)) ** 2 * (b - c) + jumps * (rng.random(a.shape) < 0.4)
        u = np.clip(a + steps, 0, 1)
    return kept, costs
