"""One output as the searches see it."""

from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property

from ..expansions.base import rms
from ..model.response import Transform


@dataclass(frozen=True, eq=False)
class Target:
    """One output y at points t of the unit cube, seen through a transform."""

    t: np.ndarray
    y: np.ndarray
    transform: Transform

    @cached_property
    def z(self) -> np.ndarray:
        """Transformed and standardised."""
        return self._centred / (rms(self._centred) or 1)

    @cached_property
    def _centred(self) -> np.ndarray:
        z = self.transform.forward(self.y)
        return z - z.mean()

    @cached_property
    def stretch(self) -> np.ndarray:
        """|dy / dz| at each run, with y in its standard deviations."""
        slope = np.abs(self.transform.slope(self.transform.forward(self.y)))
        return slope * (rms(self._centred) / (rms(self.y - self.y.mean()) or 1))

    @cached_property
    def log_jacobian(self) -> float:
        """Added to a loss in z, it gives the loss in y, by which transforms can be compared."""
        return (len(self.y) - 1) * float(np.log(np.maximum(self.stretch, 1e-300)).mean())
