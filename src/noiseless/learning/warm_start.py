"""A series of fits to ever more runs, as in a campaign, in which each starts from the last."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..expansions.composite.piecewise import Piecewise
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
    serves to choose runs, so it guesses no bounds. Where runs are `crowded` on purpose, around an
    answer, no levels are held out.
    """

    def __init__(self, quick: bool = False, crowded: bool = False) -> None:
        self.crowded = crowded or quick
        self.quick, self._last = quick, dict[Hashable, LastSearch]()
        self._pieces: dict[Hashable, Piecewise] = {}

    def remember_pieces(self, best: Assessment) -> None:
        """A search may well miss a division that an earlier one found."""
        if pieces := best.model.pieces:
            self._pieces[_subject(best.task)] = pieces.whole

    def with_pieces(self, task: Task) -> Task:
        return replace(task, earlier_pieces=self._pieces.get(_subject(task)))

    def remember(self, task: Task, trial: Trial, others: dict[Candidate, float] | None) -> None:
        """With the `others` after a whole search, and otherwise only its best kernel."""
        key = _subject(task)
        if others is not None:
            self._last[key] = LastSearch(len(task.y), trial, others)
        elif key in self._last:
            self._last[key] = self._last[key]._replace(trial=trial)

    def candidates(self, task: Task, every: dict[Candidate, float]) -> dict[Candidate, float]:
        last, n = self._last.get(_subject(task)), len(task.y)
        if self.quick:
            return {partial(self._one_kernel, last): 1}
        if not last or not last.runs <= n < task.effort.searched:
            return every
        if n < _GROWTH * last.runs:
            return {partial(_carried_over, last.trial, True): 0.3, **last.others}
        afresh = partial(_carried_over, last.trial, False)
        return {afresh if each is searched_kernels else each: every[each] for each in every}

    def _one_kernel(self, last: LastSearch | None, task: Task, _: object) -> Iterator[Model]:
        rows = task.subset(task.effort.searched)
        trials = _moved(last.trial, task, rows, _QUICK_STEPS) if last else []
        if afresh := not (last and trials) or len(task.y) >= _GROWTH * last.runs:
            trials.append(search_kernels(task, rows, transforms_for(task))[0])
        likeliest = min(trials, key=lambda trial: trial.score)
        self.remember(task, likeliest, {} if afresh else None)
        yield kernel_model(task, likeliest, rows)


def _subject(task: Task) -> Hashable:
    return task.outputs[0], task.settings.transform, task.inputs


def _carried_over(
    trial: Trial, may_suffice: bool, task: Task, ranking: list[Assessment]
) -> Iterator[Model]:
    """The kernel that fewer runs chose, tuned to these; and a new search, unless it still suits.

    A search can miss what an earlier one found, so the old kernel stays if it is the likelier.
    """
    moved = _moved(trial, task, rows := np.arange(len(task.y)), task.effort.steps)
    if not (may_suffice and moved and moved[0].held_out_error() < trial.held_out_error()):
        yield from searched_kernels(task, ranking)
    best = min((each.model.trial.score for each in ranking if each.model.trial), default=np.inf)
    yield from (kernel_model(task, each, rows) for each in moved if each.score < best)


def _moved(trial: Trial, task: Task, rows: np.ndarray, steps: int) -> list[Trial]:
    """The trial on these runs, unless they rule out its transform or it cannot be solved."""
    if trial.target.transform.name not in (each.name for each in transforms_for(task)):
        return []
    moved = retuned(trial, Target.of(task, rows, trial.target.transform), steps, task.budget(rows))
    return [] if moved.failed else [moved]
