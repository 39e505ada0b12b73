"""The fit with a kernel given: equation (6) of the paper, and nothing else."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ..arguments import real_array
from ..compute.doubledouble import Precision
from ..errors import InputError, warn
from ..expansions.base import Expansion, Solution
from ..expansions.kernel import brownian as tridiagonal
from ..expansions.kernel.solve import solve_given
from ..expansions.transform import Transform
from ..kernels import Brownian, Kernel
from ..kernels.charts import on_charts
from ..region.scaling import charts_of
from ..runs.settings import Settings
from .assessment.error_bars import Assessment
from .locations import Fold, RunLocations
from .model import Model
from .task import Task

_VISIBLE_RESIDUAL = 1e-9


def density_at(settings: Settings, x: np.ndarray, source: np.ndarray, given: int) -> np.ndarray:
    """p at the usable runs x, which are those at `source` among the `given` runs."""
    density = settings.density
    if density is None:
        return np.ones(len(x))
    expected = len(x) if callable(density) else given
    p = real_array(density(x.copy()) if callable(density) else density, "density").ravel()
    if len(p) not in (1, expected):
        raise InputError(f"density must give one value for each of {expected} runs, not {len(p)}")
    p = np.broadcast_to(p, expected)[slice(None) if callable(density) else source]
    if (bad := ~(np.isfinite(p) & (p > 0))).any():
        raise InputError(f"density must be positive; in row {source[bad][0] + 1} it is {p[bad][0]}")
    return p


def given_model(kernel: Kernel, task: Task, density: np.ndarray) -> tuple[Assessment, list[str]]:
    """Minimises the mean of (f(x_i) - y_i)^2 / p(x_i), plus the ridge times |f|^2.

    It comes with notes on whatever departs from that.
    """
    x, settings, rows = task.x, task.settings, np.arange(len(task.y))
    words, kernel = str(kernel), on_charts(kernel, charts_of(task.sites.kinds), task.inputs)
    evaluator = kernel.on(x.shape[1])
    precision = Precision(settings.precision) if settings.precision else None
    if precision is Precision.DOUBLE_DOUBLE and evaluator.best_precision is not precision:
        raise InputError("precision: this kernel has no formula, so it works in float64 only")
    if task.slopes:
        _require_derivatives(kernel, task)
    ridge = len(x) * settings.ridge * density
    solve = partial(_solve, task, kernel, ridge, precision)
    solution, size = solve(rows), float(evaluator.diagonal(x).mean()) or 1.0
    model = Model(
        rows,
        replace(solution, solver=solution.solver + _reason(solution, settings)),
        Transform(),
        f"{words}, as given, with lambda = {settings.ridge:g}",
        partial(_without, solve),
        noise=float(ridge.mean()),
        ridge=float(ridge.mean() / size + solution.jitter),
    )
    sites = replace(task.sites, probes=_where_defined(solution.expansion, task.sites))
    assessment = Assessment(replace(task, sites=sites), model)
    notes = _substitutions(solution, ridge, size, float(assessment.residual.max()))
    if evaluator.best_precision is Precision.FLOAT64:
        notes.append(
            "This kernel has no formula: it runs in float64, with gradients by differences."
        )
    return assessment, notes


def _solve(
    task: Task, kernel: Kernel, ridge: np.ndarray, precision: Precision | None, rows: np.ndarray
) -> Solution:
    data, is_line = task.observations(rows, Transform()), len(task.inputs) == 1
    markov = kernel == Brownian() and is_line and precision is not Precision.DOUBLE_DOUBLE
    quick = tridiagonal.solve(data, ridge[rows]) if markov else None
    return quick or solve_given(kernel, data, ridge[rows][data.run], precision)


def _without(solve: Callable[[np.ndarray], Solution], fold: Fold) -> Expansion:
    return solve(np.flatnonzero(~fold.held)).expansion


def _require_derivatives(kernel: Kernel, task: Task) -> None:
    """A function drawn from the kernel must have slopes, which then have a variance."""
    data = task.observations(task.subset(1), Transform())
    if kernel.on(task.x.shape[1]).best_precision is Precision.FLOAT64 or not (
        (data.gram(kernel, Precision.FLOAT64).diagonal()[len(data.points) :] > 0).all()
    ):
        raise InputError(
            f"gradients: {kernel} has no second derivative that can be worked out where its points "
            f"meet. Use a smoother kernel, such as Matern(2.5), or none."
        )


def _where_defined(expansion: Expansion, sites: RunLocations) -> np.ndarray:
    """Probes reach a little beyond the runs, and a kernel on an interval or a sphere may not."""
    some = sites.probes[:512]  # a kernel that is called from Python could not afford more
    for probes in (some, np.clip(some, sites.region.low, sites.region.high)):
        with suppress(InputError):
            if np.isfinite(expansion.variance(probes)).all():
                return probes
    return some[:0]


def _reason(solution: Solution, settings: Settings) -> str:
    promoted = solution.precision is Precision.DOUBLE_DOUBLE and not settings.precision
    return ", in more precision because float64 could not meet the equations" if promoted else ""


def _substitutions(
    solution: Solution, ridge: np.ndarray, size: float, residual: float
) -> list[str]:
    if not solution.jitter:
        return []
    note = (
        f"The Gram matrix is singular even in {solution.precision}, so the estimator asked for is "
        f"out of reach. Solved in its place: the same with jitter of {solution.jitter * size:.0e} "
        f"on the diagonal. It leaves a residual at the runs of {residual:.1e} standard deviations."
    )
    if residual > _VISIBLE_RESIDUAL and solution.jitter * size > 1e-6 * ridge.min():
        warn(f"{note} A shorter length scale may help.")
    return [note]
