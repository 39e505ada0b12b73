"""When networks are tried: for each output alone, and then for a few outputs together."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import starmap

import numpy as np

from ...assessment.error_bars import Assessment
from ...model import Model
from ...task import RUNS_PER_INPUT, Task
from ..base import Rankings, in_groups
from ..embedding import with_encoded_inputs
from .committee import Committee, Lesson

_FEWEST_RUNS, _MOST_INPUTS = 40, 30
_OUT_OF_REACH = 1e-4  # an error that small networks do not get below

_in_numbers = partial(with_encoded_inputs, least=8)  # as many weights as each coordinate feeds


def _suits(task: Task, ranking: list[Assessment]) -> bool:
    has_runs = len(task.y) >= max(_FEWEST_RUNS, RUNS_PER_INPUT * len(task.inputs))
    return bool(has_runs and task.effort.rounds and ranking[0].loss >= _OUT_OF_REACH)


def _trained(outputs: list[Lesson], task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    if len(task.inputs) <= _MOST_INPUTS:
        yield from Committee(task, outputs).models()


def networks(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    """For fronts, creases and regimes, which one stationary kernel follows badly."""
    if not _suits(task, ranking):
        return
    rows = task.subset(task.effort.solved) if task.has_many_runs else np.arange(len(task.y))
    some = replace(task.only(rows), progress=task.progress) if task.has_many_runs else task
    for model in _in_numbers(partial(_trained, [Lesson.of(some, ranking)]))(some, ranking):
        yield model.among(rows)


def networks_in_common(rankings: Rankings) -> Iterator[tuple[Task, Model]]:
    """Outputs of one simulation share its fronts, and an easy output shows a hard one where they
    lie. So those with fronts share their first layers.
    """
    for group in in_groups(rankings, _has_fronts):
        together = _in_numbers(partial(_trained, [*starmap(Lesson.of, group.items())]))
        yield from zip(group, together(*next(iter(group.items()))), strict=False)


def _has_fronts(task: Task, ranking: list[Assessment]) -> bool:
    return _suits(task, ranking) and any(each.model.has_fronts for each in ranking)
