"""The goal of a failure probability: runs go where the model may have the wrong sign."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from ...arguments import number, position_of
from ...compute.threads import serial_blas
from ...errors import InputError, warn
from ...model.measure import Measure
from ...questions.plateau import plateau_at
from ...questions.risk.event import Event, Mode
from ...questions.risk.probability import Question
from ...questions.risk.result import FailureProbability
from ...questions.risk.tail import Estimate, Tail
from ...questions.risk.unreached import Unreached
from ...surrogate import Surrogate
from ..goal import Goal, Verdict, round_size
from ..history import History
from ..records import Purpose, Round, Run
from .acquisition import Batch
from .stopping import Figures, ProbabilityStopping, latest_figures

TOL = 0.05

_IN_DOUBT = 2  # the fewest runs of a check that go to the boundary
_SAMPLING = 0.2  # of the tolerance, which the sampling's error may take
_ROUGH = 0.1  # the error that it may take before that matters
_PRIOR_RUNS = 2  # fresh runs that the model's own error bars are worth, in rescaling them
_NOTICEABLE = 0.1  # of the runs' standard deviation: an error that can spoil a check


class ProbabilityGoal(Goal[FailureProbability]):
    """Rounds refine the model until the bounds are tight. A check then looks for what the model
    is wrongly sure of, at the extremes and in the largest gaps as well as on the boundary, and the
    campaign ends if the answer survives it.
    """

    def __init__(self, history: History, tol: float, event: Event) -> None:
        super().__init__(history, tol)
        self.event = event
        self._latest: tuple[Surrogate, Question] | None = None

    @classmethod
    def of(
        cls, tol: Any, output: Any, above: Any, below: Any, when: Any, outputs: Any
    ) -> Callable[[History], Self]:
        """Bad arguments are refused here, before a journal is opened."""
        event = Event.of(output, above, 0.0 if above is None and below is None else below, when)
        if isinstance(outputs, list | tuple):
            event.on(outputs)
        return partial(cls, tol=number(tol, "tol", 0, 1), event=event)

    @classmethod
    def of_keys(
        cls, probability: Any, above: Any, below: Any, tol: Any, outputs: Any
    ) -> Callable[[History], Self]:
        """As a study file puts it: `probability` is an output or, for a system, "any" or "all"."""
        by_name = isinstance(above, Mapping) or isinstance(below, Mapping)
        output, when = probability, None
        if probability in ("any", "all") and (by_name or probability not in (outputs or ())):
            output, when = None, probability
        elif by_name:
            raise InputError('goal.probability must be "any" or "all", with thresholds by output')
        elif (above is None) == (below is None):
            raise InputError("goal takes one threshold, as above or as below")
        elif outputs:
            position_of(output, outputs, "goal.probability")
        return cls.of(TOL if tol is None else tol, output, above, below, when, outputs)

    @property
    def identity(self) -> dict[str, Any]:
        (output, threshold, _), when = self.event.modes[0], self.event.when
        system = {"modes": self.event.modes, "when": when}
        return {"goal": "probability"} | (
            system if when else {"output": output, "threshold": threshold}
        )

    def verdict(self, rounds: list[Round]) -> Verdict | None:
        if not rounds or rounds[-1].until != len(self.history.succeeded):
            return None
        return ProbabilityStopping(self.tol).verdict(rounds, self._unreached.mass)

    def next_round(self, left: int, workers: int) -> Round:
        history = self.history
        number, usable = len(history.rounds) + 1, len(history.succeeded)
        if usable < (first := 2 * history.domain.dim + 6):
            return Round(number, Purpose.START, usable, first - usable)
        size = round_size(usable, workers)
        if self._is_flat:
            return Round(number, Purpose.START, usable, size)
        if ProbabilityStopping(self.tol).check_is_due(history.rounds):
            batch = Batch(history, history.points([]))
            self._to_extremes(batch, left, history.rounds)
            search = max(self._gaps, len(batch.points) + 1)
            return Round(number, Purpose.CHECK, usable, max(size, search + _IN_DOUBT))
        return Round(number, Purpose.REFINE, usable, size)

    @property
    def _gaps(self) -> int:
        """The fewest runs of a check that search: one more than it takes to surround the middle."""
        return self.history.domain.intrinsic_dim + 2

    @property
    def _unreached(self) -> Unreached:
        """A run that failed has reached as far as can be known."""
        history = self.history
        return Unreached.of(history.domain, history.points(history.succeeded + history.failed))

    def propose(
        self, round: Round, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        history, batch = self.history, Batch(self.history, self.history.points([]))
        if round.purpose is Purpose.START:
            batch.spread(count)
            return batch.points, np.ones(len(batch.points))
        tail = self._tail(round.seen)
        if round.purpose is Purpose.CHECK:
            made = sum(run.round == round.number for run in history.runs)
            self._to_extremes(batch, count, history.rounds[:-1], made)
            search = max(self._gaps, len(batch.points) + 1) - made
            batch.in_gaps(tail, min(search, count) - len(batch.points), self.tol)
        pending = history.points(history.succeeded[round.seen :] + history.unfinished)
        batch.beyond(tail, (count - len(batch.points) + 1) // 2, rng)
        batch.in_doubt(tail, count - len(batch.points), pending, rng)
        batch.in_gaps(tail, count - len(batch.points), self.tol)
        return batch.points, np.ones(len(batch.points))

    def _to_extremes(self, batch: Batch, count: int, rounds: list[Round], made: int = 0) -> None:
        """For a check that follows these rounds, and has made so many runs already."""
        batch.in_tails(count, ProbabilityStopping(self.tol).negligible(rounds))
        most = 2 * self.history.domain.free_dim - made  # as many as the tails could take
        batch.in_corners(min(count, most) - len(batch.points))

    def fresh(self, round: Round) -> list[Run]:
        if self.history.succeeded:  # a mistaken name need not wait for a fit
            self.event.on(self.history.outputs)
        return super().fresh(round)

    def measured(self, round: Round) -> Round:
        closed, history = super().measured(round), self.history
        if len(history.succeeded) < 2 * history.domain.dim + 6 or self._is_flat:
            return closed
        with serial_blas():
            figures = self._figures(round)
        return replace(closed, figures=figures._asdict())

    def _figures(self, round: Round) -> Figures:
        """Of the fit to all runs, with what the fresh ones showed of the fit before it.

        Its errors at those that could have had either sign rescale its bounds, which may then be
        the narrower of the two. Runs far out in the tails only look for another mode of failure.
        """
        history, fresh = self.history, self.fresh(round)
        if round.purpose is Purpose.START or not fresh:
            tail = self._tail(None)
            return Figures(*tail.estimate(), tail.output.upper, False)
        model, x = history.model(round.seen), history.points(fresh)
        columns, thresholds, is_above = map(list, zip(*self._modes, strict=True))
        predicted, std = (f(x).reshape(len(x), -1)[:, columns] for f in (model, model.std))
        errors = history.values[round.seen :, columns] - predicted
        scores = np.minimum(np.abs(errors), 1e6 * std) / np.maximum(std, 1e-300)
        in_doubt = np.abs(predicted - thresholds) <= np.maximum(3 * std, np.abs(errors))
        # On a plateau the bounds are not from these error bars.
        are_own = [
            not plateau_at(each.threshold, model.fitted, each.output) for each in self._modes
        ]
        scores = scores[in_doubt & are_own]
        scale = np.sqrt((_PRIOR_RUNS + scores @ scores) / (_PRIOR_RUNS + len(scores)))
        before, tail = self._tail(round.seen), self._tail(None)
        (value, low, high, sampling), upper = tail.estimate(), tail.output.upper
        if before.output.upper == upper:
            checked = before.estimate(scale=scale)
            if checked.low <= value <= checked.high:
                low = max(low, min(checked.low, value - sampling))
                high = min(high, max(checked.high, value + sampling))
        # Such a run is the trace of a mode of failure that the model did not know.
        alarming = np.maximum(3 * std, _NOTICEABLE * model.fitted.deviations[columns])
        is_turned = upper != self._question(None).margin[0].upper
        surprised = np.any(np.where(np.not_equal(is_above, is_turned), errors, -errors) > alarming)
        return Figures(value, low, high, sampling, upper, bool(surprised))

    def outlook(self) -> str:
        if not self._past:
            return "Spreading runs over the domain."
        value, low, high = self._past[-1].of_side(len(self._modes) == 1 and self._modes[0].above)
        return f"Probability {value:.3g}, between {low:.3g} and {high:.3g}."

    def result(self, model: Surrogate, verdict: Verdict) -> FailureProbability:
        history, tail = self.history, self._tail(None)
        with serial_blas():
            estimate, figures = tail.estimate(), latest_figures(history.rounds)
        if figures and history.rounds[-1].until == len(history.succeeded):
            # The verdict was given on these, and a fit after resuming may differ a little.
            last = figures[-1]
            estimate = Estimate(*last.of_side(tail.output.upper), last.sampling_error)
        measure = Measure.of(model.fitted)  # which has the failed runs
        risk, columns = self._question(None).answer(self._unreached, estimate), self._columns
        risk = replace(risk, notes=(*risk.notes, *measure.where_runs_failed(columns)))
        if not verdict.reached:
            warn(
                f"The tolerance of {self.tol:g} is not confirmed, because {verdict.reason}. The "
                f"probability is estimated to lie between {risk.low:.3g} and {risk.high:.3g}."
            )
        return self.concluded(FailureProbability(**vars(risk)), model, verdict)

    @property
    def _past(self) -> list[Figures]:
        return latest_figures([each for each in self.history.rounds if each.until is not None])

    @property
    def _modes(self) -> list[Mode]:
        return self.event.on(self.history.outputs)

    @property
    def _columns(self) -> list[int]:
        return [each.output for each in self._modes]

    @property
    def _is_flat(self) -> bool:
        return not np.ptp(self.history.values[:, self._columns], axis=0).any()

    def _tail(self, seen: int | None) -> Tail:
        return self._question(seen).tail

    def _question(self, seen: int | None) -> Question:
        model = self.history.model(seen)
        if self._latest is None or self._latest[0] is not model:
            # While the model is lost, a finer sample would only cost time.
            is_lost = bool(self._past) and self._past[-1].reach > 1
            how = self.history.settings.seed, _ROUGH if is_lost else _SAMPLING * self.tol
            measure = Measure.of(model.fitted)
            self._latest = model, Question(measure, self._modes, self.event.when, *how)
        return self._latest[1]
