"""The [goal] table of a study file. Each goal has its own keys, and an entry in `GOALS`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ...arguments import position_of
from ...domains import Domain
from ...errors import InputError, warn
from ...questions.calibration.measurements import Measurements
from ...tables.formats import read_table
from ...tables.measurements import select_measurements
from ...tables.names import ColumnFinder
from ..calibration import goal as calibration
from ..goal import Goal
from ..history import History
from ..optimise import goal as optimum
from ..reliability import goal as reliability
from .keys import Finite, Keys, Pair, Text, checked, saying

Pursuit = Callable[[History], Goal[Any]]


class GoalKeys(Keys):
    def of(self, domain: Domain, outputs: list[str], tol: float | None, home: Path) -> Pursuit:
        """The goal. Keys that do not suit the study are refused here, before any run."""
        raise NotImplementedError


class OptimumKeys(GoalKeys):
    minimize: Text | None = None
    maximize: Text | None = None
    subject_to: dict[str, Pair] = Field(default_factory=dict)  # inf is an open end

    def of(self, domain: Domain, outputs: list[str], tol: float | None, home: Path) -> Pursuit:
        if self.minimize and self.maximize:
            raise InputError("goal takes only one of minimize and maximize")
        sign, objective = (1, self.minimize) if self.minimize else (-1, self.maximize)
        return optimum.OptimumGoal.of(
            sign, domain, 0, objective, self.subject_to, tol or optimum.TOL, outputs
        )


class ProbabilityKeys(GoalKeys):
    probability: Text
    above: Finite | None = None
    below: Finite | None = None

    @model_validator(mode="after")
    def _has_one_threshold(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError(" takes one threshold, as above or as below")
        return self

    def of(self, domain: Domain, outputs: list[str], tol: float | None, home: Path) -> Pursuit:
        position_of(self.probability, outputs, "goal.probability")
        return reliability.ProbabilityGoal.of(
            tol or reliability.TOL, self.probability, self.above, self.below
        )


class CalibrationKeys(GoalKeys):
    calibrate: Annotated[
        dict[str, float] | Text,
        saying("must be a file's name, or the outputs' values, as in { drag = 0.31 }"),
    ]
    sigma: Annotated[
        float | dict[str, float] | None,
        saying("must be a number, or one for each output, as in { drag = 0.01 }"),
    ] = None

    def of(self, domain: Domain, outputs: list[str], tol: float | None, home: Path) -> Pursuit:
        measured, sigma = self.calibrate, self.sigma
        if isinstance(measured, str):
            table = read_table(home / measured)
            measured, own, notes, _ = select_measurements(table, outputs)
            sigma = (own or None) if sigma is None else sigma
            if any(ColumnFinder(table)(name) is not None for name in domain.names):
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
        return calibration.CalibrationGoal.of(measured, sigma, tol or calibration.TOL)


# By the key that marks each in the table.
GOALS: dict[str, type[GoalKeys]] = {
    "minimize": OptimumKeys,
    "maximize": OptimumKeys,
    "calibrate": CalibrationKeys,
    "probability": ProbabilityKeys,
}


def read_goal(table: dict[str, Any]) -> GoalKeys:
    kinds = {GOALS[key] for key in table if key in GOALS}
    if len(kinds) != 1:
        raise InputError(f"goal must have exactly one of the keys {', '.join(GOALS)}")
    return checked(kinds.pop(), table, within=("goal",))
