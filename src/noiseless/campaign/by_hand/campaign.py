"""A campaign that is asked for points, and told their results."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ...arguments import whole
from ...data.coding import decode
from ...domains import Domain, as_domain, default_names
from ...errors import InputError
from ...runs.runs import Runs
from ...runs.screening import within_bounds
from ...waiting import progress_display
from ..campaign import ENDLESS, Brief, names_of, settings_of
from ..cheap import with_cheap
from ..course import Course, Status
from ..goal import Verdict
from ..history import History
from ..journal import identity
from ..journal.journal import Journal
from ..records import Run
from ..study.study import Study, read_study
from .keywords import pursuit_by_keywords
from .matching import news_in, pending_among
from .results import Told, points_in

UNFINISHED = Verdict("the answer so far was asked for")

_MOST_ASKED = 1000


class Campaign:
    """A campaign whose runs you make: `ask` for points, and `tell` what they gave, until `done`.

    With a journal it keeps all its state there, so the same call in another process goes on.

    Args:
        domain: As for `approximate`.
        journal: The file of its runs. With none, they are lost when this object is.
        max_runs: The most points to ask for in all.
        outputs: The names of the results. By default the first that are told set them.
        start: Runs made earlier, as for `approximate`.
        goal: The keys of a study file's [goal]: `minimize` or `maximize`, with `subject_to`,
            `noise` and `risk`; `probability`, with `above` or `below`; or `calibrate`, with `sigma`
            or `covariance`. `tol` goes with any, and alone, or with `relative`, asks for a
            surrogate. `cheap`, `failed`, `transform`, `bounds`, `effort`, `seed` and `version` are
            as in `Options`.
    """

    def __init__(
        self,
        domain: Any,
        *,
        journal: str | os.PathLike[str] | None = None,
        max_runs: int | None = None,
        outputs: Sequence[str] | None = None,
        start: Any = None,
        **goal: Any,
    ) -> None:
        domain, names = as_domain(domain), None if outputs is None else names_of(outputs)
        cheap, version = goal.pop("cheap", None), str(goal.pop("version", ""))
        settings = settings_of(goal)
        keywords = {key: goal[key] for key in goal if key not in vars(settings)}
        self._pursuit = lambda outputs: pursuit_by_keywords(domain, outputs, **keywords)
        self._named = [
            name
            for key in ("minimize", "maximize", "probability")
            if isinstance(name := keywords.get(key), str)
        ]
        if names is None and journal is not None and os.path.isfile(journal):
            with Journal(journal, read_only=True) as earlier:
                names = earlier.study.get("outputs")
        budget = ENDLESS if max_runs is None else max_runs
        brief = Brief(
            self._pursuit(names), domain, budget, with_cheap(settings, cheap, domain, names)
        )
        self._begin(brief, identity.of_function(domain, names, version), journal, start)

    @classmethod
    def of_study(cls, study: str | os.PathLike[str] | Study) -> Self:
        """That of a study file, which need have no command."""
        study, campaign = study if isinstance(study, Study) else read_study(study), cls.__new__(cls)
        brief = study.brief()
        campaign._pursuit, campaign._named = lambda outputs: brief.goal, []
        campaign._begin(brief, study.identity, study.journal, study.start)
        return campaign

    def _begin(self, brief: Brief[Any], study: identity.Record, path: Any, start: Any) -> None:
        self._brief, self._study = brief, study
        self._ending: tuple[int, Verdict] | None = None  # with how many runs there were then
        self._journal = Journal(path)
        with self._journal if path is not None else nullcontext():
            self._goal = brief.resume(self._journal, None, study, start, retry=False)

    @property
    def domain(self) -> Domain:
        return self._brief.domain

    @property
    def pending(self) -> np.ndarray:
        """The points that were asked for, and have been neither told nor withdrawn."""
        with self._opened() as history:
            return self._given(history.unfinished)

    @property
    def done(self) -> bool:
        """Whether it has its answer, or has spent its budget. `result` says which."""
        with self._opened():
            return self._verdict() is not None

    @property
    def status(self) -> Status:
        """Where it stands, and whether to go on. Pending points count as running."""
        with self._opened() as history:
            verdict, pending = self._verdict(), len(history.unfinished)
            outlook = self._goal.outlook() if history.rounds else ""
            advice = "Tell the pending runs, or ask for more." if pending else "Ask for more runs."
            advice = f"It is done, because {verdict.reason}." if verdict else advice
            status = self._course().status(pending, outlook=f"{outlook} {advice}".strip())
            return replace(status, is_by_hand=True)

    def ask(self, n: int = 1) -> np.ndarray:
        """n points to run, (n, d), chosen as a batch and with those that are pending in mind.

        There are fewer at the end of the budget. There are none if it is `done`, or would be but
        for the points that are pending.
        """
        if whole(n, "n") > _MOST_ASKED:
            raise InputError(f"n must be at most {_MOST_ASKED:,}, not {n:,}")
        with self._opened() as history, progress_display("Choosing points"):
            course, runs = self._course(), list[Run]()
            while len(runs) < n and isinstance(step := self._advance(course, n, True), Run):
                runs.append(step)
                history.update()
            return self._given(runs)

    def tell(self, x: Any, y: Any = None) -> int:
        """Records runs, asked for or not, and returns how many were news. It takes all or none.

        y has a row for each point, or is a dict by output, with NaN where a run failed. With no y,
        x is a table or its path, with the outputs beside the inputs. Inputs may have been rounded,
        and are kept as they are told. Telling a run again changes nothing.
        """
        with self._opened() as history:
            news, outputs = self._news(history, x, y)
            history.journal.record(news, outputs)
            history.update()
            return len(news)

    def untold(self, x: Any, y: Any = None) -> int:
        """How many of these runs `tell` would take for news."""
        with self._opened() as history:
            return len(self._news(history, x, y)[0])

    def withdraw(self, x: Any = None) -> int:
        """Forgets these pending points, or all, and returns how many. They cost no budget."""
        with self._opened() as history:
            runs = history.unfinished
            if x is not None:
                points, places = points_in(x, self.domain)
                found = pending_among(points, runs, self.domain)
                if odd := [place for row, place in enumerate(places) if row not in found]:
                    raise InputError(f"{odd[0]} is no pending point, so none was withdrawn")
                runs = list(found.values())
            history.journal.withdraw(runs)
            return len(runs)

    def result(self) -> Any:
        """What `minimize` or the like would return. Until it is `done`, the answer so far."""
        with self._opened() as history, progress_display("Fitting the runs"):
            if not history.succeeded:
                raise InputError("there is no result until a run that succeeded has been told")
            return self._brief.concluded(self._goal, self._verdict() or UNFINISHED)

    def __repr__(self) -> str:
        return f"Campaign: {self.status}"

    @contextmanager
    def _opened(self) -> Iterator[History]:
        """The journal is held only during a call, so other processes can take turns with it."""
        history, path = self._goal.history, self._journal.path
        with Journal(path) if path else nullcontext(self._journal) as history.journal:
            self._brief.bind(self._goal, self._study)
            yield history

    def _course(self) -> Course:
        return Course(self._goal, self._brief.max_runs)

    def _advance(self, course: Course, workers: int, room: bool) -> Run | Verdict | None:
        history = course.history
        if self._ending and self._ending[0] == len(history.runs) - len(history.unfinished):
            return self._ending[1]
        step = course.advance({run.number for run in history.unfinished}, workers, room)
        if isinstance(step, Verdict):
            self._ending = len(history.runs) - len(history.unfinished), step
        return step

    def _verdict(self) -> Verdict | None:
        with progress_display("Fitting the runs"):
            step = self._advance(self._course(), 1, room=False)
        return step if isinstance(step, Verdict) else None

    def _given(self, runs: list[Run]) -> np.ndarray:
        return decode(self._goal.history.points(runs), self.domain.kinds)

    def _news(self, history: History, x: Any, y: Any) -> tuple[list[Run], Sequence[str]]:
        """Whatever would stop the campaign later is refused here, while nothing is recorded."""
        journal = history.journal
        known = journal.columns or (journal.width and default_names("y", journal.width)) or None
        results = Told.of(x, y, self.domain, known)
        outputs = () if known else results.outputs
        if not (known or outputs) and len(self._named) == results.y.shape[1] == 1:
            outputs = tuple(self._named)
        names = list(known or outputs or default_names("y", results.y.shape[1]))
        self._pursuit(names)
        settings = history.settings.for_outputs(names)
        values = np.where(np.isin(results.y, settings.failed), np.nan, results.y)
        within_bounds(Runs.of(results.x, values, outputs=names), values, settings, [])
        return news_in(results, history.runs, self.domain), outputs
