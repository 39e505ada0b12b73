"""The best design by a model, or the front of two objectives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ..arguments import cell_array, whole
from ..compute.threads import serial_blas
from ..data.inputs import Fixed, Input
from ..data.kinds import Integer
from ..data.region import Region
from ..data.relations import projected
from ..domains import Independent, as_domain
from ..errors import InputError
from ..model.fitted import Fitted
from ..wording import listed
from .optimum import Front, Optimum
from .problem import Limit, Problem, ranges_of
from .search import Search
from .space import Space

_POOL = 8192
_MOST_VALUES = 2**24  # of all the outputs over the pool
_MOST_RUNS = 1024  # that join the pool
_DESCENTS = 12
_DESCENTS_ON_FRONT = 3
_DEVIATIONS = 1.959963984540054  # of a 95% interval
_TIE = 1e-7  # of an objective's standard deviation


def optimise(
    fitted: Fitted,
    aims: list[tuple[Any, int]],
    subject_to: Any,
    fixed: Any,
    domain: Any,
    points: int,
    seed: int,
) -> Optimum | Front:
    """See `Surrogate.minimize`. Each aim is an output, and the sign with which it is made least."""
    for name in [*(name for name, _ in aims), *ranges_of(subject_to)]:
        if name in fitted.runs.inputs and name not in fitted.runs.outputs:
            raise InputError(
                f"{name} is an input, and objectives and limits are outputs. To limit it, give it "
                f"a range. To make it least or greatest, fit a renamed copy of it as an output"
            )
    problems = [Problem.of(fitted.runs.outputs, *aim, subject_to) for aim in aims]
    if len(problems) not in (1, 2) or len({each.column for each in problems}) < len(problems):
        named = listed(name for name, _ in aims) or "none"
        raise InputError(f"give one objective, or two different ones for a front, not {named}")
    rng, region = np.random.default_rng(whole(seed, "seed", 0)), fitted.region()
    pinned = _pinned(fitted, fixed)
    space = _around(fitted, region, pinned) if domain is None else _within(fitted, domain, pinned)
    size = max(min(_POOL, _MOST_VALUES // len(fitted.runs.outputs)), 64)
    pool = np.vstack([space.spread(size, rng), space.unit(_best_runs(fitted, problems))])
    if not (allowed := space.allows(space.points(pool))).any():
        raise InputError(
            "no design with those fixed values lies in the region of the runs, or in the domain. "
            "Fix fewer inputs, or give domain= to search beyond the runs"
        )
    asked = _Question(
        Search(fitted, problems[0], space, rng), pool[allowed], region, domain is None
    )
    with serial_blas():
        if len(problems) == 1:
            return asked.optimum(asked.best(problems[0], _DESCENTS))
        return asked.front(problems[0], problems[1], whole(points, "points", 2))


def aims_of(objective: Any, sign: int, opposite: Any) -> list[tuple[Any, int]]:
    """From one output or a list of them, and any that is to go the other way."""
    names = list(objective) if isinstance(objective, list | tuple) else [objective]
    return [(name, sign) for name in names] + [(opposite, -sign)] * (opposite is not None)


@dataclass(frozen=True, eq=False)
class _Question:
    search: Search
    pool: np.ndarray  # of points that are allowed
    region: Region
    keeps_to_runs: bool

    def best(self, problem: Problem, descents: int, *hints: np.ndarray) -> np.ndarray:
        u = replace(self.search, problem=problem).best(np.vstack([*hints, self.pool]), descents)
        assert u is not None
        return u

    def optimum(self, u: np.ndarray) -> Optimum:
        search, found = self.search, self._predicted(u)
        if not found.feasible:
            return replace(found, notes=(self._nowhere,))
        safe = search.with_margin(u, _DEVIATIONS)
        point = search.space.points((u if search.merit(safe[None])[0, :2].any() else safe)[None])
        made = np.abs(self.region.x - point) <= 1e-12 * self.region.width
        confirming = None if made.all(axis=1).any() else point[0]
        return replace(found, _next=confirming, notes=tuple(self._notes(u)))

    def front(self, first: Problem, second: Problem, count: int) -> Front:
        """By limits on one objective, each of which halves the longest stretch of the front."""
        runs, problems = self.search.fitted.runs, (first, second)
        found = [self._end(first, second), self._end(second, first)]
        if not self._predicted(found[0]).feasible:
            return Front(runs, problems, (), (self._nowhere,))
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
        found = self._undominated(found, problems)
        notes = ["The objectives do not conflict: one design is the best in both."] * (
            len(found) == 1
        )
        if outside := int(self.region.outside(self.search.space.points(np.array(found))).sum()):
            notes.append(f"Of these, {outside} lie outside the region of the runs.")
        return Front(runs, problems, tuple(map(self._predicted, found)), tuple(notes))

    def _end(self, first: Problem, second: Problem) -> np.ndarray:
        """The best in the first objective, and among those that tie the best in the second."""
        u = self.best(first, _DESCENTS)
        cost = (
            self._costs([u], (first,)).item() + _TIE * self.search.fitted.deviations[first.column]
        )
        return self.best(second.limited(_at_most(first, cost)), _DESCENTS_ON_FRONT, u)

    def _costs(self, found: list[np.ndarray], problems: tuple[Problem, ...]) -> np.ndarray:
        y = self.search.fitted.response.values(self.search.space.points(np.array(found)))
        return np.column_stack([each.cost(y) for each in problems])

    def _undominated(
        self, found: list[np.ndarray], problems: tuple[Problem, ...]
    ) -> list[np.ndarray]:
        """In order of the first objective. A gain that is barely more than a tie does not count."""
        scale = self.search.fitted.deviations[[each.column for each in problems]]
        costs = self._costs(found, problems) / (1e3 * _TIE * scale)
        kept: list[int] = []
        for k in np.lexsort(costs.T[::-1]):
            if not kept or costs[k, 1] < costs[kept[-1], 1] - 1:
                kept.append(k)
        return [found[k] for k in kept]

    def _predicted(self, u: np.ndarray) -> Optimum:
        fitted, problem = self.search.fitted, self.search.problem
        x, response = self.search.space.points(u[None]), fitted.response
        y = response.values(x)
        chances = np.exp(problem.log_chances(y, response.std(x)))[0]
        values = np.vstack([y, *response.interval(x, _DEVIATIONS)])
        return Optimum(fitted.runs, problem, x[0], values, chances)

    @property
    def _nowhere(self) -> str:
        where = "the region of the runs" if self.keeps_to_runs else "the domain"
        return f"The model predicts that no design in {where} meets the limits."

    def _notes(self, u: np.ndarray) -> list[str]:
        fitted, problem, space = self.search.fitted, self.search.problem, self.search.space
        name, notes = fitted.runs.outputs[problem.column], []
        y = fitted.runs.y[fitted.used]
        if np.nanmax(y[:, problem.column]) == np.nanmin(y[:, problem.column]):
            return [f"{name} is the same in every run, so any design is as good as another."]
        if self.region.outside(space.points(u[None]))[0]:
            notes.append("It lies outside the region of the runs, where errors can be larger.")
        elif self.keeps_to_runs:
            has_ends = [each.period is None for each in space.domain.inputs]
            if (edge := space.continuous & has_ends & (np.abs(u - 0.5) > 0.5 - 1e-9)).any():
                names = listed(np.compress(edge, fitted.runs.inputs))
                notes.append(
                    f"It lies at the edge of the runs in {names}, so a better design may lie "
                    f"beyond. Give a domain to search there."
                )
        return notes


def _at_most(problem: Problem, cost: float) -> Limit:
    return Limit(problem.column, problem.sign, float(problem.sign * cost))


def _best_runs(fitted: Fitted, problems: list[Problem]) -> np.ndarray:
    x, y = fitted.runs.x[fitted.used], fitted.runs.y[fitted.used]
    orders = [each.ranked(y, fitted.deviations)[:_MOST_RUNS] for each in problems]
    return x[np.unique(orders)]


def _pinned(fitted: Fitted, fixed: Any) -> dict[int, float]:
    """By position, in the model's codes."""
    if not isinstance(fixed, Mapping | None):
        raise InputError(f"fixed must be a dict from inputs' names to values, not {fixed!r}")
    runs, domain, pinned = fitted.runs, fitted.settings.domain, {}
    names = runs.inputs if runs.named or domain is None else domain.names
    for name, value in (fixed or {}).items():
        if name not in names:
            raise InputError(f"fixed: {name!r} is none of the inputs, {listed(names)}")
        kind = runs.kinds[k := names.index(name)]
        code = kind.encoded(cell_array([value], f"fixed: {name}"), f"fixed: {name}")
        if code.shape != (1,) or not np.isfinite(code[0]):
            raise InputError(f"fixed: {name} must be one value, not {value!r}")
        if kind.is_whole and code[0] % 1:
            raise InputError(f"fixed: {name} is an integer, and cannot be {value!r}")
        pinned[k] = float(code[0])
    return pinned


