"""The goal of a failure probability: runs go where the model may have the wrong sign."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from pydantic import model_validator
from scipy import special

from ..analysis.measure import Measure
from ..analysis.objective import output_index
from ..arguments import number
from ..compute.threads import serial_blas
from ..domains import Normal
from ..errors import AccuracyWarning
from ..questions.probability import limit, probability_of, rarer_tail
from ..questions.risk import FailureProbability
from ..questions.tail import Tail, at_scores, evened
from ..sampling.distances import chance_of_success, farthest
from ..sampling.pool import Pool, unit_coordinates
from ..surrogate import Surrogate
from .campaign import Options, pursue
from .goal import Goal, Verdict, concluded
from .history import History
from .records import Purpose, Round, Run
from .settling import NEGLIGIBLE, Figures, Settling, latest_figures
from .study_file import Finite, GoalKeys, Text

if TYPE_CHECKING:
    from .study import Study

_TOL = 0.05
_GROWTH = 1 / 6  # of the runs, from one fit to the next
_FEWEST_FRESH = 4
_SAMPLING = 0.2  # of the tolerance, which the sampling's error may take
_PRIOR_RUNS = 2  # fresh runs that the model's own error bars are worth, in rescaling them
_NOTICEABLE = 0.1  # of the runs' standard deviation: an error that can spoil a check
_FIRST_DEPTH = 3.5  # in standard deviations, of a region that the first runs should reach
_POOL = 2048


def failure_probability(
    g: Callable[[np.ndarray], Any],
    domain: Any,
    tol: float = _TOL,
    max_runs: int = 200,
    *,
    output: str | int | None = None,
    above: float | None = None,
    below: float | None = None,
    **options: Unpack[Options],
) -> FailureProbability:
    """P(g <= 0) over the domain, from as many runs as it takes to reach the tolerance.

    The result has `value`, its bounds `low` and `high`, the number of `runs`, their `surrogate`,
    and whether it `converged`. If it did not, there is a warning.

    Args:
        g: Takes one point and returns a number, or several as for `approximate`. A run that raises
            an exception or gives NaN has no result: it does not count as g <= 0.
        domain: The inputs and their distributions.
        tol: How far the bounds may lie from the probability, as a fraction of it.
        max_runs: The most calls of g, counting those already in the journal.
        output: The name or position of the value that decides, if g returns several.
        above: Makes failure g > above.
        below: Makes failure g <= below.
        options: As for `approximate`: `journal`, `start`, `workers`, `executor`, `seed` and more.
    """
    threshold, is_above = limit(above, 0.0 if above is None and below is None else below)
    goal = partial(
        Reliability, tol=number(tol, "tol", 0, 1), output=output, limit=(threshold, is_above)
    )
    return pursue(goal, g, domain, max_runs, **options)


class Reliability(Goal[FailureProbability]):
    """Rounds refine the model until the bounds are tight. A check then looks for what the model
    is wrongly sure of, in the largest gaps as well as on the boundary, and the campaign ends if the
    answer survives it.
    """

    def __init__(
        self, history: History, tol: float, output: str | int | None, limit: tuple[float, bool]
    ) -> None:
        super().__init__(history)
        self.tol, self.output, (self.threshold, self.above) = tol, output, limit
        self._latest: tuple[Surrogate, Tail] | None = None

    @property
    def identity(self) -> dict[str, Any]:
        output = self.output if isinstance(self.output, str | None) else int(self.output)
        return {"goal": "probability", "output": output, "threshold": self.threshold}

    def verdict(self, rounds: list[Round]) -> Verdict | None:
        if not rounds or rounds[-1].until != len(self.history.succeeded):
            return None
        return Settling(self.tol).verdict(rounds)

    def next_round(self, left: int, workers: int) -> Round:
        history = self.history
        number, usable = len(history.rounds) + 1, len(history.succeeded)
        if usable < (first := 2 * history.domain.dim + 6):
            return Round(number, Purpose.START, usable, first - usable)
        size = max(int(_GROWTH * usable), _FEWEST_FRESH, (workers + 1) // 2)
        if not np.ptp(self._values):
            return Round(number, Purpose.START, usable, size)
        if Settling(self.tol).check_is_due(history.rounds):
            return Round(number, Purpose.CHECK, usable, max(size, self._gaps + _FEWEST_FRESH // 2))
        return Round(number, Purpose.REFINE, usable, size)

    @property
    def _gaps(self) -> int:
        """The runs of a check that go to gaps: one more than it takes to surround the middle."""
        return self.history.domain.intrinsic_dim + 2

    def propose(
        self, round: Round, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        history = self.history
        if round.purpose is Purpose.START:
            # One Sobol sequence, unless a search is long enough to use up the pool.
            pool = self._wide_pool(_FIRST_DEPTH, len(history.runs) // (_POOL // 4))
            points = pool[:count]
        else:
            tail = self._tail(round.seen)
            pending = history.points(history.succeeded[round.seen :] + history.unfinished)
            made = sum(run.round == round.number for run in history.runs)
            gaps = self._gaps - made if round.purpose is Purpose.CHECK else 0
            points = self._in_gaps(tail, min(gaps, count))
            points = np.vstack([points, self._beyond(tail, (count - len(points) + 1) // 2, rng)])
            in_doubt = self._in_doubt(tail, count - len(points), np.vstack([pending, points]), rng)
            points = np.vstack([points, in_doubt])
            points = np.vstack([points, self._in_gaps(tail, count - len(points), points)])
        points = points[np.sort(np.unique(points, axis=0, return_index=True)[1])]
        return points, np.ones(len(points))

    def _in_doubt(
        self, tail: Tail, count: int, pending: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """One by one, the runs that tell most about the mass that may have the wrong sign."""
        doubt, history, chosen = tail.doubt, self.history, []
        if not len(doubt.x):
            return doubt.x
        success = self._chance_of_success(doubt.x)
        taken = set(map(tuple, np.vstack([history.points(history.runs), pending]).tolist()))
        appeal = success**4 * [tuple(x) not in taken for x in doubt.x.tolist()]
        with serial_blas():
            uncertainty = tail.output.uncertainty(doubt.x, pending, history.domain, rng)
            uncertainty.weights = success * evened(
                doubt.weights * doubt.chance, doubt.z <= tail.threshold
            )
            while len(chosen) < count and (merit := uncertainty.gains() * appeal).max() > 0:
                chosen.append(int(merit.argmax()))
                uncertainty.observe(chosen[-1])
                appeal[(doubt.x == doubt.x[chosen[-1]]).all(axis=1)] = 0
        return doubt.x[chosen]

    def _beyond(self, tail: Tail, count: int, rng: np.random.Generator) -> np.ndarray:
        """Until some run has passed the threshold, runs where the model comes nearest to it.

        Doubt alone would creep outwards from the middle, where any doubt has much mass.
        """
        history = self.history
        taken = history.points(history.runs)
        if tail.output.values_at_runs.min() <= tail.threshold:
            return taken[:0]
        pool = tail.approach(rng)
        pool = pool[self._chance_of_success(pool) >= 0.5]
        return pool[farthest(*unit_coordinates(history.domain, pool, taken), count)]

    def _in_gaps(self, tail: Tail, count: int, planned: np.ndarray | None = None) -> np.ndarray:
        """Far from every run, out to the depth at which an unseen region would no longer matter."""
        history = self.history
        taken = history.points(history.runs)
        if count <= 0:
            return taken[:0]
        taken = taken if planned is None else np.vstack([taken, planned])
        depth = -special.ndtri(max(self.tol * tail.chance, NEGLIGIBLE))
        pool = self._wide_pool(depth, len(history.rounds))
        if (is_safe := tail.output.values(pool) > tail.threshold).sum() >= count:
            pool = pool[is_safe]
        unit, unit_taken = unit_coordinates(history.domain, pool, taken)
        return pool[farthest(unit, unit_taken, count)]

    def _wide_pool(self, depth: float, stream: int) -> np.ndarray:
        """New points that reach into the tails, where runs are likely to succeed."""
        history, domain = self.history, self.history.domain
        rng = np.random.default_rng([history.settings.seed, stream, 2])
        if domain.inputs and not domain.is_bounded:
            radius = np.hypot(depth + 1, np.sqrt(domain.dim))
            is_endless = np.array([not each.is_bounded for each in domain.inputs])
            widths = np.where(is_endless, max(radius / (np.sqrt(domain.dim) + 0.7), 1), 1)
            u = Normal(np.zeros(domain.dim), widths).sobol(_POOL, rng)
            x = at_scores(domain, u[np.linalg.norm(u * is_endless, axis=1) < radius])
            pool = Pool.even(np.vstack([x[domain.contains(x)], domain.sobol(_POOL // 8, rng)]))
        else:
            pool = Pool.of(domain, _POOL, rng, history.points(history.runs))
        points = pool.without(history.points(history.runs)).points
        success = self._chance_of_success(points)
        return points[success >= min(0.5, success.max(initial=0))]

    def _chance_of_success(self, x: np.ndarray) -> np.ndarray:
        history = self.history
        runs = history.points(history.succeeded), history.points(history.failed)
        return chance_of_success(*unit_coordinates(history.domain, x, *runs))

    def fresh(self, round: Round) -> list[Run]:
        if self.history.succeeded:  # a mistaken name need not wait for a fit
            output_index(tuple(self.history.outputs), self.output)
        return super().fresh(round)

    def measured(self, round: Round) -> Round:
        closed, history = super().measured(round), self.history
        if len(history.succeeded) < 2 * history.domain.dim + 6 or not np.ptp(self._values):
            return closed
        with serial_blas():
            figures = self._figures(round)
        return replace(closed, figures=figures._asdict())

    def _figures(self, round: Round) -> Figures:
        """Of the fit to all runs, with what the fresh ones showed of the fit before it.

        They were chosen where that one was least sure. If its errors there were smaller than it
        expected, its bounds shrink in proportion, and may then be the narrower of the two.
        """
        history, fresh = self.history, self.fresh(round)
        if round.purpose is Purpose.START or not fresh:
            tail = self._tail(None)
            return Figures(*tail.estimate(), tail.output.upper, False)
        model, x = history.model(round.seen), history.points(fresh)
        predicted, std = (f(x).reshape(len(x), -1)[:, self._column] for f in (model, model.std))
        errors = self._values[round.seen :] - predicted
        scores = np.minimum(np.abs(errors), 1e6 * std) / np.maximum(std, 1e-300)
        scale = np.sqrt((_PRIOR_RUNS + scores @ scores) / (_PRIOR_RUNS + len(x)))
        before, tail = self._tail(round.seen), self._tail(None)
        (value, low, high, sampling), upper = tail.estimate(), tail.output.upper
        if scale < 1 and before.output.upper == upper:
            checked = before.estimate(scale=scale)
            if checked.low <= value <= checked.high:
                low = max(low, min(checked.low, value - sampling))
                high = min(high, max(checked.high, value + sampling))
        # Such a run is the trace of a mode of failure that the model did not know.
        alarming = np.maximum(3 * std, _NOTICEABLE * np.std(self._values))
        surprised = np.any((errors if upper else -errors) > alarming)
        return Figures(value, low, high, sampling, upper, bool(surprised))

    def outlook(self) -> str:
        rounds = self.history.rounds
        if not (figures := latest_figures([each for each in rounds if each.until is not None])):
            return "Spreading runs over the domain."
        value, low, high = figures[-1].of_side(self.above)
        return f"Probability {value:.3g}, between {low:.3g} and {high:.3g}."

    def result(self, model: Surrogate, verdict: Verdict) -> FailureProbability:
        history, tail = self.history, self._tail(None)
        tail = replace(tail, output=replace(tail.output, fitted=model.fitted))  # with failed runs
        risk = probability_of(tail, self.threshold, self.above, Measure.of(model.fitted))
        figures = latest_figures(history.rounds)
        if figures and history.rounds[-1].until == len(history.succeeded):
            # The verdict was given on these, and a fit after resuming may differ a little.
            value, low, high = figures[-1].of_side(self.above)
            risk = replace(
                risk, value=value, low=low, high=high, sampling_error=figures[-1].sampling_error
            )
        ending = {"runs": len(history.runs), "converged": verdict.reached, "reason": verdict.reason}
        surrogate = concluded(model, verdict, {**risk.to_dict(), **ending})
        if not verdict.reached:
            warnings.warn(
                f"The tolerance of {self.tol:g} is not confirmed, because {verdict.reason}. The "
                f"probability is estimated to lie between {risk.low:.3g} and {risk.high:.3g}.",
                AccuracyWarning,
                stacklevel=5,
            )
        return FailureProbability(**vars(risk), **ending, surrogate=surrogate)

    @property
    def _column(self) -> int:
        return output_index(tuple(self.history.outputs), self.output)

    @property
    def _values(self) -> np.ndarray:
        return self.history.values[:, self._column]

    def _tail(self, seen: int | None) -> Tail:
        model = self.history.model(seen)
        if self._latest is None or self._latest[0] is not model:
            fitted, seed = model.fitted, self.history.settings.seed
            accuracy = _SAMPLING * self.tol
            tail = rarer_tail(
                fitted, self._column, self.threshold, Measure.of(fitted), accuracy, seed
            )
            self._latest = model, tail
        return self._latest[1]


class ProbabilityKeys(GoalKeys):
    probability: Text
    above: Finite | None = None
    below: Finite | None = None

    @model_validator(mode="after")
    def _has_one_threshold(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError(" takes one threshold, as above or as below")
        return self

    def of(self, study: "Study") -> Callable[[History], Reliability]:
        output_index(tuple(study.recipe.readers), self.probability, "goal.probability")
        tol = _TOL if study.tol is None else number(study.tol, "tol", 0, 1)
        event = limit(self.above, self.below)
        return partial(Reliability, tol=tol, output=self.probability, limit=event)
