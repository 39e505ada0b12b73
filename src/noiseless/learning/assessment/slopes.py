"""How much each input moves a model's outputs."""

from contextlib import suppress

import numpy as np

from ...errors import InputError
from ..model import Model
from ..task import Task, deviation

_STEP, _CLEAR, _STRIDE = 1e-4, 0.02, 0.1  # of an input's range


def mean_slopes(task: Task, model: Model, probes: np.ndarray, count: int) -> np.ndarray:
    """Their mean size at so many of the runs, times each input's spread.

    For a category it is the mean change on taking another run's level, scaled to match.
    Differences serve, and spare each candidate the derivation of its gradient. A front lies
    between the runs, so only long steps from the probes meet it.
    """
    sites, expansion, dim = task.sites, model.solution.expansion, task.x.shape[1]
    points, step = (probes, _STRIDE) if model.has_fronts else (sites.x[sites.order], _STEP)
    points, scales = points[:count], sites.unit.std(axis=0) / step
    points, roots = points.copy(), list(sites.from_zero)  # whose slope at zero has no bound
    points[:, roots] = np.maximum(points[:, roots], _CLEAR * sites.scaling.high[roots])
    t = sites.scaling.unit(points)
    others = sites.scaling.back(t + np.copysign(step, 0.5 - t))
    for k in sites.region.categories:
        others[:, k], scales[k] = np.roll(points[:, k], 1), np.sqrt(3) / 2
    moved = np.where(np.eye(dim, dtype=bool)[:, None], others, points)
    changes = np.zeros((dim, *(z := expansion.values(points)).shape))
    try:
        changes += expansion.values(moved.reshape(-1, dim)).reshape(changes.shape) - z
    except InputError:  # a step leaves the sphere that a kernel is defined on
        with suppress(InputError):  # as do those of a gradient without a formula
            changes += np.einsum("kmd,kd->dkm", expansion.gradient(points), others - points)
    sizes = np.abs(changes * model.transform.slope(z) / deviation(task.y)).mean(axis=(1, 2))
    return np.nan_to_num(sizes * scales)