def _with(inputs: list[Input], pinned: dict[int, float]) -> tuple[Input, ...]:
    return tuple(Fixed(pinned[k]) if k in pinned else each for k, each in enumerate(inputs))


def _within(fitted: Fitted, given: Any, pinned: dict[int, float]) -> Space:
    domain = fitted.runs.matched(as_domain(given))
    if not domain.inputs:
        columns, values = list(pinned), list(pinned.values())
        return Space(domain, (lambda x: (x[:, columns] == values).all(axis=1),))
    free = Independent(_with(list(domain.inputs), pinned), domain.names)
    return Space(free, (domain.contains,) if domain.constraint else ())


def _around(fitted: Fitted, region: Region, pinned: dict[int, float]) -> Space:
    """The part of the fit's domain that lies in the region of the runs."""
    runs, domain = fitted.runs.only(fitted.used), fitted.settings.domain
    if domain and domain.inputs:
        runs = replace(
            runs, x=np.clip(runs.x, *np.transpose([each.ends for each in domain.inputs]))
        )
    inputs = runs.covered
    for k in np.flatnonzero(region.stepped):
        if not runs.kinds[k].levels:
            inputs[k] = Integer(0, 1) if region.switches[k] else Fixed(region.low[k])
    low, high = np.full(len(inputs), -np.inf), np.full(len(inputs), np.inf)
    # A value that was fixed beyond the runs is noted, and the rest keep to the region's edge.
    low[[*pinned]], high[[*pinned]] = region.low[[*pinned]], region.high[[*pinned]]
    tests: list[Callable[[np.ndarray], np.ndarray]] = [
        lambda x: ~region.outside(np.clip(x, low, high))
    ]
    if domain and domain.constraint:
        tests.append(domain.contains)
    free = Independent(_with(inputs, pinned), runs.inputs)
    return Space(
        free,
        tuple(tests),
        partial(_settled, region, _properties(region, pinned), Space(free).continuous),
    )


def _properties(region: Region, pinned: dict[int, float]) -> list[tuple[int, int, np.ndarray]]:
    """Inputs that follow a category, as density does a material: each with that and its values."""
    found = []
    for j in np.flatnonzero(region.stepped & ~region.switches & (region.high > region.low)):
        for k in region.categories:
            pairs = np.unique(region.x[:, [k, int(j)]], axis=0)
            if j not in pinned and np.all(np.diff(pairs[:, 0]) > 0):
                found.append((int(j), k, pairs))
    return found


def _settled(
    region: Region,
    properties: list[tuple[int, int, np.ndarray]],
    movable: np.ndarray,
    x: np.ndarray,
) -> np.ndarray:
    """With the ties among the runs' inputs restored."""
    for j, k, pairs in properties:
        x[:, j] = np.interp(x[:, k], *pairs.T)
    if not region.relations:
        return x
    t = projected(region.unit(x), region.relations, movable)
    return np.where(movable, region.low + t * region.width, x)
