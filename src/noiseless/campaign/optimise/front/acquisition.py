"""What a model of the runs so far says of where their front could be bettered."""

import numpy as np
from propcache.api import cached_property

from ....questions.optimum.objective import costs_of
from ....questions.optimum.population import bred_front
from ....questions.optimum.volume import Dominated, corner_of
from ..acquisition import Acquisition, Appeal

_GENERATIONS = 6
_AT_AN_END = 0.15  # of the logarithm of a gain, for each input
_MOST_SUMMED = 150  # points of the model's front, in the estimate of what is left to gain


class FrontAcquisition(Acquisition):
    """A gain is the expected growth of the volume that the runs dominate, as a share of it."""

    @cached_property
    def _costs(self) -> np.ndarray:
        """Of the runs that may be on the front."""
        met = self.eligible & (self.problem.excess(self.y) <= 0).all(axis=1)
        return costs_of(self.problems, self.y[met])

    @cached_property
    def _predicted(self) -> tuple[np.ndarray, np.ndarray]:
        pool = self._near_and_far
        return bred_front(
            self.fitted.response, self.problems, self._working, pool, _GENERATIONS, self.rng
        )

    @cached_property
    def _pool(self) -> np.ndarray:
        return np.vstack([self._near_and_far, self._predicted[0]])

    @cached_property
    def _dominated(self) -> Dominated:
        """The model says how far the front may reach, though no further than any run does."""
        seen = costs_of(self.problems, self.y)
        expected = np.clip(self._predicted[1], seen.min(axis=0), seen.max(axis=0))
        scale = self.fitted.deviations[[each.column for each in self.problems]]
        return Dominated.by(self._costs, corner_of(np.vstack([self._costs, expected]), scale))

    @cached_property
    def _volume(self) -> float:
        """That of the model's front and the runs' together."""
        costs = self._predicted[1]
        return self._dominated.with_points(costs[:: 1 + len(costs) // _MOST_SUMMED]).volume + 1e-300

    @property
    def left_to_gain(self) -> float:
        """The share of that which the runs do not yet dominate."""
        return max(1 - self._dominated.volume / self._volume, 0.0)

    def _toll(self, u: np.ndarray) -> np.ndarray:
        """An input that seems idle is least sure at its ends, but runs there can show no bend.

        A search for one optimum has probes for that.
        """
        return _AT_AN_END * np.sum((2 * u[:, self.space.continuous] - 1) ** 2, axis=1)

    def _appeal(self, pending: np.ndarray) -> Appeal:
        """Pending runs are taken to come out as the model expects."""
        if not self.is_feasible:
            return super()._appeal(pending)
        response, dominated = self.fitted.response, self._dominated
        if len(pending):
            dominated = dominated.with_points(costs_of(self.problems, response.values(pending)))

        def appeal(x: np.ndarray) -> np.ndarray:
            mean = costs_of(self.problems, response.values(x))
            # On the better side, which for a model of a logarithm is not that of the other.
            ends = [costs_of(self.problems, each) for each in response.interval(x, 1.0)]
            std = mean - np.minimum(*ends)
            gain = np.nan_to_num(dominated.gain(mean, std) / self._volume).clip(1e-300)
            return np.log(gain) + self._log_chance(x) + self._log_novelty(x, pending)

        return appeal
