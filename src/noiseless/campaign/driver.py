"""The loop of a campaign: it keeps the workers busy with the points that a goal proposes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..sampling.forecast import Forecast
from ..wording import counted
from .execution.dispatch import Dispatcher
from .goal import BUDGET, EXHAUSTED, FAILING, Goal, Verdict
from .journal.journal import Journal
from .records import Outcome, Purpose, Round, Run

MOST_FAILURES_AT_START = 10  # in a row, while no run has succeeded
_MOST_FAILURES = 25  # in a row, after that


@dataclass(frozen=True)
class Status:
    """What a campaign's `progress` function is told, whenever a run or a fit ends."""

    succeeded: int
    failed: int
    running: int
    max_runs: int
    error: float  # the latest estimate from fresh runs, for the worst output; NaN before the first
    forecast: Forecast | None  # None unless the goal is a tolerance
    ended: tuple[Run, ...] = ()  # the runs that have ended since the last status
    outlook: str = ""  # the forecast or the answer so far, in words

    def __str__(self) -> str:
        runs = (
            f"{counted(self.succeeded, 'run')} done, {self.failed} failed, {self.running} running"
        )
        measure = "relative error" if self.forecast and self.forecast.relative else "error"
        error = f"; {measure} {self.error:.1e}" if self.error >= 0 else ""
        return f"{runs}{error}. {self.outlook}".strip()


class Driver:
    """All its state is in the journal."""

    def __init__(
        self,
        goal: Goal,
        dispatcher: Dispatcher,
        max_runs: int,
        progress: Callable[[Status], None] | None,
    ) -> None:
        self.goal, self.history, self.journal = goal, goal.history, goal.history.journal
        self.dispatcher, self.max_runs, self._progress = dispatcher, max_runs, progress
        self._failures_in_a_row = 0

    def run(self) -> Verdict:
        verdict = None
        while verdict is None:
            rounds = self.history.rounds
            if rounds and rounds[-1].until is None:
                verdict = self._run_round(rounds[-1])
            else:
                verdict = self._verdict() or self._open_round()
        self._finish_runs()  # they are partly paid for, and the last fit can use them
        if not self.history.succeeded:
            raise InputError(_all_failed(self.history.failed, self.journal))
        return verdict

    @property
    def _budget_left(self) -> int:
        return self.max_runs - self.history.spent

    def _verdict(self) -> Verdict | None:
        """A goal is not reached while a run that an earlier driver began, and may be the hard one,
        is unfinished.
        """
        verdict = self.goal.verdict(self.history.rounds)
        return None if verdict and verdict.reached and self.history.unfinished else verdict

    def _open_round(self) -> Verdict | None:
        if self._budget_left <= 0 and not self.history.unfinished:
            return BUDGET
        self.journal.keep(self.goal.next_round(self._budget_left, self.dispatcher.workers.count))
        return None

    def _run_round(self, round: Round) -> Verdict | None:
        """Keeps the workers busy until the round has its fresh runs, and closes it."""
        history = self.history
        plan, failures = self._plan(round), len(history.failed)
        while self._is_open(round) and len(self.goal.fresh(round)) < round.size:
            most = _MOST_FAILURES if history.succeeded else MOST_FAILURES_AT_START
            if self._failures_in_a_row >= most:
                return FAILING
            if len(history.failed) > failures:  # the rest of the plan may lead the same way
                plan, failures = self._plan(round), len(history.failed)
            if self.dispatcher.has_room and (run := self._next_run(round, plan)):
                self.dispatcher.launch(run)
                self._collect(block=False)
            elif self.dispatcher.running:
                self._collect(block=True)
            else:
                break
        if not self._is_open(round):
            return None
        self._close(round)
        launched = any(run.round == round.number for run in history.runs)
        idle = not launched and len(history.succeeded) == round.seen
        exhausted = idle and round.purpose is not Purpose.TWIN and self._budget_left > 0
        return EXHAUSTED if exhausted else None

    def _is_open(self, round: Round) -> bool:
        """The journal voids a round if a run that its model saw turns out to have failed."""
        return self.history.rounds[round.number - 1].until is None

    def _next_run(self, round: Round, plan: Iterator[tuple[np.ndarray, float]]) -> Run | None:
        """One that was lost or that an earlier driver left unfinished, or else a new one."""
        for run in self.history.unfinished:
            if run.number not in self.dispatcher.running:
                return run
        if self._budget_left > 0 and (planned := next(plan, None)):
            return self.journal.begin(planned[0], round.number, planned[1])
        return None

    def _plan(self, round: Round) -> Iterator[tuple[np.ndarray, float]]:
        """Points with their weights, chosen a batch at a time for as long as they are wanted."""
        while True:
            rng = np.random.default_rng([self.history.settings.seed, len(self.history.runs)])
            missing = max(round.size - len(self.goal.fresh(round)), 1)
            spare = self.dispatcher.workers.count - 1
            points, weights = self.goal.propose(round, missing + spare, rng)
            if not len(points):
                return
            yield from zip(points, weights, strict=True)

    def _close(self, round: Round) -> None:
        closed = self.goal.measured(round)
        # Slow runs may be the hard ones, so a round that would end the campaign waits for them.
        if self.dispatcher.running and self.goal.verdict([*self.history.rounds[:-1], closed]):
            self._finish_runs()
            if not self._is_open(round):
                return
            closed = self.goal.measured(round)
        self.journal.keep(closed)
        self._tell()

    def _finish_runs(self) -> None:
        while self.dispatcher.running:
            self._collect(block=True)

    def _collect(self, block: bool) -> None:
        numbers = self.dispatcher.collect(block)
        self.history.update()
        ended = tuple(run for run in self.history.runs if run.outcome and run.number in numbers)
        for run in ended:
            self._failures_in_a_row = self._failures_in_a_row + 1 if run.failed else 0
        self._tell(ended)

    def _tell(self, ended: tuple[Run, ...] = ()) -> None:
        if not self._progress:
            return
        forecast, waiting = self.goal.forecast(), self.dispatcher.workers.are_absent
        unfinished = {run.number for run in self.history.unfinished}
        status = Status(
            succeeded=len(self.history.succeeded),
            failed=len(self.history.failed),
            running=0 if waiting else len(unfinished & self.dispatcher.running.keys()),
            max_runs=self.max_runs,
            error=float(forecast.errors[-1]) if forecast and len(forecast.errors) else np.nan,
            forecast=forecast,
            ended=ended,
            outlook="Waiting for workers." if waiting else self.goal.outlook(),
        )
        self._progress(status)


def _all_failed(failed: list[Run], journal: Journal) -> str:
    last = failed[-1]
    outcome = last.outcome or Outcome()
    return (
        f"the simulator failed in every one of its {counted(len(failed), 'run')}. The last, run "
        f"{last.number} at {journal.given(last).tolist()}: {outcome.failure}\n{outcome.log[-1500:]}"
    ).strip()
