"""What a campaign asks of a simulator, and the simplest one: a Python function."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arguments import real_array
from ..errors import InputError
from .records import Outcome


class Simulator:
    """It is sent to the workers, so it must pickle if they are other processes."""

    patience: float | None = None  # the seconds to wait for runs after `stop`; None for no limit

    def __call__(self, number: int, point: np.ndarray) -> Outcome | None:
        """Makes the run, on a worker. None if it was stopped, and so is still to be made."""
        raise NotImplementedError

    def stop(self) -> None:
        """Ends the runs in progress, if that can be done."""

    def forget_failure(self, number: int) -> None:
        """Lets a run that failed be made afresh."""


@dataclass(frozen=True)
class Function(Simulator):
    """A call cannot be ended from outside, so an interrupted campaign waits for its result."""

    function: Callable[[np.ndarray], Any]

    def __call__(self, number: int, point: np.ndarray) -> Outcome:
        start = time.perf_counter()
        try:
            values = _checked(self.function(point.copy()))
        except Exception as error:
            failure = f"{type(error).__name__}: {error}"
            return Outcome(None, failure, traceback.format_exc(), time.perf_counter() - start)
        return Outcome.of(values, seconds=time.perf_counter() - start)


def _checked(result: Any) -> np.ndarray:
    values = np.array(real_array(result, "the result of f"))  # a copy: f may reuse its buffer
    if result is None or not values.size or values.squeeze().ndim > 1:
        raise InputError(f"f must return a number or a vector, not {result!r:.80}")
    return values.squeeze()
