"""The range over which each input is swept, and the point at which the others are held."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..analysis.measure import Measure, box_around
from ..compute.threads import slices
from ..data.inputs import Input
from ..surrogate import Surrogate

_REACH = 3.0  # into an endless tail: as far as this many standard deviations of a normal law


@dataclass(frozen=True, eq=False)
class Sweeps:
    low: np.ndarray
    high: np.ndarray
    log: np.ndarray  # whether each input is swept evenly in its logarithm
    start: np.ndarray
    start_words: str

    @classmethod
    def of(cls, s: Surrogate) -> Self:
        """Over the fit's domain, or else the box around the runs, and through the middle of it."""
        measure = Measure.of(s.fitted)
        region = measure.region
        axes = measure.axes or box_around(region, s.inputs).inputs
        low, high = np.transpose([_ends(axis) for axis in axes])
        log = np.array([axis.is_logarithmic for axis in axes])
        middle = np.array([axis.from_unit(np.array([0.5])).item() for axis in axes])
        if measure.axes and not region.outside(middle[None])[0]:
            return cls(low, high, log, middle, "the middle of their ranges")
        distances = np.concatenate(
            [
                np.linalg.norm((region.x[rows] - middle) / region.width, axis=1)
                for rows in slices(len(region.x), 2**16)
            ]
        )
        nearest = distances.argmin()
        row = s.fitted.runs.rows[s.fitted.used][nearest]
        return cls(low, high, log, region.x[nearest], f"their values in row {row}")

    @property
    def varying(self) -> np.ndarray:
        return np.flatnonzero(self.low < self.high)

    def line(self, k: int, through: np.ndarray, count: int) -> np.ndarray:
        """Points that sweep input k, with the others as they are in `through`."""
        points = np.tile(through, (count, 1))
        points[:, k] = (np.geomspace if self.log[k] else np.linspace)(
            self.low[k], self.high[k], count
        )
        return points


def _ends(axis: Input) -> np.ndarray:
    return np.where(np.isfinite(axis.ends), axis.ends, axis.from_score(np.array([-_REACH, _REACH])))
