"""One piece of a fit: outputs that have the same usable runs."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property

from ..data.settings import Settings

Progress = Callable[[str, float], None]  # what is being done, and the fraction that is finished


@dataclass(frozen=True, eq=False)
class Task:
    x: np.ndarray  # (n, d): distinct and finite
    y: np.ndarray  # (n, m): finite
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    probes: np.ndarray  # typical new points, over which the error is estimated
    settings: Settings
    progress: Progress
    executor: Executor | None = None

    @cached_property
    def low(self) -> np.ndarray:
        return self.x.min(axis=0)

    @cached_property
    def high(self) -> np.ndarray:
        """Above `low` even for an input that varied only in runs where these outputs failed."""
        high = self.x.max(axis=0)
        return np.where(high > self.low, high, high + np.abs(high) + 1)

    @cached_property
    def order(self) -> np.ndarray:
        """The runs in random order."""
        return np.random.default_rng(self.settings.seed).permutation(len(self.x))

    @cached_property
    def gridded(self) -> list[int]:
        """The inputs that keep to a few levels, as on a grid, and are more than a switch."""
        return [k for k, t in enumerate(self.x.T) if 2 < len(np.unique(t)) <= len(t) / 2]

    def subset(self, size: int) -> np.ndarray:
        """Some runs at random, with the extremes of the outputs, which a rare peak may set."""
        if size >= len(self.x):
            return np.arange(len(self.x))
        varying = self.y[:, np.ptp(self.y, axis=0).argmax()]
        return np.union1d(self.order[: size - 2], [varying.argmin(), varying.argmax()])


def share(progress: Progress, start: float, stop: float, subject: str = "") -> Progress:
    """The progress of a step that takes up the whole's from `start` to `stop`."""
    return lambda message, done: progress(subject + message, start + done * (stop - start))
