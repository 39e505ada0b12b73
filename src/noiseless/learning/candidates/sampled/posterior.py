"""The likelihood of many kernels at once, for one output or for several with the same runs."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from propcache.api import cached_property

from ....compute import particles
from ....compute.expression import Op, as_expression, symbols
from ....compute.pairwise import Pairwise
from ....kernels import Warp
from ..base import to_bits
from .prior import Draw, KernelSpace

_NO_POLE = 1e-6  # so far off that the warp is straight


@lru_cache(maxsize=16)
def _programs(space: KernelSpace) -> tuple[Pairwise, Pairwise]:
    """Of a run and a particle, and of a particle alone. Its row ends with its output's traits."""
    d, size = space.dim, len(space.groups) + 3
    u, at_zero, (may_warp,) = np.split(symbols(Op.Y, size), [-3, -1])
    draw, t = Draw(space, u), symbols(Op.X, d)
    bends = draw.bends(*np.split(symbols(Op.PARAMETER, 2 * d), 2))
    w = space.centred(np.array([Warp(0, 1, b)(each) for b, each in zip(bends, t, strict=True)]))
    poles = [may_warp * each + _NO_POLE for each in draw.poles(at_zero)]
    of_runs, alone = [*w, *draw.coordinates(w), draw.gain(w)], [*poles, *draw.table()]
    first, second = ([*map(as_expression, each)] for each in (of_runs, alone))
    return Pairwise(first, size, 2 * d), Pairwise(second, size)


class Heights(NamedTuple):
    """An output at the runs."""

    v: np.ndarray  # (n,): from 0 to 1
    at_zero: np.ndarray  # as `Draw.poles` takes it
    may_warp: bool


@dataclass(frozen=True, eq=False)
class KernelPosterior:
    space: KernelSpace
    t: np.ndarray  # (n, d): in the unit cube
    even: np.ndarray  # as `Draw.bends` takes them
    physical: np.ndarray
    outputs: tuple[Heights, ...]

    @cached_property
    def _arguments(self) -> tuple[np.ndarray, ...]:
        runs = np.zeros((len(self.t), len(self.space.groups) + 3))
        runs[:, : self.space.dim] = self.t
        v = np.array([each.v for each in self.outputs]).T
        traits = np.array([[*each.at_zero, each.may_warp] for each in self.outputs])
        bends = np.hstack([self.even, self.physical])
        return to_bits(runs, 30), to_bits(v, 30), to_bits(traits, 16), to_bits(bends, 16)

    @np.errstate(all="ignore")
    def loss(self, u: np.ndarray) -> np.ndarray:
        """Minus the log of the restricted likelihood, as the kernel search has it.

        Each output has as many rows u, one after another.
        """
        (runs, v, traits, bends), (of_runs, alone) = self._arguments, _programs(self.space)
        order = np.argsort(self.space.chosen(u)[:, 0], kind="stable")  # products cost more
        owners = order * len(self.outputs) // len(u)
        rows, v = np.hstack([u[order], traits[owners]]), v[:, owners]
        table = alone.at(rows)
        rise, fall = 1 + table[0] * v, 1 + table[1] * (1 - v)
        sides, pivots = np.ones((2, *v.shape)), np.empty(v.shape)
        np.log(rise / fall, out=sides[0])
        columns = np.asarray(of_runs.tabulate(runs, rows, parameters=bends))
        particles.whiten(columns, table[2:], sides, pivots)
        white, ones = sides
        weight = np.sum(ones * ones, axis=0)
        white -= ones * (np.sum(white * ones, axis=0) / weight)
        log_slopes = np.log(table[0] / rise + table[1] / fall)
        misfit = np.log(np.sum(white * white, axis=0)) / 2 - log_slopes.mean(axis=0)
        loss = (len(v) - 1) * misfit + np.log(pivots).sum(axis=0) + np.log(weight) / 2
        return np.where(np.isfinite(loss), loss, 1e30)[np.argsort(order)]
