"""Quick fits to a growing set of runs, for a campaign that chooses each run from the last.

Such a fit is one kernel, moved a few steps from where the last fit left it. It serves to choose
runs, which crowd on purpose, so it neither holds out their levels nor guesses at bounds.
"""

import numpy as np
from propcache.api import cached_property

from .assessment.error_bars import Assessment
from .candidates.kernel.candidates import kernel_model, retuned, search_kernels
from .candidates.kernel.trial import Trial
from .locations import RunLocations
from .target import Target, transforms_for
from .task import Task

PROBES = 64  # its own estimate of the overall error is only a rough one

_GROWTH = 1.35  # of the runs, after which the kernel is searched for afresh
_STEPS = 4


class ChosenLocations(RunLocations):
    """Runs that lie close together here are no levels of a design."""

    @cached_property
    def levels(self) -> dict[int, np.ndarray]:
        return {}


class Refit:
    """It remembers the latest kernel of each output, and how many runs its search saw."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[Trial, int]] = {}

    def __call__(self, task: Task) -> Assessment:
        name, n = task.outputs[0], len(task.y)
        rows, transforms = task.subset(task.effort.searched), transforms_for(task)
        last, searched = self._latest.get(name, (None, 0))
        trials = []
        if last and last.target.transform.name in (each.name for each in transforms):
            target = Target.of(task, rows, last.target.transform)
            trials.append(retuned(last, target, _STEPS, task.budget(rows)))
        if all(trial.failed for trial in trials) or n >= _GROWTH * searched:
            trials, searched = [*trials, search_kernels(task, rows, transforms)[0]], n
        best = min(trials, key=lambda trial: trial.score)
        self._latest[name] = best, searched
        return Assessment(task, kernel_model(task, best, rows))
