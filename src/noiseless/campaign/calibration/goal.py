"""The goal of a calibration: runs go where the inputs may lie, until the model is good there."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from ...arguments import number, real_array
from ...compute.threads import serial_blas
from ...domains import default_names
from ...errors import warn
from ...expansions.base import rms
from ...frames import as_record, folded
from ...questions.calibration import calibrate as question
from ...questions.calibration.measurements import Measurements
from ...questions.calibration.posterior import CalibrationPosterior
from ...questions.calibration.prior import check_prior
from ...questions.calibration.result import Calibration
from ...surrogate import Surrogate
from ..goal import Goal, Verdict, round_size
from ..history import History
from ..records import Purpose, Round, values_of
from .acquisition import PlausibleFits, disturbance

SETTLED = Verdict("fresh runs showed that the model's error no longer moves the answer", True)
NO_FIT = Verdict("no inputs fit the measurements, and fresh runs left it so")

TOL = 0.2

_GAP_EVERY = 4  # runs, of which one looks for an answer that the model does not foresee
_CONFIRMING = 2  # rounds in a row
_SEARCHED = 20  # runs for each input, before it is said that nothing fits


class CalibrationGoal(Goal[Calibration]):
    """Each round runs the simulator across the model's posterior, which tests the model there.

    Those runs have a weight of 1. The few that go to the largest gaps have 0, and are no test.
    """

    def __init__(
        self, history: History, measured: Any, sigma: Any, tol: float, covariance: Any
    ) -> None:
        super().__init__(history, tol)
        self.measured_values, self.sigma = measured, sigma
        self.covariance = covariance
        self._latest: tuple[Surrogate, PlausibleFits] | None = None
        check_prior(history.domain)
        self._data = self._checked()

    @classmethod
    def of(cls, measured: Any, sigma: Any, tol: Any, covariance: Any) -> Callable[[History], Self]:
        return partial(
            cls, measured=measured, sigma=sigma, tol=number(tol, "tol"), covariance=covariance
        )

    def _checked(self) -> Measurements:
        """Until the outputs are known, the names that came with the arguments stand for them."""
        given, journal = (self.measured_values, self.sigma), self.history.journal
        if journal.outputs or journal.width:
            return Measurements.of(*given, self.history.outputs, self.covariance)
        measured, sigma = as_record(given[0], "measured"), as_record(given[1], "sigma")
        names = [*measured, *(n for n in sigma if folded(n) not in map(folded, measured))]
        count = 0 if names else np.atleast_1d(real_array(given[0], "measured")).shape[-1]
        return Measurements.of(*given, names or default_names("y", count), self.covariance)

    @property
    def identity(self) -> dict[str, Any]:
        pairs = np.column_stack([self._data.values, self._data.sigma])
        shared = None if self._data.correlation is None else float(self._data.correlation.sum())
        return {"goal": "calibration", "measurements": sorted(pairs.tolist()), "shared": shared}

    def verdict(self, rounds: list[Round]) -> Verdict | None:
        history, last = self.history, [each.figures for each in rounds[-_CONFIRMING:]]
        if len(last) < _CONFIRMING or not all(last) or rounds[-1].until != len(history.succeeded):
            return None
        if all(each["fits"] and each["error"] <= self.tol for each in last):
            return SETTLED
        # Where nothing fits, the model need only be good beside the size of the miss.
        missed = all(not each["fits"] and each["error"] <= self.tol * each["miss"] for each in last)
        searched = len(history.succeeded) >= _SEARCHED * self._free
        return NO_FIT if missed and searched else None

    @property
    def _free(self) -> int:
        domain = self.history.domain
        return domain.free_dim or domain.dim

    def next_round(self, left: int, workers: int) -> Round:
        history = self.history
        number, usable = len(history.rounds) + 1, len(history.succeeded)
        if not usable:  # one run shows the outputs, and so any mistake in the measurements' names
            return Round(number, Purpose.START, 0, 1)
        values = history.values[:, self._checked().columns]
        if usable < (first := 3 * self._free + 4):
            return Round(number, Purpose.START, usable, first - usable)
        size = round_size(usable, workers)
        is_flat = not np.ptp(values, axis=0).any()
        return Round(number, Purpose.START if is_flat else Purpose.REFINE, usable, size)

    def propose(
        self, round: Round, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        history = self.history
        if round.purpose is Purpose.START:
            points = history.candidates()[:count]
            return points, np.zeros(len(points))
        plausible = self._plausible_fits(round.seen)
        gaps = count // (_GAP_EVERY if plausible.fits else 2)
        likely = history.fill_gaps(count - gaps, history.worth_running(plausible.points))
        others = history.fill_gaps(count - len(likely), chosen=likely)
        return np.vstack([likely, others]), np.repeat([1.0, 0.0], [len(likely), len(others)])

    def measured(self, round: Round) -> Round:
        closed, tests = super().measured(round), [run for run in self.fresh(round) if run.weight]
        if round.purpose is Purpose.START:
            return closed
        plausible, error = self._plausible_fits(round.seen), 0.0
        if tests:
            x, y = self.history.points(tests), values_of(tests).reshape(len(tests), -1)
            error = float(rms(disturbance(plausible.problem, x, y)))
        elif len(self.history.worth_running(plausible.points)):  # or else all have been run
            return closed
        figures = {"error": error, "fits": plausible.fits, "miss": plausible.miss}
        return replace(closed, figures=figures)

    def outlook(self) -> str:
        figures = next((each.figures for each in self.history.rounds[::-1] if each.figures), None)
        if figures is None:
            return "Spreading runs over the domain."
        if not figures["fits"]:
            return "No inputs fit so far."
        return f"The model's error moves the answer by {figures['error']:.2g} standard deviations."

    def model(self) -> Surrogate:
        return self.history.quick_model()

    def result(self, model: Surrogate, verdict: Verdict) -> Calibration:
        found = question.calibrate(self._problem(model))
        if verdict not in (SETTLED, NO_FIT):
            warn(f"The calibration is not confirmed, because {verdict.reason}. {self.outlook()}")
        for message in found.warnings:
            warn(message)
        return self.concluded(found, model, verdict)

    def _problem(self, model: Surrogate) -> CalibrationPosterior:
        seed = self.history.settings.seed
        return question.problem_of(
            model.fitted, self.measured_values, self.sigma, seed=seed, covariance=self.covariance
        )

    def _plausible_fits(self, seen: int) -> PlausibleFits:
        model = self.history.quick_model(seen)
        if self._latest is None or self._latest[0] is not model:
            with serial_blas():
                self._latest = model, PlausibleFits.of(self._problem(model))
        return self._latest[1]
