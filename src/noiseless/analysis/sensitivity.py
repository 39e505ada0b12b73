"""Moments and Sobol indices of a fitted model, by the best method that its form allows."""

from typing import Any

import numpy as np

from ..arguments import choice
from ..domains import Cloud
from ..errors import InputError
from ..model.fitted import Fitted
from ..model.response import Direct
from ..solvers.base import binary_scale
from ..solvers.cost import cost
from . import grid, sampled
from .estimate import Estimate, Function, best_of
from .measure import Measure
from .results import Moments, Sobol
from .separated import Separated
from .structure import Grain, grains

_BUDGETS = {"low": 1e9, "normal": 1e10, "high": 2e11}  # for each method, as `solvers.cost` counts
_OVERHEAD = 60  # the work on each coordinate of a point and of its value, around the model's own
_GOOD_ENOUGH = 1e-8  # an error that no other method is tried against
_BEYOND_SAMPLING = 1e-6  # and one that sampling will not beat
_PILOT = 256


def moments(fitted: Fitted, domain: Any = None, effort: str = "normal") -> Moments:
    measure = Measure.of(fitted, domain)
    estimates = _estimates(fitted, measure, False, effort)
    return Moments(**_moments(fitted, measure, estimates))


def sobol(fitted: Fitted, domain: Any = None, effort: str = "normal") -> Sobol:
    measure = Measure.of(fitted, domain)
    if measure.axes is None:
        raise InputError(
            "domain: Sobol indices need independent inputs, as in a Normal or in a Box without a "
            "constraint; pass one of those"
        )
    estimates = _estimates(fitted, measure, True, effort)
    values = np.hstack([estimate.values for estimate, _, _ in estimates])
    errors = np.hstack([estimate.relative_errors for estimate, _, _ in estimates])
    shares = np.clip(values[2:] / np.where(values[1] > 0, values[1], np.inf), 0, 1)
    share_errors = np.minimum(errors[2:] + shares * errors[1], 1)
    first, total, first_error, total_error = (
        each.T if fitted.runs.several else each[:, 0]
        for each in (*np.split(shares, 2), *np.split(share_errors, 2))
    )
    return Sobol(
        **_moments(fitted, measure, estimates),
        inputs=measure.inputs,
        first=first,
        total=total,
        first_error=first_error,
        total_error=total_error,
    )


Standardised = tuple[Estimate, np.ndarray, np.ndarray]  # of (outputs - centre) / unit; centre; unit


def _moments(fitted: Fitted, measure: Measure, estimates: list[Standardised]) -> dict[str, Any]:
    columns = [
        {
            "mean": centre + unit * estimate.values[0],
            "variance": unit * np.maximum(estimate.values[1], 0) * unit,
            "mean_error": unit * estimate.errors[0] + np.spacing(np.abs(centre)),
            "variance_error": unit * estimate.errors[1] * unit,
            "method": np.full(len(unit), estimate.method, object),
        }
        for estimate, centre, unit in estimates
    ]
    joined = {key: np.concatenate([part[key] for part in columns]) for key in columns[0]}
    return {key: each if fitted.runs.several else each.item() for key, each in joined.items()} | {
        "outputs": fitted.runs.outputs,
        "model_error": fitted.report.error,
        "domain": measure.words,
        "notes": measure.notes(),
    }


def _estimates(fitted: Fitted, measure: Measure, indices: bool, effort: str) -> list[Standardised]:
    budget = _BUDGETS[choice(effort, "effort", _BUDGETS)]
    active, estimates = fitted.response.active, []
    for part in fitted.response.parts:
        assert isinstance(part, Direct)
        estimates.append(_estimate(part, active, measure, indices, budget))
    return estimates


def _estimate(
    part: Direct, active: np.ndarray, measure: Measure, indices: bool, budget: float
) -> Standardised:
    """Tries the methods in order of their usual accuracy, until one is good enough."""
    pilot = part.values(measure.points(_PILOT)[:, active])
    # Squares of outputs near the ends of float64's range must neither overflow nor vanish.
    centre = np.where(np.ptp(pilot, axis=0) > 0, pilot.mean(axis=0), pilot[0])
    unit = binary_scale(pilot - centre)

    def function(x: np.ndarray) -> np.ndarray:
        return (part.values(x[:, active]) - centre) / unit

    if isinstance(measure.domain, Cloud):
        return _over_cloud(function, measure.domain.points[:, measure.columns]), centre, unit
    dim, found = len(measure.inputs), []
    evaluations = budget / (cost(part.expansion) + _OVERHEAD * (dim + len(unit)))

    def short_of(goal: float) -> bool:
        return not found or not best_of(found).error < goal

    if measure.axes is not None:
        seen = dict(zip(active.tolist(), grains(part.expansion, len(active)), strict=True))
        # An input that the model never saw vary is as good as fixed.
        axes = [axis if k in seen else Cloud([0.0]) for k, axis in enumerate(measure.axes)]
        along = [seen.get(k, Grain(None, np.empty(0))) for k in range(dim)]
        # The exponential of a sum of products is not one, and in one input there is no need.
        if not part.transform.unit and len(seen) > 1 and (form := Separated.of(part.expansion)):
            form = form.standardised(centre, unit).among(active, dim)
            found += filter(None, [form.analyse(axes, along, indices, budget)])
        if short_of(_GOOD_ENOUGH):
            on_grid = grid.analyse(function, axes, along, indices, evaluations, len(unit))
            found += filter(None, [on_grid])
    if short_of(_BEYOND_SAMPLING):
        found.append(sampled.analyse(function, measure, indices, evaluations, len(unit)))
    return best_of(found), centre, unit


def _over_cloud(function: Function, points: np.ndarray) -> Estimate:
    f = function(points)
    values = np.array([f.mean(axis=0), f.var(axis=0)])
    return Estimate(values, np.spacing(np.abs(values)), "a sum over the points of the cloud")
