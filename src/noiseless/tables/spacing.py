"""How the values of one column are spaced. A design leaves a mark that its results lack."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

Vector = NDArray[np.float64]

# Bounds on the statistic of Cramér and von Mises, for the uniform law and for a normal one with
# fitted parameters. About 1% of random samples fall below each first bound, or above each second.
_UNIFORM = 0.025, 0.7
_NORMAL = 0.015, 0.18
_FEW_LEVELS = 12


class Spacing(IntEnum):
    """Each may hold of the values or of their logarithms."""

    EVEN = 0  # More so than chance would have it, as in a grid or a Latin hypercube.
    UNIFORM = 1
    NORMAL = 2
    STEPPED = 3  # A few values, some much more often than others.
    IRREGULAR = 4


def spacing_of(column: Vector) -> tuple[Spacing, Vector]:
    """The spacing, and the column on a scale where it has no outliers. NaN stays NaN."""
    values = np.sort(column[~np.isnan(column)])
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 2:
        return Spacing.STEPPED, 0 * column
    if 2 * len(levels) <= len(values):
        if not is_balanced(counts):
            return Spacing.STEPPED, _ranks(column, levels, counts)
        if len(levels) <= _FEW_LEVELS:
            return Spacing.EVEN, _ranks(column, levels, counts)
        values = levels  # A run that gave a whole curve was still drawn only once.
    scales = [np.positive, np.log] if values[0] > 0 else [np.positive]
    spacing, _, best = min((*_nearest_law(scale(values)), k) for k, scale in enumerate(scales))
    if spacing is Spacing.IRREGULAR:
        return spacing, _ranks(column, levels, counts)
    return spacing, _standardised(scales[best](column))


def is_balanced(counts: NDArray[np.intp]) -> bool:
    """Whether values occur about equally often, or as near to that as random draws would."""
    return bool(counts.var() <= 0.1 * counts.mean() ** 2)


def _nearest_law(ordered: Vector) -> tuple[Spacing, float]:
    if ordered[0] == ordered[-1]:
        return Spacing.IRREGULAR, 0.0
    count, z = len(ordered), _standardised(ordered)
    # The extremes of an even sample lie half a step inside the ends of its range.
    from_uniform = _misfit((0.5 + (count - 1) * (z - z[0]) / (z[-1] - z[0])) / count)
    from_normal = _misfit(ndtr(z))
    if from_uniform < _UNIFORM[0] or from_normal < _NORMAL[0]:
        return Spacing.EVEN, from_uniform
    # Few values may fit both laws. The uniform is the likelier if its entropy is the smaller.
    is_compact = (z[-1] - z[0]) * (count + 1) / (count - 1) < np.sqrt(2 * np.pi * np.e)
    if from_uniform < _UNIFORM[1] and (is_compact or from_normal > _NORMAL[1]):
        return Spacing.UNIFORM, from_uniform
    return Spacing.NORMAL if from_normal < _NORMAL[1] else Spacing.IRREGULAR, from_normal


def _misfit(probabilities: Vector) -> float:
    count = len(probabilities)
    return float(np.sum((probabilities - (np.arange(count) + 0.5) / count) ** 2) + 1 / (12 * count))


def _ranks(column: Vector, levels: Vector, counts: NDArray[np.intp]) -> Vector:
    middles = np.cumsum(counts) - counts / 2
    ranks = middles[np.searchsorted(levels[:-1], column)]
    return _standardised(np.where(np.isnan(column), np.nan, ranks))


def _standardised(values: Vector) -> Vector:
    values = values / np.nanmax(np.abs(values)).clip(1e-300)  # Squares must not overflow.
    return (values - np.nanmean(values)) / (np.nanstd(values) or 1.0)
