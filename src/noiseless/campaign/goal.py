"""What a campaign is for: which runs to propose, how to measure them, and when it is done."""

from abc import ABC, abstractmethod
from enum import Enum

import numpy as np

from ..sampling.forecast import Forecast
from .history import History
from .records import Round, Run


class Verdict(Enum):
    """Why a campaign stopped. The last three are the driver's to give."""

    CONVERGED = "fresh runs confirmed the tolerance"
    FLOOR = "the simulator's own error floor was reached"
    STALLED = "the error has stopped falling"
    SIGN = "an output has no relative error"
    BUDGET = "the budget of runs is spent"
    FAILING = "the simulator kept failing"
    EXHAUSTED = "the domain has no point left to run"


class Goal(ABC):
    """Its answers follow from the history alone, so a campaign can resume at any moment."""

    def __init__(self, history: History) -> None:
        self.history = history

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
    def fresh(self, round: Round) -> list[Run]:
        """The runs that count towards the round's size."""

    @abstractmethod
    def measured(self, round: Round) -> Round:
        """The round, closed, with what its fresh runs showed."""

    @abstractmethod
    def forecast(self) -> Forecast:
        """Of the runs that the goal will take."""

    @abstractmethod
    def outlook(self) -> str:
        """A sentence for whoever watches the campaign."""
