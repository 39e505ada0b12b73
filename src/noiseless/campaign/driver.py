"""The loop of a campaign: fit, choose points, run them, and see how the fit predicted them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..domains import Domain
from ..errors import InputError
from ..sampling.forecast import Forecast, rounding_floor
from ..sampling.pool import Pool
from ..sampling.suggestion import batch
from ..surrogate import Surrogate
from ..wording import counted
from .dispatch import Dispatcher
from .evidence import Evidence, working_part
from .policy import Policy, Verdict
from .records import Outcome, Purpose, Round, Run, points_of, values_of

HOPELESS = 10  # failures in a row that end a campaign in which no run has succeeded
_FAILING = 25  # and one in which some have


@dataclass(frozen=True)
class Status:
    """What a campaign's `progress` function is told, whenever a run or a fit ends."""

    succeeded: int
    failed: int
    running: int
    max_runs: int
    error: float  # the latest estimate from fresh runs, for the worst output; NaN before the first
    forecast: Forecast
    ended: tuple[Run, ...] = ()  # the runs that have ended since the last status

    def __str__(self) -> str:
        runs = (
            f"{counted(self.succeeded, 'run')} done, {self.failed} failed, {self.running} running"
        )
        return f"{runs}; error {self.error:.1e}. {self.forecast}" if self.error >= 0 else runs


