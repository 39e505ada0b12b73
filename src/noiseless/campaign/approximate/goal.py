"""The goal of a surrogate whose error over the whole domain is within a tolerance."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from ...arguments import number
from ...data.fields import MOST_SEPARATE
from ...errors import InputError, warn
from ...model.fitted import Fitted
from ...model.measure import Measure
from ...model.relative import keeps_sign
from ...model.report import Report
from ...sampling.forecast import Forecast, rounding_floor
from ...sampling.pool import Pool
from ...sampling.suggest import batch
from ...surrogate import Surrogate
from ...wording import listed
from ..goal import Goal, Verdict
from ..history import History
from ..records import Purpose, Round, Run, values_of
from .regimes import extremes_due, unvisited_in_words
from .restating import narrowed, restated
from .stopping import MARGIN, ToleranceStopping
from .validation import RelativeValidation, Validation, largest_gap

_POOL = 4096
_MOST_VALUES = 2**24  # of all the outputs over the pool
_ROUNDING = 1e-15  # of its size; an output that varies by no more than this is flat
_RELATIVE_ROUNDING = 2.0**-54
_SIGN = Verdict("an output has no relative error")


class ToleranceGoal(Goal[Surrogate]):
    """`Validation` measures each round, and `ToleranceStopping` decides from those figures."""

    def __init__(self, history: History, tol: float, relative: bool) -> None:
        super().__init__(history, tol)
        self.relative = relative
        self._measure = RelativeValidation if relative else Validation
        self._latest: tuple[int, Validation] | None = None
        self._extremes_due = 0  # when the latest round began

    @classmethod
    def of(cls, tol: Any, relative: Any) -> Callable[[History], Self]:
        """Bad arguments are refused here, before a journal is opened."""
        if not isinstance(relative, bool | np.bool_):
            raise InputError(f"relative must be True or False, not {relative!r}")
        return partial(cls, tol=number(tol, "tol"), relative=bool(relative))

    @property
    def identity(self) -> dict[str, Any]:
        return {"relative": self.relative}

    def model(self, seen: int | None = None) -> Surrogate:
        return self.history.model(seen, self.relative)

    def verdict(self, rounds: list[Round]) -> Verdict | None:
        if self._unsigned.any():
            return _SIGN
        return self._stopping.verdict(rounds, len(self.history.succeeded))

    def next_round(self, left: int, workers: int) -> Round:
        history = self.history

        def expected() -> float:
            return float(self._measure.own_error(self.model()).max())

        usable = len(history.succeeded)
        self._extremes_due = len(extremes_due(history)) if usable else 0
        return self._stopping.next_round(history.rounds, usable, left, workers, expected)

    def propose(
        self, round: Round, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        history = self.history
        taken, is_check = history.points(history.runs), round.purpose is Purpose.CHECK
        # Extremes are not drawn at random, so they have no weight in a check's mean square. What
        # they find shows in the next fit, and so in the `least_error`. They improve a fit as well,
        # so they begin as soon as the end is near.
        is_due = is_check or (
            round.purpose is Purpose.REFINE and self._stopping.is_near(history.rounds)
        )
        if is_due and len(points := extremes_due(history)[:count]):
            return points, np.zeros(len(points))
        if is_check:
            return self._validation(round).draw(count, taken, history.failures, rng)
        if round.purpose is Purpose.START:
            points = history.candidates()[:count]
        elif round.purpose is Purpose.TWIN:
            points = self._validation(round).twins(count, taken, rng)
        else:
            pending = history.points(history.succeeded[round.seen :] + history.unfinished)
            fitted, failed = self.model(round.seen).fitted, history.points(history.failed)
            points = batch(Measure.of(fitted), count, pending, failed, rng, self.relative)
        return points, np.ones(len(points))

    def fresh(self, round: Round) -> list[Run]:
        """Checks and twins count only their own draws; any unseen run serves other rounds."""
        unseen = super().fresh(round)
        if round.purpose in (Purpose.CHECK, Purpose.TWIN):
            return [run for run in unseen if run.round == round.number and run.weight]
        return unseen

    def measured(self, round: Round) -> Round:
        history, fresh = self.history, self.fresh(round)
        closed = super().measured(round)
        if round.purpose is Purpose.START or not fresh or self._unsigned.any():
            return closed
        validation, x, y = self._validation(round), history.points(fresh), values_of(fresh)
        scatter = None
        if round.purpose is Purpose.CHECK:
            error = validation.sampled_error(x, y, np.array([run.weight for run in fresh]))
        elif round.purpose is Purpose.REFINE:
            error = validation.scaled_error(x, y)
        else:
            # Twins are no test of the model. Its own estimate is good at a floor, within reason.
            last = next(each.error for each in history.rounds[::-1] if each.error is not None)
            error = np.clip(validation.own_error(validation.model), last / 3, last)
            scatter = validation.scatter(x, y, self.model())
        error = np.maximum(error, validation.least_error(self.model()))
        return replace(closed, error=error, scatter=scatter)

    def forecast(self) -> Forecast:
        history, rounding = self.history, _RELATIVE_ROUNDING
        if not self.relative:
            rounding = rounding_floor(self.history.values) if history.succeeded else 0.0
        return replace(self._stopping.forecast(history.rounds, rounding), relative=self.relative)

    def outlook(self) -> str:
        stopping, rounds = self._stopping, self.history.rounds
        if self._unsigned.any():
            return "An output has no relative error; stopping after this round."
        if stopping.is_searching(rounds):
            return f"{self._flat_in_words()} so far; searching for a place where that changes."
        if rounds[-1].purpose is Purpose.CHECK and rounds[-1].until is None:
            return "Checking the fit on fresh runs."
        forecast = self.forecast()
        return str(forecast) if len(forecast.runs) else ""

    def result(self, model: Surrogate, verdict: Verdict) -> Surrogate:
        if verdict is _SIGN:
            warn(self._sign_in_words())
        fitted = self._after_check(model.fitted, verdict.reached)
        return Surrogate(replace(fitted, report=self._reported(fitted.report, verdict)))

    def _after_check(self, fitted: Fitted, passed: bool) -> Fitted:
        """With its error where runs work, and no error bars that a passed check rules out."""
        if (checked := self._checked) is None or self._unsigned.any():
            return fitted
        pool = self._working_part(len(self.history.rounds))
        if passed:
            claimed = self._measure(self.model(), self.history.domain, pool).expected_error
            bound = MARGIN * checked
            factors = np.divide(bound, claimed, np.ones(len(bound)), where=claimed > bound)
            fitted = narrowed(fitted, factors)
        return restated(fitted, pool)

    @property
    def _checked(self) -> np.ndarray | None:
        """Each output's error in the last round, if that was a check."""
        rounds = self.history.rounds
        return rounds[-1].error if rounds and rounds[-1].purpose is Purpose.CHECK else None

    def _reported(self, report: Report, verdict: Verdict) -> Report:
        """The report of the fit to all the runs, with what the campaign knows of it."""
        history, converged = self.history, verdict.reached
        rounds, notes = history.rounds, [f"Stopped because {verdict.reason}."]
        if self._unsigned.any():
            return replace(
                report, converged=False, notes=(*notes, self._sign_in_words(), *report.notes)
            )
        if self.relative:
            notes[0] += (
                f" The tolerance of {self.tol:g} is on the relative error, the RMS of "
                f"ln(prediction / truth)."
            )
        if (checked := self._checked) is not None:
            worst = " in the worst output" if len(checked) > 1 else ""
            notes[0] += (
                f" Fresh runs measured an error of {checked.max():.1e}{worst}, just before they "
                f"were added to the fit."
            )
        if gap := largest_gap(history.domain, history.points(history.succeeded + history.failed)):
            notes[0] += (
                f" A feature could still lie unseen in the largest gap between the runs, which "
                f"holds about {max(100 * gap, 0.1):.2g}% of the domain."
            )
        if converged and (unvisited := unvisited_in_words(history)):
            notes[0] += f" {unvisited}"
        if self._stopping.is_searching(rounds) and gap:
            notes.append(
                f"{self._flat_in_words()}, which confirms nothing: a larger budget searches on."
            )
        elif not converged:
            notes.append(str(self.forecast()))
        elif self._flat.any():
            notes.append(f"{self._flat_in_words()}; to take that for a constant is a guess.")
        return replace(report, converged=converged, notes=(*notes, *report.notes))

    def _sign_in_words(self) -> str:
        output, runs = int(self._unsigned.argmax()), self.history.succeeded
        y = self.history.values[:, output]
        first = int(np.argmax((y == 0) | (np.sign(y) != np.sign(y[0]))))
        shown = (f"{y[k]:g} in run {runs[k].number}" for k in ([0, first] if y[first] else [first]))
        return (
            f"{self.history.outputs[output]} is {' and '.join(shown)}, and a relative tolerance "
            f"needs outputs that keep one sign and are never zero. The model has every run; to go "
            f"on from them, use a tolerance that is not relative."
        )

    @property
    def _unsigned(self) -> np.ndarray:
        """Which outputs lack the relative error that the tolerance is on."""
        if not (self.relative and self.history.succeeded):
            return np.zeros(1, bool)
        return ~keeps_sign(self.history.values)

    @property
    def _flat(self) -> np.ndarray:
        """Which outputs have not varied. A field may have fixed values, as on a boundary."""
        if len(self.history.succeeded) < 2:
            return np.zeros(1, bool)
        y = self.history.values
        flat = np.ptp(y, axis=0) <= _ROUNDING * np.abs(y[0])
        return flat & (flat.all() or len(flat) <= MOST_SEPARATE)

    def _flat_in_words(self) -> str:
        names = np.compress(self._flat, self.history.outputs)
        return f"{listed(names, 4)} {'has' if len(names) == 1 else 'have'} never varied"

    @property
    def _stopping(self) -> ToleranceStopping:
        flat, dim = self._flat, self.history.domain.dim
        has_cheap = self.history.settings.cheap is not None
        return ToleranceStopping(
            self.tol, dim, bool(flat.any()), bool(flat.all()), self._extremes_due, has_cheap
        )

    def _validation(self, round: Round) -> Validation:
        if self._latest is None or self._latest[0] != round.number:
            model, pool = self.model(round.seen), self._working_part(round.number)
            self._latest = round.number, self._measure(model, self.history.domain, pool)
        return self._latest[1]

    def _working_part(self, stream: int) -> Pool:
        """A quadrature rule for the part of the domain where runs are expected to succeed."""
        history = self.history
        rng = np.random.default_rng([history.settings.seed, stream, 1])
        size = int(np.clip(_MOST_VALUES // (history.journal.width or 1), 128, _POOL))
        pool = Pool.of(history.domain, size, rng)
        return pool.where(history.failures.worth_running(pool.points))
