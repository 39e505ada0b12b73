"""The [goal] table of a study file. Each goal has its own keys, and an entry in `GOALS`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from pydantic import Field

from ...domains import Domain
from ...errors import InputError, warn
from ...questions.calibration.measurements import Measurements
from ...questions.optimum.optimise import aims_of
from ...tables.formats import read_table
from ...tables.measurements import select_covariance, select_measurements
from ...tables.names import ColumnFinder
from ..calibration import goal as calibration
from ..goal import Goal
from ..history import History
from ..optimise import pursuit_of
from ..optimise.aim import Aim
from ..reliability import goal as reliability
from .keys import Finite, Keys, Pair, Text, checked, saying

Pursuit = Callable[[History], Goal[Any]]


class GoalKeys(Keys):
    def of(self, domain: Domain, outputs: list[str], tol: float | None, home: Path) -> Pursuit:
        """The goal. Keys that do not suit the study are refused here, before any run."""
        raise NotImplementedError


Names = Annotated[Text | list[Text] | None, saying("must be a name in quotes, or a list of them")]


class OptimumKeys(GoalKeys):
    minimize: Names = None
    maximize: Names = None
    subject_to: dict[str, Pair] = Field(default_factory=dict)  # inf is an open end
    noise: Names = None
    risk: Finite | None = None

    def of(self, domain: Domain, outputs: list[str], tol: float | None, home: Path) -> Pursuit:
        aims = aims_of(self.minimize or [], 1, self.maximize)
        rest = self.subject_to, self.noise, self.risk, tol
        return pursuit_of(Aim.of(domain, outputs, aims, 0, *rest))


Thresholds = Annotated[
    Finite | dict[str, Finite] | None,
    saying("must be a finite number, or one for each output, as in { sway = 0.035 }"),
]


class ProbabilityKeys(GoalKeys):
    probability: Text  # an output or, for a system, "any" or "all"
    above: Thresholds = None
    below: Thresholds = None

    def of(self, domain: Domain, outputs: list[str], tol: float | None, home: Path) -> Pursuit:
        return reliability.ProbabilityGoal.of_keys(
            self.probability, self.above, self.below, tol, outputs
        )


class CalibrationKeys(GoalKeys):
    calibrate: Annotated[
        dict[str, float] | Text,
        saying("must be a file's name, or the outputs' values, as in { drag = 0.31 }"),
    ]
    sigma: Annotated[
        float | dict[str, float] | Literal["unknown"] | None,
        saying('must be a number, or one for each output, as in { drag = 0.01 }, or "unknown"'),
    ] = None
    covariance: Annotated[
        list[list[float]] | Text | None, saying("must be a file's name, or a list of rows")
    ] = None

    def of(self, domain: Domain, outputs: list[str], tol: float | None, home: Path) -> Pursuit:
        measured, sigma, covariance = self.calibrate, self.sigma, cast(Any, self.covariance)
        if isinstance(covariance, str):
            covariance = select_covariance(read_table(home / covariance), outputs)
        if isinstance(measured, str):
            table = read_table(home / measured)
            measured, own, notes, _ = select_measurements(table, outputs)
            sigma = (own or None) if sigma is None and covariance is None else sigma
            if any(ColumnFinder(table)(name) is not None for name in domain.names):
                raise InputError(
                    f"goal.calibrate: {table.source} has columns of inputs, but a campaign's tests "
                    f"share theirs. Remove those columns, and pin the known inputs in [inputs]"
                )
            for note in notes:
                warn(note, UserWarning)
        if sigma is None and covariance is None:
            raise InputError(
                "goal.sigma is missing: give the standard deviation of the measurements, or "
                '"unknown"'
            )
        sigma = None if sigma == "unknown" else sigma
        try:
            Measurements.of(measured, sigma, outputs, covariance)
        except InputError as error:
            raise InputError(f"goal: {error}") from None
        return calibration.CalibrationGoal.of(measured, sigma, tol or calibration.TOL, covariance)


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
