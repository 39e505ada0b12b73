"""What a candidate is, and what it may take from those that were asked before it."""

from collections.abc import Callable, Iterable

from ..assessment.error_bars import Assessment
from ..model import Model
from ..task import Task
from .kernel.trial import Trial

# It is given the models so far, the best first, and proposes none if it cannot rival them.
Candidate = Callable[[Task, list[Assessment]], Iterable[Model]]


def best_kernel(ranking: list[Assessment]) -> Trial | None:
    """That of the best model which is one tuned kernel."""
    return next((each.model.trial for each in ranking if each.model.trial), None)
