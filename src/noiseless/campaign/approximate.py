"""Running to a tolerance: `approximate` for a Python function, `run_study` for a program."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import number, whole
from ..data.settings import Settings
from ..domains import Domain, as_domain
from ..errors import AccuracyWarning, InputError
from ..model.fitted import Fitted
from ..store import journal_study
from ..surrogate import Surrogate
from ..wording import counted, listed
from .dispatch import Dispatcher
from .driver import MOST_FAILURES_AT_START, Driver, Status
from .failures import GUESSED
from .goal import Verdict
from .history import History
from .journal import Journal
from .records import Run, values_of
from .simulator import Function, Simulator
from .tables import start_from
from .tolerance import Tolerance
from .workers import workers_of


def approximate(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    tol: float = 1e-6,
    max_runs: int = 500,
    *,
    relative: bool = False,
    outputs: Sequence[str] | None = None,
    journal: str | os.PathLike[str] | None = None,
    start: Any = None,
    executor: Any = None,
    workers: int | None = None,
    retry_failed: bool = False,
    version: str = "",
    failed: float | Sequence[float] = (),
    transform: str | Mapping[str, str] | Sequence[str] = "auto",
    bounds: Any = None,
    effort: str = "normal",
    seed: int = 0,
    progress: Callable[[Status], None] | None = None,
) -> Surrogate:
    """A surrogate of f, from as many runs as it takes to reach the tolerance.

    `report.converged` says whether fresh runs confirmed it, and `report.notes` why the runs ended.

    Args:
        f: Takes one point, shape (d,), and returns a number, a vector, or named values such as a
            dict. A run that raises an exception or returns NaN or a failure code is recorded as
            failed, and its surroundings are avoided.
        domain: A `Box` or its bounds, a `Normal`, the `Sphere`, or a `Cloud` of candidates.
        tol: The RMSE to reach over the domain, as a fraction of each output's standard deviation.
        max_runs: The most calls of f, counting failed ones and those already in the journal.
        relative: Makes `tol` the RMS of ln(prediction / truth), as in `report.relative_error`.
            An output that is zero or changes sign then ends the campaign, with a warning.
        outputs: Names for the values of f, or those to take if it names them itself.
        journal: A file in which each run is kept as it ends. The same call then resumes.
        start: Runs made earlier, as a pair (x, y) or the path of a table. They cost no budget.
        executor: Any `concurrent.futures.Executor`, or a Dask client. It is left open.
        workers: How many runs to keep going at once. With no executor they are threads, and by
            default f is called in this thread.
        retry_failed: Makes the journal's failed runs again.
        version: A label for f. A journal that was made under another is refused.
        failed: Output values that mark a failed run.
        transform: As for `fit`.
        bounds: As for `fit`.
        effort: As for `fit`.
        seed: Governs every random choice.
        progress: Called with a `Status` whenever a run or a fit ends.
    """
    if not callable(f):
        raise InputError(f"f must be a function of one point, not {f!r}")
    if outputs is not None:
        outputs = _names(outputs)
    settings = Settings(transform=transform, bounds=bounds, effort=effort, failed=failed, seed=seed)
    campaign = Campaign(as_domain(domain), tol, relative, max_runs, settings, progress)
    study = journal_study.of_function(campaign.domain, outputs, str(version))
    with workers_of(executor, workers) as pool, Journal(journal) as record:
        simulator = Function(f, outputs)
        history = campaign.resume(record, simulator, study, start, retry_failed)
        return campaign.run(history, Dispatcher(simulator, pool, record))


@dataclass(frozen=True)
class Campaign:
    """What is wanted of a simulator, whichever kind it is."""

    domain: Domain
    tol: float
    relative: bool
    max_runs: int
    settings: Settings
    progress: Callable[[Status], None] | None

    def __post_init__(self) -> None:
        """Bad arguments are refused before the first run, and not at the first fit."""
        number(self.tol, "tol")
        if not isinstance(self.relative, bool | np.bool_):
            raise InputError(f"relative must be True or False, not {self.relative!r}")
        whole(self.max_runs, "max_runs")
        self.domain.sample(1)  # a constraint that never holds shows here
        if not (self.progress is None or callable(self.progress)):
            raise InputError(f"progress must be a function of a status, not {self.progress!r}")

    def resume(
        self,
        journal: Journal,
        simulator: Simulator,
        study: journal_study.Record,
        start: Any,
        retry: bool,
    ) -> History:
        """Checks that the journal is this campaign's, and brings it up to date."""
        amended = journal.describe(study)
        history = History(journal, self.domain, self.settings, bool(self.relative))
        journal.measure_by(journal_study.of_measure(history.relative, self.settings))
        # Starting again after nothing but failures means that their cause has been seen to.
        gave_up = len(history.failed) >= min(MOST_FAILURES_AT_START, self.max_runs)
        if retry or amended or (gave_up and not history.succeeded):
            for run in history.failed:
                simulator.forget_failure(run)
            journal.reopen_failures()
        if start is not None:
            start_from(journal, start, self.domain.names)
        history.update()
        return history

    def run(self, history: History, dispatcher: Dispatcher) -> Surrogate:
        goal = Tolerance(history, float(self.tol))
        try:
            with dispatcher:
                verdict = Driver(goal, dispatcher, self.max_runs, self.progress).run()
            model = history.model()
        except InputError as error:
            raise _with_runs(error, history) from None
        if verdict is Verdict.SIGN:
            warnings.warn(goal.sign_in_words(), AccuracyWarning, stacklevel=3)
        fitted = _with_failures(model.fitted, history.failed)
        return Surrogate(replace(fitted, report=goal.reported(fitted.report, verdict)))


