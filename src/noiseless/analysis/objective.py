"""One output as a function of one point, in the shapes that optimisers expect."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arguments import as_points
from ..errors import InputError
from ..model.fitted import Fitted


@dataclass(frozen=True, eq=False)
class Objective:
    """Takes one point, (d,), to a float, whatever the numbers of inputs and outputs."""

    fitted: Fitted
    column: int
    in_order: Callable[[Any], np.ndarray]  # matches a point that has names to the inputs

    def __call__(self, x: Any) -> float:
        return float(self.fitted.response.values(self._point(x))[0, self.column])

    def gradient(self, x: Any) -> np.ndarray:
        """Shape (d,)."""
        return self.fitted.response.gradient(self._point(x))[0, self.column]

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """Each input's range in the fit's domain, unless it is random; or else that of the runs."""
        domain, x = self.fitted.settings.domain, self.fitted.runs.x[self.fitted.used]
        ends = np.column_stack([x.min(axis=0), x.max(axis=0)])
        for k, law in enumerate(domain.inputs if domain else ()):
            ends[k] = ends[k] if law.is_random else law.ends
        return [(low, high) for low, high in ends.tolist()]

    def _point(self, x: Any) -> np.ndarray:
        point = as_points(self.in_order(x), len(self.fitted.runs.inputs), "x")
        if len(point) != 1:
            raise InputError(f"x must be one point, not {len(point)}")
        return point
