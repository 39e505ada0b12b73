"""Saying in plain words what the default fit chose, and what limits it."""

import numpy as np

from ..expansions.base import rms
from ..expansions.legendre import LegendreSeries
from ..kernels import Warp
from ..model.report import Account
from ..model.response import Direct, Transform
from .calibration import ROUNDING_LEVEL, Learned, deviation, rounding_of
from .effort import Effort
from .finalists import Finalist
from .task import Task

_FLATTERED = (
    "New points are harder to predict than held-out runs, which have close neighbours on a grid "
    "or in a cluster, or miss the corners. The estimate allows for that."
)


def account_for(best: Finalist) -> Learned:
    task, solution = best.task, best.solution
    points, width = task.x[task.order[:512]], task.high - task.low
    slopes = np.abs(best.response.gradient(points)[:, 0] * width / deviation(task.y)).mean(axis=0)
    slopes *= ((points - task.low) / width).std(axis=0)
    held_out = np.full(task.y.shape, np.nan)
    held_out[best.rows] = best.less(solution.held_out)
    error = max(best.error, _unproved_curvature(task))
    account = Account(
        outputs=task.outputs,
        runs=len(best.rows),
        error=np.array([error]),
        held_out_error=np.array([best.held_out_error]),
        residual=best.relative(solution.residuals),
        model=best.model + best.transform.words,
        solver=solution.solver + _reason(best),
        precision=str(solution.precision),
        ridge=best.ridge / best.size + solution.jitter,
        transform=best.transform.name,
        limit=_limit(best) if error == best.error else "an input with only three or four levels",
        notes=(_FLATTERED,) * (error > max(5 * best.held_out_error, ROUNDING_LEVEL)),
        importance=slopes**2 / (np.sum(slopes**2) or 1),
    )
    return Learned(best.response, account, held_out)


def _unproved_curvature(task: Task) -> float:
    """Three or four levels show that an effect bends, but not how. A third of that is at stake."""
    y, stake = task.y[:, 0] / deviation(task.y), 0.0
    for k in task.gridded:
        levels, level, counts = np.unique(task.x[:, k], return_inverse=True, return_counts=True)
        if len(levels) <= 4:
            effect = (np.bincount(level, y - y.mean()) / counts)[level]
            line = np.polynomial.Polynomial.fit(task.x[:, k], effect, 1)
            stake = np.hypot(stake, rms(effect - line(task.x[:, k])) / 3)
    return float(stake)


def _reason(best: Finalist) -> str:
    n, most = len(best.task.x), Effort.of(best.task).solved
    if n <= most:
        return ""
    subset = f", on {len(best.rows):,} of the runs, drawn at random" * (len(best.rows) < n)
    return (
        f"{subset}: one dense solve takes at most {most:,} runs at this effort and with the memory "
        f"at hand, and of the ways to use more this had the least estimated error"
    )


def _limit(best: Finalist) -> str:
    if best.error < 5 * max(ROUNDING_LEVEL, (rounding_of(best.y) / deviation(best.y))[0]):
        return "the rounding of float64; more runs will not help"
    if best.error > 0.3:
        return "too few runs to resolve the response; trust it little until there are more"
    scatter = best.relative(best.solution.residuals)[0]
    if scatter > 0.6 * best.error and not isinstance(best.solution.expansion, LegendreSeries):
        return (
            f"scatter of {scatter:.0e} standard deviations that the model does not follow: rounded "
            f"outputs, the simulator's own tolerance, or detail finer than the runs resolve"
        )
    if scatter > 0.6 * best.error:
        return (
            f"a residual of {scatter:.0e} standard deviations: rounded outputs, the simulator's "
            f"own tolerance, or terms that this effort and number of runs could not take in"
        )
    if len(best.rows) < len(best.task.x):
        return "the runs that one solve can take; a higher effort takes more"
    if best.rough:
        return "the response has kinks or sharp features, so more runs help only slowly"
    return "the number of runs; a forecast tells how many more a tolerance would take"


def constant(task: Task) -> Learned:
    """One run gives no hint of the error, which is then put at the size of the output."""
    (n, dim), value = task.x.shape, task.y[0]
    warps, degrees = (Warp(0.0, 1.0),) * dim, np.zeros((1, dim), np.int16)
    series = LegendreSeries(warps, degrees, value.copy(), np.sqrt([[n]]))
    error = np.array([float(n == 1)])
    response = Direct(series, Transform(), np.zeros(1), error * deviation(task.y))
    account = Account(
        outputs=task.outputs,
        runs=n,
        error=error,
        held_out_error=error,
        residual=np.zeros(1),
        model=f"the constant {value[0]:g}",
        solver="none needed",
        precision="float64",
        ridge=0.0,
        transform="none",
        notes=("One run cannot tell the error." if n == 1 else "It is the same in every run.",),
    )
    return Learned(response, account, np.full((n, 1), value[0] if n > 1 else np.nan))
