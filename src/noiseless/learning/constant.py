"""The model of an output that is the same in every run."""

import numpy as np

from ..expansions.legendre import LegendreSeries
from ..expansions.transform import Transform
from ..kernels import Warp
from ..model.error_bars import ErrorBars
from ..model.posterior import Posterior
from ..model.report import OutputReport
from .task import Task, deviation


def constant(task: Task) -> tuple[Posterior, OutputReport, np.ndarray]:
    """With its held-out predictions. One run gives no hint of the error, which is then put at the
    size of the output.
    """
    (n, dim), value = task.x.shape, task.y[0]
    warps, degrees = (Warp(0.0, 1.0),) * dim, np.zeros((1, dim), np.int16)
    series = LegendreSeries(warps, degrees, value.copy(), np.sqrt([[n]]))
    error = np.array([float(n == 1)])
    error_bars = ErrorBars(np.zeros(1), error * deviation(task.y))
    account = OutputReport(
        outputs=task.outputs,
        runs=n,
        error=error,
        absolute_error=error_bars.floor,
        relative_error=np.where(value != 0, error, np.nan),
        held_out_error=error,
        residual=np.zeros(1),
        model=f"the constant {value[0]:g}",
        solver="none needed",
        precision="float64",
        ridge=0.0,
        transform="none",
        notes=("One run cannot tell the error." if n == 1 else "It is the same in every run.",),
    )
    held_out = np.full((n, 1), value[0] if n > 1 else np.nan)
    return Posterior(series, Transform(), error_bars), account, held_out
