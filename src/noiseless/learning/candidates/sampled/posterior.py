"""Draws from the posterior over kernels, by sequential Monte Carlo.

Particles move from the prior to the posterior as the likelihood's power rises (Del Moral, Doucet
and Jasra 2006). Each move leaves the prior as it is, so only the likelihood decides on it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from propcache.api import cached_property

from ....compute import particles
from ....compute.expression import Op, as_expression, symbols
from ....compute.pairwise import Pairwise
from ....kernels import Warp
from .prior import CHANCES, Draw, KernelSpace

_SWARMS, _PARTICLES = 2, 32  # each swarm tends to settle on one structure
_STAGES, _ROUNDS = 60, 6  # a round has four moves
_AFFORDED = 60  # runs, past which there are fewer rounds
_KEPT = 2  # states of the particles at full power, three stages apart
_NO_POLE = 1e-6  # so far off that the warp is straight
_CHANCES = np.array([*CHANCES.values()])
_SURE = 9.0  # an option's entry matters only by its side of the threshold


@lru_cache(maxsize=16)
def _programs(space: KernelSpace) -> tuple[Pairwise, Pairwise]:
    """Of a run and a particle, and of a particle alone."""
    d, size = space.dim, len(space.groups)
    run, draw = symbols(Op.X, size), Draw(space, symbols(Op.Y, size))
    even, physical, at_zero, freedom = np.split(symbols(Op.PARAMETER, 2 * d + 3), [d, 2 * d, -1])
    bends = draw.bends(even, physical)
    w = np.array([Warp(0, 1, bend)(t) - 0.5 for bend, t in zip(bends, run[:d], strict=True)])
    below, above = (freedom[0] * each + _NO_POLE for each in draw.poles(at_zero))
    rise, fall = 1 + below * run[d], 1 + above * (1 - run[d])
    of_runs = [*w, *draw.coordinates(w), draw.gain(w), rise / fall, below / rise + above / fall]
    first, second = ([*map(as_expression, each)] for each in (of_runs, draw.table()))
    return Pairwise(first, size, 2 * d + 3), Pairwise(second, size)


@dataclass(frozen=True, eq=False)
class KernelPosterior:
    t: np.ndarray  # (n, d): in the unit cube
    v: np.ndarray  # (n,): the output, from 0 to 1
    even: np.ndarray  # as `Draw.bends` takes them
    physical: np.ndarray
    at_zero: np.ndarray  # as `Draw.poles` takes it
    may_warp: bool  # the output

    @cached_property
    def space(self) -> KernelSpace:
        return KernelSpace(self.t.shape[1])

    @cached_property
    def _arguments(self) -> tuple[np.ndarray, np.ndarray]:
        runs = np.zeros((len(self.t), len(self.space.groups)))
        runs[:, : self.space.dim + 1] = np.column_stack([self.t, self.v])
        parameters = np.hstack([self.even, self.physical, self.at_zero, self.may_warp])
        # So that the units of the runs cannot steer the particles.
        return np.round(runs * 2.0**30) / 2.0**30, np.round(parameters * 2.0**16) / 2.0**16

    @np.errstate(all="ignore")
    def loss(self, u: np.ndarray) -> np.ndarray:
        """Minus the log of the restricted likelihood of v, as the kernel search has it, by row."""
        order = np.argsort(self.space.chosen(u)[:, 0], kind="stable")  # products cost more
        (runs, parameters), (of_runs, alone) = self._arguments, _programs(self.space)
        columns = np.asarray(of_runs.tabulate(runs, u[order], parameters=parameters))
        z, log_slopes = np.log(columns[-2:])
        sides, pivots = np.stack([z, np.ones_like(z)]), np.empty_like(z)
        particles.whiten(columns[:-2], alone.at(u[order]), sides, pivots)
        white, ones = sides
        weight = np.sum(ones * ones, axis=0)
        white -= ones * (np.sum(white * ones, axis=0) / weight)
        misfit = np.log(np.sum(white * white, axis=0)) / 2 - log_slopes.mean(axis=0)
        loss = (len(z) - 1) * misfit + np.log(pivots).sum(axis=0) + np.log(weight) / 2
        return np.where(np.isfinite(loss), loss, 1e30)[np.argsort(order)]

    def sample(self, rng: np.random.Generator, tick: Callable[[float], None]) -> np.ndarray:
        """Rows u."""
        u = rng.standard_normal((_SWARMS * _PARTICLES, len(self.space.groups)))
        moves = 4 * round(_ROUNDS * min(_AFFORDED / len(self.v), 1) ** 2)
        loss, log_weights, power, kept = self.loss(u), np.zeros(len(u)), 0.0, []
        for stage in range(1, 1 + (last := _STAGES + 3 * _KEPT)):
            tick(stage / last)
            log_weights -= ((new := min(stage / _STAGES, 1) ** 2) - power) * loss
            power = new
            for swarm in np.split(np.arange(len(u)), _SWARMS):
                weights = np.exp(log_weights[swarm] - log_weights[swarm].max())
                weights /= weights.sum()
                if weights @ weights > 2 / _PARTICLES or stage == _STAGES:
                    places = (rng.random() + np.arange(_PARTICLES)) / _PARTICLES
                    drawn = swarm[np.searchsorted(np.cumsum(weights)[:-1], places)]
                    u[swarm], loss[swarm], log_weights[swarm] = u[drawn], loss[drawn], 0
            for move in range(moves):
                moved, log_odds = self._proposal(u, move % 4, rng)
                found = self.loss(moved)
                taken = -rng.exponential(size=len(u)) < power * (loss - found) + log_odds
                u[taken], loss[taken] = moved[taken], found[taken]
            if stage > _STAGES and not (last - stage) % 3:
                kept.append(u.copy())
        return np.vstack(kept)

    def _proposal(
        self, u: np.ndarray, kind: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray | float]:
        """Of another option, of a whole group of parameters, or of a few; with the prior's odds."""
        space, rows = self.space, np.arange(len(u))
        fresh, matters = rng.standard_normal(u.shape), space.matters(u)
        if kind == 0:
            u[~matters] = fresh[~matters]  # these follow the prior, so they can be drawn anew
            moved, option = u.copy(), rng.integers(len(CHANCES), size=len(u))
            side, chance = np.where(space.chosen(u)[rows, option], 1, -1), _CHANCES[option]
            moved[rows, option] = _SURE * side
            return moved, side * np.log((1 - chance) / chance)
        lots = rng.random(u.shape) + 2 * (~matters | (space.groups == 0))
        if kind == 1:
            moving, steps = space.groups == space.groups[lots.argmin(axis=1), None], (0.03, 0.6)
        else:
            moving, steps = lots <= lots.min(axis=1, keepdims=True) + 0.03, (0.15, 1.0)
        step = np.exp(rng.uniform(np.log(steps[0]), np.log(steps[1]), (len(u), 1)))
        # Crank and Nicolson's step, which keeps a standard normal law.
        return np.where(moving, np.sqrt(1 - step**2) * u + step * fresh, u), 0.0
