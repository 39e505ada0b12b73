"""What a candidate proposes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..expansions.base import Expansion, Solution
from ..expansions.composite.piecewise import Piecewise
from ..expansions.transform import Transform
from ..wording import listed
from .locations import Fold

if TYPE_CHECKING:
    from .candidates.kernel.trial import Trial

# The same model, tuned and solved without a fold. Never a closure, so that it can be pickled.
Relearn = Callable[[Fold], Expansion | None]


@dataclass(frozen=True)
class FromParts:
    """A composite is learned again by learning each of its parts again."""

    combine: Callable[..., Expansion]
    parts: tuple[Relearn, ...]

    def __call__(self, fold: Fold) -> Expansion | None:
        again = [part(fold) for part in self.parts]
        return self.combine(*again) if all(again) else None


class Pieces(NamedTuple):
    """Each is calibrated by its own runs, so the variance of the whole stands as it is."""

    whole: Piecewise
    were_found: bool  # as those that follow the levels of a switch need not be
    has_plateau: bool


@dataclass(frozen=True, eq=False)
class Model:
    """A solution for a task's transformed outputs, and the means to test it."""

    rows: np.ndarray  # the task's runs to which the solution's arrays refer
    solution: Solution
    transform: Transform
    words: str
    relearn: Relearn
    noise: float = 0.0  # a learned ridge, in the units of the expansion's variance
    ridge: float = 0.0  # all that was added to the Gram matrix's diagonal, over that diagonal
    widening: float = 1.0  # of its error bars, for the uncertainty of what was tuned
    steepening: float = 0.0  # of its error bars, where its variance is far above the usual
    truncation: np.ndarray | float = 0.0  # an error that the held-out residuals do not show
    is_rough: bool = False
    is_series: bool = False
    has_fronts: bool = False  # whether its error may lie in thin strips
    pieces: Pieces | None = None
    sees_cheap_model: bool = False  # which tells where the output goes beyond its runs
    trial: "Trial | None" = None  # its tuned kernel, for later candidates to start from
    _relearned: dict[Fold, Expansion | None] = field(default_factory=dict, init=False)

    @property
    def overrules(self) -> bool:
        """Whether it shows what smooth models cannot follow, so that their bars mean little."""
        return bool(self.pieces and (self.pieces.were_found or self.pieces.has_plateau))

    @property
    def may_lack_a_piece(self) -> bool:
        """Where some had to be found, no run may have touched another."""
        return bool(self.pieces and self.pieces.were_found)

    def without(self, fold: Fold) -> Expansion | None:
        if fold not in self._relearned:
            self._relearned[fold] = self.relearn(fold)
        return self._relearned[fold]

    def inside(self, wrap: Callable[[Expansion], Expansion]) -> "Model":
        """As a part of a larger expansion that has the same held-out residuals."""
        solution = replace(self.solution, expansion=wrap(self.solution.expansion))
        relearn = FromParts(wrap, (self.without,))
        return replace(self, solution=solution, relearn=relearn, trial=None)

    def among(self, runs: np.ndarray) -> "Model":
        """As a model of a larger task, of which its own task has these runs."""
        return replace(self, rows=runs[self.rows], relearn=partial(self._without_among, runs))

    def _without_among(self, runs: np.ndarray, fold: Fold) -> Expansion | None:
        return self.without(Fold(fold.held[runs], fold.inputs))

    def only(self, runs: np.ndarray) -> "Model":
        """As a model of a smaller task, with these of the runs. It must have seen them all."""
        whole, kept = self.solution, np.argsort(self.rows)[runs]
        names = "residuals", "held_out", "held_out_variance"
        solution = replace(whole, **{name: getattr(whole, name)[kept] for name in names})
        solution = replace(
            solution.with_misses(whole.misses[kept]), freedom=min(whole.freedom, len(runs))
        )
        relearn = partial(self._without_some_of, runs)
        return replace(self, rows=np.arange(len(runs)), solution=solution, relearn=relearn)

    def _without_some_of(self, runs: np.ndarray, fold: Fold) -> Expansion | None:
        return self.without(Fold(np.isin(range(len(self.rows)), runs[fold.held]), fold.inputs))

    def in_order(self, values: np.ndarray) -> np.ndarray:
        """An array with an entry for each of its rows, put in the order of the task's runs."""
        return values[np.argsort(self.rows)]


def together_with(outputs: Sequence[str]) -> str:
    return f" together with those of {listed(outputs)}" if outputs else ""
