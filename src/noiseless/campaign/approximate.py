"""Running to a tolerance: `approximate` for a Python function, `run_study` for a program."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import number, whole
from ..data.settings import Settings
from ..domains import Domain, as_domain
from ..errors import InputError
from ..model.fitted import Fitted
from ..store import journal_study
from ..surrogate import Surrogate, fit
from ..wording import counted, listed
from .dispatch import Dispatcher, workforce
from .driver import HOPELESS, Driver, Status
from .journal import Journal
from .policy import Policy, Verdict
from .records import Purpose
from .simulator import Function, Simulator
from .tables import start_from


def approximate(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    tol: float = 1e-6,
    max_runs: int = 500,
    *,
    journal: str | os.PathLike[str] | None = None,
    start: Any = None,
    executor: Any = None,
    workers: int | None = None,
    retry_failed: bool = False,
    version: str = "",
    effort: str = "normal",
    seed: int = 0,
    progress: Callable[[Status], None] | None = None,
) -> Surrogate:
    """A surrogate of f, from as many runs as it takes to reach the tolerance.

    `report.converged` says whether fresh runs confirmed it, and `report.notes` why the runs ended.

    Args:
        f: Takes one point, shape (d,), and returns a number or a vector. A run that raises an
            exception or returns NaN is recorded as failed, and its surroundings are avoided.
        domain: A `Box` or its bounds, a `Normal`, the `Sphere`, or a `Cloud` of candidates.
        tol: The RMSE to reach over the domain, as a fraction of each output's standard deviation.
        max_runs: The most calls of f, counting failed ones and those already in the journal.
        journal: A file in which each run is kept as it ends. The same call then resumes.
        start: Runs made earlier, as a pair (x, y) or the path of a table. They cost no budget.
        executor: Any `concurrent.futures.Executor`, or a Dask client. It is left open.
        workers: How many runs to keep going at once. With no executor they are threads, and by
            default f is called in this thread.
        retry_failed: Makes the journal's failed runs again.
        version: A label for f. A journal that was made under another is refused.
        effort: As for `fit`.
        seed: Governs every random choice.
        progress: Called with a `Status` whenever a run or a fit ends.
    """
    if not callable(f):
        raise InputError(f"f must be a function of one point, not {f!r}")
    campaign = Campaign(as_domain(domain), None, tol, max_runs, effort, seed, progress)
    with workforce(executor, workers) as (executor, workers), Journal(journal) as record:
        simulator = Function(f)
        study = journal_study.of_function(campaign.domain, None, str(version))
        campaign.prepare(record, simulator, study, start, retry_failed)
        return campaign.conduct(Dispatcher(simulator, executor, workers, record))


@dataclass(frozen=True)
class Campaign:
    """What is wanted of a simulator, whichever kind it is."""

    domain: Domain
    outputs: Sequence[str] | None
    tol: float
    max_runs: int
    effort: str
    seed: int
    progress: Callable[[Status], None] | None

    def __post_init__(self) -> None:
        """Bad arguments are refused before the first run, and not at the first fit."""
        number(self.tol, "tol")
        whole(self.max_runs, "max_runs")
        Settings(effort=self.effort, seed=self.seed)
        self.domain.sample(1)  # a constraint that never holds shows here
        if not (self.progress is None or callable(self.progress)):
            raise InputError(f"progress must be a function of a status, not {self.progress!r}")

    def prepare(
        self,
        journal: Journal,
        simulator: Simulator,
        study: journal_study.Record,
        start: Any,
        retry: bool,
    ) -> None:
        """Checks that the journal is this campaign's, and brings it up to date."""
        amended = journal.describe(study)
        failures = [run for run in journal.runs if run.failed]
        # Starting again after nothing but failures means that their cause has been seen to.
        hopeless = len(failures) >= min(HOPELESS, self.max_runs)
        if retry or amended or (hopeless and not any(run.succeeded for run in journal.runs)):
            for run in failures:
                simulator.forget_failure(run.number)
            journal.reopen_failures()
        if start is not None:
            start_from(journal, start, self.domain.names, self.outputs)

    def conduct(self, dispatcher: Dispatcher) -> Surrogate:
        policy = Policy(float(self.tol), self.max_runs, self.domain.dim, dispatcher.workers)
        driver = Driver(dispatcher, self.domain, policy, self._fit, self.seed, self.progress)
        with dispatcher:
            verdict = driver.run()
        return _reported(driver, verdict)

    def _fit(self, x: np.ndarray, y: np.ndarray) -> Surrogate:
        names: dict[str, Any] = {"inputs": self.domain.names, "outputs": self.outputs}
        return fit(x, y, domain=self.domain, effort=self.effort, seed=self.seed, **names)


def _reported(driver: Driver, verdict: Verdict) -> Surrogate:
    """The fit to all the runs, with what the campaign knows of it."""
    fitted, rounds = driver.model(len(driver.usable)).fitted, driver.journal.rounds
    report, converged = fitted.report, verdict is Verdict.CONVERGED
    notes = [f"Stopped because {verdict.value}."]
    if rounds and rounds[-1].purpose is Purpose.CHECK and (error := rounds[-1].error) is not None:
        ends = np.cumsum([len(account.outputs) for account in report.accounts])
        pairs = zip(report.accounts, np.split(error, ends[:-1]), strict=True)
        report = replace(report, accounts=tuple(replace(each, error=part) for each, part in pairs))
        notes[0] += " The error above was measured on fresh runs, just before the last fit."
    if not converged:
        notes.append(str(driver.status().forecast))
    if failed := driver.failed:
        notes.append(
            f"{counted(len(failed), 'run')} failed ({listed(run.number for run in failed)}); the "
            f"error refers to the part of the domain where runs succeed."
        )
    report = replace(report, converged=converged, notes=(*notes, *report.notes))
    return Surrogate(_with_failures(replace(fitted, report=report), [run.point for run in failed]))


def _with_failures(fitted: Fitted, points: list[np.ndarray]) -> Fitted:
    """As if the fit had been given these runs as NaN, so that `suggest` keeps away from them."""
    if not points:
        return fitted
    runs, report = fitted.runs, fitted.report
    blank = np.full((len(points), len(runs.outputs)), np.nan)
    rows = runs.rows.max() + 1 + np.arange(len(points))
    x, y = np.vstack([runs.x, *points]), np.vstack([runs.y, blank])
    return replace(
        fitted,
        runs=replace(runs, x=x, y=y, rows=np.append(runs.rows, rows)),
        report=replace(report, left_out=(*report.left_out, *rows.tolist())),
        used=np.append(fitted.used, np.zeros(len(points), bool)),
        held_out=np.vstack([fitted.held_out, blank]),
    )
