"""Expansions that are one formula, with no centres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property

from ..compute.derivative import gradient
from ..compute.expression import Expression, Op, symbols
from ..compute.pairwise import Pairwise
from ..kernels import Warp
from .base import Expansion
from .lowered import Step, applied


class ClosedForm(Expansion):
    """One function of warped inputs. Its formula gives its values, gradient and lowered form."""

    warps: tuple[Warp, ...]

    def formula(self, x: np.ndarray) -> Expression:
        """At the symbols x."""
        raise NotImplementedError

    @cached_property
    def _alone(self) -> "SideBySide":
        return SideBySide([self])

    def values(self, x: np.ndarray) -> np.ndarray:
        return self._alone.values(x)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self._alone.gradient(x)

    def lowered(self, x: Step) -> Step:
        return applied(lambda *point: self.formula(np.array(point)), *x)

    def input_warps(self) -> tuple[Warp, ...]:
        return self.warps


@dataclass(frozen=True, eq=False)
class SideBySide:
    """Closed forms in one program, which at a few points costs little more than one of them."""

    forms: Sequence[ClosedForm]

    @property
    def _dim(self) -> int:
        return len(self.forms[0].warps)

    @property
    def _formulas(self) -> list[Expression]:
        return [each.formula(symbols(Op.Y, self._dim)) for each in self.forms]

    @cached_property
    def _values(self) -> Pairwise:
        return Pairwise(self._formulas, self._dim)

    @cached_property
    def _slopes(self) -> Pairwise:
        slopes = [slope for each in self._formulas for slope in gradient(each, Op.Y, self._dim)]
        return Pairwise(slopes, self._dim)

    def values(self, x: np.ndarray) -> np.ndarray:
        return self._values.at(x).T

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self._slopes.at(x).T.reshape(len(x), len(self.forms), x.shape[1])
