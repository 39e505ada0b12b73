"""Typical new points, over which a fit's error is estimated."""

import numpy as np

from ..data.conditions import filled
from ..data.kinds import Category
from ..domains import Box, Domain
from .region import Region
from .relations import projected

_FREELY_COMBINED = 0.8  # of the combinations of levels that independent choices would give


def probes_of(region: Region, domain: Domain | None, count: int) -> np.ndarray:
    """Points of the domain, or else typical ones, which do not depend on the levels' codes."""
    if domain is None:
        return typical_points(region, count)
    x = domain.sobol(count)
    for k in region.categories if domain.is_product else ():
        codes, chances = domain.inputs[k].quadrature(1)
        order = _distinct(np.append(region.levels_of(k), codes))
        weights = np.bincount(codes.astype(int), chances, len(region.kinds[k].levels))
        u = Box([(0, 1)] * domain.dim).sobol(count)[:, k]
        law = Category(range(len(order)), weights[order.astype(int)])
        x[:, k] = order[law.from_unit(u).astype(int)]
    return filled(x, region.conditions)


def typical_points(region: Region, count: int) -> np.ndarray:
    """Up to `count` new points of the region, spread as the runs are.

    Each input follows the runs' own distribution, smoothed, and continued past the extreme
    runs by the gap that sampling leaves there. Each level of a switch is as likely as another.
    """
    u, scaling = Box([(0, 1)] * len(region.low)).sobol(count), region.scaling
    unit, across = scaling.unit(region.sample), scaling.unit(region.drawn())
    along = region.curves and region.curves.along
    columns = ((unit if k == along else across)[:, k] for k in range(len(region.low)))
    x = scaling.back(np.column_stack(list(map(_quantiles, columns, u.T))))
    # An input that has kept its sign may well have to.
    x = np.clip(
        x,
        np.where(region.low >= 0, region.low / 2, -np.inf),
        np.where(region.high <= 0, region.high / 2, np.inf),
    )
    for k, kind in enumerate(region.kinds):
        if kind.period:
            start, length = region.empty_arcs.get(k, (0, 0))
            x[:, k] = kind.from_unit((start + length + (1 - length) * u[:, k]) % 1)
        elif kind.is_whole:  # the ends are given as much room as the numbers between
            wider = x[:, k] + (x[:, k] - region.low[k]) / region.width[k] - 0.5
            x[:, k] = np.clip(np.rint(wider), region.low[k], region.high[k])
    if (fixed := region.stepped).any():
        x[:, fixed] = settings(region, u)
    if (tied := region.tied & ~fixed).any():
        t = projected(region.unit(x), region.relations, ~fixed)
        x = np.where(fixed, x, region.low + t * region.width)
        x = x[np.all((t[:, tied] >= 0) & (t[:, tied] <= 1), axis=1)]
    return filled(x[~region.avoids(x)], region.conditions)


def settings(region: Region, u: np.ndarray) -> np.ndarray:
    """Of the `stepped` inputs, at points u of the unit cube: in any combination or, if the runs
    plainly keep to some, in those.
    """
    inputs, runs = np.flatnonzero(region.stepped), region.sample[:, region.stepped]
    choices, combined = [_distinct(column) for column in runs.T], _distinct(runs)
    possible = np.prod([float(len(each)) for each in choices])
    if len(combined) < _FREELY_COMBINED * possible * -np.expm1(-len(runs) / possible):
        return _picked(combined, u[:, inputs[0]])
    return np.column_stack(list(map(_picked, choices, u[:, inputs].T)))


def _distinct(rows: np.ndarray) -> np.ndarray:
    """In the order in which they come, so that the codes of levels cannot matter."""
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]


def _picked(choices: np.ndarray, u: np.ndarray) -> np.ndarray:
    return choices[np.minimum(u * len(choices), len(choices) - 1).astype(int)]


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
