"""The goals that the [goal] table of a study file can name."""

from typing import Any

from ...errors import InputError
from ..calibration.goal import CalibrationKeys
from ..optimise import OptimumKeys
from ..reliability.goal import ProbabilityKeys
from .keys import GoalKeys, checked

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
