"""The goal of the best design that meets its limits."""

from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from ...compute.threads import serial_blas
from ...data.gradients import derivatives_among
from ...domains import Domain
from ...errors import InputError, warn
from ...questions.optimum.objective import ConstrainedObjective
from ...questions.optimum.result import Optimum
from ...surrogate import Surrogate
from ...wording import counted
from ..goal import EXHAUSTED, Goal, Verdict
from ..history import History
from ..records import Purpose, Round, gradients_of
from .acquisition import Acquisition, Move
from .aim import Aim

OPTIMAL = Verdict("no run is expected to gain more than the tolerance", reached=True)
SCATTERED = Verdict("what is left to gain is lost in the simulator's own scatter", reached=True)
UNBEATEN = Verdict(
    "the best run is a local optimum that a long search has not beaten", reached=True
)
AT_AN_EDGE = Verdict("the best run lies at the edge of the failures, and none along it did better")
INFEASIBLE = Verdict("no design is likely to meet the limits")
FLAT = Verdict("the objective has never varied")

HOPELESS = 1e-4  # a chance of meeting the limits that is not worth a run
_SEARCHED = 100  # runs, which miss a region that holds 3% of the domain once in twenty times
_ROUNDING = 1e-14
_NEAR_ZERO = 1e-4  # of the objective's deviation: a best value that gives no scale of its own

# These are empirical; benchmarks/optima.py measures what they deliver.
_KEPT = 0.3  # of the gain that a descent promised
_STALLED = 0.03  # of the objective's deviation: a promise so small that the slopes are in doubt
_SEARCH = 10  # fruitless runs for each input, after which the best is taken to be global
_POLISH = 10  # descents are cheap, and so go on to this fraction of the tolerance


def is_tested(rounds: list[Round], domain: Domain) -> bool:
    """Whether enough runs in a row have gone to the extremes and the gaps, and changed nothing."""
    tests = takewhile(lambda each: each.figures.get("step") == "test", rounds[::-1])
    return sum(max(each.size, 1) for each in tests) >= domain.free_dim + 2


def unsteered(history: History, step: str | None) -> np.ndarray:
    """The one point, if any is left, of a first design, a test, or a step that found none."""
    if step is None:
        return history.candidates()[:1]
    points = history.extremes(1) if step == "test" else ()
    return np.array(points) if len(points) else history.fill_gaps(1)


