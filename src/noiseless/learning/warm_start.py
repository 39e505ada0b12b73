"""A series of fits to ever more runs, as in a campaign, in which each starts from the last."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .assessment.error_bars import Assessment
from .candidates.base import Candidate
from .candidates.kernel.candidates import kernel_model, retuned, search_kernels, searched_kernels
from .candidates.kernel.trial import Trial
from .model import Model
from .target import Target, transforms_for
from .task import Task

_GROWTH = 1.35  # of the runs, after which the search starts afresh
_QUICK_STEPS = 4


class LastSearch(NamedTuple):
    runs: int
    trial: Trial
    others: dict[Candidate, float]  # those that came close to the best


class WarmStart:
    """It remembers each output's last search. A `quick` fit is one kernel, moved a few steps, and
    serves to choose runs. Those crowd on purpose, so it holds out no levels and guesses no bounds.
    """

    def __init__(self, quick: bool = False) -> None:
        self.quick, self._last = quick, dict[tuple[str, str], LastSearch]()

    def remember(self, task: Task, search: LastSearch) -> None:
        self._last[task.outputs[0], task.settings.transform] = search

    def candidates(self, task: Task) -> dict[Candidate, float]:
        """None, if every candidate is to be asked afresh."""
        last, n = self._last.get((task.outputs[0], task.settings.transform)), len(task.y)
        if self.quick:
            return {partial(self._one_kernel, last): 1}
        if last and last.runs <= n < min(_GROWTH * last.runs, task.effort.searched):
            return {partial(_carried_over, last.trial): 0.3, **last.others}
        return {}

    def _one_kernel(self, last: LastSearch | None, task: Task, _: object) -> Iterator[Model]:
        rows, searched = task.subset(task.effort.searched), last.runs if last else 0
        trials = _moved(last.trial, task, rows, _QUICK_STEPS) if last else []
        if not trials or len(task.y) >= _GROWTH * searched:
            trials.append(search_kernels(task, rows, transforms_for(task))[0])
            searched = len(task.y)
        likeliest = min(trials, key=lambda trial: trial.score)
        self.remember(task, LastSearch(searched, likeliest, {}))
        yield kernel_model(task, likeliest, rows)


def _carried_over(trial: Trial, task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    """The kernel that fewer runs chose, tuned to these; or a new search, if it no longer suits."""
    moved = _moved(trial, task, rows := np.arange(len(task.y)), task.effort.steps)
    if moved and moved[0].held_out_error() < trial.held_out_error():
        return iter([kernel_model(task, moved[0], rows)])
    return searched_kernels(task, ranking)


def _moved(trial: Trial, task: Task, rows: np.ndarray, steps: int) -> list[Trial]:
    """The trial on these runs, unless they rule out its transform or it cannot be solved."""
    if trial.target.transform.name not in (each.name for each in transforms_for(task)):
        return []
    moved = retuned(trial, Target.of(task, rows, trial.target.transform), steps, task.budget(rows))
    return [] if moved.failed else [moved]
