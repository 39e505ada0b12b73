"""The default fit of one output: search for a kernel, solve the finalists, keep the best."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..kernels import Warp
from ..model.report import Account
from ..model.response import Direct, Transform
from ..solvers.base import rms
from ..solvers.legendre import LegendreSeries
from .calibration import Learned, deviation, rounding_of
from .finalists import Finalist
from .kernel_models import dense_finalist
from .search import Search
from .series_models import series_finalist, views
from .task import Task, share
from .trial import Target

_ROUNDING_LEVEL = 1e-14  # relative errors below this are as good as each other


@dataclass(frozen=True)
class Effort:
    budget: float  # of the kernel search on 500 runs, in its units of work
    steps: int  # Newton steps for one family
    searched: int  # runs that the search sees
    solved: int  # runs in one dense solve
    terms: int  # of a Legendre series


EFFORTS = {
    "low": Effort(budget=1.2e10, steps=12, searched=500, solved=1500, terms=500),
    "normal": Effort(budget=8e10, steps=40, searched=1000, solved=3000, terms=1500),
    "high": Effort(budget=8e11, steps=150, searched=2000, solved=6000, terms=4000),
}


def learn_output(task: Task) -> Learned:
    if np.ptp(task.y) == 0:
        return _constant(task)
    effort, n = EFFORTS[task.settings.effort], len(task.x)
    order = np.random.default_rng(task.settings.seed).permutation(n)
    transforms = _transforms(task)

    searched = np.sort(order[: effort.searched])
    budget = effort.budget * max(1, len(searched) / 500) ** 2
    tick = share(task.progress, 0, 0.8)
    search = Search(budget, effort.steps, lambda done: tick("searching for a kernel", done))
    trials = search.run([_target(task, searched, transform) for transform in transforms])

    finalists = [dense_finalist(task, trial, searched) for trial in trials]
    best = _best(finalists)
    options = views(replace(task, progress=share(task.progress, 0.8, 1)), transforms, trials[0])
    rival = float(best.relative(best.solution.held_out)[0])
    if rival > _ROUNDING_LEVEL:
        best = _best(
            [best, series_finalist(task, options, order, min(effort.terms, n // 2), rival)]
        )
    return _account_for(best)


def _target(task: Task, rows: np.ndarray, transform: Transform) -> Target:
    return Target((task.x[rows] - task.low) / (task.high - task.low), task.y[rows, 0], transform)


def _transforms(task: Task) -> list[Transform]:
    y, wanted = task.y[:, 0], task.settings.transform
    one_sign = (y > 0).all() or (y < 0).all()
    if wanted == "log" and not one_sign:
        raise InputError(
            f"transform='log' needs {task.outputs[0]} to keep one sign, "
            f"but it ranges from {y.min():g} to {y.max():g}"
        )
    log = Transform(float(np.quantile(y, 0.5, method="lower")))
    if wanted == "log":
        return [log]
    # Over a narrow range the logarithm is nearly linear, and only adds rounding.
    worthwhile = wanted == "auto" and one_sign and np.abs(y).max() > 1.2 * np.abs(y).min()
    return [Transform(), log] if worthwhile else [Transform()]


def _best(finalists: list[Finalist | None]) -> Finalist:
    """The least estimated error. A finalist must be clearly better than one listed before it."""
    solved = [finalist for finalist in finalists if finalist]
    ranks = [max(each.error, _ROUNDING_LEVEL) * 1.25**k for k, each in enumerate(solved)]
    return solved[int(np.argmin(ranks))]


def _account_for(best: Finalist) -> Learned:
    task, solution = best.task, best.solution
    points = task.probes if len(task.probes) > 32 else task.x[best.rows[:512]]
    slopes = rms(best.response.gradient(points)[:, 0] * (task.high - task.low) / deviation(task.y))
    held_out = np.full(task.y.shape, np.nan)
    held_out[best.rows] = best.less(solution.held_out)
    account = Account(
        outputs=task.outputs,
        runs=len(task.x),
        error=np.array([best.error]),
        held_out_error=best.relative(solution.held_out),
        residual=best.relative(solution.residuals),
        model=best.model + "; fitted to the logarithm of the output" * bool(best.transform.unit),
        solver=solution.solver + best.reason,
        precision=str(solution.precision),
        ridge=best.ridge / best.size,
        transform=best.transform.name,
        limit=_limit(best),
        importance=slopes**2 / (np.sum(slopes**2) or 1),
    )
    return Learned(best.response, account, held_out)


def _limit(best: Finalist) -> str:
    """What holds the accuracy back, in plain words."""
    if best.error < 10 * max(_ROUNDING_LEVEL, (rounding_of(best.y) / deviation(best.y))[0]):
        return "the rounding of float64; more runs will not help"
    if (scatter := best.relative(best.solution.residuals)[0]) > 0.6 * best.error:
        return (
            f"scatter of {scatter:.0e} standard deviations that the model does not follow: rounded "
            f"outputs, the simulator's own tolerance, or detail finer than the runs resolve"
        )
    if best.error > 0.3:
        return "too few runs to resolve the response; trust it little until there are more"
    if best.rough:
        return "the response has kinks or sharp features, so more runs help only slowly"
    return "the number of runs; the response is smooth, so more should help quickly"


def _constant(task: Task) -> Learned:
    """One run gives no hint of the error, which is then put at the size of the output."""
    (n, dim), value = task.x.shape, task.y[0]
    warps, degrees = (Warp(0.0, 1.0),) * dim, np.zeros((1, dim), np.int16)
    series = LegendreSeries(warps, degrees, value.copy(), np.sqrt([[n]]))
    error = np.array([float(n == 1)])
    response = Direct(series, Transform(), np.zeros(1), error * deviation(task.y))
    note = (
        "With one run there is no telling the error." if n == 1 else "It is the same in every run."
    )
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
        notes=(note,),
    )
    return Learned(response, account, np.full((n, 1), value[0] if n > 1 else np.nan))
