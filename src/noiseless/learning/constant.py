"""The model of an output that is the same in every run."""

from functools import partial

import numpy as np

from ..compute.doubledouble import Precision
from ..expansions.base import Solution
from ..expansions.legendre import LegendreSeries
from ..expansions.transform import Transform
from ..kernels import Warp
from ..model.error_bars import ErrorBars
from ..model.posterior import Posterior
from ..model.report import OutputReport
from .locations import Fold
from .model import Model
from .task import Task, deviation


def _series(task: Task) -> LegendreSeries:
    n, dim = task.x.shape
    degrees = np.zeros((1, dim), np.int16)
    return LegendreSeries((Warp(0.0, 1.0),) * dim, degrees, task.y[0].copy(), np.sqrt([[n]]))


def constant_model(task: Task) -> Model:
    n, none = len(task.y), np.zeros(task.y.shape)
    solution = Solution(
        _series(task), "", Precision.FLOAT64, none, none, np.full(n, 1 / n), none[0], n
    )
    return Model(
        np.arange(n), solution, Transform(), f"the constant {task.y[0, 0]:g}", partial(_same, task)
    )


def _same(task: Task, fold: Fold) -> LegendreSeries:
    return _series(task)


def constant(task: Task) -> tuple[Posterior, OutputReport, np.ndarray]:
    """With its held-out predictions. One run gives no hint of the error, which is then put at the
    size of the output.
    """
    n, value, model = len(task.y), task.y[0], constant_model(task)
    error = np.array([float(n == 1)])
    error_bars = ErrorBars(np.zeros(1), error * deviation(task.y))
    account = OutputReport(
        outputs=task.outputs,
        runs=n,
        error=error,
        absolute_error=error_bars.floor,
        relative_error=np.where(value != 0, error, np.nan),
        typical_error=error,
        held_out_error=error,
        residual=np.zeros(1),
        model=model.words,
        solver="none needed",
        precision="float64",
        ridge=0.0,
        transform="none",
        notes=("One run cannot tell the error." if n == 1 else "It is the same in every run.",),
    )
    held_out = np.full((n, 1), value[0] if n > 1 else np.nan)
    return Posterior(model.solution.expansion, Transform(), error_bars), account, held_out
