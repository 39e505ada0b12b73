"""The default fit of one output: gather finalists, cheapest first, and keep the best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..compute.threads import serial_blas
from .accounts import account_for, constant
from .calibration import ROUNDING_LEVEL, Learned
from .effort import Effort
from .finalists import Finalist
from .kernel_models import dense_finalist, retuned, search_kernels, transforms_for
from .patch_models import Layout, Patches
from .series_models import series_finalist, views
from .task import Task, share
from .trial import Trial

_QUICK_TERMS = 200


def learn_output(task: Task) -> Learned:
    if np.ptp(task.y) == 0:
        return constant(task)
    if len(task.x) > 1000:
        return account_for(_choose(task))
    with serial_blas():
        return account_for(_choose(task))


def _choose(task: Task) -> Finalist:
    effort, (n, dim), transforms = Effort.of(task), task.x.shape, transforms_for(task)
    searched, solved = task.subset(effort.searched), task.subset(effort.solved)
    many = n > effort.solved

    def stage(start: float, stop: float) -> Task:
        return replace(task, progress=share(task.progress, start, stop))

    # A polynomial, or a smooth response on a dense design, may leave nothing to search for.
    plain = views(stage(0, 0.02), transforms[:1], None)[:1]
    exact = series_finalist(task, plain, _QUICK_TERMS, ROUNDING_LEVEL)
    if exact and exact.error < ROUNDING_LEVEL:
        return exact
    patchwork = None
    if many and dim <= 3:
        patches = Patches(Layout(stage(0.02, 1)), transforms[0], None)
        if patches.promise < ROUNDING_LEVEL:
            patchwork = patches.finalist()
            if patchwork.error < 50 * ROUNDING_LEVEL:
                return patchwork

    trials = search_kernels(stage(0.02, 0.4 if many else 0.8), searched, transforms)
    trial, best = _best_kernel(task, trials, searched)
    searched_best = best
    if len(searched) < n and not many:
        best = dense_finalist(task, retuned(stage(0.8, 0.9), trial, solved), solved)

    if best.held_out_error > ROUNDING_LEVEL:
        options = views(stage(*((0.4, 0.6) if many else (0.9, 1))), transforms, trial)
        series = series_finalist(task, options, effort.terms, best.held_out_error)
        # A series can learn the lines of a grid by heart, and its variance would not show it.
        leap = best.error / best.held_out_error if task.gridded else 0
        best = _best([best, series and replace(series, leap=leap)])
    if many and best.error > ROUNDING_LEVEL:
        layout = Layout(stage(0.6, 0.9), trial.lengths)
        patches = Patches(layout, trial.target.transform, trial)
        best = _best(
            [best, patchwork, patches.finalist() if patches.promise < best.error else None]
        )
    # One solve on as many runs as it can take limits the step in error where solvers change.
    hope = 0 if n < 3 * effort.solved else searched_best.error / 30
    if many and best.error > max(hope, ROUNDING_LEVEL):
        best = _best([dense_finalist(task, retuned(stage(0.9, 1), trial, solved), solved), best])
    return best


def _best_kernel(task: Task, trials: list[Trial], rows: np.ndarray) -> tuple[Trial, Finalist]:
    """Solves the leader, and each other trial whose held-out error leaves it a chance."""
    leader = dense_finalist(task, trials[0], rows)
    hopefuls = [trial for trial in trials[1:] if trial.held_out_error() < 2 * leader.error]
    finalists = [leader, *(dense_finalist(task, trial, rows) for trial in hopefuls)]
    best = _best(finalists)
    return [trials[0], *hopefuls][finalists.index(best)], best


def _best(finalists: Sequence[Finalist | None]) -> Finalist:
    """The least estimated error. A finalist must be clearly better than one listed before it."""
    solved = [finalist for finalist in finalists if finalist]
    ranks = [each.error * each.handicap * 1.25**k for k, each in enumerate(solved)]
    return solved[int(np.argmin(ranks))]
