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
    def _values(self) -> Pairwise:
        return _program([self])

    @cached_property
    def _slopes(self) -> Pairwise:
        return _program([self], slopes=True)

    def values(self, x: np.ndarray) -> np.ndarray:
        return self._values.at(x).T

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self._slopes.at(x).T[:, None]

    def lowered(self, x: Step) -> Step:
        return applied(lambda *point: self.formula(np.array(point)), *x)

    def input_warps(self) -> tuple[Warp, ...]:
        return self.warps


def _program(forms: Sequence[ClosedForm], slopes: bool = False) -> Pairwise:
    dim = len(forms[0].warps)
    formulas = [each.formula(symbols(Op.Y, dim)) for each in forms]
    if slopes:
        formulas = [slope for each in formulas for slope in gradient(each, Op.Y, dim)]
    return Pairwise(formulas, dim)


@dataclass(frozen=True, eq=False)
class SideBySide:
    """Closed forms in one program, which at a few points costs little more than one of them."""

    forms: Sequence[ClosedForm]

    @cached_property
    def _values(self) -> Pairwise:
        return _program(self.forms)

    @cached_property
    def _slopes(self) -> Pairwise:
        return _program(self.forms, slopes=True)

    def values(self, x: np.ndarray) -> np.ndarray:
        return self._values.at(x).T

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self._slopes.at(x).T.reshape(len(x), len(self.forms), x.shape[1])
