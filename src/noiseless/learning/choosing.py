"""The default fit of one output: ask each candidate for models, assess them, and weigh them."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext

from ..compute.threads import serial_blas
from .assessment import ROUNDING_LEVEL, Assessment
from .kernel.candidates import kernel_on_more_runs, searched_kernels
from .models import Model
from .patches import smooth_patches, tuned_patches
from .series.candidates import exact_polynomial, sparse_series
from .task import Task
from .weighing import weighed

# It is given the models so far, the best first, and proposes none if it cannot rival them.
Candidate = Callable[[Task, list[Assessment]], Iterable[Model]]

# The cheapest come first. The numbers are rough shares of the time, for reporting progress.
CANDIDATES: dict[Candidate, float] = {
    exact_polynomial: 0.02,
    smooth_patches: 0.08,
    searched_kernels: 0.5,
    sparse_series: 0.15,
    tuned_patches: 0.15,
    kernel_on_more_runs: 0.1,
}


def choose(task: Task) -> Assessment:
    ranking: list[Assessment] = []
    # With many runs each candidate is dear, and is not worth asking for the last digit or two.
    enough, done = ROUNDING_LEVEL * (50 if task.has_many_runs else 1), 0.0
    with nullcontext() if len(task.y) > 1000 else serial_blas():
        for candidate, share in CANDIDATES.items():
            for model in candidate(task.during(done, done + share), ranking):
                ranking.append(Assessment(task, model))
                ranking.sort(key=lambda each: max(each.error[0], ROUNDING_LEVEL))
            if ranking and ranking[0].error[0] < enough:
                break
            done += share
        return weighed(ranking)
