"""What a candidate is, and what it may take from those that were asked before it."""

from collections.abc import Callable, Iterable
from math import ceil

import numpy as np

from ..assessment.error_bars import Assessment
from ..model import Model
from ..task import Task
from .kernel.trial import Trial

# It is given the models so far, the best first, and proposes none if it cannot rival them.
Candidate = Callable[[Task, list[Assessment]], Iterable[Model]]
Rankings = dict[Task, list[Assessment]]  # of single outputs with the same runs

_MOST_TOGETHER = 4


def best_kernel(ranking: list[Assessment]) -> Trial | None:
    """That of the best model which is one tuned kernel."""
    return next((each.model.trial for each in ranking if each.model.trial), None)


def to_bits(values: np.ndarray, bits: int) -> np.ndarray:
    """Training and sampling amplify the last digits, and those depend on the units."""
    return np.round(values * 2.0**bits) / 2.0**bits


def in_groups(
    rankings: Rankings, suits: Callable[[Task, list[Assessment]], bool]
) -> list[Rankings]:
    """The outputs that suit a candidate, dealt so that each group has easy ones and hard ones.

    One that is left by itself has been asked already.
    """
    items = [each for each in rankings.items() if suits(*each)]
    items.sort(key=lambda each: each[1][0].loss)
    count = ceil(len(items) / _MOST_TOGETHER)
    return [dict(items[k::count]) for k in range(count) if len(items) > 1]
