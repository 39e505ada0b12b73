"""What a campaign is for: which runs to propose, how to measure them, and when it is done."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from ..questions.ending import Ending
from ..sampling.forecast import Forecast
from ..surrogate import Surrogate
from .history import History
from .records import Round, Run

Result = TypeVar("Result")
Concluded = TypeVar("Concluded", bound=Ending)

FEWEST_FRESH = 4


@dataclass(frozen=True)
class Verdict:
    """Why a campaign stopped. Each goal has its own, besides the driver's below."""

    reason: str  # it completes "Stopped because ..."
    reached: bool = False  # whether the campaign has what it was for


BUDGET = Verdict("the budget of runs is spent")
FAILING = Verdict("the simulator kept failing")
EXHAUSTED = Verdict("the domain has no point left to run")


class Goal(ABC, Generic[Result]):
    """Its answers follow from the history alone, so a campaign can resume at any moment.

    A journal may hold the runs and rounds of other goals. Those runs serve this one too, and those
    rounds are closed and have no figures.
    """

    def __init__(self, history: History, tol: float) -> None:
        self.history, self.tol = history, tol

    @property
    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """What its rounds' figures depend on, as plain data. They are dropped if it changes."""

    @abstractmethod
    def verdict(self, rounds: list[Round]) -> Verdict | None:
        """Whether to stop after these rounds, which are closed."""

    @abstractmethod
    def next_round(self, left: int, workers: int) -> Round:
        """Given how many runs the budget has left, and how many are made at once."""

    @abstractmethod
    def propose(
        self, round: Round, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Up to `count` new points, and a weight to keep with each."""

    @abstractmethod
    def result(self, model: Surrogate, verdict: Verdict) -> Result:
        """What the user is given: a surrogate, or an answer that has one as `surrogate`."""

    def fresh(self, round: Round) -> list[Run]:
        """The runs that count towards the round's size."""
        return self.history.succeeded[round.seen :]

    def measured(self, round: Round) -> Round:
        """The round, closed, with what its fresh runs showed."""
        return replace(round, size=len(self.fresh(round)), until=len(self.history.succeeded))

    def model(self) -> Surrogate:
        """Of all the runs, for the result."""
        return self.history.model()

    def forecast(self) -> Forecast | None:
        """Of the runs that the goal will take, if it can tell."""
        return None

    def outlook(self) -> str:
        """A sentence for whoever watches the campaign."""
        return ""

    def concluded(self, answer: Concluded, model: Surrogate, verdict: Verdict) -> Concluded:
        """The answer with its ending, and with a model that says why it stopped and keeps it."""
        runs = len(self.history.succeeded) + len(self.history.failed)
        answer = replace(
            answer, runs=runs, converged=verdict.reached, reason=verdict.reason, tol=self.tol
        )
        notes = (f"Stopped because {verdict.reason}.", *model.report.notes)
        report = replace(model.report, converged=verdict.reached, notes=notes)
        kept = replace(model.fitted, report=report, answer=answer.to_dict())
        return replace(answer, surrogate=Surrogate(kept))


def round_size(usable: int, workers: int, growth: float = 1 / 6) -> int:
    """The fresh runs between one fit and the next: a share of those made, so that the fits cost a
    few times the last, and enough to keep the workers busy.
    """
    return max(int(growth * usable), FEWEST_FRESH, (workers + 1) // 2)
