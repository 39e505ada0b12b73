"""A cheaper model of the same thing, whose prediction becomes a further input.

The kernel search gives such an input a linear term. So the classical model, a multiple of the cheap
one plus a smooth difference, is among those tried, and so is any curved relation. The cheap runs
stay when an expensive one is held out, so the held-out residuals stand.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..data.by_output import UNBOUNDED
from ..expansions.base import rms
from ..expansions.composite.chained import Corrected
from ..expansions.transform import Transform
from ..model.predicted import Predicted
from .assessment.error_bars import ROUNDING_LEVEL, Assessment
from .chaining import with_source
from .select import choose
from .task import Task
from .warm_start import WarmStart

_NAME = "the cheap model's prediction"
_FEWEST_RUNS = 3
_PROBES = 512
_CLEARLY = 1.15  # the factor that the cheap model must gain


def guided(alone: Assessment, cheap: Predicted, warm: WarmStart | None = None) -> Assessment | None:
    """A model of one output that sees the cheap one, if that is clearly the better."""
    task, values = alone.task, cheap.values(alone.task.x)
    if len(task.y) < _FEWEST_RUNS or not np.ptp(values) or alone.error < ROUNDING_LEVEL:
        return None
    outer = choose([task.followed_by(_NAME, cheap, values)], warm)[0]
    slope = outer.posterior.gradient(outer.probes[:_PROBES])[:, 0, -1]
    passed_on = slope * cheap.unit * np.sqrt(cheap.variance(outer.probes[:_PROBES, :-1]))
    # Not by the loss: on a handful of runs a model that misses everything can have narrow bars.
    after = np.hypot(_typical(outer.misses[:, 0]), _typical(passed_on))
    if _CLEARLY * after > _typical(alone.misses[:, 0]):
        return None
    return Assessment(task, replace(with_source(outer, cheap, cheap.unit), sees_cheap_model=True))


def corrected(
    task: Task, alone: Assessment, cheap: Predicted, assess: Callable[[Task], Assessment | None]
) -> Assessment | None:
    """For curves and fields: a multiple of the cheap model, plus a difference that is assessed as
    the expensive runs `alone` were. None unless that is clearly the better.
    """
    values = cheap.values(task.x)
    share = (factor := _factor(task, values)) * values
    settings = replace(task.settings, transform="none", bounds=UNBOUNDED)
    if not (rest := assess(replace(task, y=task.y - share, settings=settings, gradients=None))):
        return None
    source = replace(cheap, unit=float(rms(rest.calibration.amplitude)) + 1e-150 * cheap.unit)
    if rest.model.transform != Transform():  # the two could not simply be added
        return None
    model = rest.model.inside(partial(Corrected, source=source, factor=factor))
    words = f"{factor:.3g} times {_NAME}, plus {model.words}"
    whole = replace(
        rest,
        task=replace(rest.task, y=rest.task.y + share, settings=task.settings),
        model=replace(model, words=words, sees_cheap_model=True),
    )
    return whole if whole.beats(alone, _CLEARLY) else None


def _factor(task: Task, values: np.ndarray) -> float:
    """By least squares, beside a plane in the inputs where there are runs enough for one."""
    known, t = np.isfinite(task.y), task.sites.unit
    plane = np.hstack([np.ones((len(t), 1)), t if len(t) > t.shape[1] + 2 else t[:, :0]])
    cheap, expensive = (
        each - plane @ np.linalg.lstsq(plane, each)[0]
        for each in (values, np.where(known, task.y, values))
    )
    return float(np.linalg.lstsq(cheap[known, None], expensive[known])[0][0])


def _typical(errors: np.ndarray) -> float:
    """Between their root mean square, which one run can set, and their geometric mean."""
    size = float(rms(errors)) + 1e-300
    return size * float(np.exp(np.log(np.abs(errors) / size + 1e-3).mean() / 2))


def gain_of(alone: Assessment, helped: Assessment | None) -> str:
    if helped is None:
        return "The cheap model is not used: the expensive runs are predicted as well without it."
    before, after = (np.median(each.error) for each in (alone, helped))
    missed, left = (np.median(each.held_out_error) for each in (alone, helped))
    return (
        f"The cheap model takes the error at held-out runs from {missed:.1e} to {left:.1e}, and "
        f"the estimate, with its own error included, from {before:.1e} to {after:.1e}."
    )
