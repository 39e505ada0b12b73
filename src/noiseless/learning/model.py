"""What a candidate proposes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..expansions.base import Expansion, Solution
from ..expansions.transform import Transform
from ..wording import listed
from .locations import Fold

if TYPE_CHECKING:
    from .candidates.kernel.trial import Trial


@dataclass(frozen=True, eq=False)
class Model:
    """A solution for a task's transformed outputs, and the means to test it."""

    rows: np.ndarray  # the task's runs to which the solution's arrays refer
    solution: Solution
    transform: Transform
    words: str
    relearn: Callable[[Fold], Expansion | None]  # the same model, tuned and solved without a fold
    noise: float = 0.0  # a learned ridge, in the units of the expansion's variance
    ridge: float = 0.0  # all that was added to the Gram matrix's diagonal, over that diagonal
    widening: float = 1.0  # of its error bars, for the uncertainty of what was tuned
    truncation: np.ndarray | float = 0.0  # an error that the held-out residuals do not show
    is_rough: bool = False
    sees_cheap_model: bool = False  # which tells where the output goes beyond its runs
    trial: "Trial | None" = None  # its tuned kernel, for later candidates to start from
    _relearned: dict[Fold, Expansion | None] = field(default_factory=dict, init=False)

    def without(self, fold: Fold) -> Expansion | None:
        if fold not in self._relearned:
            self._relearned[fold] = self.relearn(fold)
        return self._relearned[fold]

    def in_order(self, values: np.ndarray) -> np.ndarray:
        """An array with an entry for each of its rows, put in the order of the task's runs."""
        return values[np.argsort(self.rows)]


def in_logarithms(inputs: Sequence[str] | np.ndarray) -> str:
    return f", in the logarithm{'s' * (len(inputs) > 1)} of {listed(inputs, 6)}" * bool(len(inputs))
