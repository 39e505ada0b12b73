"""The goal of the best design over the noise, whose limits fail no more often than is allowed."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....errors import warn
from ....model.measure import Measure
from ....questions.optimum.objective import ConstrainedObjective
from ....questions.risk.unreached import Unreached
from ....questions.robust.design import RobustDesign
from ....questions.robust.result import RobustOptimum
from ....questions.robust.split import Roles
from ....surrogate import Surrogate
from ...goal import Goal, Verdict, round_size
from ...history import History
from ...records import Purpose, Round
from ...reliability.acquisition import Batch
from ..aim import Aim
from .acquisition import Contest

SETTLED = Verdict("the mean and the limits are known closely enough, after a check", reached=True)
INFEASIBLE = Verdict("no design is likely to meet the limits")

_HOPELESS = 1e-3
_NEAR_ZERO = 0.1  # of the usual run's distance from it: a mean that gives no scale of its own
_UNREACHED = 0.03  # of the risk, or else of a chance of one in ten: what may lie past the runs
_SEARCHING = 3  # runs of a check, in corners and gaps


class RobustGoal(Goal[RobustOptimum]):
    """Rounds refine the model at the best design and its rivals, over the noise. A check then runs
    the best design far into the noise's tails, and others in the corners, before it is believed.
    """

    def __init__(self, history: History, aim: Aim) -> None:
        super().__init__(history, aim.tol)
        self.aim, self.split = aim, Roles.of(history.domain, aim.noise, history.domain.names)
        self._latest: tuple[Surrogate, Contest] | None = None

    @property
    def identity(self) -> dict[str, Any]:
        return self.aim.identity

    @property
    def _problem(self) -> ConstrainedObjective:
        return self.aim.on(self.history.outputs)[0]

    @property
    def _needs_spreading(self) -> bool:
        history = self.history
        if len(history.succeeded) < 2 * history.domain.free_dim + 6:
            return True
        return not np.ptp(history.values[:, self._problem.outputs], axis=0).any()

    def verdict(self, rounds: list[Round]) -> Verdict | None:
        if len(rounds) < 2 or rounds[-1].until != len(self.history.succeeded):
            return None
        before, last = (each.figures for each in rounds[-2:])
        if rounds[-1].purpose is not Purpose.CHECK or not (before and last.get("settled")):
            return None
        if not last["feasible"]:
            return None if before["feasible"] else INFEASIBLE
        agree = abs(last["value"] - before["value"]) <= 2 * last["tolerance"]
        return SETTLED if agree and last["reached"] else None

    def next_round(self, left: int, workers: int) -> Round:
        history = self.history
        number, usable = len(history.rounds) + 1, len(history.succeeded)
        size = round_size(usable, workers)
        if not usable:  # one run shows the outputs, and so any mistake in their names
            return Round(number, Purpose.START, 0, 1)
        self.aim.on(history.outputs)
        if self._needs_spreading:
            first = 2 * history.domain.free_dim + 6
            return Round(number, Purpose.START, usable, first - usable if usable < first else size)
        if history.rounds and history.rounds[-1].figures.get("settled"):
            tails = len(self._in_tails(usable, left).points)
            return Round(number, Purpose.CHECK, usable, max(size, tails + _SEARCHING + 1))
        return Round(number, Purpose.REFINE, usable, size)

    def propose(
        self, round: Round, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        history, batch = self.history, Batch(self.history, self.history.points([]))
        if round.purpose is Purpose.START:
            batch.spread(count)
            return batch.points, np.ones(len(batch.points))
        if round.purpose is Purpose.CHECK:
            batch = self._in_tails(round.seen, count)
            batch.in_corners(min(_SEARCHING, count - len(batch.points)))
        pending = history.points(history.succeeded[round.seen :] + history.unfinished)
        points, contest = batch.points[:count], self._contest(round.seen)
        more = contest.runs(history, count - len(points), np.vstack([pending, points]))
        points = np.vstack([points, more])
        points = np.vstack([points, history.fill_gaps(count - len(points), chosen=points)])
        return points, np.ones(len(points))

    @property
    def _negligible(self) -> float:
        return _UNREACHED * (self.aim.risk or 0.1)

    def _in_tails(self, seen: int, count: int) -> Batch:
        batch = Batch(self.history, self.history.points([]))
        batch.in_tails(count, self._negligible, self.split.at(self._contest(seen).best.point))
        return batch

    def measured(self, round: Round) -> Round:
        closed, history = super().measured(round), self.history
        if self._needs_spreading:
            return closed
        contest = self._contest(None)
        best, tolerance = contest.best, contest.tolerance
        value, error = best.mean(self._problem.column)
        settled = max(contest.gain, error) <= tolerance and contest.limits_are_known
        ended = history.points(history.succeeded + history.failed)
        figures = {
            "value": float(value),
            "error": error,
            "tolerance": tolerance,
            "feasible": best.is_feasible,
            "settled": bool(settled if best.is_feasible else contest.gain < _HOPELESS),
            "reached": Unreached.of(self.split.at(best.point), ended).mass <= 3 * self._negligible,
        }
        return replace(closed, figures=figures)

    def model(self) -> Surrogate:
        return self.history.local_model()

    def outlook(self) -> str:
        figures = next((each.figures for each in self.history.rounds[::-1] if each.figures), None)
        if figures is None:
            return "Spreading runs over the domain."
        if not figures["feasible"]:
            return "No design meets the limits so far."
        return f"The best mean so far is {figures['value']:.6g} ± {figures['error']:.1g}."

    def result(self, model: Surrogate, verdict: Verdict) -> RobustOptimum:
        history = self.history
        ended = history.points(history.succeeded + history.failed)
        found = self._contest(None).best.cautious().result(ended, history.failures)
        found = replace(found, notes=(f"Stopped because {verdict.reason}.", *found.notes))
        if not found.feasible:
            warn(found.notes[1])
        elif not verdict.reached:
            warn(f"The design is not confirmed, because {verdict.reason}. {self.outlook()}")
        return self.concluded(found, model, verdict)

    def _contest(self, seen: int | None) -> Contest:
        history, model = self.history, self.history.local_model(seen)
        if self._latest is None or self._latest[0] is not model:
            fitted, seed, problem = model.fitted, history.settings.seed, self._problem
            best = RobustDesign.of(
                Measure.of(fitted), problem, self.split, self.aim.risk, history.failures, seed
            )
            size = max(
                abs(best.values[0]), _NEAR_ZERO * np.median(np.abs(self._costs - best.values[0]))
            )
            rng = np.random.default_rng([seed, len(fitted.runs.x)])
            self._latest = model, Contest(best, float(self.tol * size) + 1e-300, rng)
        return self._latest[1]

    @property
    def _costs(self) -> np.ndarray:
        return self._problem.cost(self.history.values)
