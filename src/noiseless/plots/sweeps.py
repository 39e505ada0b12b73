"""The range over which each input is swept, and the point at which the others are held."""

from dataclasses import dataclass
from math import floor, log10
from typing import Self

import numpy as np

from ..compute.threads import slices
from ..data.inputs import Input
from ..data.kinds import Discrete
from ..domains import Domain
from ..model.measure import Measure
from ..region.completion import laws_of
from ..region.region import Region
from ..surrogate import Surrogate

_REACH = 3.0  # into an endless tail: as far as this many standard deviations of a normal law
_MOST_NAMED = 14  # levels along an axis
_LETTERS = 21  # that the names of levels may take, side by side


@dataclass(frozen=True, eq=False)
class Sweeps:
    kinds: tuple[Input, ...]
    low: np.ndarray
    high: np.ndarray
    log: np.ndarray  # whether each input is swept evenly in its logarithm
    moves: np.ndarray  # (d, d): how far every input moves when one is raised by 1
    region: Region
    start: np.ndarray
    start_words: str

    @classmethod
    def of(cls, s: Surrogate) -> Self:
        """Over the fit's domain, or else the box around the runs, and through the middle of it."""
        measure, kinds = Measure.of(s.fitted), s.fitted.runs.kinds
        region = measure.region
        axes = measure.domain.inputs or laws_of(region)
        low, high = np.transpose([_ends(axis) for axis in axes])
        log = np.array([axis.is_logarithmic for axis in axes])
        middle = np.array([axis.from_unit(np.array([0.5])).item() for axis in axes])
        middle = _round(middle, np.where(log, np.minimum(middle, high - low), high - low))
        common = kinds, low, high, log, _moves(measure.domain, high - low), region
        is_allowed = measure.axes or measure.domain.contains(middle[None])[0]
        if is_allowed and not region.outside(middle[None])[0]:
            return cls(*common, middle, "the middle of their ranges")
        distances = np.concatenate(
            [
                np.linalg.norm((region.x[rows] - middle) / region.width, axis=1)
                for rows in slices(len(region.x), 2**16)
            ]
        )
        words = "their values in the run nearest the middle"
        return cls(*common, region.x[distances.argmin()], words)

    @property
    def varying(self) -> np.ndarray:
        return np.flatnonzero(self.low < self.high)

    @property
    def blended(self) -> np.ndarray:
        """The inputs that cannot move alone."""
        return np.flatnonzero(np.count_nonzero(self.moves, axis=1) > 1)

    def sizes(self, k: int) -> tuple[float, ...]:
        """Of a catalogue."""
        return kind.values if isinstance(kind := self.kinds[k], Discrete) else ()

    def marks(self, k: int) -> list[str]:
        """What stands under each level: its name, or else a number that the caption explains."""
        names = list(map(str, self.kinds[k].levels))
        if len(names) * max(map(len, names), default=0) <= _LETTERS:
            return names
        return [str(1 + code) for code in range(len(names))] if len(names) <= _MOST_NAMED else []

    def key(self, k: int) -> str:
        """What a reader must be told of the input's axis."""
        pairs = zip(self.marks(k), map(str, self.kinds[k].levels), strict=False)
        numbered = "; ".join(f"{mark}: {name}" for mark, name in pairs if mark != name)
        return "log scale" if self.log[k] else numbered

    def caption(self, k: int, name: str) -> str:
        return f"{name} ({key})" if (key := self.key(k)) else name

    def line(self, k: int, through: np.ndarray, count: int) -> np.ndarray:
        """Points that sweep input k from `through`. Only the other parts of a blend move with it.

        A category takes all its levels, a catalogue its sizes, and an integer only whole numbers.
        """
        along = (np.geomspace if self.log[k] else np.linspace)(self.low[k], self.high[k], count)
        if listed := self.sizes(k) or range(len(self.kinds[k].levels)):
            along = np.array(listed)
        elif self.kinds[k].is_whole:
            along = np.unique(along.round())
        points = through + np.outer(along - through[k], self.moves[k])
        points[:, k] = along
        return points


def _moves(domain: Domain, widths: np.ndarray) -> np.ndarray:
    """The other parts of a blend make up the difference, each in proportion to its range."""
    moves = np.eye(len(widths))
    rows = np.array([each.plane.row for each in domain.blends if each.plane.is_equation])
    is_free = np.isin(range(len(widths)), [k for each in domain.blends for k in each.members])
    for k in np.flatnonzero(rows.any(axis=0)):
        roots = np.sqrt(widths) * is_free * (moves[k] == 0)
        moves[k] -= roots * np.linalg.lstsq(rows * roots, rows[:, k])[0]
    return moves


def _round(point: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """To a few thousandths of these sizes, so that it is short to write. Whole numbers stay."""
    pairs = zip(point.tolist(), sizes.tolist(), strict=True)
    return np.array(
        [round(x, 2 - floor(log10(size))) if x % 1 and size else x for x, size in pairs]
    )


def _ends(axis: Input) -> np.ndarray:
    return np.where(np.isfinite(axis.ends), axis.ends, axis.from_score(np.array([-_REACH, _REACH])))
