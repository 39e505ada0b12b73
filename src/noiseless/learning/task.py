"""One piece of a fit: outputs that have the same usable runs."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from ..data.observations import Observations
from ..data.settings import Settings
from ..data.sites import Sites
from ..expansions.base import rms
from ..expansions.transform import Transform
from ..model.relative import keeps_sign
from .effort import Effort

Progress = Callable[[str, float], None]  # what is being done, and the fraction that is finished


def quietly(message: str, done: float) -> None:
    """The progress that nobody watches."""


@dataclass(frozen=True, eq=False)
class Task:
    sites: Sites
    y: np.ndarray  # (n, m): finite
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    settings: Settings
    progress: Progress = quietly
    executor: Executor | None = None

    @property
    def x(self) -> np.ndarray:
        return self.sites.x

    @property
    def effort(self) -> Effort:
        return Effort.of(self.settings.effort)

    @property
    def has_many_runs(self) -> bool:
        """Whether there are more than one dense solve takes."""
        return len(self.y) > self.effort.solved

    @property
    def decades(self) -> float:
        """How many the outputs span; none, unless they keep one sign."""
        return float(np.ptp(np.log10(np.abs(self.y)))) if keeps_sign(self.y.ravel()) else 0.0

    @property
    def spans_decades(self) -> bool:
        return self.decades > 2

    @property
    def logarithm(self) -> Transform:
        return Transform(float(np.quantile(self.y, 0.5, method="lower")))

    def scale_of(self, favoured: Transform) -> Transform:
        """The transform for a model that can afford only one."""
        return (
            self.logarithm if self.spans_decades and self.settings.transform != "none" else favoured
        )

    def observations(self, rows: np.ndarray, transform: Transform) -> Observations:
        return Observations(self.x[rows], transform.forward(self.y[rows]))

    def subset(self, size: int) -> np.ndarray:
        """Runs that leave no gap, with the extremes of the outputs, which a rare peak may set."""
        if size >= len(self.y):
            return np.arange(len(self.y))
        varying = self.y[:, np.ptp(self.y, axis=0).argmax()]
        return np.union1d(self.sites.spread_out(size - 2), [varying.argmin(), varying.argmax()])

    def only(self, rows: np.ndarray) -> "Task":
        """The same task on fewer runs, with nothing to tell of its progress."""
        sites = replace(self.sites, x=self.x[rows])
        return Task(
            sites, self.y[rows], self.inputs, self.outputs, self.settings, executor=self.executor
        )

    def during(self, start: float, stop: float, subject: str = "") -> "Task":
        """The same task, as a step that takes the progress from `start` to `stop`."""
        tell = self.progress
        return replace(
            self,
            progress=lambda message, done: tell(subject + message, start + done * (stop - start)),
        )


def deviation(y: np.ndarray) -> np.ndarray:
    """The standard deviation of each column, or for a constant one its size."""
    spread = np.where(np.ptp(y, axis=0) > 0, rms(y - y.mean(axis=0)), np.abs(y[0]))
    return np.where(spread > 0, spread, 1)
