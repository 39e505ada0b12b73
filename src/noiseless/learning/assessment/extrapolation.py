"""How far a learned model is followed: the bounds of its output, and the limits of its inputs."""

import numpy as np

from ...expansions.base import rms
from ..task import CROWD, NEAR, deviation
from .error_bars import Assessment

_FLAT = 0.003  # of the range: what a plateau may still rise
_NOTICEABLE = 0.002  # of the probes
_SURE = 15  # times the estimated error: an overshoot that the model is believed in
_STEPS = np.array([0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 30, 100])  # in ranges
_RATIOS = 0.25 ** np.r_[1:21, 24, 32, 48, 80, 160]
_RAYS = 3
_LOST = 0.3  # of the runs' standard deviation


def bounds_of(assessed: Assessment) -> tuple[tuple[float, float] | None, list[str]]:
    """Those declared, and those on which the runs rest, with a note on each that is a guess."""
    bounds, notes = list(assessed.task.settings.bounds), []
    for side, sign in enumerate((1, -1)):
        if np.isinf(bounds[side]) and (floor := _floor(assessed, sign)) is not None:
            bounds[side] = sign * floor + 0.0
            seen = (
                f"The runs rest on a {'floor' if sign > 0 else 'ceiling'} near {bounds[side]:.6g}"
            )
            if assessed.task.spans_decades and floor > 0:
                seen = "The runs span decades and have one sign"
            notes.append(
                f"{seen}, so predictions and intervals keep to it. That is a guess; a finite bound "
                f"in `bounds` overrules it."
            )
    return (None if np.isinf(bounds).all() else (bounds[0], bounds[1])), notes


def _floor(assessed: Assessment, sign: int) -> float | None:
    """Of the output times this sign, if the intervals would cross it and the model cannot say."""
    task = assessed.task
    if task.y.shape[1] > 1:
        return None
    y, weights = sign * task.y[:, 0], task.sites.weights(np.arange(len(task.y)))
    least, span = float(y.min()), float(np.ptp(y))

    def rests(level: float, within: float) -> bool:
        """Many runs of a grid share their least value without resting on it."""
        near = y <= level + within * span
        enough = weights[near].sum() >= max(2.5, CROWD * weights.sum())
        return level <= least and enough and not task.sites.levels

    if task.spans_decades and least > 0:
        crossed, floor = 0.0, least / 1000  # not zero itself, which has no sign
    elif natural := [level for level in (0.0, sign * 1.0) if rests(level, NEAR)]:
        crossed = floor = natural[0]  # zero, unless the runs tell the two apart
    elif rests(least, _FLAT) and np.mean(y <= least + _FLAT * span) > CROWD:
        crossed = floor = least - float(np.quantile(y, CROWD) - least)
    else:
        return None
    reach = np.min(sign * np.hstack(assessed.posterior.interval(assessed.probes, 2.0)), axis=1)
    overshoot = crossed - np.min(sign * assessed.values_at_probes)
    is_believed = overshoot > _SURE * assessed.error[0] * assessed.deviation[0]
    return floor if np.mean(reach < crossed) > _NOTICEABLE and not is_believed else None


@np.errstate(over="ignore", invalid="ignore")
def limits_of(assessed: Assessment) -> np.ndarray:
    """(2, d): along each input, where the error first rivals the output's own spread.

    Past that a polynomial or a flat kernel runs off to any size, so predictions are held there. The
    limits lie beyond every probe, and so act at most in a sliver of the domain. Angles and
    categories have none.
    """
    sites, posterior, scaling = assessed.task.sites, assessed.posterior, assessed.task.sites.scaling
    ends = scaling.unit(sites.ends)
    steps = np.clip(scaling.back(ends + np.multiply.outer(_STEPS, [[-1], [1]])), -1e100, 1e100)
    lower, upper = steps[:, 0], steps[:, 1]
    if sites.starts_at_zero.any():  # a logarithm runs off in the last stretch, so walk it in ratios
        nearer = np.where(sites.starts_at_zero, np.outer(_RATIOS, sites.ends[0]), lower[0])
        lower = -np.sort(-np.vstack([lower, nearer]), axis=0)
    limits = np.stack([_first_lost(assessed, lower, -1), _first_lost(assessed, upper, 1)])
    # However exact a model is in an input's logarithm, that says nothing past its pole.
    for k, warp in enumerate(posterior.expansion.input_warps()):
        limits[:, k] = np.clip(limits[:, k], *warp.span)
    limits = np.stack([np.minimum(limits[0], sites.ends[0]), np.maximum(limits[1], sites.ends[1])])
    return np.where(scaling.straight, limits, [[-np.inf], [np.inf]])


def _first_lost(assessed: Assessment, steps: np.ndarray, way: int) -> np.ndarray:
    """For each input, the first of its column of values at which the model is lost."""
    sites, dim = assessed.task.sites, steps.shape[1]
    starts = sites.x[sites.order[:_RAYS]]
    points = np.where(np.eye(dim, dtype=bool)[:, None], steps[..., None, None], starts)
    errors = rms((assessed.posterior.spread(points.reshape(-1, dim)) / deviation(assessed.z)).T)
    lost = ~(errors.reshape(*steps.shape, -1).mean(axis=-1) < _LOST)
    return np.where(lost.any(axis=0), steps[lost.argmax(axis=0), range(dim)], way * np.inf)
