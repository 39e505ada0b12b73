"""Draws from the posterior over kernels, by sequential Monte Carlo.

Particles move from the prior to the posterior as the likelihood's power rises (Del Moral, Doucet
and Jasra 2006). Each move leaves the prior as it is, so only the likelihood decides on it.

A particle has a vector u = likeness common + sqrt(1 - likeness^2) own for each output. So each
output alone has the same prior, and together they have more runs from which to place a front.
"""

from collections.abc import Callable

import numpy as np

from .posterior import KernelPosterior
from .prior import CHANCES

_SWARMS, _PARTICLES = 2, 32  # each swarm tends to settle on one structure
_STAGES, _ROUNDS = 90, 4
_AFFORDED = 60  # runs, past which there are fewer rounds
_KEPT = 2  # states of the particles at full power, three stages apart
_CHANCES = np.array([*CHANCES.values()])
_SURE = 9.0  # an option's entry matters only by its side of the threshold


class Swarms:
    """Arrays are by output, particle and entry of u, or by as many of those as apply."""

    def __init__(self, posterior: KernelPosterior, rng: np.random.Generator) -> None:
        self.posterior, self.space, self.rng = posterior, posterior.space, rng
        shape = len(posterior.outputs), _SWARMS * _PARTICLES, len(self.space.groups)
        self.own, self.common = rng.standard_normal(shape), rng.standard_normal(shape[1:])
        self.likeness = self.space.likeness * (len(self.own) > 1)
        self.apart = np.sqrt(1 - self.likeness**2)
        self.loss, self.power = self._loss(self.common, self.own), 0.0

    def _u(self, common: np.ndarray, own: np.ndarray) -> np.ndarray:
        return self.likeness * common + self.apart * own

    def _loss(self, common: np.ndarray, own: np.ndarray) -> np.ndarray:
        return self.posterior.loss(np.concatenate(self._u(common, own))).reshape(own.shape[:2])

    def sample(self, tick: Callable[[float], None]) -> np.ndarray:
        rounds = round(_ROUNDS * min(_AFFORDED / len(self.posterior.t), 1) ** 2)
        log_weights, kept = np.zeros(len(self.common)), []
        for stage in range(1, 1 + (last := _STAGES + 3 * _KEPT)):
            tick(stage / last)
            power = min(stage / _STAGES, 1) ** 2
            log_weights -= (power - self.power) * self.loss.sum(axis=0)
            self.power = power
            for swarm in np.split(np.arange(len(log_weights)), _SWARMS):
                weights = np.exp(log_weights[swarm] - log_weights[swarm].max())
                weights /= weights.sum()
                if weights @ weights > 2 / _PARTICLES or stage == _STAGES:
                    self._resample(swarm, weights)
                    log_weights[swarm] = 0
            for _ in range(rounds):
                self._switch_options()
                for is_whole in True, False, False:
                    self._move_own(is_whole)
                if len(self.own) > 1:
                    self._draw_common()
                    self._move_common(is_whole=True)
                    self._move_common(is_whole=False)
            if stage > _STAGES and not (last - stage) % 3:
                kept.append(self._u(self.common, self.own))
        return np.concatenate(kept, axis=1)

    def _resample(self, swarm: np.ndarray, weights: np.ndarray) -> None:
        places = (self.rng.random() + np.arange(len(swarm))) / len(swarm)
        drawn = swarm[np.searchsorted(np.cumsum(weights)[:-1], places)]
        for each in self.common, *self.own, *self.loss:
            each[swarm] = each[drawn]

    def _is_taken(self, rise: np.ndarray, log_odds: np.ndarray | float = 0.0) -> np.ndarray:
        """Metropolis's rule, for this rise in the loss and these odds of the prior."""
        return -self.rng.exponential(size=rise.shape) < log_odds - self.power * rise

    def _try_own(self, moved: np.ndarray, log_odds: np.ndarray | float = 0.0) -> None:
        """Given what is common, each output decides for itself."""
        found = self._loss(self.common, moved)
        taken = self._is_taken(found - self.loss, log_odds)
        self.own[taken], self.loss[taken] = moved[taken], found[taken]

    def _switch_options(self) -> None:
        idle = ~self.space.matters(self.own)  # these follow the prior, so they can be drawn anew
        self.own[idle] = self.rng.standard_normal(np.count_nonzero(idle))
        option = self.rng.integers(len(CHANCES), size=(*self.loss.shape, 1))
        side = np.where(np.take_along_axis(self.space.chosen(self.own), option, -1), 1, -1)
        np.put_along_axis(moved := self.own.copy(), option, _SURE * side, -1)
        self._try_own(moved, (side * np.log(1 / _CHANCES[option] - 1))[..., 0])

    def _move_own(self, is_whole: bool) -> None:
        free = self.space.matters(self.own) & (self.space.groups > 0)
        self._try_own(self._stepped(self.own, free, is_whole))

    def _move_common(self, is_whole: bool) -> None:
        free = self.space.matters(self.own).any(axis=0) & (self.likeness > 0)
        found = self._loss(moved := self._stepped(self.common, free, is_whole), self.own)
        taken = self._is_taken((found - self.loss).sum(axis=0))
        self.common[taken], self.loss[:, taken] = moved[taken], found[:, taken]

    def _stepped(self, u: np.ndarray, free: np.ndarray, is_whole: bool) -> np.ndarray:
        """In a whole group of parameters or in a few, by Crank and Nicolson's step, which keeps a
        standard normal law.
        """
        lots, groups = self.rng.random(u.shape) + 2 * ~free, self.space.groups
        if is_whole:
            moving, steps = groups == groups[lots.argmin(axis=-1), None], (0.03, 0.6)
            moving &= free
        else:
            moving, steps = free & (lots <= lots.min(axis=-1, keepdims=True) + 0.03), (0.15, 1.0)
        sizes = np.exp(self.rng.uniform(np.log(steps[0]), np.log(steps[1]), u.shape[:-1]))
        step, moved = sizes[np.nonzero(moving)[:-1]], u.copy()
        fresh = self.rng.standard_normal(len(step))
        moved[moving] = np.sqrt(1 - step**2) * u[moving] + step * fresh
        return moved

    def _draw_common(self) -> None:
        """Gibbs's step for what is common, which leaves each output's kernel as it is."""
        u, matters = self._u(self.common, self.own), self.space.matters(self.own)
        variance = self.apart**2 / (self.apart**2 + matters.sum(axis=0) * self.likeness**2)
        mean = variance * np.sum(matters * u, axis=0) * self.likeness / self.apart**2
        self.common = mean + np.sqrt(variance) * self.rng.standard_normal(variance.shape)
        self.own = np.where(matters, (u - self.likeness * self.common) / self.apart, self.own)
