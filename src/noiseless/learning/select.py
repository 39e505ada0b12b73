"""The default fit of some outputs: ask each candidate for models, assess them, and weigh them."""

from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from operator import is_
from typing import Any

import numpy as np

from ..compute.threads import serial_blas
from .assessment.error_bars import ROUNDING_LEVEL, Assessment
from .average import WITHIN_REACH, weighed
from .candidates.base import Candidate, best_kernel
from .candidates.embedding import in_a_row, kernels_in_numbers, with_encoded_inputs
from .candidates.kernel.candidates import kernel_on_more_runs, searched_kernels
from .candidates.kernel.output_warps import warped_outputs
from .candidates.network.candidates import networks, networks_in_common
from .candidates.patches import smooth_patches, tuned_patches
from .candidates.pieces.candidates import pieces
from .candidates.sampled.candidates import kernels_in_common, sampled_kernels
from .candidates.series.candidates import exact_polynomial, sparse_series
from .chaining import explained_by
from .model import Model
from .task import RUNS_PER_INPUT, Task, quietly
from .warm_start import WarmStart


def _piece(task: Task) -> Assessment:
    """A brief search and, where the runs are too few to choose a kernel, all that they allow."""
    ranking: list[Assessment] = []
    brief = replace(task, settings=replace(task.settings, effort="low"))
    _answers(brief, [(each, brief) for each in _afforded(brief)], ranking)
    if len(task.y) < RUNS_PER_INPUT * len(task.inputs):
        _answers(task, [(sampled_kernels, task)], ranking)
    return weighed(ranking)


_POLYNOMIAL, _PIECES = with_encoded_inputs(exact_polynomial), partial(pieces, _piece)
_IN_COMMON = kernels_in_common, networks_in_common  # these are asked for all the outputs at once
_LATER = *_IN_COMMON, _PIECES

# Each comes after those that it builds on. The numbers are rough shares of the time.
CANDIDATES: dict[Any, float] = {
    _POLYNOMIAL: 0.02,
    with_encoded_inputs(smooth_patches, in_a_row): 0.03,
    searched_kernels: 0.2,
    kernels_in_numbers: 0.05,
    with_encoded_inputs(sparse_series): 0.1,
    with_encoded_inputs(tuned_patches, in_a_row): 0.1,
    kernel_on_more_runs: 0.05,
    networks: 0.15,
    warped_outputs: 0.05,
    sampled_kernels: 0.1,
    kernels_in_common: 0.05,
    networks_in_common: 0.05,
    _PIECES: 0.1,
}

Step = tuple[Candidate, Task]


def _afforded(task: Task) -> dict[Any, float]:
    is_thorough = task.effort.rounds and len(task.y) <= task.effort.searched
    return {each: share for each, share in CANDIDATES.items() if is_thorough or each not in _LATER}


@dataclass(eq=False)
class _Contest:
    """The models of one output so far, and the candidate that proposed each."""

    task: Task
    asked: dict[Any, float]
    origins: dict[Assessment, Any] = field(default_factory=dict)

    @property
    def ranking(self) -> list[Assessment]:
        return sorted(self.origins, key=_standing)

    def steps(self, is_due: Callable[[Any], bool]) -> list[Step]:
        """Some of the candidates, each with the task as its stretch of the progress."""
        if _is_settled(self.task, self.ranking):
            return []
        ends = np.cumsum([0, *self.asked.values()])
        spans = zip(self.asked, pairwise((ends / ends[-1]).tolist()), strict=True)
        return [(each, self.task.during(*span)) for each, span in spans if is_due(each)]

    def enter(self, model: Model, origin: Any) -> None:
        self.origins[Assessment(self.task, model)] = origin


def choose(tasks: list[Task], warm: WarmStart | None = None) -> list[Assessment]:
    """For single outputs with the same runs: each alone, and with the help of the others."""
    warm = warm or WarmStart()
    contests = [_Contest(warm.with_pieces(t), warm.candidates(t, _afforded(t))) for t in tasks]
    _ask_each(contests, lambda each: each not in _LATER)
    for candidate in _IN_COMMON:
        due = {task: c for c in contests for _, task in c.steps(partial(is_, candidate))}
        with serial_blas():
            for task, model in candidate({task: c.ranking for task, c in due.items()}):
                due[task].enter(model, candidate)
    _ask_each(contests, partial(is_, _PIECES))
    alone = [weighed(each.ranking) for each in contests]
    if warm.quick:
        return alone
    for contest, best in zip(contests, alone, strict=True):
        _remember(contest, warm)
        warm.remember_pieces(best)
    return [_chained(each, alone[k], alone[:k] + alone[k + 1 :]) for k, each in enumerate(contests)]


def _ask_each(contests: list[_Contest], is_due: Callable[[Any], bool]) -> None:
    """Outputs go to an executor, unless there are so many runs that their patches do.

    They do not go to threads: a search holds the GIL too much for that to gain anything.
    """
    if not (due := {each: steps for each in contests if (steps := each.steps(is_due))}):
        return
    tasks, rankings = [each.task for each in due], [each.ranking for each in due]
    if len(due) > 1 and (executor := tasks[0].executor) and not tasks[0].has_many_runs:
        here = partial(replace, executor=None, progress=quietly)
        sent = ([(candidate, here(task)) for candidate, task in steps] for steps in due.values())
        answers = executor.map(_answers, map(here, tasks), sent, rankings)
    else:
        answers = map(_answers, tasks, due.values(), rankings)
    for (contest, steps), found in zip(due.items(), answers, strict=True):
        contest.origins |= {assessed: steps[k][0] for assessed, k in found.items()}
        steps[-1][1].progress("fitted", 1)


@serial_blas()
def _answers(task: Task, steps: list[Step], ranking: list[Assessment]) -> dict[Assessment, int]:
    """The candidates' models, with the step that gave each. They join the ranking as they come."""
    found = {}
    for k, (candidate, stretch) in enumerate(steps):
        if _is_settled(task, ranking):
            break
        for model in candidate(stretch, ranking):
            found[assessed := Assessment(task, model)] = k
            insort(ranking, assessed, key=_standing)
    return found


def _standing(assessed: Assessment) -> float:
    return max(assessed.loss, ROUNDING_LEVEL)


def _is_settled(task: Task, ranking: list[Assessment]) -> bool:
    """With many runs each candidate is expensive, and not worth the last digit or two."""
    enough = ROUNDING_LEVEL * (50 if task.has_many_runs else 1)
    return bool(ranking and ranking[0].error[0] < enough)


def _chained(contest: _Contest, alone: Assessment, others: list[Assessment]) -> Assessment:
    step = partial(explained_by, others), replace(contest.task, progress=quietly)
    return weighed(ranking) if _answers(contest.task, [step], ranking := contest.ranking) else alone


def _remember(contest: _Contest, warm: WarmStart) -> None:
    """The best kernel that was searched for, and the candidates that came close to the best."""
    ranking, origins, asked = contest.ranking, contest.origins, contest.asked
    searches = {searched_kernels, *asked.keys() - CANDIDATES}
    if trial := best_kernel([each for each in ranking if origins[each] in searches]):
        close = {origins[each] for each in ranking if _is_close(each, ranking[0])}
        useful = {_POLYNOMIAL, *close} - {searched_kernels}
        others = {each: share for each, share in CANDIDATES.items() if each in useful}
        is_whole = len(asked) == len(_afforded(contest.task))
        warm.remember(contest.task, trial, others if is_whole else None)


def _is_close(rival: Assessment, best: Assessment) -> bool:
    return rival.model.overrules or not best.beats(rival, WITHIN_REACH)
