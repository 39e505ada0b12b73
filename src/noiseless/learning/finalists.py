"""Models solved on the runs, ready to be compared by their estimated errors."""

from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property

from ..expansions.base import Solution, rms
from ..model.response import Direct, Transform
from .calibration import calibrated, deviation, typical_error
from .task import Task

_CHECKING_WORK = 1e10  # operations, about a second


@dataclass(frozen=True, eq=False)
class Finalist:
    task: Task
    rows: np.ndarray  # the task's runs to which the solution's arrays refer
    solution: Solution  # of the transformed output, with the optimism of tuning taken out
    transform: Transform
    model: str  # in plain words
    rough: bool = False
    ridge: float = 0.0  # on the Gram matrix's diagonal
    size: float = 1.0  # that diagonal without it
    caution: float = 1.0  # by which intervals are widened
    doubt: float = 1.0  # by which a sterner test than leave-one-out enlarges error and intervals
    leap: float = 0.0  # how much harder than held-out runs new points are known to be
    handicap: float = 1.0  # by which its error must undercut the others'

    @property
    def y(self) -> np.ndarray:
        return self.task.y[self.rows]

    @cached_property
    def response(self) -> Direct:
        return calibrated(
            self.solution,
            self.transform,
            self.transform.forward(self.y),
            self.ridge,
            self.caution * self.doubt,
        )

    @cached_property
    @np.errstate(over="ignore")
    def error(self) -> float:
        """At new points, as a fraction of the output's standard deviation."""
        error = typical_error(self.solution, self.transform, self.y, self.ridge, self.task.probes)
        error = np.maximum(self.doubt * error, self._error_on_other_runs()) / deviation(self.task.y)
        return max(float(error[0]), self.leap * self.held_out_error)

    def _error_on_other_runs(self) -> np.ndarray:
        """A model of a subset must answer to the rest, which may hold a feature that it missed."""
        task = self.task
        others = np.delete(np.arange(len(task.x)), self.rows)
        if not len(others):
            return np.zeros(1)
        affordable = int(_CHECKING_WORK / self.solution.expansion.cost())
        others = np.random.default_rng(task.settings.seed).permutation(others)[:affordable]
        share = 1 - len(self.rows) / len(task.x)  # so that a handful of them cannot dominate
        return rms(self.response.values(task.x[others]) - task.y[others]) * np.sqrt(share)

    @cached_property
    def held_out_error(self) -> float:
        return float(self.relative(self.solution.held_out)[0])

    def less(self, residuals: np.ndarray) -> np.ndarray:
        """The outputs that fall short of the runs by these residuals of the transformed output."""
        return self.transform.back(self.transform.forward(self.y) - residuals)

    def relative(self, residuals: np.ndarray) -> np.ndarray:
        return rms(self.y - self.less(residuals)) / deviation(self.task.y)