class OptimumGoal(Goal[Optimum]):
    """Each round is one run: a descent on the model, a probe of a slope, or an exploration.

    When none promises anything, runs at the extremes and in the widest gaps test the model.
    """

    def __init__(self, history: History, aim: Aim) -> None:
        super().__init__(history, aim.tol)
        self.aim = aim
        self._latest: tuple[tuple[int, int], Acquisition, Move] | None = None

    @property
    def identity(self) -> dict[str, Any]:
        return self.aim.identity

    @property
    def problem(self) -> ConstrainedObjective:
        """Known once a run has succeeded."""
        return self.aim.on(self.history.outputs)[0]

    def verdict(self, rounds: list[Round]) -> Verdict | None:
        if self._needs_spreading:
            return FLAT if self.history.eligible.sum() >= _SEARCHED else None
        if is_tested(rounds, self.history.domain):
            return self._settled()
        return UNBEATEN if self._is_unbeaten(rounds) else None

    def next_round(self, left: int, workers: int) -> Round:
        rounds, usable = self.history.rounds, len(self.history.succeeded)
        if self._needs_spreading:
            return Round(
                len(rounds) + 1,
                Purpose.START,
                usable,
                max(self._fewest - usable, 1) if usable else 1,
            )
        acquisition = self._acquisition()[0]
        cost = float(acquisition.problem.cost(acquisition.y)[acquisition.best])
        best = cost if acquisition.is_feasible else None
        figures = {"step": self._step(best), "best": best, "gain": acquisition.descent.gain}
        return Round(len(rounds) + 1, Purpose.REFINE, usable, 1, figures=figures)

    def propose(
        self, round: Round, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """One point at a time, since each must know of those that are being run."""
        history, step, point = self.history, round.figures.get("step"), None
        if history.succeeded:
            self.aim.on(history.outputs)  # outputs that do not suit are refused after one run
        if step in ("descend", "probe", "explore"):
            point = self._move(step, sum(run.round == round.number for run in history.runs))
        points = unsteered(history, step) if point is None else point[None]
        return points, np.ones(len(points))

    def _move(self, step: str, made: int) -> np.ndarray | None:
        """The round's own step. The rest of a batch descends, and then in turn explores and runs
        beside that descent, so that the next can be sharper.
        """
        (acquisition, exploration), history = self._acquisition(), self.history
        pending, descent = history.points(history.unfinished), acquisition.descent
        moves = {"descend": [descent], "probe": [acquisition.probe] if step == "probe" else []}
        may_descend = made and descent.gain > self._negligible / _POLISH
        for move in [*moves.get(step, []), *([descent] if may_descend else [])]:
            if move.point is not None and not acquisition.is_under_way(move.point, pending):
                return move.point
        if (
            may_descend
            and made % 2 == 0
            and (point := acquisition.beside(pending).point) is not None
        ):
            return point
        return (acquisition.exploration(pending) if len(pending) else exploration).point

    def model(self) -> Surrogate:
        """The answer does not rest on it, and a wider search would cost more than all the rest."""
        return self.history.model(effort="" if self.history.settings.effort == "high" else "low")

    def outlook(self) -> str:
        if not self.history.succeeded:
            return ""
        problem, y = self.problem, self.history.values
        if not (met := self._feasible).any():
            return "No run has met the limits yet."
        best = problem.sign * problem.cost(y[met]).min()
        words = f"The best {self.history.outputs[problem.column]} so far is {best:.10g}"
        if self._needs_spreading:
            return f"{words}."
        return f"{words}, and the next run is expected to gain {self._expected_gain:.1e}."

    def result(self, model: Surrogate, verdict: Verdict) -> Optimum:
        history, problem, y = self.history, self.problem, self.history.values
        if not self.history.eligible.any():
            raise InputError(
                f"no run inside the domain has succeeded, and {verdict.reason}. The runs of "
                f"start= lie outside it, so none of them can be the answer"
            )
        best = int(problem.ranked(y, model.fitted.deviations, self.history.eligible)[0])
        met, feasible = problem.excess(y) <= 0, self._feasible
        if verdict is EXHAUSTED and met[best].all():
            verdict = replace(verdict, reached=True)
        elif verdict.reached and self._lost_to_failures():
            verdict = AT_AN_EDGE
        figures = [
            (run.number, y[k, problem.column], feasible[k])
            for k, run in enumerate(history.succeeded)
        ] + [(run.number, np.nan, False) for run in history.failed]
        notes = [f"Stopped because {verdict.reason}.", *self._notes(verdict, best)]
        optimum = Optimum(
            model.fitted.runs,
            problem,
            history.succeeded[best].point,
            np.tile(y[best], (3, 1)),
            met[best].astype(float),
            notes=tuple(notes),
            history=np.array(sorted(figures), float),
        )
        if not optimum.feasible:
            warn(f"No run met the limits. {notes[0]}")
        return self.concluded(optimum, model, verdict)

    def _notes(self, verdict: Verdict, best: int) -> list[str]:
        history, name = self.history, self.history.outputs[self.problem.column]
        if self._is_flat:
            return [
                f"{name} is the same in every run, so any is as good as another. A narrow "
                f"feature between the runs could still be unseen."
            ]
        if self._needs_spreading:
            return ["There are too few runs for a model, so this is only the best of them."]
        acquisition, notes = self._acquisition()[0], []
        if acquisition.is_feasible:
            notes.append(f"The best is run {history.succeeded[best].number}.")
        if not verdict.reached and acquisition.is_feasible:
            gain = self._expected_gain
            notes.append(f"The model expects that one more run would gain {gain:.1e} in {name}.")
        if outside := int(np.sum(~self.history.eligible)):
            notes.append(
                f"{counted(outside, 'earlier run')} outside the domain only informed the model."
            )
        if history.failed:
            notes.append(f"{counted(len(history.failed), 'run')} failed.")
            if lost := self._lost_to_failures():
                notes[-1] += (
                    f" The simulator fails beside the best run: the model expects {name} to be "
                    f"better by {lost:.2g} where runs fail, and their edge is known only roughly."
                )
        return [" ".join(notes)] if notes else []

    def _lost_to_failures(self) -> float:
        """No model says where they begin, so beside them no optimum is known to a tolerance."""
        if not self.history.failed or not (acquisition := self._acquisition()[0]).is_feasible:
            return 0.0
        return acquisition.lost_to_failures * (acquisition.lost_to_failures > self._negligible)

    @property
    def _expected_gain(self) -> float:
        acquisition, exploration = self._acquisition()
        return max(acquisition.descent.gain, exploration.gain)

    @property
    def _fewest(self) -> int:
        """The runs before the first model. One with gradients is worth several without."""
        return 3 + (0 if self._has_gradients else self.history.domain.free_dim)

    @property
    def _has_gradients(self) -> bool:
        history = self.history
        named = derivatives_among(history.outputs, history.outputs, history.domain.names)
        return bool(named) or gradients_of(history.succeeded, len(history.outputs)) is not None

    @property
    def _is_flat(self) -> bool:
        """Whether the objective has never varied, though some run is within the limits."""
        problem, y = self.problem, self.history.values
        cost = problem.cost(y)
        feasible = self._feasible.any()
        return bool(len(y) > 1 and feasible and np.ptp(cost) <= _ROUNDING * np.abs(cost[0]))

    @property
    def _needs_spreading(self) -> bool:
        too_few = len(self.history.succeeded) < self._fewest or not self.history.eligible.any()
        return too_few or self._is_flat

    @property
    def _feasible(self) -> np.ndarray:
        return self.history.eligible & (self.problem.excess(self.history.values) <= 0).all(axis=1)

    @property
    def _negligible(self) -> float:
        """The tolerance, of the best value or of the objective's spread if that is less."""
        acquisition, spread = self._acquisition()[0], self._deviation
        size = abs(acquisition.y[acquisition.best, 0])
        return max(self.tol * np.clip(size, _NEAR_ZERO * spread, spread), _ROUNDING * size)

    @property
    def _deviation(self) -> float:
        return float(self._acquisition()[0].fitted.deviations[0])

    def _settled(self) -> Verdict | None:
        """What the model would conclude, if it were believed."""
        acquisition, exploration = self._acquisition()
        if not acquisition.is_feasible:
            return INFEASIBLE if self._expected_gain < HOPELESS else None
        if max(_POLISH * acquisition.descent.gain, exploration.gain) <= self._negligible:
            return OPTIMAL
        return SCATTERED if self._expected_gain < acquisition.scatter else None

    def _is_unbeaten(self, rounds: list[Round]) -> bool:
        """A rough model goes on expecting gains far away, however often it finds none."""
        span = _SEARCH * max(self.history.domain.free_dim, 3)
        before = [each for each in rounds if each.seen <= len(self.history.succeeded) - span]
        if not before or (earlier := before[-1].figures.get("best")) is None:
            return False
        acquisition = self._acquisition()[0]
        gained = earlier - acquisition.problem.cost(acquisition.y)[acquisition.best]
        return max(gained, _POLISH * acquisition.descent.gain) <= self._negligible

    def _step(self, best: float | None) -> str:
        """Which kind of run comes next, given the best cost so far, if any run is feasible."""
        acquisition, settled = self._acquisition()[0], self._settled()
        if best is None:
            if settled:
                return "test"
            return "descend" if self._may_descend(best) else "explore"
        gain = acquisition.descent.gain
        is_worthwhile = gain > self._negligible / _POLISH and settled is not SCATTERED
        if is_worthwhile and self._may_descend(best):
            return "descend"
        slopes_in_doubt = gain < _STALLED * self._deviation and not self._has_gradients
        if slopes_in_doubt and acquisition.probe.point is not None:
            return "probe"
        return "test" if settled else "explore"

    def _may_descend(self, best: float | None) -> bool:
        """Descents take turns with other runs, unless the last one gained much of what the model
        promised, or found the first feasible design.
        """
        last = self.history.rounds[-1].figures if self.history.rounds else {}
        if last.get("step") != "descend":
            return True
        if best is None:
            return False
        return last["best"] is None or last["best"] - best > _KEPT * last["gain"]

    def _acquisition(self) -> tuple[Acquisition, Move]:
        """From all the runs that have ended, with the exploration that ignores any others."""
        history = self.history
        key = len(history.succeeded), len(history.failed)
        if self._latest is None or self._latest[0] != key:
            acquisition = Acquisition.of(history, [self.problem])
            with serial_blas():
                self._latest = key, acquisition, acquisition.exploration(acquisition.x[:0])
        return self._latest[1:]
