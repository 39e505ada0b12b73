"""The error between a run at zero and the next, where the response starts steeply.

A root, a logarithm and a quick transient can pass through the same runs, and part only in that
gap. So the runs at zero are held out. If the rest foretell them, their law evidently holds all the
way there. If not, any of the rise may come at once.
"""

import numpy as np

from ...expansions.base import rms
from ...model.error_bars import InFirstGaps
from ..locations import STEEP, Fold
from ..model import Model
from ..task import Task, deviation

_MOST_CHECKED = 64  # runs at zero


def in_first_gaps(task: Task, model: Model) -> InFirstGaps | None:
    found = []
    for k, fold in task.sites.at_zero.items():
        width = task.x[~fold.held, k].min()
        if (size := _size(task, model, fold, width)).any():
            found.append((k, width, size))
    return InFirstGaps(*map(np.array, zip(*found, strict=True))) if found else None


@np.errstate(all="ignore")  # a model may run wild without those runs
def _size(task: Task, model: Model, fold: Fold, width: float) -> np.ndarray:
    held = task.observations(fold.split(task.sites.order)[1][:_MOST_CHECKED], model.transform)
    step = width * np.isin(range(task.x.shape[1]), fold.inputs)
    values = [model.solution.expansion.values(held.points + count * step) for count in range(3)]
    first, second = map(rms, np.diff(values, axis=0))
    spread = deviation(model.transform.forward(task.y))
    if not (rms(first / spread) > STEEP * rms(second / spread) and (blind := model.without(fold))):
        return 0 * spread
    share = np.fmin(rms(held.values - blind.values(held.points)) / first, 1)
    # The gap is easier than a step past its end, and the more so the smoother the response.
    return first * share**1.5
