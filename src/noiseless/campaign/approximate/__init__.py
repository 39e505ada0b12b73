"""Running a Python function to a tolerance."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...surrogate import Surrogate
from ..campaign import run_campaign
from ..driver import Status
from .goal import ToleranceGoal


def approximate(
    f: Callable[[np.ndarray], Any],
    domain: Any,
    tol: float = 1e-6,
    max_runs: int = 500,
    *,
    relative: bool = False,
    outputs: Sequence[str] | None = None,
    gradients: bool = False,
    journal: str | os.PathLike[str] | None = None,
    start: Any = None,
    executor: Any = None,
    workers: int | None = None,
    retry_failed: bool = False,
    version: str = "",
    failed: float | Sequence[float] = (),
    transform: str | Mapping[str, str] | Sequence[str] = "auto",
    bounds: Any = None,
    effort: str = "normal",
    seed: int = 0,
    progress: Callable[[Status], None] | None = None,
) -> Surrogate:
    """A surrogate of f, from as many runs as it takes to reach the tolerance.

    `report.converged` says whether fresh runs confirmed it, and `report.notes` why the runs ended.

    Args:
        f: Takes one point, shape (d,), and returns a number, a vector, or named values such as a
            dict. A run that raises an exception or returns NaN or a failure code is recorded as
            failed, and its surroundings are avoided.
        domain: A `Box` or its bounds, a `Normal`, the `Sphere`, or a `Cloud` of candidates.
        tol: The RMSE to reach over the domain, as a fraction of each output's standard deviation.
        max_runs: The most calls of f, counting failed ones and those already in the journal.
        relative: Makes `tol` the RMS of ln(prediction / truth), as in `report.relative_error`.
            An output that is zero or changes sign then ends the campaign, with a warning.
        outputs: Names for the values of f, or those to take if it names them itself.
        gradients: Whether f returns a pair: its values, and their gradients as (d,) or (m, d),
            with NaN where one is not known.
        journal: A file in which each run is kept as it ends. The same call then resumes.
        start: Runs made earlier, as a pair (x, y) or the path of a table. They cost no budget.
        executor: Any `concurrent.futures.Executor`, or a Dask client. It is left open.
        workers: How many runs to keep going at once. With no executor they are threads, and by
            default f is called in this thread.
        retry_failed: Makes the journal's failed runs again.
        version: A label for f. A journal that was made under another is refused.
        failed: Output values that mark a failed run.
        transform: As for `fit`.
        bounds: As for `fit`.
        effort: As for `fit`.
        seed: Governs every random choice.
        progress: Called with a `Status` whenever a run or a fit ends.
    """
    return run_campaign(
        ToleranceGoal.of(tol, relative),
        f,
        domain,
        max_runs,
        outputs=outputs,
        gradients=gradients,
        journal=journal,
        start=start,
        executor=executor,
        workers=workers,
        retry_failed=retry_failed,
        version=version,
        failed=failed,
        transform=transform,
        bounds=bounds,
        effort=effort,
        seed=seed,
        progress=progress,
    )
