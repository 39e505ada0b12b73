"""The range over which each input is swept, and the point at which the others are held."""

from dataclasses import dataclass
from math import floor, log10
from typing import Self

import numpy as np

from ..compute.threads import slices
from ..data.inputs import Input
from ..model.measure import Measure
from ..region.completion import laws_of
from ..region.region import Region
from ..surrogate import Surrogate

_REACH = 3.0  # into an endless tail: as far as this many standard deviations of a normal law


@dataclass(frozen=True, eq=False)
class Sweeps:
    kinds: tuple[Input, ...]
    low: np.ndarray
    high: np.ndarray
    log: np.ndarray  # whether each input is swept evenly in its logarithm
    start: np.ndarray
    start_words: str
    region: Region

    @classmethod
    def of(cls, s: Surrogate) -> Self:
        """Over the fit's domain, or else the box around the runs, and through the middle of it."""
        measure, kinds = Measure.of(s.fitted), s.fitted.runs.kinds
        region = measure.region
        axes = measure.axes or laws_of(region)
        low, high = np.transpose([_ends(axis) for axis in axes])
        log = np.array([axis.is_logarithmic for axis in axes])
        middle = np.array([axis.from_unit(np.array([0.5])).item() for axis in axes])
        middle = _round(middle, np.where(log, np.minimum(middle, high - low), high - low))
        if measure.axes and not region.outside(middle[None])[0]:
            return cls(kinds, low, high, log, middle, "the middle of their ranges", region)
        distances = np.concatenate(
            [
                np.linalg.norm((region.x[rows] - middle) / region.width, axis=1)
                for rows in slices(len(region.x), 2**16)
            ]
        )
        words = "their values in the run nearest the middle"
        return cls(kinds, low, high, log, region.x[distances.argmin()], words, region)

    @property
    def varying(self) -> np.ndarray:
        return np.flatnonzero(self.low < self.high)

    def line(self, k: int, through: np.ndarray, count: int) -> np.ndarray:
        """Points that sweep input k, with the others as they are in `through`.

        A category takes all its levels, and an integer only whole numbers.
        """
        along = (np.geomspace if self.log[k] else np.linspace)(self.low[k], self.high[k], count)
        if self.kinds[k].levels:
            along = np.arange(len(self.kinds[k].levels))
        elif self.kinds[k].is_whole:
            along = np.unique(along.round())
        points = np.tile(through, (len(along), 1))
        points[:, k] = along
        return points


def _round(point: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """To a few thousandths of these sizes, so that it is short to write. Whole numbers stay."""
    pairs = zip(point.tolist(), sizes.tolist(), strict=True)
    return np.array(
        [round(x, 2 - floor(log10(size))) if x % 1 and size else x for x, size in pairs]
    )


def _ends(axis: Input) -> np.ndarray:
    return np.where(np.isfinite(axis.ends), axis.ends, axis.from_score(np.array([-_REACH, _REACH])))
