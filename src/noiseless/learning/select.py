"""The default fit of some outputs: ask each candidate for models, assess them, and weigh them."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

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
from .candidates.sampled.candidates import sampled_kernels
from .candidates.series.candidates import exact_polynomial, sparse_series
from .chaining import explained_by
from .task import Task, quietly
from .warm_start import WarmStart


def _piece(task: Task) -> Assessment:
    return choose([task])[0]


_POLYNOMIAL = with_encoded_inputs(exact_polynomial)

# Each comes after those that it builds on. The numbers are rough shares of the time.
CANDIDATES: dict[Candidate, float] = {
    _POLYNOMIAL: 0.02,
    with_encoded_inputs(smooth_patches, in_a_row): 0.03,
    searched_kernels: 0.2,
    kernels_in_numbers: 0.05,
    with_encoded_inputs(sparse_series): 0.1,
    with_encoded_inputs(tuned_patches, in_a_row): 0.1,
    kernel_on_more_runs: 0.1,
    networks: 0.15,
    warped_outputs: 0.05,
    sampled_kernels: 0.1,
    partial(pieces, _piece): 0.1,
}


def choose(tasks: list[Task], warm: WarmStart | None = None) -> list[Assessment]:
    """For single outputs with the same runs: each alone, and then with the help of the others."""
    warm = warm or WarmStart()
    rankings = _rankings(tasks, warm)
    with serial_blas():
        for task, model in networks_in_common(by_task := dict(zip(tasks, rankings, strict=True))):
            _enter(Assessment(task, model), by_task[task])
    alone, chosen = list(map(weighed, rankings)), []
    for task, ranking, best in zip(tasks, rankings, alone, strict=True):
        chained = partial(explained_by, [each for each in alone if each is not best])
        helped = not warm.quick and _ask(replace(task, progress=quietly), {chained: 1}, ranking)
        chosen.append(weighed(ranking) if helped else best)
    return chosen


def _rankings(tasks: list[Task], warm: WarmStart) -> list[list[Assessment]]:
    """Outputs go to an executor, unless there are so many runs that their patches do.

    They do not go to threads: a search holds the GIL too much for that to gain anything.
    """
    if len(tasks) < 2 or not (executor := tasks[0].executor) or tasks[0].has_many_runs:
        return [_alone(task, warm) for task in tasks]
    sent, rankings = [replace(task, executor=None, progress=quietly) for task in tasks], []
    for task, ranking in zip(tasks, executor.map(partial(_alone, warm=warm), sent), strict=True):
        task.progress("fitted", 1)
        rankings.append(ranking)
    return rankings


def _alone(task: Task, warm: WarmStart) -> list[Assessment]:
    ranking: list[Assessment] = []
    origins = _ask(task, asked := warm.candidates(task, CANDIDATES), ranking)
    searches = {searched_kernels, *asked.keys() - CANDIDATES}
    if not warm.quick and (trial := best_kernel([a for a in ranking if origins[a] in searches])):
        close = {origins[each] for each in ranking if _is_close(each, ranking[0])}
        useful = {_POLYNOMIAL, *close} - {searched_kernels}
        others = {each: share for each, share in CANDIDATES.items() if each in useful}
        warm.remember(task, trial, others if len(asked) == len(CANDIDATES) else None)
    return ranking


def _is_close(rival: Assessment, best: Assessment) -> bool:
    return rival.model.has_pieces or not best.beats(rival, WITHIN_REACH)


def _ask(
    task: Task, candidates: dict[Candidate, float], ranking: list[Assessment]
) -> dict[Assessment, Candidate]:
    """Adds the candidates' models to the ranking, and returns which came from which."""
    # With many runs each candidate is expensive, and is not worth asking for the last digit or two.
    enough, done, origins = ROUNDING_LEVEL * (50 if task.has_many_runs else 1), 0.0, {}
    with nullcontext() if len(task.y) > 1000 else serial_blas():
        for candidate, share in candidates.items():
            if ranking and ranking[0].error[0] < enough:
                break
            for model in candidate(task.during(done, done + share), ranking):
                _enter(assessed := Assessment(task, model), ranking)
                origins[assessed] = candidate
            done += share
    return origins


def _enter(assessed: Assessment, ranking: list[Assessment]) -> None:
    ranking.append(assessed)
    ranking.sort(key=lambda each: max(each.loss, ROUNDING_LEVEL))
