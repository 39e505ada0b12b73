"""The covariance of a fitted model's error between points."""

import numpy as np

from ..compute import memory
from ..compute.doubledouble import rounded
from ..kernels import Matern
from ..region.neighbours import gaps
from ..region.scaling import Scaling
from .fitted import Fitted


def covariance(fitted: Fitted, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Shape (len(a), len(b), m). See `Surrogate.covariance`."""
    stacked, first, second = fitted.response, slice(0, len(a)), slice(len(a), None)
    shape = len(a), len(b), len(fitted.runs.outputs)
    if not len(a) or not len(b):
        return np.empty(shape)
    if len(a) > len(b):  # rows are as long as both together
        return covariance(fitted, b, a).swapaxes(0, 1)
    size = 8 * (len(a) + len(b)) * (len(a) * (3 * shape[2] + 4) + 4 * min(fitted.report.runs, 6000))
    memory.require(size, "this covariance", "ask for fewer points at a time")

    points, runs = stacked.seen(np.vstack([a, b])), stacked.seen(fitted.runs.x[fitted.used])
    scaling = Scaling.of(runs, [fitted.runs.kinds[k] for k in stacked.active])
    made, unit = (scaling.spatial(scaling.unit(each)) for each in (runs, points))
    spacing = np.quantile(gaps(made[:: 1 + len(runs) // 1000], made, 2), 0.9)
    nearness = Matern(2.5, min(spacing, 1))(unit[first], unit[second])[:, :, None]
    blocks = []
    for part in stacked.parts:
        known, gain, rest = part.error_parts(np.ascontiguousarray(points), lambda each: each)
        between = rounded(known.rows(first))[:, second, None]
        blocks.append(
            gain[first, None] * between * gain[second] + rest[first, None] * nearness * rest[second]
        )
    return np.concatenate(blocks, axis=2)
