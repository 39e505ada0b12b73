"""How far beyond its runs a learned model may be followed."""

import numpy as np

from ...expansions.base import rms
from ..task import deviation
from .error_bars import Assessment

_STEPS = np.array([0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 30, 100])  # in ranges
_RAYS = 3
_LOST = 0.3  # of the runs' standard deviation


@np.errstate(over="ignore", invalid="ignore")
def limits_of(assessed: Assessment) -> np.ndarray:
    """(2, d): along each input, where the error first rivals the output's own spread.

    Past that a polynomial or a flat kernel runs off to any size, so predictions are held there. The
    limits lie beyond every probe, and so never act in the domain. Angles and categories have none.
    """
    sites, posterior = assessed.task.sites, assessed.posterior
    covered = np.vstack([sites.unit, sites.scaling.unit(sites.probes)])
    dim, starts = covered.shape[1], sites.unit[sites.order[:_RAYS]]
    ends = np.stack([covered.min(axis=0), covered.max(axis=0)])
    steps = ends[:, :, None] + np.multiply.outer([-1, 1], _STEPS)[:, None]  # (2, d, steps)
    points = np.where(np.eye(dim, dtype=bool)[:, None, None], steps[..., None, None], starts)
    x = np.clip(sites.scaling.back(points.reshape(-1, dim)), -1e100, 1e100)
    errors = rms((posterior.spread(x) / deviation(assessed.z)).T).reshape(*steps.shape, -1)
    lost = ~(errors.mean(axis=-1) < _LOST)
    first = np.take_along_axis(steps, lost.argmax(axis=-1)[..., None], axis=-1)[..., 0]
    limits = np.where(lost.any(axis=-1), sites.scaling.back(first), [[-np.inf], [np.inf]])
    # However exact a model is in an input's logarithm, that says nothing near or past its pole.
    for k, warp in enumerate(posterior.expansion.input_warps()):
        limits[:, k] = np.clip(limits[:, k], *warp.span)
    ends = sites.scaling.back(ends + np.array([[-1e-9], [1e-9]]))
    limits = np.stack([np.minimum(limits[0], ends[0]), np.maximum(limits[1], ends[1])])
    return np.where(sites.scaling.straight, limits, [[-np.inf], [np.inf]])
