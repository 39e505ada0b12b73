"""A goal from the keywords of a `Campaign`, which are the keys of a study file's [goal]."""

from collections.abc import Sequence
from typing import Any

from ...domains import Domain
from ...errors import InputError
from ...questions.calibration.measurements import Measurements
from ...questions.optimum.optimise import aims_of
from ...wording import listed
from ..approximate.goal import ToleranceGoal
from ..calibration import goal as calibration
from ..optimise import pursuit_of
from ..optimise.aim import Aim
from ..reliability import goal as reliability
from ..study.goal_keys import GOALS, Pursuit


def pursuit_by_keywords(domain: Domain, outputs: Sequence[str] | None, **given: Any) -> Pursuit:
    """What does not suit these outputs is refused."""
    given = {key: value for key, value in given.items() if value is not None}
    tol, get = given.pop("tol", None), given.get
    if len(kinds := {GOALS[key] for key in given if key in GOALS}) > 1:
        raise InputError(f"give one goal, not {listed(key for key in given if key in GOALS)}")
    known = [*kinds.pop().model_fields] if kinds else ["relative"]
    if unknown := [key for key in given if key not in known]:
        raise InputError(
            f"{unknown[0]} is no keyword of this goal. A goal is one of {listed(GOALS)}, or else "
            f"tol; and this one takes {listed(known)}"
        )
    if "probability" in given:
        return reliability.ProbabilityGoal.of_keys(
            given["probability"], get("above"), get("below"), tol, outputs
        )
    if "calibrate" in given:
        measured, sigma = given["calibrate"], get("sigma")
        sigma = None if isinstance(sigma, str) and sigma == "unknown" else sigma
        if outputs:
            Measurements.of(measured, sigma, outputs, get("covariance"))
        tol = calibration.TOL if tol is None else tol
        return calibration.CalibrationGoal.of(measured, sigma, tol, get("covariance"))
    if "minimize" in given or "maximize" in given:
        aims = aims_of(get("minimize", []), 1, get("maximize"))
        rest = get("subject_to"), get("noise"), get("risk"), tol
        return pursuit_of(Aim.of(domain, outputs, aims, 0, *rest))
    if tol is None:
        raise InputError(f"give a goal: one of {listed(GOALS)}, or tol for a surrogate")
    return ToleranceGoal.of(tol, get("relative", False))
