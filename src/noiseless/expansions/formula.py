"""Expansions that are one formula, with no centres."""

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
        return Pairwise([self.formula(symbols(Op.Y, len(self.warps)))], len(self.warps))

    @cached_property
    def _slopes(self) -> Pairwise:
        dim = len(self.warps)
        return Pairwise(gradient(self.formula(symbols(Op.Y, dim)), Op.Y, dim), dim)

    def values(self, x: np.ndarray) -> np.ndarray:
        return self._values.at(x).T

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self._slopes.at(x).T[:, None]

    def lowered(self, x: Step) -> Step:
        return applied(lambda *point: self.formula(np.array(point)), *x)

    def input_warps(self) -> tuple[Warp, ...]:
        return self.warps
