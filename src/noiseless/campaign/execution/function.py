"""What a campaign asks of a simulator, and the simplest one: a Python function."""

import math
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arguments import position_of, real_array
from ...data.gradients import as_gradients
from ...domains import default_names
from ...errors import InputError
from ...frames import as_record
from ...wording import counted, listed
from ..records import Outcome, Run


class Simulator:
    """It is sent to the workers, so it must pickle if they are other processes."""

    seconds_to_stop = math.inf  # how long to wait for the runs in progress after `stop`
    runs_in_worker = True  # so that a crash of the simulator takes the worker with it

    def __call__(self, number: int, point: np.ndarray) -> Outcome | None:
        """Makes the run, on a worker. None if it was stopped, and so is still to be made.

        A failure of the run is an outcome. An exception is a fault of the machinery.
        """
        raise NotImplementedError

    def stop(self) -> None:
        """Ends the runs in progress, if that can be done."""

    def forget_failure(self, run: Run) -> None:
        """Lets a run that failed be made afresh."""


@dataclass(frozen=True)
class Function(Simulator):
    """A call cannot be ended from outside, so an interrupted campaign waits for its result."""

    function: Callable[[np.ndarray], Any]
    outputs: tuple[str, ...] | None = None  # those to take from its result; by default all
    gradients_in: tuple[str, ...] = ()  # the inputs, if its result is a pair (values, gradients)

    def __call__(self, number: int, point: np.ndarray) -> Outcome:
        start = time.perf_counter()
        try:
            result = self.function(point.copy())
            outcome = self._with_gradients(result) if self.gradients_in else self._outcome(result)
        except Exception as error:
            outcome = Outcome(None, f"{type(error).__name__}: {error}", traceback.format_exc())
        return replace(outcome, seconds=time.perf_counter() - start)

    def _with_gradients(self, result: Any) -> Outcome:
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise InputError(
                f"with gradients=True, f must give (values, gradients), not {result!r:.80}"
            )
        outcome, given = self._outcome(result[0]), result[1]
        if outcome.failure or given is None:
            return outcome
        outputs = self.outputs or outcome.names or default_names("y", outcome.width)
        if isinstance(given, Mapping):  # as columns of one row
            given = {name: [each] if np.isscalar(each) else each for name, each in given.items()}
        gradients = as_gradients(given, 1, outputs, self.gradients_in)[0]
        return replace(outcome, gradients=np.where(np.isfinite(gradients), gradients, np.nan))

    def _outcome(self, result: Any) -> Outcome:
        if not (record := as_record(result, "the result of f")):
            outcome = Outcome.of(_numbers(result, "the result of f"))
            if self.outputs and not outcome.failure and outcome.width != len(self.outputs):
                gave = counted(outcome.width, "value")
                raise InputError(f"f gave {gave} for the outputs {listed(self.outputs)}")
            return outcome
        parts = {name: _numbers(record[name], name) for name in self._chosen(record)}
        names = [each for name, part in parts.items() for each in default_names(name, part.size)]
        if len(set(names)) < len(names) or (self.outputs and len(names) != len(self.outputs)):
            raise InputError(f"f must give each output once, but gave {listed(names)}")
        outcome = Outcome.of(np.hstack(list(parts.values())).squeeze())
        return outcome if self.outputs else replace(outcome, names=tuple(names))

    def _chosen(self, record: dict[str, Any]) -> list[str]:
        names, chosen = list(record), []
        for name in self.outputs or names:
            try:
                chosen.append(names[position_of(name, names, "outputs")])
            except InputError:
                raise InputError(f"f gave {listed(names)}, but not {name}") from None
        return chosen


def _numbers(result: Any, name: str) -> np.ndarray:
    values = np.array(real_array(result, name))  # a copy: f may reuse its buffer
    if result is None or not values.size or values.squeeze().ndim > 1:
        raise InputError(f"{name} must be a number or a vector, not {result!r:.80}")
    return values.squeeze()
