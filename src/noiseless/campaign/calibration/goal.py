"""The goal of a calibration: runs go where the inputs may lie, until the model is good there."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import numpy as np

from ...arguments import number, real_array
from ...compute.threads import serial_blas
from ...domains import default_names
from ...errors import InputError, warn
from ...expansions.base import rms
from ...frames import as_record
from ...questions.calibration import calibrate as question
from ...questions.calibration.measurements import Measurements
from ...questions.calibration.posterior import CalibrationPosterior
from ...questions.calibration.prior import check_prior
from ...questions.calibration.result import Calibration
from ...region.neighbours import farthest
from ...sampling.pool import Pool, unit_coordinates
from ...surrogate import Surrogate
from ...tables.formats import read_table
from ...tables.measurements import select_measurements
from ...tables.names import ColumnFinder
from ..campaign import Options, pursue
from ..goal import Goal, Verdict, concluded
from ..history import History
from ..records import Purpose, Round, values_of
from ..study.keys import GoalKeys, Text, saying
from .acquisition import Prospects, disturbance

if TYPE_CHECKING:
    from ..study.study import Study

SETTLED = Verdict("fresh runs showed that the model's error no longer moves the answer", True)
NO_FIT = Verdict("no inputs fit the measurements, and fresh runs left it so")

_TOL = 0.2
_GROWTH = 1 / 6  # of the runs, from one fit to the next
_FEWEST_FRESH = 4
_GAP_EVERY = 4  # runs, of which one looks for an answer that the model does not foresee
_CONFIRMING = 2  # rounds in a row
_SEARCHED = 20  # runs for each input, before it is said that nothing fits
_POOL = 2048


def calibrate(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    measured: Any,
    sigma: Any,
    tol: float = _TOL,
    max_runs: int = 200,
    **options: Unpack[Options],
) -> Calibration:
    """The inputs at which f matches the measurements, from as few runs as that takes.

    The result is that of `Surrogate.calibrate`, with the number of `runs`, their `surrogate`, the
    `reason` for stopping, and whether the campaign `converged`. If not, there is a warning.

    Args:
        f: Takes one point and returns its outputs, as for `approximate`.
        domain: The inputs, with their distributions as the prior. Pin those that are known.
        measured: A value for each output, or a dict by name. NaN stands for none.
        sigma: The standard deviation of each measurement's noise, or one for all.
        tol: How far the model's error may move the posterior, in its standard deviations.
        max_runs: The most calls of f, counting those already in the journal.
        options: As for `approximate`: `journal`, `start`, `workers`, `executor`, `seed` and more.
    """
    goal = partial(Matching, measured=measured, sigma=sigma, tol=number(tol, "tol"))
    return pursue(goal, f, domain, max_runs, **options)


class Matching(Goal[Calibration]):
    """Each round runs the simulator across the model's posterior, which tests the model there.

    Those runs have a weight of 1. The few that go to the largest gaps have 0, and are no test.
    """

    def __init__(self, history: History, measured: Any, sigma: Any, tol: float) -> None:
        super().__init__(history)
        self.measured_values, self.sigma, self.tol = measured, sigma, tol
        self._latest: tuple[Surrogate, Prospects] | None = None
        check_prior(history.domain)
        self._data = self._checked()

    def _checked(self) -> Measurements:
        """Until the outputs are known, the names that came with the arguments stand for them."""
        given, journal = (self.measured_values, self.sigma), self.history.journal
        if journal.outputs or journal.width:
            return Measurements.of(*given, self.history.outputs)
        names = {**as_record(given[0], "measured"), **as_record(given[1], "sigma")}
        count = 0 if names else np.atleast_1d(real_array(given[0], "measured")).shape[-1]
        return Measurements.of(*given, [*names] or default_names("y", count))

    @property
    def identity(self) -> dict[str, Any]:
        pairs = np.column_stack([self._data.values, self._data.sigma])
        return {"goal": "calibration", "measurements": sorted(pairs.tolist())}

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
        size = max(int(_GROWTH * usable), _FEWEST_FRESH, (workers + 1) // 2)
        is_flat = not np.ptp(values, axis=0).any()
        return Round(number, Purpose.START if is_flat else Purpose.REFINE, usable, size)

    def propose(
        self, round: Round, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        history = self.history
        taken = history.points(history.runs)
        # One sequence for the whole campaign, unless that is long enough to use up the pool.
        stream = np.random.default_rng([history.settings.seed, len(taken) // (_POOL // 4), 3])
        anywhere = self._usable(Pool.of(history.domain, _POOL, stream, taken).points)
        if round.purpose is Purpose.START:
            return anywhere[:count], np.zeros(len(anywhere[:count]))
        prospects = self._prospects(round.seen)
        gaps = count // (_GAP_EVERY if prospects.fits else 2)
        likely = self._spread(self._usable(prospects.points), count - gaps, taken)
        others = self._spread(anywhere, count - len(likely), np.vstack([taken, likely]))
        return np.vstack([likely, others]), np.repeat([1.0, 0.0], [len(likely), len(others)])

    def _usable(self, x: np.ndarray) -> np.ndarray:
        """Those that have not been run, and are not among runs that failed."""
        history = self.history
        if not len(x := Pool.even(x).without(history.points(history.runs)).points):
            return x
        return x[history.failures.worth_running(x)]

    def _spread(self, x: np.ndarray, count: int, taken: np.ndarray) -> np.ndarray:
        """Up to `count` of the points, each the farthest from all runs."""
        x = np.unique(x, axis=0)
        if not (count := min(count, len(x))):
            return x[:0]
        unit, unit_taken = unit_coordinates(self.history.domain, x, taken)
        return x[farthest(unit, unit_taken, count)]

    def measured(self, round: Round) -> Round:
        closed, tests = super().measured(round), [run for run in self.fresh(round) if run.weight]
        if round.purpose is Purpose.START:
            return closed
        prospects, error = self._prospects(round.seen), 0.0
        if tests:
            x, y = self.history.points(tests), values_of(tests).reshape(len(tests), -1)
            error = float(rms(disturbance(prospects.problem, x, y)))
        elif len(self._usable(prospects.points)):  # if not, every likely setting has been run
            return closed
        figures = {"error": error, "fits": prospects.fits, "miss": prospects.miss}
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
        found = replace(
            found, runs=len(self.history.runs), converged=verdict.reached, reason=verdict.reason
        )
        unconfirmed = (
            f"The calibration is not confirmed, because {verdict.reason}. {self.outlook()}"
        )
        for message in [unconfirmed] * (verdict not in (SETTLED, NO_FIT)) + [*found.warnings]:
            warn(message)
        return replace(found, surrogate=concluded(model, verdict, found.to_dict()))

    def _problem(self, model: Surrogate) -> CalibrationPosterior:
        seed = self.history.settings.seed
        return question.problem_of(model.fitted, self.measured_values, self.sigma, seed=seed)

    def _prospects(self, seen: int) -> Prospects:
        model = self.history.quick_model(seen)
        if self._latest is None or self._latest[0] is not model:
            with serial_blas():
                self._latest = model, Prospects.of(self._problem(model))
        return self._latest[1]


class CalibrationKeys(GoalKeys):
    calibrate: Annotated[
        dict[str, float] | Text,
        saying("must be a file's name, or the outputs' values, as in { drag = 0.31 }"),
    ]
    sigma: Annotated[
        float | dict[str, float] | None,
        saying("must be a number, or one for each output, as in { drag = 0.01 }"),
    ] = None

    def of(self, study: "Study") -> Callable[[History], Matching]:
        outputs, measured, sigma = list(study.recipe.readers), self.calibrate, self.sigma
        if isinstance(measured, str):
            table = read_table(study.path.parent / measured)
            measured, own, notes, _ = select_measurements(table, outputs)
            sigma = (own or None) if sigma is None else sigma
            if any(ColumnFinder(table)(name) is not None for name in study.domain.names):
                raise InputError(
                    f"goal.calibrate: {table.source} has columns of inputs, but a campaign's tests "
                    f"share theirs. Remove those columns, and pin the known inputs in [inputs]"
                )
            for note in notes:
                warn(note, UserWarning)
        if sigma is None:
            raise InputError(
                "goal.sigma is missing: give the standard deviation of the measurements"
            )
        try:
            Measurements.of(measured, sigma, outputs)
        except InputError as error:
            raise InputError(f"goal: {error}") from None
        tol = _TOL if study.tol is None else number(study.tol, "tol")
        return partial(Matching, measured=measured, sigma=sigma, tol=tol)
