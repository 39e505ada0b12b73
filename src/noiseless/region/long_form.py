"""Recognising a table that has a row for each run and time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_FEWEST_RUNS = 5
_FEWEST_TIMES = 8  # in a typical run


@dataclass(frozen=True, eq=False)
class LongForm:
    """Rows that differ only in the input `along` are points of one run's curve."""

    along: int
    run: np.ndarray  # of each row
    first: np.ndarray  # the first row of each run

    @classmethod
    def of(cls, x: np.ndarray) -> Self | None:
        """None unless one input is swept, and further than any other, which it is not in a grid
        with as many levels each way.
        """
        if x.shape[1] < 2 or len(x) < _FEWEST_RUNS * _FEWEST_TIMES:
            return None
        # Two inputs are enough to show that a large table is scattered.
        if all(len(np.unique(column)) * _FEWEST_TIMES > len(x) for column in x.T[:2]):
            return None
        ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in x.T])
        # Every input but the swept one is repeated all along each curve.
        repeated = (ranks.max(axis=0) + 1) * _FEWEST_TIMES <= len(x)
        if np.count_nonzero(~repeated) > 1:
            return None
        options = np.flatnonzero(repeated if repeated.all() else ~repeated)
        groupings = [_groups(np.delete(ranks, k, axis=1)) for k in options]
        counts = np.array([run.max() + 1 for run in groupings])
        along, run = int(options[counts.argmin()]), groupings[counts.argmin()]
        if np.count_nonzero(counts == counts.min()) > 1 or counts.min() < _FEWEST_RUNS:
            return None
        if np.median(np.bincount(run)) < _FEWEST_TIMES:
            return None
        return cls(along, run, np.unique(run, return_index=True)[1])

    @property
    def rows(self) -> list[np.ndarray]:
        """Those of each run."""
        return np.split(np.argsort(self.run, stable=True), np.cumsum(np.bincount(self.run))[:-1])


def _groups(ranks: np.ndarray) -> np.ndarray:
    """A number for each distinct row, in the order of sorting."""
    group = ranks[:, 0]
    for column in ranks.T[1:]:
        group = np.unique(group * (column.max() + 1) + column, return_inverse=True)[1]
    return group
