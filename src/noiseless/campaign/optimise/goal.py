"""The goal of the best design that meets its limits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...compute.threads import serial_blas
from ...data.gradients import derivatives_among
from ...errors import InputError, warn
from ...questions.optimum.objective import ConstrainedObjective
from ...questions.optimum.result import Optimum
from ...questions.optimum.space import Space
from ...region.neighbours import farthest
from ...sampling.pool import unit_coordinates
from ...surrogate import Surrogate
from ...wording import counted
from ..approximate.validation import working_part
from ..goal import EXHAUSTED, Goal, Verdict, concluded
from ..history import History
from ..records import Purpose, Round, gradients_of
from .acquisition import Prospect, Step

Posing = Callable[[Sequence[str]], ConstrainedObjective]  # of the outputs' names

OPTIMAL = Verdict("no run is expected to gain more than the tolerance", reached=True)
SCATTERED = Verdict("what is left to gain is lost in the simulator's own scatter", reached=True)
UNBEATEN = Verdict(
    "the best run is a local optimum that a long search has not beaten", reached=True
)
AT_AN_EDGE = Verdict("the best run lies at the edge of the failures, and none along it did better")
INFEASIBLE = Verdict("no design is likely to meet the limits")
FLAT = Verdict("the objective has never varied")

_HOPELESS = 1e-4  # a chance of meeting the limits that is not worth a run
_SEARCHED = 100  # runs, which miss a region that holds 3% of the domain once in twenty times
_ROUNDING = 1e-14
_NEAR_ZERO = 1e-4  # of the objective's deviation: a best value that gives no scale of its own

# These are empirical; benchmarks/optimise.py measures what they deliver.
_KEPT = 0.3  # of the gain that a descent promised
_STALLED = 0.03  # of the objective's deviation: a promise so small that the slopes are in doubt
_SEARCH = 10  # fruitless runs for each input, after which the best is taken to be global
_POLISH = 10  # descents are cheap, and so go on to this fraction of the tolerance


class Best(Goal[Optimum]):
    """Each round is one run: a descent on the model, a probe of a slope, or an exploration.

    When none promises anything, runs in the widest gaps test the model before it is believed.
    """

    def __init__(self, history: History, posing: Posing, asked: Any, tol: float) -> None:
        super().__init__(history)
        self.posing, self.asked, self.tol = posing, asked, tol
        self._inside: dict[int, bool] = {}
        self._latest: tuple[tuple[int, int], Prospect, Step] | None = None

    @property
    def identity(self) -> dict[str, Any]:
        return {"goal": "optimum", "problem": repr(self.asked), "tol": self.tol}

    @property
    def problem(self) -> ConstrainedObjective:
        """Known once a run has succeeded."""
        return self.posing(self.history.outputs)

    def verdict(self, rounds: list[Round]) -> Verdict | None:
        if self._needs_spreading:
            return FLAT if self._eligible.sum() >= _SEARCHED else None
        patience = self.history.domain.free_dim + 2
        tested = [each.figures.get("step") == "test" for each in rounds[-patience:]]
        if tested == [True] * patience:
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
        prospect = self._prospect()[0]
        cost = float(prospect.problem.cost(prospect.y)[prospect.best])
        best = cost if prospect.is_feasible else None
        figures = {"step": self._step(best), "best": best, "gain": prospect.descent.gain}
        return Round(len(rounds) + 1, Purpose.REFINE, usable, 1, figures=figures)

    def propose(
        self, round: Round, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """One point at a time, since each must know of those that are being run."""
        history, step, point = self.history, round.figures.get("step"), None
        if history.succeeded:
            self.posing(history.outputs)  # outputs that do not suit are refused after one run
        if step in ("descend", "probe", "explore"):
            prospect, exploration = self._prospect()
            pending = history.points(history.unfinished)
            if step != "explore":
                point = (prospect.descent if step == "descend" else prospect.probe).point
            if point is None or prospect.is_under_way(point, pending):
                point = (prospect.exploration(pending) if len(pending) else exploration).point
        points = self._spread(step is None) if point is None else point[None]
        return points, np.ones(len(points))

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
        return f"The best {self.history.outputs[problem.column]} so far is {best:.10g}."

    def result(self, model: Surrogate, verdict: Verdict) -> Optimum:
        history, problem, y = self.history, self.problem, self.history.values
        if not self._eligible.any():
            raise InputError(
                f"no run inside the domain has succeeded, and {verdict.reason}. The runs of "
                f"start= lie outside it, so none of them can be the answer"
            )
        best = int(problem.ranked(y, model.fitted.deviations, self._eligible)[0])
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
            runs=len(figures),
            converged=verdict.reached,
            history=np.array(sorted(figures), float),
        )
        if not optimum.feasible:
            warn(f"No run met the limits. {notes[0]}")
        return replace(optimum, surrogate=concluded(model, verdict, optimum.to_dict()))

    def _notes(self, verdict: Verdict, best: int) -> list[str]:
        history, name = self.history, self.history.outputs[self.problem.column]
        if self._is_flat:
            return [
                f"{name} is the same in every run, so any is as good as another. A narrow "
                f"feature between the runs could still be unseen."
            ]
        if self._needs_spreading:
            return ["There are too few runs for a model, so this is only the best of them."]
        prospect, exploration = self._prospect()
        notes = []
        if prospect.is_feasible:
            notes.append(f"The best is run {history.succeeded[best].number}.")
        if not verdict.reached and prospect.is_feasible:
            gain = max(prospect.descent.gain, exploration.gain)
            notes.append(f"The model expects that one more run would gain {gain:.1e} in {name}.")
        if outside := int(np.sum(~self._eligible)):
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
        if not self.history.failed or not (prospect := self._prospect()[0]).is_feasible:
            return 0.0
        return prospect.lost_to_failures * (prospect.lost_to_failures > self._negligible)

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
        too_few = len(self.history.succeeded) < self._fewest or not self._eligible.any()
        return too_few or self._is_flat

    @property
    def _eligible(self) -> np.ndarray:
        """Which runs lie in the domain. Those that the user brought may not, and are no answer."""
        history = self.history
        new = [run for run in history.succeeded if run.number not in self._inside]
        inside = history.domain.contains(history.points(new))
        self._inside |= {run.number: each for run, each in zip(new, inside, strict=True)}
        return np.array([self._inside[run.number] for run in history.succeeded], bool)

    @property
    def _feasible(self) -> np.ndarray:
        return self._eligible & (self.problem.excess(self.history.values) <= 0).all(axis=1)

    @property
    def _negligible(self) -> float:
        """The tolerance, of the best value or of the objective's spread if that is less."""
        prospect, spread = self._prospect()[0], self._deviation
        size = abs(prospect.y[prospect.best, 0])
        return max(self.tol * np.clip(size, _NEAR_ZERO * spread, spread), _ROUNDING * size)

    @property
    def _deviation(self) -> float:
        return float(self._prospect()[0].fitted.deviations[0])

    def _settled(self) -> Verdict | None:
        """What the model would conclude, if it were believed."""
        prospect, exploration = self._prospect()
        if not prospect.is_feasible:
            hope = max(prospect.descent.gain, exploration.gain)
            return INFEASIBLE if hope < _HOPELESS else None
        if max(_POLISH * prospect.descent.gain, exploration.gain) <= self._negligible:
            return OPTIMAL
        return (
            SCATTERED if max(prospect.descent.gain, exploration.gain) < prospect.scatter else None
        )

    def _is_unbeaten(self, rounds: list[Round]) -> bool:
        """A rough model goes on expecting gains far away, however often it finds none."""
        span = _SEARCH * max(self.history.domain.free_dim, 3)
        if len(rounds) < span or (earlier := rounds[-span].figures.get("best")) is None:
            return False
        prospect = self._prospect()[0]
        gained = earlier - prospect.problem.cost(prospect.y)[prospect.best]
        return max(gained, _POLISH * prospect.descent.gain) <= self._negligible

    def _step(self, best: float | None) -> str:
        """Descents go on for as long as they keep their promise, and otherwise take turns."""
        prospect, rounds = self._prospect()[0], self.history.rounds
        last, gain = rounds[-1].figures if rounds else {}, prospect.descent.gain
        is_due = last.get("step") != "descend"
        if best is None:
            return "test" if self._settled() else "descend" if is_due else "explore"
        is_due = is_due or last["best"] is None or last["best"] - best > _KEPT * last["gain"]
        if is_due and gain > self._negligible / _POLISH and self._settled() is not SCATTERED:
            return "descend"
        in_doubt = gain < _STALLED * self._deviation and not self._has_gradients
        if in_doubt and prospect.probe.point is not None:
            return "probe"
        return "test" if self._settled() else "explore"

    def _prospect(self) -> tuple[Prospect, Step]:
        """From all the runs that have ended, with the exploration that ignores any others."""
        history = self.history
        key = len(history.succeeded), len(history.failed)
        if self._latest is None or self._latest[0] != key:
            needed, problem = self.problem.compact()
            crossing = [each.column for each in self.problem.limits if not each.level]
            prospect = Prospect(
                history.quick_model(plain=crossing, only=needed).fitted,
                problem,
                Space(history.domain),
                history.points(history.succeeded),
                history.values[:, needed],
                self._eligible,
                history.failures,
                np.random.default_rng([history.settings.seed, *key]),
            )
            with serial_blas():
                self._latest = key, prospect, prospect.exploration(prospect.x[:0])
        return self._latest[1:]

    def _spread(self, in_sequence: bool) -> np.ndarray:
        """The next point of a Sobol sequence, or the one in the widest gap, if any is left."""
        history = self.history
        taken, succeeded, failed = map(
            history.points, (history.runs, history.succeeded, history.failed)
        )
        rng = np.random.default_rng([history.settings.seed, len(taken) // 1024, 1])
        points = working_part(history.domain, succeeded, failed, 1, rng).without(taken).points
        if in_sequence or not len(points):
            return points[:1]
        unit, runs = unit_coordinates(history.domain, points, taken)
        return points[farthest(unit, runs, 1)]
