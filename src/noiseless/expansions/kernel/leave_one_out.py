"""Leaving out each run in turn, with all that was measured there, at no further solve."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class LeaveOneOut:
    """Let P take the data y to a = P y, the weights of a kernel sum or the residuals of a series.

    Without the rows I of one run, the fit misses them by P_II^-1 a_I, with covariance P_II^-1.
    Only the first of those misses is kept, that of the run's value.
    """

    rows: np.ndarray  # (n, w): as `Observations.by_run`
    factors: np.ndarray  # (n, w): the first row of each P_II^-1

    @classmethod
    def of(cls, rows: np.ndarray, blocks: np.ndarray) -> Self:
        """From each P_II, of which the lower triangle is read."""
        if rows.shape[1] == 1:
            return cls(rows, 1 / blocks[:, 0])
        blocks = np.tril(blocks) + np.tril(blocks, -1).mT
        is_real, identity = (rows >= 0)[:, None] & (rows >= 0)[..., None], np.eye(rows.shape[1])
        return cls(rows, np.linalg.solve(np.where(is_real, blocks, identity), identity[0]))

    @classmethod
    def of_projector(cls, rows: np.ndarray, projector: np.ndarray) -> Self:
        return cls.of(rows, projector[rows[..., None], rows[:, None]])

    @property
    def variance(self) -> np.ndarray:
        return self.factors[:, 0]

    def misses(self, weights: np.ndarray) -> np.ndarray:
        """(m, n), for m rows a."""
        return np.einsum("mnw,nw->mn", weights[:, self.rows], self.factors)