class Driver:
    """All its state but the fitted models is in the journal, and those it can fit again."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        domain: Domain,
        policy: Policy,
        fit: Callable[[np.ndarray, np.ndarray], Surrogate],
        seed: int,
        progress: Callable[[Status], None] | None,
    ) -> None:
        self.dispatcher, self.journal = dispatcher, dispatcher.journal
        self.domain, self.policy, self.seed = domain, policy, seed
        self._fit, self._progress = fit, progress
        self._models: dict[int, Surrogate] = {}
        self._failures_in_a_row = 0

    def run(self) -> Verdict:
        verdict = None
        while verdict is None:
            rounds = self.journal.rounds
            if rounds and rounds[-1].until is None:
                verdict = self._play(rounds[-1])
            else:
                verdict = self.policy.verdict(rounds, len(self.usable)) or self._open_round()
        while self.dispatcher.flying:  # they are partly paid for, and the last fit can use them
            self._collect(block=True)
        if not self.usable:
            raise InputError(_hopeless(self.failed))
        return verdict

    @property
    def usable(self) -> list[Run]:
        return [run for run in self.journal.runs if run.succeeded]

    @property
    def failed(self) -> list[Run]:
        return [run for run in self.journal.runs if run.failed]

    def model(self, seen: int) -> Surrogate:
        """Of the first so many runs that succeeded. The latest two are remembered."""
        if seen not in self._models:
            runs = self.usable[:seen]
            latest = self._fit(self._points(runs), values_of(runs))
            self._models = {**dict([*self._models.items()][-1:]), seen: latest}
        return self._models[seen]

    def status(self, ended: tuple[Run, ...] = ()) -> Status:
        usable = self.usable
        rounding = rounding_floor(values_of(usable).reshape(len(usable), -1)) if usable else 0.0
        forecast = self.policy.forecast(self.journal.rounds, rounding)
        error = forecast.errors[-1] if len(forecast.errors) else np.nan
        counts = len(usable), len(self.failed), len(self.dispatcher.flying), self.policy.max_runs
        return Status(*counts, float(error), forecast, ended)

    @property
    def _spent(self) -> int:
        return sum(run.round > 0 for run in self.journal.runs)

    def _open_round(self) -> Verdict | None:
        usable, waiting = len(self.usable), any(run.outcome is None for run in self.journal.runs)
        if self._spent >= self.policy.max_runs and not waiting:
            return Verdict.BUDGET
        expected = np.max(self.model(usable).report.error) if usable else np.inf
        self.journal.keep(
            self.policy.next_round(self.journal.rounds, usable, self._spent, expected)
        )
        return None

    def _play(self, round: Round) -> Verdict | None:
        """Keeps the workers busy until the round has its fresh runs, and closes it."""
        evidence = None if round.purpose is Purpose.START else self._evidence(round)
        plan, failures = self._plan(round, evidence), len(self.failed)
        while len(self._fresh(round)) < round.size:
            if self._failures_in_a_row >= (_FAILING if self.usable else HOPELESS):
                return Verdict.FAILING
            if len(self.failed) > failures:  # the rest of the plan may lead the same way
                plan, failures = self._plan(round, evidence), len(self.failed)
            if self.dispatcher.has_room and (run := self._next_run(round, plan)):
                self.dispatcher.launch(run)
                self._collect(block=False)
            elif self.dispatcher.flying:
                self._collect(block=True)
            else:
                break
        self._close(round, evidence)
        launched = any(run.round == round.number for run in self.journal.runs)
        idle = not launched and len(self.usable) == round.seen and round.purpose is not Purpose.TWIN
        return Verdict.EXHAUSTED if idle and self._spent < self.policy.max_runs else None

    def _next_run(self, round: Round, plan: Iterator[tuple[np.ndarray, float]]) -> Run | None:
        """One that an earlier driver left unfinished, or else a new one."""
        for run in self.journal.runs:
            if run.outcome is None and run.number not in self.dispatcher.flying:
                return run
        if self._spent < self.policy.max_runs and (planned := next(plan, None)):
            return self.journal.begin(planned[0], round.number, planned[1])
        return None

    def _plan(self, round: Round, evidence: Evidence | None) -> Iterator[tuple[np.ndarray, float]]:
        """Points with their weights, chosen a batch at a time for as long as they are wanted."""
        while True:
            runs = self.journal.runs
            taken, rng = self._points(runs), np.random.default_rng([self.seed, len(runs)])
            wanted = max(round.size - len(self._fresh(round)), 1) + self.dispatcher.workers - 1
            weights = np.ones(wanted)
            if evidence is None:
                points = self._working_part(0).without(taken).points[:wanted]
            elif round.purpose is Purpose.CHECK:
                points, weights = evidence.draw(wanted, taken, rng)
            elif round.purpose is Purpose.TWIN:
                points = evidence.twins(wanted, taken, rng)
            else:
                unseen = self.usable[round.seen :] + [run for run in runs if run.outcome is None]
                pending, failed = self._points(unseen), self._points(self.failed)
                points = batch(evidence.model.fitted, wanted, pending, failed, self.domain, rng)
            if not len(points):
                return
            yield from zip(points, weights, strict=False)

    def _fresh(self, round: Round) -> list[Run]:
        """Checks and twins count only their own points; any unseen run serves other rounds."""
        unseen, own = self.usable[round.seen :], round.purpose in (Purpose.CHECK, Purpose.TWIN)
        return [run for run in unseen if run.round == round.number or not own]

    def _close(self, round: Round, evidence: Evidence | None) -> None:
        error = scatter = None
        if evidence and self._fresh(round):
            error = self._measure(round, evidence)
            # Slow runs may be the hard ones, so a check that would end it all waits for them.
            if round.purpose is Purpose.CHECK and self.policy.passes(error):
                while self.dispatcher.flying:
                    self._collect(block=True)
                error = self._measure(round, evidence)
        fresh, until = self._fresh(round), len(self.usable)
        if evidence and error is not None:
            error = np.maximum(error, evidence.least_error(self.model(until)))
            if round.purpose is Purpose.TWIN:
                scatter = evidence.scatter(self._points(fresh), values_of(fresh))
        self.journal.keep(
            replace(round, size=len(fresh), until=until, error=error, scatter=scatter)
        )
        self._tell()

    def _measure(self, round: Round, evidence: Evidence) -> np.ndarray:
        fresh = self._fresh(round)
        x, y = self._points(fresh), values_of(fresh)
        if round.purpose is Purpose.TWIN:
            # Twins are no test of the model. Its own estimate is good at a floor, within reason.
            last = next(each.error for each in self.journal.rounds[::-1] if each.error is not None)
            return np.clip(evidence.model.report.error, last / 3, last)
        if round.purpose is Purpose.CHECK:
            return evidence.sampled_error(x, y, np.array([run.weight for run in fresh]))
        return evidence.scaled_error(x, y)

    def _evidence(self, round: Round) -> Evidence:
        return Evidence(self.model(round.seen), self.domain, self._working_part(round.number))

    def _working_part(self, stream: int) -> Pool:
        rng = np.random.default_rng([self.seed, stream, 1])
        succeeded, failed = self._points(self.usable), self._points(self.failed)
        return working_part(self.domain, succeeded, failed, self.journal.width or 1, rng)

    def _collect(self, block: bool) -> None:
        numbers = self.dispatcher.collect(block)
        ended = tuple(run for run in self.journal.runs if run.outcome and run.number in numbers)
        for run in ended:
            self._failures_in_a_row = self._failures_in_a_row + 1 if run.failed else 0
        self._tell(ended)

    def _tell(self, ended: tuple[Run, ...] = ()) -> None:
        if self._progress:
            self._progress(self.status(ended))

    def _points(self, runs: list[Run]) -> np.ndarray:
        return points_of(runs, self.domain.dim)


def _hopeless(failed: list[Run]) -> str:
    last = failed[-1]
    outcome = last.outcome or Outcome()
    return (
        f"the simulator failed in every one of its {counted(len(failed), 'run')}. The last, run "
        f"{last.number} at {last.point.tolist()}: {outcome.failure}\n{outcome.log[-1500:]}"
    ).strip()
