"""One output as a function of one point, in the shapes that optimisers expect."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arguments import as_points
from ..errors import InputError
from ..model.fitted import Fitted
from ..wording import listed


def output_index(outputs: tuple[str, ...], output: str | int | None, name: str = "output") -> int:
    """The position of the output with this name or position. None stands for the only one."""
    if output is None and len(outputs) == 1:
        return 0
    if isinstance(output, str) and output in outputs:
        return outputs.index(output)
    if isinstance(output, int | np.integer) and -len(outputs) <= output < len(outputs):
        return int(output) % len(outputs)
    instead = "" if output is None else f", not {output!r}"
    raise InputError(f"{name} must name one of {listed(outputs)}{instead}")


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

    def _point(self, x: Any) -> np.ndarray:
        point = as_points(self.in_order(x), len(self.fitted.runs.inputs), "x")
        if len(point) != 1:
            raise InputError(f"x must be one point, not {len(point)}")
        return point
