"""Saying in plain words what a fit chose, how good it is, and what limits it."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...expansions.base import rms
from ...model.report import OutputReport
from ...wording import listed
from ..assessment.error_bars import ROUNDING_LEVEL, Assessment, rounding_of
from ..task import Task
from .categories import errors_by_level, notes_on_levels

_FEW_PLACES = 0.05  # of the probes
_MOST_OF_IT = 0.6  # of the squared error
_QUARTILE = 0.6745  # the median size of a standard normal number
_DAMPED = (
    "In places the model would run far past every run. Its predictions level off there, and their "
    "intervals widen."
)


def account_for(assessed: Assessment, notes: Sequence[str] = (), limit: str = "") -> OutputReport:
    task, model, shares = assessed.task, assessed.model, assessed.slopes**2
    damped = [_DAMPED] if assessed.posterior.damping else []
    return OutputReport(
        outputs=task.outputs,
        runs=len(model.rows),
        error=assessed.error,
        absolute_error=assessed.error * assessed.deviation,
        relative_error=assessed.relative_error,
        typical_error=_QUARTILE * np.median(assessed.std_at_probes, axis=0) / assessed.deviation,
        held_out_error=assessed.held_out_error,
        residual=assessed.residual,
        model=model.words + model.transform.words,
        solver=model.solution.solver + _reason(assessed),
        precision=str(model.solution.precision),
        ridge=model.ridge,
        transform=model.transform.name,
        limit=limit or _limit(assessed),
        where=_where(assessed),
        importance=shares / (shares.sum() or 1),
        notes=(*notes, *notes_on_levels(assessed), *_untested(assessed), *damped),
        by_level=tuple(errors_by_level(assessed)),
    )


def _reason(assessed: Assessment) -> str:
    task, used = assessed.task, len(assessed.model.rows)
    if not task.has_many_runs or task.settings.kernel is not None:
        return ""
    subset = f", on {used:,} of the runs, spread evenly" if used < len(task.y) else ""
    return (
        f"{subset}: one dense solve takes at most {task.effort.solved:,} runs at this effort and "
        f"with this machine's memory, and of the ways to use more this was estimated best"
    )


def _is_mostly_untested(assessed: Assessment) -> bool:
    """Whether single held-out runs show less than half of the squared error."""
    error, shown = np.median(assessed.error), np.median(assessed.least_error)
    return bool(assessed.error_bars.levels and error > max(np.sqrt(2) * shown, 5 * ROUNDING_LEVEL))


def _limit(assessed: Assessment) -> str:
    task, error, scatter = assessed.task, np.median(assessed.error), np.median(assessed.residual)
    if (rare := assessed.error_bars.rare) and np.median(
        rms(rare(assessed.probes)) / rms(assessed.posterior.spread(assessed.probes))
    ) > np.sqrt(0.5):
        return "the design: some levels have too few runs"
    if _is_mostly_untested(assessed):
        return "the design: what lies between its levels is untested"
    if error < 5 * max(ROUNDING_LEVEL, np.median(rounding_of(task.y) / assessed.deviation)):
        return "the rounding of float64; more runs will not help"
    if error > 0.3:
        return "too few runs to resolve the response; trust it little until there are more"
    if scatter > 0.5 * error:
        return (
            f"scatter of {scatter:.0e} standard deviations that the model does not follow: rounded "
            f"outputs, the simulator's own tolerance, or detail finer than the model resolves"
        )
    if len(assessed.model.rows) < len(task.y):
        return "the runs that one solve can take; a higher effort takes more"
    if assessed.model.may_lack_a_piece:
        return "where the pieces meet, and the chance of another that no run has touched"
    if assessed.model.is_rough:
        return "the response has kinks or sharp features, so more runs help only slowly"
    return "the number of runs; a forecast tells how many more a tolerance would take"


def _squared_errors(assessed: Assessment) -> np.ndarray:
    """At each probe, over all the outputs, with a largest of one."""
    errors = rms((assessed.std_at_probes / assessed.deviation).T)
    return (errors / (errors.max() or 1)) ** 2


def _where(assessed: Assessment) -> str:
    squares, error = _squared_errors(assessed), float(np.median(assessed.error))
    return concentration(squares, error, lambda: _worst_place(assessed))


def concentration(squares: np.ndarray, error: float, worst_place: Callable[[], str]) -> str:
    """Empty unless a few of the probes, whose squared errors these are, hold most of the error."""
    worst = np.argsort(-squares, kind="stable")[: int(_FEW_PLACES * len(squares))]
    if error < 5 * ROUNDING_LEVEL or not squares[worst].any():
        return ""
    if (share := squares[worst].sum() / squares.sum()) < _MOST_OF_IT:
        return ""
    elsewhere = error * np.sqrt(np.delete(squares, worst).mean() / squares.mean())
    return (
        f"{_FEW_PLACES:.0%} of the region holds {share:.0%} of the squared error, most of all near "
        f"{worst_place()}; elsewhere the error is about {elsewhere:.1e} standard "
        f"deviations"
    )


def _untested(assessed: Assessment) -> Iterator[str]:
    task, levels = assessed.task, assessed.error_bars.levels
    region, names, probes = task.sites.region, task.inputs, assessed.probes
    swept = region.never_together.any(axis=0)
    if not levels or not (swept.any() or _is_mostly_untested(assessed)):
        return
    # Of those that the probes move off their levels, the one with most of the error comes first.
    offsets = rms(levels.offsets(probes))
    order = np.argsort(-offsets * levels.rates.mean(axis=1), kind="stable")
    inputs = levels.inputs[order[offsets[order] > 1e-9]]
    if swept.any():
        gap = (
            f"No run varies two of {listed(np.compress(swept, names), 12)} together, so their "
            f"interactions are untested"
        )
    elif all(k in task.sites.levels for k in inputs):
        counts = (f"{names[k]} ({task.sites.levels[k].max() + 1})" for k in inputs)
        gap = f"The runs keep to levels of {listed(counts, 12)}, and between those it is untested"
    else:
        gap = "The runs keep to a surface, and the rest of the domain is untested"
    remedy = ", and `suggest` gives more such runs"
    if counted_inputs := listed(names[k] for k in inputs if region.counts[k]):
        remedy = f". If {counted_inputs} can only be whole, declare that in the domain instead"
    yield (
        f"{gap}. The estimate is cautious there. A run at {_worst_place(assessed)} would test "
        f"it{remedy}."
    )


def _worst_place(assessed: Assessment) -> str:
    """A probe with a large error, in the neighbourhood that holds the most."""
    task, squares = assessed.task, _squared_errors(assessed)
    worst = np.argsort(-squares, kind="stable")[:64]
    t = task.sites.scaling.spatial(task.sites.scaling.unit(assessed.probes[worst]))
    closeness = np.exp(-8 * np.sum((t - t[:, None]) ** 2, axis=2) / len(task.inputs))
    merit = np.sqrt(squares[worst]) * (closeness @ squares[worst])
    point = assessed.probes[worst[merit.argmax()]]
    if task.settings.domain is None:  # probes reach a little past the runs
        point = np.clip(point, task.sites.region.low, task.sites.region.high)
    return place(task, point)


def place(task: Task, point: np.ndarray) -> str:
    values = (task.sites.kind(k).spelled(value) for k, value in enumerate(point))
    return listed(map("{} = {}".format, task.inputs, values), 12)
