"""The goal of a front: the runs that no other beats in every objective."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....compute.threads import serial_blas
from ....errors import warn
from ....questions.optimum.front import Front
from ....questions.optimum.objective import ConstrainedObjective, costs_of
from ....questions.optimum.result import Optimum
from ....questions.optimum.volume import undominated
from ....surrogate import Surrogate
from ...goal import EXHAUSTED, Goal, Verdict
from ...history import History
from ...records import Purpose, Round
from ..acquisition import Move
from ..aim import Aim
from ..goal import HOPELESS, INFEASIBLE, is_tested, unsteered
from .acquisition import FrontAcquisition

_ROUNDING = 1e-15

COMPLETE = Verdict("no run is expected to add more than the tolerance to the front", reached=True)


class FrontGoal(Goal[Front]):
    """Each round is one run, where the front is expected to gain most. When none promises enough,
    runs at the extremes and in the widest gaps test the model.
    """

    def __init__(self, history: History, aim: Aim) -> None:
        super().__init__(history, aim.tol)
        self.aim = aim
        self._latest: tuple[tuple[int, int], FrontAcquisition, Move] | None = None

    @property
    def identity(self) -> dict[str, Any]:
        return self.aim.identity

    @property
    def _problems(self) -> list[ConstrainedObjective]:
        return self.aim.on(self.history.outputs)

    @property
    def _needs_spreading(self) -> bool:
        history = self.history
        return len(history.succeeded) < history.domain.free_dim + 3 or not history.eligible.any()

    def verdict(self, rounds: list[Round]) -> Verdict | None:
        return self._settled() if is_tested(rounds, self.history.domain) else None

    def _settled(self) -> Verdict | None:
        acquisition, move = self._acquisition()
        if acquisition.is_feasible:
            return COMPLETE if move.gain <= self.tol else None
        return INFEASIBLE if move.gain < HOPELESS else None

    def next_round(self, left: int, workers: int) -> Round:
        number, usable = len(self.history.rounds) + 1, len(self.history.succeeded)
        if usable:  # outputs that do not suit are refused after one run
            self.aim.on(self.history.outputs)
        if self._needs_spreading:
            return Round(number, Purpose.START, usable, 1)
        step = "test" if self._settled() else "explore"
        return Round(number, Purpose.REFINE, usable, 1, figures={"step": step})

    def propose(
        self, round: Round, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        history, step, point = self.history, round.figures.get("step"), None
        if step == "explore":
            (acquisition, move), pending = self._acquisition(), history.points(history.unfinished)
            with serial_blas():
                point = (acquisition.exploration(pending) if len(pending) else move).point
        points = unsteered(history, step) if point is None else point[None]
        return points, np.ones(len(points))

    def model(self) -> Surrogate:
        """The answer does not rest on it, and a wider search would cost more than all the rest."""
        return self.history.model(effort="" if self.history.settings.effort == "high" else "low")

    @property
    def _on_front(self) -> np.ndarray:
        problems, y = self._problems, self.history.values
        met = np.flatnonzero(self.history.eligible & (problems[0].excess(y) <= 0).all(axis=1))
        if not len(front := met[undominated(costs_of(problems, y[met]))]):
            return front
        # A cost at the rounding of the front's others is zero, as cos(pi / 2) is, and no gain.
        sizes = np.abs(costs := costs_of(problems, y[front]))
        is_zero = sizes < _ROUNDING * np.quantile(sizes, 0.75, axis=0, method="lower")
        return front[undominated(np.where(is_zero, 0, costs))]

    def outlook(self) -> str:
        if not self.history.succeeded:
            return ""
        count = len(self._on_front)
        return f"The front has {count} of them." if count else "No run has met the limits yet."

    def result(self, model: Surrogate, verdict: Verdict) -> Front:
        history, problems, y, rows = (
            self.history,
            self._problems,
            self.history.values,
            self._on_front,
        )
        if verdict is EXHAUSTED and len(rows):
            verdict = replace(verdict, reached=True)
        table, sure = model.fitted.runs, np.ones(len(problems[0].limits))
        designs = tuple(
            Optimum(table, problems[0], history.succeeded[k].point, np.tile(y[k], (3, 1)), sure)
            for k in rows
        )
        gain, notes = np.nan, [f"Stopped because {verdict.reason}."]
        if not designs:
            warn(f"No run met the limits. {notes[0]}")
        elif not self._needs_spreading:
            gain = self._acquisition()[0].left_to_gain
            notes.append(
                f"By the model, further runs could add about {100 * gain:.2g}% to the volume that "
                f"these dominate, and the best next one {100 * self._acquisition()[1].gain:.1g}%."
            )
        others = np.delete(y, rows, axis=0)[:, [each.column for each in problems]]
        front = Front(table, tuple(problems), designs, tuple(notes), gain, others)
        return self.concluded(front, model, verdict)

    def _acquisition(self) -> tuple[FrontAcquisition, Move]:
        """From all the runs that have ended, with the move that ignores any others."""
        key = len(self.history.succeeded), len(self.history.failed)
        if self._latest is None or self._latest[0] != key:
            acquisition = FrontAcquisition.of(self.history, self._problems)
            with serial_blas():
                self._latest = key, acquisition, acquisition.exploration(acquisition.x[:0])
        return self._latest[1:]
