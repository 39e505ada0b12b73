"""The best design by a model, or the front of several objectives."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ...arguments import whole
from ...compute.threads import serial_blas
from ...data.conditions import idle
from ...errors import InputError
from ...frames import folded
from ...model.fitted import Fitted
from ...model.measure import Measure
from ...model.posterior import DEVIATIONS_95
from ...region.failures import FailureRegion
from ...region.within import Within
from ...wording import assignments, listed
from ..failing import ExplainedFailures
from ..fixed import fixed_values
from ..robust.design import RobustDesign, checked_risk
from ..robust.split import Roles
from .caution import clear_of_jumps, met_across_jumps, within_limits
from .front import Front
from .objective import ConstrainedObjective, Limit, as_searched, costs_of, problems_of, ranges_of
from .population import bred_front
from .result import Optimum
from .search import GlobalSearch
from .space import Space
from .volume import Dominated, corner_of, undominated

_POOL = 8192
_MOST_VALUES = 2**24  # of all the outputs over the pool
_MOST_RUNS = 1024  # that join the pool
_DESCENTS = 12
_DESCENTS_ON_FRONT = 3
_GENERATIONS = 25
_RISK = 0.0499  # the chance that the simulator fails at a design which is offered; under 5%
_TIE = 1e-7  # of an objective's standard deviation
_APART = 1e3 * _TIE  # a gain that is clearly no tie


def optimise(
    fitted: Fitted,
    aims: list[tuple[Any, int]],
    subject_to: Any,
    fixed: Any,
    domain: Any,
    points: int,
    seed: int,
    noise: Any = None,
    risk: Any = None,
) -> Optimum | Front:
    """See `Surrogate.minimize`. Each aim is an output, and the sign with which it is made least."""
    only_inputs = set(map(folded, fitted.runs.inputs)) - set(map(folded, fitted.runs.outputs))
    for name in [*(name for name, _ in aims), *ranges_of(subject_to)]:
        if folded(str(name)) in only_inputs:
            raise InputError(
                f"{name} is an input, and objectives and limits are outputs. To limit it, give it "
                f"a range. To make it least or greatest, fit a renamed copy of it as an output"
            )
    problems = problems_of(fitted.runs.outputs, aims, subject_to, noise)
    rng, risk = np.random.default_rng(whole(seed, "seed", 0)), checked_risk(noise, risk, subject_to)
    measure = Measure.of(fitted, domain, fixed_values(fixed, fitted))
    failures = ExplainedFailures.of(fitted, {k for each in problems for k in each.outputs})
    if noise is not None:
        split = Roles.of(measure.domain, noise, fitted.input_names)
        split = Roles.of(measure.reached(split.chosen), noise, fitted.input_names)
        best = RobustDesign.of(measure, problems[0], split, risk, failures, seed)
        return best.cautious().result(failures.succeeded, failures)
    measure.domain.check_choosable()
    anywhere = Space(measure.support()).where(met_across_jumps(fitted, problems[0]))
    space = anywhere.where(lambda x: failures.chance(x) <= _RISK)
    size = max(min(_POOL, _MOST_VALUES // len(fitted.runs.outputs)), 64)
    pool = np.vstack([space.spread(size, rng), space.unit(_best_runs(fitted, problems))])
    if not (allowed := space.allows(space.points(pool))).any():
        if anywhere.allows(space.points(pool)).any():
            raise InputError("every design that is left to search lies where the runs failed")
        raise InputError(
            "no design was found that has any fixed values, meets any constraint, and lies in the "
            "region of the runs. Loosen those, or name every input in domain= to search beyond "
            "the runs"
        )
    response, scale, searched = as_searched(fitted, problems)
    search = GlobalSearch(response, scale, searched[0], space, rng)
    asked = _Question(problems[0], search, pool[allowed], measure, failures)
    with serial_blas():
        if len(problems) == 1:
            return asked.optimum()
        return asked.clear_of_jumps(problems).front(tuple(searched), whole(points, "points", 2))


def aims_of(objective: Any, sign: int, opposite: Any) -> list[tuple[Any, int]]:
    """From one output or a list of them, and any that are to go the other way."""
    names = list(objective) if isinstance(objective, list | tuple) else [objective]
    aims = [(name, sign) for name in names]
    return aims if opposite is None else [*aims, *aims_of(opposite, -sign, None)]


@dataclass(frozen=True, eq=False)
class _Question:
    stated: ConstrainedObjective  # the other problems here are on the search's response
    search: GlobalSearch
    pool: np.ndarray  # of points that are allowed
    measure: Measure
    failures: FailureRegion

    def best(self, problem: ConstrainedObjective, descents: int, *hints: np.ndarray) -> np.ndarray:
        u = replace(self.search, problem=problem).best(np.vstack([*hints, self.pool]), descents)
        assert u is not None
        return u

    def clear_of_jumps(self, problems: list[ConstrainedObjective]) -> Self:
        """Beside a jump a prediction is a mean of both sides, which no design has."""
        is_clear, space = clear_of_jumps(self.measure.fitted, problems), self.search.space
        if not (clear := is_clear(space.points(self.pool))).any():
            return self
        search = replace(self.search, space=space.where(is_clear))
        return replace(self, search=search, pool=self.pool[clear])

    def optimum(self) -> Optimum:
        bold = self._predicted(u := self.best(self.search.problem, _DESCENTS))
        if not bold.feasible:
            return replace(bold, notes=(self._nowhere,))
        clear = self.clear_of_jumps([self.stated])
        search, fitted = clear.search, self.measure.fitted
        if search.merit(u[None])[0, 0]:
            safer = clear.best(search.problem, _DESCENTS)
            u = safer if self._predicted(safer).feasible else u
        found, notes = self._predicted(u), self._notes(u)
        if found.value != bold.value:
            notes.append(
                f"It keeps clear of a jump in {bold.objective}, whose place the runs leave open. "
                f"Nearer to that the model expects {bold.value:.4g}; runs from `suggest` would "
                f"narrow the gap."
            )
        cost = search.merit(u[None])[0, 2]
        u = within_limits(fitted, self.stated, search, clear.pool, u, DEVIATIONS_95)
        point = search.space.points(u[None])
        made = np.abs(self.measure.region.x - point) <= 1e-12 * self.measure.region.width
        confirming = None if made.all(axis=1).any() else point[0]
        if confirming is None and search.merit(u[None])[0, 2] > cost + _APART:
            notes.append(
                f"The best design that is sure to meet the limits is the run at "
                f"{assignments(fitted.runs.named_point(point[0]))}. Runs from `suggest` would "
                f"narrow the gap."
            )
        return replace(found, _next=confirming, notes=tuple(notes))

    def front(self, problems: tuple[ConstrainedObjective, ...], count: int) -> Front:
        runs = self.measure.fitted.runs
        found = [self._end(*problems[k:], *problems[:k]) for k in range(len(problems))]
        if not self._predicted(found[0]).feasible:
            return Front(runs, problems, (), (self._nowhere,))
        fill = self._curve if len(problems) == 2 else self._surface
        found, notes = self._undominated(fill(found, problems, count), problems), []
        if len(found) == 1:
            notes.append("The objectives do not conflict: one design is the best in each.")
        x = self.search.space.points(np.array(found))
        if outside := int(self.measure.region.outside(x).sum()):
            notes.append(f"Of these, {outside} lie outside the region of the runs.")
        return Front(runs, problems, tuple(map(self._predicted, found)), tuple(notes))

    def _surface(
        self, ends: list[np.ndarray], problems: tuple[ConstrainedObjective, ...], count: int
    ) -> list[np.ndarray]:
        """Those that dominate most of a rough front, each then made exact by a descent."""
        search, fitted, first = self.search, self.measure.fitted, self._costs(ends, problems)
        pool = np.vstack([ends, self.pool])
        u, costs = bred_front(
            search.response, problems, search.space, pool, _GENERATIONS, search.rng
        )
        corner = corner_of(costs, fitted.deviations[[each.column for each in problems]])
        found = ends[:count]
        for k in Dominated.by(first, corner).spread(costs, count - len(ends)):
            limited = problems[0]
            for other, cost in zip(problems[1:], costs[k, 1:], strict=True):
                limited = limited.limited(_at_most(other, cost))
            found.append(replace(search, problem=limited).polished(u[k]))
        return found

    def _curve(
        self, found: list[np.ndarray], problems: tuple[ConstrainedObjective, ...], count: int
    ) -> list[np.ndarray]:
        """By limits on one objective, each of which halves the longest stretch of the front."""
        extent = np.maximum(np.ptp(self._costs(found, problems), axis=0), 1e-300)
        halved: set[bytes] = set()
        for _ in range(2 * count):
            costs = self._costs(found := self._undominated(found, problems), problems)
            stretches = [
                ends for ends in map(np.array, pairwise(costs)) if ends.tobytes() not in halved
            ]
            if len(found) >= count or not stretches:
                break
            ends = max(stretches, key=lambda ends: np.hypot(*np.ptp(ends, axis=0) / extent))
            halved.add(ends.tobytes())
            k = int(np.argmax(np.ptp(ends, axis=0) / extent))
            limited = problems[1 - k].limited(_at_most(problems[k], ends[:, k].mean()))
            found.append(self.best(limited, _DESCENTS_ON_FRONT, *found))
        return found

    def _end(self, first: ConstrainedObjective, *rest: ConstrainedObjective) -> np.ndarray:
        """The best in the first objective, and among those that tie the best in the next."""
        u = self.best(first, _DESCENTS)
        for each in rest:
            tie = _TIE * self.measure.fitted.deviations[first.column]
            limit = _at_most(first, self._costs([u], (first,)).item() + tie)
            first = replace(each, limits=(*first.limits, limit))
            u = self.best(first, _DESCENTS_ON_FRONT, u)
        return u

    def _costs(
        self, found: list[np.ndarray], problems: tuple[ConstrainedObjective, ...]
    ) -> np.ndarray:
        y = self.measure.fitted.response.values(self.search.space.points(np.array(found)))
        return costs_of(problems, y)

    def _undominated(
        self, found: list[np.ndarray], problems: tuple[ConstrainedObjective, ...]
    ) -> list[np.ndarray]:
        """In order of the first objective."""
        scale = self.measure.fitted.deviations[[each.column for each in problems]]
        costs = self._costs(found, problems) / (_APART * scale)
        kept: list[int] = []
        for k in undominated(costs):
            if (costs[k, 1:] < costs[kept, 1:] - 1).any(axis=1).all():
                kept.append(k)
        return [found[k] for k in kept]

    def _predicted(self, u: np.ndarray) -> Optimum:
        fitted, problem = self.measure.fitted, self.stated
        x, response = self.search.space.points(u[None]), fitted.response
        chances = np.exp(problem.log_chances(fitted, x))[0]
        values = np.vstack([response.values(x), *response.interval(x, DEVIATIONS_95)])
        for limit in problem.limits:  # where a plateau's edge decides, the figures follow it
            if plateau := limit.plateau(fitted):
                values[:, limit.column] = plateau.restated(
                    values[:, limit.column], response.seen(x), DEVIATIONS_95
                )
        failure = float(self.failures.chance(x)[0])
        return Optimum(fitted.runs, problem, x[0], values, chances, failure_chance=failure)

    @property
    def _nowhere(self) -> str:
        where = "the domain" if self.measure.stands_alone else "the region of the runs"
        return f"The model predicts that no design in {where} meets the limits."

    def _notes(self, u: np.ndarray) -> list[str]:
        fitted, problem, space = self.measure.fitted, self.search.problem, self.search.space
        name, notes = fitted.runs.outputs[problem.column], []
        y = fitted.runs.y[fitted.used]
        if np.nanmax(y[:, problem.column]) == np.nanmin(y[:, problem.column]):
            return [f"{name} is the same in every run, so any design is as good as another."]
        measure, x = self.measure, space.points(u[None])
        if (edge := self._at_the_edge(u)).any():
            notes.append(
                f"It lies at the edge of the runs in {listed(np.compress(edge, measure.inputs))}, "
                f"so a better design may lie beyond. Give a domain to search there."
            )
        elif self._is_held_by_the_region(u):
            notes.append(
                "It lies at the edge of the region of the runs, so a better design may lie beyond. "
                "Give a domain to search there."
            )
        if measure.region.outside(x)[0]:
            notes.append("It lies outside the region of the runs, where errors can be larger.")
        if self._is_held_by_failures(x):
            notes.append(
                "It lies at the edge of where runs have succeeded. The model expects better "
                "values towards the runs that failed, and a campaign would explore those."
            )
        for limit in self.stated.limits:
            if plateau := limit.plateau(fitted):
                notes.append(plateau.words(fitted.runs.outputs[limit.column]))
        if unused := listed(np.compress(idle(x, fitted.runs.conditions)[0], measure.inputs)):
            notes.append(f"Any value of {unused} will do, since it does not apply there.")
        if (listed_points := space.domain.all_points) is not None:
            notes.append(
                f"It is the best of the {len(listed_points):,} points that the domain lists."
            )
        return [*notes, *measure.dropped_constraint(x)]

    def _is_held_by_failures(self, x: np.ndarray) -> bool:
        """Whether it has all the risk that is allowed, or a failed run would have ranked first."""
        fitted, points = self.measure.fitted, np.vstack([x, self.failures.failed])
        first = self.stated.ranked(fitted.response.values(points), fitted.deviations)[0]
        return bool(first or self.failures.chance(x)[0] > 0.9 * _RISK)

    def _is_held_by_the_region(self, u: np.ndarray) -> bool:
        """Whether a descent would do better, in a corner or a hole that the runs avoid."""
        if not isinstance(region := self.search.space.domain, Within):
            return False
        x = self.search.space.points(self.search.downhill(u, _APART))
        return bool((region.box.contains(x) & ~region.contains(x)).any())

    def _at_the_edge(self, u: np.ndarray) -> np.ndarray:
        """For each input, whether the search stopped at an end that only the runs had set."""
        edge, space = np.zeros(len(u), bool), self.search.space
        for k, law in enumerate(space.domain.inputs):
            if law.is_continuous and not law.period and abs(u[k] - 0.5) > 0.5 - 1e-9:
                end = int(u[k] > 0.5)
                stated = self.measure.domain.inputs[k].ends[end]
                edge[k] = k in self.measure.inferred or law.ends[end] != stated
        return edge


def _at_most(problem: ConstrainedObjective, cost: float) -> Limit:
    return Limit(problem.column, problem.sign, float(problem.sign * cost))


def _best_runs(fitted: Fitted, problems: list[ConstrainedObjective]) -> np.ndarray:
    x, y = fitted.runs.x[fitted.used], fitted.runs.y[fitted.used]
    orders = [each.ranked(y, fitted.deviations)[:_MOST_RUNS] for each in problems]
    return x[np.unique(orders)]
