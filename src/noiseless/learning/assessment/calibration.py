"""What single held-out runs say of a model's variance, on the whole and near each place."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from propcache.api import cached_property

from ...expansions.base import rms
from ...model import factors
from ...model.error_bars import ErrorBars, LocalScale, tempered
from ...model.posterior import DEVIATIONS_95
from ..model import Model
from ..task import Task, deviation
from .levels import RARE


class Neighbourhoods(NamedTuple):
    metric: np.ndarray  # (d,): the weight of each input in a distance
    places: np.ndarray  # scaled and weighted
    nearest: np.ndarray  # the place of each of the model's runs


@dataclass(frozen=True, eq=False)
class HeldOutEvidence:
    task: Task
    model: Model
    neighbourhoods: Neighbourhoods

    def error_bars(self, floor: np.ndarray) -> ErrorBars:
        model, solution, size = self.model, self.model.solution, rms(self._scores)
        # A few runs can be far worse than any quantile shows, and then so is their neighbourhood.
        units = np.maximum(self.amplitude, 1e-50 * size)
        worst = self._local_share * _mean_squares(self._scores, units)
        local = self._local_scale(np.maximum(self._local_squares, worst))[0]
        # Tuning and few residuals leave the amplitude itself uncertain, so it is widened, but
        # only until a usual bar passes the spread of the runs: their mean would do no worse.
        widened = self.amplitude * model.widening * (1 + factors.FEW_RESIDUALS / solution.freedom)
        z = model.transform.forward(self.task.y[model.rows])
        widest = factors.ROOM * deviation(z) / np.sqrt(self._usual_variance)
        amplitude = np.maximum(self.amplitude, np.minimum(widened, widest))
        return ErrorBars(
            amplitude, floor, model.noise, self._usual_variance, local, steepening=model.steepening
        )

    @cached_property
    def amplitude(self) -> np.ndarray:
        """The factor on the root of the variance with which 95% intervals hold 95% of the held-out
        runs, drawn towards the solver's own as far as those runs are poor evidence.
        """
        usual, without = self._level_squares
        local = self._local_scale(self._local_squares)[1] * np.sqrt(without / usual)
        scores = self._scores / local[:, None]
        level = min(0.99, 0.95 * (1 + 1 / self._weights.sum()))
        measured = _quantile(scores, level, self._weights) / DEVIATIONS_95
        return measured**self._trust * self.model.solution.amplitude ** (1 - self._trust)

    @property
    def _trust(self) -> float:
        """A very smooth fit's residuals rise and fall together, and say little more than one."""
        return self.model.solution.freedom / (self.model.solution.freedom + factors.PRIOR_WEIGHT)

    @property
    def _local_share(self) -> float:
        return factors.LOCAL_SHARE * self._trust

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.task.sites.weights(self.model.rows)

    @cached_property
    def _usual_variance(self) -> float:
        return float(_quantile(self.model.solution.held_out_variance, 0.5, self._weights))

    @cached_property
    def _scores(self) -> np.ndarray:
        shape = tempered(
            self.model.solution.held_out_variance, self._usual_variance, self.model.steepening
        )
        return np.abs(self.model.solution.misses) / shape[:, None]

    @cached_property
    def _local_squares(self) -> np.ndarray:
        usual = self._level_squares[0]
        return usual + self._local_share * (_mean_squares(self._scores, rms(self._scores)) - usual)

    @cached_property
    def _level_squares(self) -> tuple[np.ndarray, np.ndarray]:
        """For each run, the mean squared score at its levels of the switches over that of all, and
        the same without the run itself. It is drawn towards 1 where a level has few runs, and
        rare levels count as one.
        """
        sites, squares = self.task.sites, _mean_squares(self._scores, rms(self._scores))
        usual, without = np.ones((2, len(squares)))
        for codes in sites.x[self.model.rows][:, sites.region.switches].T.astype(int):
            codes = np.where(np.bincount(codes)[codes] > RARE, codes + 1, 0)
            left = squares / usual
            total = np.bincount(codes, left)[codes] + factors.PRIOR_WEIGHT
            count = np.bincount(codes)[codes] + factors.PRIOR_WEIGHT
            usual, without = usual * total / count, without * (total - left) / (count - 1)
        return usual, without

    def _local_scale(self, squares: np.ndarray) -> tuple[LocalScale | None, np.ndarray]:
        """The scale with these squares at the runs, and what the other runs make it at each."""
        if len(squares) < 4:
            return None, np.ones(len(squares))
        metric, points, nearest = self.neighbourhoods
        totals, counts = (np.bincount(nearest, each, len(points)) for each in (squares, None))
        means = totals / counts.clip(1)
        local = LocalScale(self.task.sites.scaling, metric, points, means)
        return local, local.among(points, first=2)[nearest]


def _mean_squares(scores: np.ndarray, units: np.ndarray) -> np.ndarray:
    """For each run, over the outputs that have any error."""
    if not units.any():
        return np.ones(len(scores))
    return np.mean((scores[:, units > 0] / units[units > 0]) ** 2, axis=1)


def _quantile(values: np.ndarray, level: float, weights: np.ndarray) -> np.ndarray:
    """Of each column."""
    order = np.argsort(values, axis=0)
    below = np.sum(np.cumsum(weights[order], axis=0) < (level - 1e-9) * weights.sum(), axis=0)
    return np.take_along_axis(np.take_along_axis(values, order, 0), np.array([below]), 0)[0]
