"""A cheaper model of the same thing, whose prediction becomes a further input.

The kernel search gives such an input a linear term. So the classical model, a multiple of the cheap
one plus a smooth difference, is among those tried, and so is any curved relation.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..data.by_output import UNBOUNDED
from ..expansions.base import Expansion, rms
from ..expansions.composite.chained import Chained, Corrected
from ..expansions.transform import Transform
from ..model.predicted import Predicted
from .assessment.error_bars import ROUNDING_LEVEL, Assessment
from .locations import Fold
from .model import Model
from .select import choose
from .task import Task

_NAME = "the cheap model's prediction"
_FEWEST_RUNS = 3
_PROBES = 512
_CLEARLY = 1.15  # the factor that the cheap model must gain


def guided(alone: Assessment, cheap: Predicted) -> Assessment | None:
    """A model of one output that sees the cheap one, if that is clearly the better."""
    task, values = alone.task, cheap.values(alone.task.x)
    if len(task.y) < _FEWEST_RUNS or not np.ptp(values) or alone.error < ROUNDING_LEVEL:
        return None
    outer = choose([task.followed_by(_NAME, cheap, values)])[0]
    slope = outer.posterior.gradient(outer.probes[:_PROBES])[:, 0, -1]
    passed_on = slope * cheap.unit * np.sqrt(cheap.variance(outer.probes[:_PROBES, :-1]))
    if _CLEARLY * np.hypot(_typical_miss(outer), _typical(passed_on)) > _typical_miss(alone):
        return None
    gain = cheap.unit / (float(outer.calibration.amplitude[0]) + 1e-150 * cheap.unit)
    model = _around(outer.model, partial(Chained, source=cheap, gain=gain))
    words = f"{model.words}, with {_NAME} as a further input"
    return Assessment(task, replace(model, words=words))


def corrected(
    task: Task, alone: Assessment, cheap: Predicted, assess: Callable[[Task], Assessment | None]
) -> Assessment | None:
    """For curves and fields: a multiple of the cheap model, plus a difference that is assessed as
    the dear runs `alone` were. None unless that is clearly the better.
    """
    values = cheap.values(task.x)
    share = (factor := _factor(task, values)) * values
    settings = replace(task.settings, transform="none", bounds=UNBOUNDED)
    if not (rest := assess(replace(task, y=task.y - share, settings=settings, gradients=None))):
        return None
    source = replace(cheap, unit=float(rms(rest.calibration.amplitude)) + 1e-150 * cheap.unit)
    # The difference is fitted as it is, or the two could not simply be added.
    model = _around(rest.model, partial(Corrected, source=source, factor=factor))
    whole = replace(
        rest,
        task=replace(rest.task, y=rest.task.y + share, settings=task.settings),
        model=replace(model, words=f"{factor:.3g} times {_NAME}, plus {model.words}"),
    )
    if model.transform != Transform():
        return None
    after, before = (rms(each.error * each.deviation) for each in (whole, alone))
    return whole if _CLEARLY * after < before else None


def _factor(task: Task, values: np.ndarray) -> float:
    """By least squares, beside a plane in the inputs where there are runs enough for one."""
    known, t = np.isfinite(task.y), task.sites.unit
    plane = np.hstack([np.ones((len(t), 1)), t if len(t) > t.shape[1] + 2 else t[:, :0]])
    cheap, dear = (
        each - plane @ np.linalg.lstsq(plane, each)[0]
        for each in (values, np.where(known, task.y, values))
    )
    return float(np.linalg.lstsq(cheap[known, None], dear[known])[0][0])


def _around(model: Model, whole: Callable[[Expansion], Expansion]) -> Model:
    """The cheap runs stay when a dear one is held out, so the held-out residuals stand."""

    def relearn(fold: Fold) -> Expansion | None:
        again = model.without(fold)
        return again and whole(again)

    solution = replace(model.solution, expansion=whole(model.solution.expansion))
    return replace(model, solution=solution, relearn=relearn, trial=None, sees_cheap_model=True)


def _typical_miss(assessed: Assessment) -> float:
    """Dear runs are too few for error bars to be compared, so their held-out misses are."""
    return _typical(assessed.misses[:, 0])


def _typical(errors: np.ndarray) -> float:
    """Between their root mean square, which one run can set, and their geometric mean."""
    size = float(rms(errors)) + 1e-300
    return size * float(np.exp(np.log(np.abs(errors) / size + 1e-3).mean() / 2))


def gain_of(alone: Assessment, helped: Assessment | None) -> str:
    if helped is None:
        return "The cheap model is not used: the dear runs are predicted as well without it."
    before, after = (np.median(each.error) for each in (alone, helped))
    missed, left = (np.median(each.held_out_error) for each in (alone, helped))
    return (
        f"The cheap model takes the error at held-out runs from {missed:.1e} to {left:.1e}, and "
        f"the estimate, with its own error included, from {before:.1e} to {after:.1e}."
    )
