"""The course of a campaign: which run comes next, and when it is over. It makes no run itself."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np

from ..sampling.forecast import Forecast
from ..wording import counted
from .goal import BUDGET, EXHAUSTED, Goal, Verdict
from .records import Purpose, Round, Run


@dataclass(frozen=True)
class Status:
    """Where a campaign stands. Its `progress` function is told whenever a run or a fit ends."""

    succeeded: int
    failed: int
    running: int
    max_runs: int
    error: float  # the latest estimate from fresh runs, for the worst output; NaN before the first
    forecast: Forecast | None  # None unless the goal is a tolerance
    ended: tuple[Run, ...] = ()  # the runs that have ended since the last status
    outlook: str = ""  # the forecast or the answer so far, in words
    is_by_hand: bool = False  # so that what is `running` has only been asked for

    def __str__(self) -> str:
        unfinished = f"{self.running} {'pending' if self.is_by_hand else 'running'}"
        runs = f"{counted(self.succeeded, 'run')} done, {self.failed} failed, {unfinished}"
        measure = "relative error" if self.forecast and self.forecast.relative else "error"
        error = f"; {measure} {self.error:.1e}" if self.error >= 0 else ""
        return f"{runs}{error}. {self.outlook}".strip()


class Course:
    """All that it needs is in the journal, so any process can take it up."""

    def __init__(
        self, goal: Goal, max_runs: int, on_close: Callable[[], None] | None = None
    ) -> None:
        self.goal, self.history, self.max_runs = goal, goal.history, max_runs
        self._on_close = on_close
        self._planned: tuple[tuple[int, int], Iterator[tuple[np.ndarray, float]]] | None = None
        self._workers = 1
        self._last_round = 0  # one that would end the campaign, but for the runs still going

    def advance(self, running: Collection[int], workers: int, room: bool) -> Run | Verdict | None:
        """A run to make, if there is room for one; why to stop; or None, to wait for results.

        `running` has the numbers of the runs being made, and `workers` is how many go at once.
        """
        history, self._workers = self.history, workers
        while True:
            if not history.rounds or history.rounds[-1].until is not None:
                if verdict := self._verdict():
                    return verdict
                if not room:
                    return None
                history.journal.keep(self.goal.next_round(self._left, workers))
            round, lost = (
                history.rounds[-1],
                [r for r in history.unfinished if r.number not in running],
            )
            if len(self.goal.fresh(round)) < round.size:
                if room and (run := lost[0] if lost else self._new_run(round)):
                    return run
                if running or (not room and (lost or self._left > 0)):
                    return None
            if running and round.number == self._last_round:
                return None
            closed = self.goal.measured(round)
            # Slow runs may be the hard ones, so a round that would end the campaign waits for them.
            if running and self.goal.verdict([*history.rounds[:-1], closed]):
                self._last_round = round.number
                return None
            history.journal.keep(closed)
            if self._on_close:
                self._on_close()
            if self._was_idle(round):
                return EXHAUSTED

    def status(self, running: int, ended: tuple[Run, ...] = (), outlook: str = "") -> Status:
        forecast = self.goal.forecast()
        return Status(
            succeeded=len(self.history.succeeded),
            failed=len(self.history.failed),
            running=running,
            max_runs=self.max_runs,
            error=float(forecast.errors[-1]) if forecast and len(forecast.errors) else np.nan,
            forecast=forecast,
            ended=ended,
            outlook=outlook or self.goal.outlook(),
        )

    @property
    def _left(self) -> int:
        return self.max_runs - self.history.spent

    def _verdict(self) -> Verdict | None:
        """A goal is not reached while a run is unfinished, since it may be the hard one."""
        verdict = self.goal.verdict(self.history.rounds)
        if self.history.unfinished:
            return None if verdict and verdict.reached else verdict
        return verdict or (BUDGET if self._left <= 0 else None)

    def _was_idle(self, round: Round) -> bool:
        launched = any(run.round == round.number for run in self.history.runs)
        idle = not launched and len(self.history.succeeded) == round.seen
        return idle and round.purpose is not Purpose.TWIN and self._left > 0

    def _new_run(self, round: Round) -> Run | None:
        key = round.number, len(self.history.failed)  # after a failure, the rest may fail too
        if self._planned is None or self._planned[0] != key:
            self._planned = key, self._plan(round)
        if self._left > 0 and (planned := next(self._planned[1], None)):
            return self.history.journal.begin(planned[0], round.number, planned[1])
        return None

    def _plan(self, round: Round) -> Iterator[tuple[np.ndarray, float]]:
        """Points with their weights, chosen a batch at a time for as long as they are wanted."""
        while True:
            rng = np.random.default_rng([self.history.settings.seed, len(self.history.runs)])
            missing = max(round.size - len(self.goal.fresh(round)), 1)
            points, weights = self.goal.propose(round, missing + self._workers - 1, rng)
            if not len(points):
                return
            yield from zip(points, weights, strict=True)