def _names(outputs: Any) -> tuple[str, ...]:
    names = (outputs,) if isinstance(outputs, str) or not np.iterable(outputs) else tuple(outputs)
    if not names or not all(isinstance(n, str) for n in names) or len(set(names)) < len(names):
        raise InputError(f"outputs must be distinct names, not {outputs!r}")
    return names


def _with_runs(error: InputError, history: History) -> InputError:
    """The error, saying where the runs that were paid for are. With no journal, it holds them."""
    runs, path = [run for run in history.journal.runs if run.succeeded], history.journal.path
    if not runs:
        return error
    place = path or "this error's `runs`, which start= takes"
    told = InputError(f"{str(error).rstrip('.')}. The runs so far are kept in {place}.")
    vars(told)["runs"] = history.points(runs), values_of(runs)
    return told


def _with_failures(fitted: Fitted, failed: list[Run]) -> Fitted:
    """As if the fit had been given these runs as NaN, so that `suggest` keeps away from them."""
    if not failed:
        return fitted
    reasons = Counter(run.outcome.failure for run in failed if run.outcome)
    for reason in reasons:
        if GUESSED in reason:
            message = f"{counted(reasons[reason], 'run')} counted as failed: {reason}."
            warnings.warn(message, AccuracyWarning, stacklevel=4)
    note = (
        f"{counted(len(failed), 'run')} failed ({listed(run.number for run in failed)}); the error "
        f"refers to the part of the domain where runs succeed. The commonest cause: "
        f"{reasons.most_common(1)[0][0]:.200}."
    )
    runs, report = fitted.runs, fitted.report
    blank = np.full((len(failed), len(runs.outputs)), np.nan)
    rows = runs.rows.max() + 1 + np.arange(len(failed))
    x, y = np.vstack([runs.x, *(run.point for run in failed)]), np.vstack([runs.y, blank])
    left_out = (*report.left_out, *rows.tolist())
    return replace(
        fitted,
        runs=replace(runs, x=x, y=y, rows=np.append(runs.rows, rows)),
        report=replace(report, left_out=left_out, notes=(note, *report.notes)),
        used=np.append(fitted.used, np.zeros(len(failed), bool)),
        held_out=np.vstack([fitted.held_out, blank]),
    )
