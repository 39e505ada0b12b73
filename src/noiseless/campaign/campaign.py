"""A campaign from start to end, whatever its goal and whichever kind its simulator is."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypedDict, Unpack

import numpy as np

from ..arguments import whole
from ..data.coding import decode
from ..domains import Domain, as_domain
from ..errors import InputError, warn
from ..model.fitted import Fitted
from ..runs.settings import Settings
from ..surrogate import Surrogate
from ..waiting import progress_display, unseen
from ..wording import counted, listed
from .cheap import with_cheap
from .course import Status
from .driver import MOST_FAILURES_AT_START, Driver
from .execution.dispatch import Dispatcher
from .execution.function import Function, Simulator
from .execution.workers import workers_of
from .goal import Goal, Result, Verdict
from .history import History
from .journal import identity
from .journal.journal import Journal
from .records import GUESSED, Outcome, Run, values_of
from .tables import start_from

Watcher = Callable[[Status], None] | bool | None

ENDLESS = 10**6  # runs, where there is no budget

_OF_THE_FIT = ("transform", "bounds", "effort", "failed", "seed")


class Options(TypedDict, total=False):
    """What every campaign on a Python function takes, as keywords.

    Attributes:
        outputs: Names for the values of f, or those to take if it names them itself.
        gradients: Whether f returns a pair: its values, and their gradients as (d,) or (m, d),
            with NaN where one is not known.
        journal: A file in which each run is kept as it ends. The same call then resumes.
        start: Runs made earlier, as a pair (x, y) or the path of a table. They cost no budget.
        cheap: A cheaper model of the same outputs, as for `fit`; or the path of its table or file.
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
        progress: Called with a `Status` whenever a run or a fit ends. By default a terminal or a
            notebook shows that, and False turns it off.
    """

    outputs: Sequence[str] | None
    gradients: bool
    journal: str | os.PathLike[str] | None
    start: Any
    cheap: Any
    executor: Any
    workers: int | None
    retry_failed: bool
    version: str
    failed: float | Sequence[float]
    transform: str | Mapping[str, str] | Sequence[str]
    bounds: Any
    effort: str
    seed: int
    progress: Watcher


def run_campaign(
    goal: Callable[[History], Goal[Result]],
    f: Callable[[np.ndarray], Any],
    domain: Any,
    max_runs: int,
    **options: Unpack[Options],
) -> Result:
    """Runs a Python function for a goal."""
    if unknown := [key for key in options if key not in Options.__annotations__]:
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    if not callable(f):
        raise InputError(f"f must be a function of one point, not {f!r}")
    given: dict[str, Any] = dict(options)
    outputs = None if given.get("outputs") is None else names_of(given["outputs"])
    if not isinstance(gradients := given.get("gradients", False), bool | np.bool_):
        raise InputError(f"gradients must be True or False, not {gradients!r:.80}")
    domain = as_domain(domain)
    settings = with_cheap(settings_of(given), given.get("cheap"), domain, outputs)
    campaign = Brief(goal, domain, max_runs, settings, given.get("progress"))
    study = identity.of_function(campaign.domain, outputs, str(given.get("version", "")))
    with (
        workers_of(given.get("executor"), given.get("workers")) as pool,
        Journal(given.get("journal")) as journal,
    ):
        simulator = Function(f, outputs, campaign.domain.names if gradients else ())
        retry = given.get("retry_failed", False)
        resumed = campaign.resume(journal, simulator, study, given.get("start"), retry)
        return campaign.run(resumed, Dispatcher(simulator, pool, journal))


@dataclass(frozen=True)
class Brief(Generic[Result]):
    """What is wanted of a simulator."""

    goal: Callable[[History], Goal[Result]]
    domain: Domain
    max_runs: int
    settings: Settings
    progress: Watcher = None

    def __post_init__(self) -> None:
        """Bad arguments are refused before the first run, and not at the first fit."""
        whole(self.max_runs, "max_runs")
        self.domain.sample(1)  # a constraint that never holds shows here
        if not (isinstance(self.progress, bool | None) or callable(self.progress)):
            raise InputError(f"progress must be a function of a status, not {self.progress!r}")

    def resume(
        self,
        journal: Journal,
        simulator: Simulator | None,
        study: identity.Record,
        start: Any,
        retry: bool,
    ) -> Goal[Result]:
        """Checks that the journal is this simulator's, and brings it up to date.

        With no simulator, the user makes the runs.
        """
        amended = journal.describe(study)
        history = History(journal, self.domain, self.settings)
        # Starting again after nothing but failures means that their cause has been seen to.
        gave_up = len(history.failed) >= min(MOST_FAILURES_AT_START, self.max_runs)
        if simulator and (retry or amended or (gave_up and not history.succeeded)):
            for run in history.failed:
                simulator.forget_failure(run)
            journal.reopen_failures()
        if start is not None:
            start_from(journal, start, self.domain.names)
        history.update()
        goal = self.goal(history)
        journal.measure_by(identity.of_measure(goal.identity, self.settings))
        return goal

    def bind(self, goal: Goal[Result], study: identity.Record) -> None:
        """To its journal as that now stands, which another process may have written to."""
        journal = goal.history.journal
        journal.describe(study)
        goal.history.update()
        journal.measure_by(identity.of_measure(goal.identity, self.settings))

    def run(self, goal: Goal[Result], dispatcher: Dispatcher) -> Result:
        history, own = goal.history, self.progress if callable(self.progress) else None
        with progress_display("Starting", self.progress in (None, True)) as display:

            def show(status: Status) -> None:
                display(str(status), (status.succeeded + status.failed) / status.max_runs)

            watcher = own if own or display is unseen else show
            try:
                with dispatcher:
                    verdict = Driver(goal, dispatcher, self.max_runs, watcher).run()
                if not history.succeeded:
                    raise InputError(_all_failed(history.failed, history.journal))
                return self.concluded(goal, verdict)
            except InputError as error:
                raise _with_runs(error, history) from None

    def concluded(self, goal: Goal[Result], verdict: Verdict) -> Result:
        model = Surrogate(_with_failures(goal.model().fitted, goal.history.failed))
        return goal.result(model, verdict)


def settings_of(given: Mapping[str, Any]) -> Settings:
    return Settings(**{key: given[key] for key in _OF_THE_FIT if key in given})


def names_of(outputs: Any) -> tuple[str, ...]:
    names = (outputs,) if isinstance(outputs, str) or not np.iterable(outputs) else tuple(outputs)
    if not names or not all(isinstance(n, str) for n in names) or len(set(names)) < len(names):
        raise InputError(f"outputs must be distinct names, not {outputs!r}")
    return names


def _all_failed(failed: list[Run], journal: Journal) -> str:
    last = failed[-1]
    outcome = last.outcome or Outcome()
    return (
        f"the simulator failed in every one of its {counted(len(failed), 'run')}. The last, run "
        f"{last.number} at {journal.given(last).tolist()}: {outcome.failure}\n{outcome.log[-1500:]}"
    ).strip()


def _with_runs(error: InputError, history: History) -> InputError:
    """The error, saying where the runs that were paid for are. With no journal, it holds them."""
    runs, path = [run for run in history.journal.runs if run.succeeded], history.journal.path
    if not runs:
        return error
    place = path or "this error's `runs`, which start= takes"
    told = InputError(f"{str(error).rstrip('.')}. The runs so far are kept in {place}.")
    vars(told)["runs"] = decode(history.points(runs), history.domain.kinds), values_of(runs)
    return told


def _with_failures(fitted: Fitted, failed: list[Run]) -> Fitted:
    """As if the fit had been given these runs as NaN, so that `suggest` keeps away from them."""
    if not failed:
        return fitted
    reasons = Counter(run.outcome.failure for run in failed if run.outcome)
    for reason in reasons:
        if GUESSED in reason:
            message = f"{counted(reasons[reason], 'run')} counted as failed: {reason}."
            warn(message)
    note = (
        f"{counted(len(failed), 'run')} failed ({listed(run.number for run in failed)}); the error "
        f"refers to the part of the domain where runs succeed. The commonest cause: "
        f"{reasons.most_common(1)[0][0]:.200}."
    )
    runs, report = fitted.runs, fitted.report
    blank = np.full((len(failed), len(runs.outputs)), np.nan)
    runs = runs.followed_by(np.array([run.point for run in failed]), blank)
    left_out = (*report.left_out, *runs.rows[-len(failed) :].tolist())
    return replace(
        fitted,
        runs=runs,
        report=replace(report, left_out=left_out, notes=(note, *report.notes)),
        used=np.append(fitted.used, np.zeros(len(failed), bool)),
        held_out=np.vstack([fitted.held_out, blank]),
    )
