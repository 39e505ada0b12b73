"""The covariance of a fitted model's error between points."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..compute import memory
from ..compute.doubledouble import rounded
from ..kernels import Matern
from ..region.neighbours import gaps
from ..region.scaling import Scaling
from .fitted import Fitted


@dataclass(frozen=True, eq=False)
class Nearness:
    """The correlation of that part of an error whose size alone is known: a Matern field, with the
    spacing of the runs as its length. Points are as the response's parts take them.
    """

    scaling: Scaling
    runs: np.ndarray  # in its coordinates
    spacing: float

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        x = fitted.response.seen(fitted.runs.x[fitted.used])
        scaling = Scaling.of(x, [fitted.runs.kinds[k] for k in fitted.response.active])
        runs = scaling.spatial(scaling.unit(x))
        spacing = np.quantile(gaps(runs[:: 1 + len(runs) // 1000], runs, 2).clip(max=1), 0.9)
        return cls(scaling, runs, float(spacing) or 1.0)

    @property
    def kernel(self) -> Matern:
        return Matern(2.5, self.spacing)

    def coordinates(self, x: np.ndarray) -> np.ndarray:
        return self.scaling.spatial(self.scaling.unit(x))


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

    points, near = stacked.seen(np.vstack([a, b])), Nearness.of(fitted)
    unit = near.coordinates(points)
    nearness = near.kernel(unit[first], unit[second])[:, :, None]
    blocks = []
    for part in stacked.parts:
        known, gain, rest = part.error_parts(np.ascontiguousarray(points), lambda each: each)
        between = rounded(known.rows(first))[:, second, None]
        blocks.append(
            gain[first, None] * between * gain[second] + rest[first, None] * nearness * rest[second]
        )
    return np.concatenate(blocks, axis=2)
