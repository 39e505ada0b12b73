"""The search for a robust design by a model, and the bounds on what it finds."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from propcache.api import cached_property
from scipy import special

from ...arguments import number
from ...compute.threads import serial_blas
from ...data.conditions import among
from ...domains.domain import taken
from ...errors import InputError
from ...model.measure import Measure
from ...region.failures import FailureRegion
from ..optimum.objective import ConstrainedObjective
from ..optimum.search import GlobalSearch
from ..optimum.space import Space
from ..output import InUnits
from ..risk.event import Mode
from ..risk.probability import Question
from ..risk.result import Probability
from ..risk.tail import RESOLUTION
from ..risk.unreached import Unreached
from .averaged import Averaged
from .result import RobustOptimum
from .split import Roles

_POOL = 128  # designs, and as many again for every four inputs that are chosen
_DESCENTS, _GENERATIONS = 3, 12
_TOLERANCE = 1e-7  # of a descent, since each step costs thousands of predictions
_REFINEMENTS = 2
_MARGIN = 1.0  # of the model's deviations, by which the design keeps inside each limit
_CRASHES = 0.05  # the chance that the simulator fails at a design which is offered
_DEVIATIONS = 2.58  # of the bounds on a mean, since a model's errors have long tails
_CORRELATED = 256  # points over which the model's error in a mean is summed


def checked_risk(noise: Any, risk: Any, subject_to: Any) -> float | None:
    if risk is None:
        return None
    if noise is None or not subject_to:
        raise InputError(
            "risk is how often each limit in subject_to may fail as the inputs in noise vary, so "
            "it needs both of those"
        )
    return number(risk, "risk", 10 * RESOLUTION, 1)


@dataclass(frozen=True, eq=False)
class RobustDesign:
    """The best design that a search found, and what the model says of it."""

    measure: Measure
    problem: ConstrainedObjective
    risk: float | None
    coarse: Averaged
    fine: Averaged
    space: Space
    u: np.ndarray  # in the space's cube
    seed: int

    @classmethod
    def of(
        cls,
        measure: Measure,
        problem: ConstrainedObjective,
        split: Roles,
        risk: float | None,
        failures: FailureRegion,
        seed: int,
    ) -> Self:
        rng, space = np.random.default_rng(seed), Space(split.designs)
        if len(failures.failed):
            space = space.where(lambda x: _crashes(failures, split, x) <= _CRASHES)
        coarse = fine = Averaged.of(measure.fitted, problem, split, risk)

        with serial_blas():
            pool = space.spread(_POOL << len(split.chosen) // 4, rng)
            if (u := _search(coarse, space, rng).best(pool, _DESCENTS, _GENERATIONS)) is None:
                raise InputError("no design meets the constraints and is clear of failed runs")
            for _ in range(_REFINEMENTS):  # the rules follow the design, and it follows them
                fine = fine.refined(space.points(u[None])[0], rng)
                u = _search(fine, space, rng).polished(u)
        return cls(measure, problem, risk, coarse, fine, space, u, seed)

    def cautious(self) -> Self:
        """Moved inside its limits by as much as the model may be wrong, where that can be done."""
        with serial_blas():
            search = _search(self.fine, self.space, np.random.default_rng(self.seed))
            safe = search.with_margin(self.u, _MARGIN)
            return self if search.merit(safe[None])[0, :2].any() else replace(self, u=safe)

    @property
    def split(self) -> Roles:
        return self.coarse.split

    @cached_property
    def point(self) -> np.ndarray:
        return self.space.points(self.u[None])[0]

    @cached_property
    def values(self) -> np.ndarray:
        """The cost, and the excess over each limit."""
        return self.fine.values(self.point[None])[0]

    @property
    def is_feasible(self) -> bool:
        return bool((self.values[1:] <= 0).all())

    def mean(self, column: int) -> tuple[float, float]:
        """Of an output over the noise, with the half width of its bounds."""
        output, noise = InUnits(self.measure.fitted, column, False), self.split.noise
        rough, mean = (
            rule.weights @ output.values(self.split.joined(self.point[None], rule.nodes))
            for rule in (noise.rule(2**11), noise.rule(2**13))
        )
        x = self.split.joined(self.point[None], noise.sobol(_CORRELATED))
        with serial_blas():
            shared = output.spread(x) @ output.features(x, np.random.default_rng(self.seed))
        return mean, float(np.hypot(_DEVIATIONS * np.linalg.norm(shared) / len(x), mean - rough))

    def result(self, runs: np.ndarray, failures: FailureRegion) -> RobustOptimum:
        """The bounds on its chances allow for anything past these runs."""
        fitted, split, problem = self.measure.fitted, self.split, self.problem
        measure, names = replace(self.measure, domain=split.at(self.point)), fitted.input_names
        rule = split.noise.rule(256)
        means = rule.weights @ fitted.response.values(split.joined(self.point[None], rule.nodes))
        errors = np.zeros(len(means))
        for k in problem.outputs:
            means[k], errors[k] = self.mean(k)
        with np.errstate(all="ignore"):
            scores = -problem.excess(means[None])[0] * _DEVIATIONS / errors[problem.columns]
        unreached, limited = Unreached.of(measure.domain, runs), dict.fromkeys(problem.columns)
        risk = self.risk or 0
        risks = {
            fitted.runs.outputs[k]: self._chance(measure, k, unreached)
            for k in (limited if self.risk else ())
        }
        notes = [note for each in risks.values() if each.high > risk for note in each.notes]
        if not self.is_feasible:
            rule_words = f"fails with a chance under {self.risk:g}" if self.risk else "holds"
            notes = [f"The model predicts that at no design each limit {rule_words}."]
        return RobustOptimum(
            replace(
                fitted.runs,
                inputs=taken(names, split.chosen),
                kinds=split.designs.kinds,
                conditions=among(fitted.runs.conditions, np.array(split.chosen)),
            ),
            problem,
            self.point,
            means + np.outer([0, -1, 1], errors),
            special.ndtr(np.nan_to_num(scores, nan=np.inf)),
            failure_chance=float(_crashes(failures, split, self.point[None])[0]),
            notes=tuple(dict.fromkeys([*notes, *measure.notes(problem.outputs)])),
            noise=taken(names, split.varying),
            risk=self.risk,
            risks=risks,
            _is_feasible=self.is_feasible,
        )

    def _chance(self, measure: Measure, column: int, unreached: Unreached) -> Probability:
        limits = (each for each in self.problem.limits if each.column == column)
        modes = [Mode(column, each.threshold, each.sign > 0) for each in limits]
        return Question(measure, modes, "any", self.seed).answer(unreached)


def _search(model: Averaged, space: Space, rng: np.random.Generator) -> GlobalSearch:
    return GlobalSearch(model, model.scale, model.problem, space, rng, _TOLERANCE)


def _crashes(failures: FailureRegion, split: Roles, designs: np.ndarray) -> np.ndarray:
    """The chance that a run of each design gives no result."""
    noise = split.noise.sobol(32)
    return failures.chance(split.joined(designs, noise)).reshape(-1, len(noise)).mean(axis=1)
