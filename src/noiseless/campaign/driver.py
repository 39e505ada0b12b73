"""Keeping a simulator's workers busy with the runs that a campaign's course asks for."""

from collections.abc import Callable

from .course import Course, Status
from .execution.dispatch import Dispatcher
from .goal import FAILING, Goal, Verdict
from .records import Run

MOST_FAILURES_AT_START = 10  # in a row, while no run has succeeded
_MOST_FAILURES = 25  # in a row, after that


class Driver:
    def __init__(
        self,
        goal: Goal,
        dispatcher: Dispatcher,
        max_runs: int,
        progress: Callable[[Status], None] | None,
    ) -> None:
        self.course, self.history = Course(goal, max_runs, self._tell), goal.history
        self.dispatcher, self._progress = dispatcher, progress
        self._failures_in_a_row = 0

    def run(self) -> Verdict:
        dispatcher = self.dispatcher
        while not isinstance(step := self._next(), Verdict):
            if step:
                dispatcher.launch(step)
            self._collect(block=step is None)
        while dispatcher.running:  # they are partly paid for, and the last fit can use them
            self._collect(block=True)
        return step

    def _next(self) -> Run | Verdict | None:
        most = _MOST_FAILURES if self.history.succeeded else MOST_FAILURES_AT_START
        if self._failures_in_a_row >= most:
            return FAILING
        dispatcher = self.dispatcher
        return self.course.advance(
            dispatcher.running, dispatcher.workers.count, dispatcher.has_room
        )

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
        if self.dispatcher.workers.are_absent:
            return self._progress(self.course.status(0, ended, "Waiting for workers."))
        unfinished = {run.number for run in self.history.unfinished}
        self._progress(self.course.status(len(unfinished & self.dispatcher.running.keys()), ended))
