"""Finding a single run that spoils a fit, as a mistyped or unconverged one does."""

from dataclasses import replace

import numpy as np

from ...expansions.base import rms
from ...model.predicted import Predicted
from ..assessment.error_bars import ROUNDING_LEVEL, Assessment
from ..candidates.kernel.candidates import kernel_model, tame_kernel
from ..candidates.kernel.search import TRUSTED_RUNS
from ..model import Model
from ..multifidelity import guided
from ..select import choose
from .report import place

_FEWEST_RUNS = 15
_SUSPECT_SHARE = 0.3  # of all that the model had to bend to fit the runs
_CLEAR_GAIN = 10.0


def find_outlier(
    assessed: Assessment, numbers: np.ndarray, cheap: Predicted | None
) -> tuple[Assessment, list[str]]:
    """The assessment, allowing for any run without which the error would be far less, and a note.

    The run stays in the fit, since it may be the only witness of a real feature. If the assessed
    model sees a `cheap` one, so does the model that it is compared with.
    """
    task, is_exact = assessed.task, assessed.error < 1e3 * ROUNDING_LEVEL
    if is_exact or not _FEWEST_RUNS <= len(task.y) <= task.effort.searched:
        return assessed, []
    rows, judges = np.arange(len(task.y)), [assessed.model]
    if task.effort.rounds and task.size() <= TRUSTED_RUNS:  # sampled kernels bend round a wrong run
        judges.append(kernel_model(task, tame_kernel(task, task.plainest_scale), rows))
    share, worst = max(map(_suspect, judges))
    rest = task.only(np.delete(rows, worst))
    if share < _SUSPECT_SHARE or not np.ptp(rest.y):
        return assessed, []
    without = choose([replace(rest, settings=replace(task.settings, effort="low"))])[0]
    without = (guided(without, cheap) if cheap else None) or without
    point, value, other = task.x[worst], task.y[worst, 0], without.posterior
    expected, error = other.values(point[None]).item(), other.std(point[None]).item()
    gained = without.error[0] * without.deviation[0] / assessed.deviation[0]
    if not without.beats(assessed, _CLEAR_GAIN) or abs(value - expected) < _CLEAR_GAIN * error:
        return assessed, []
    # Either fit may be the right one, so the error bars must reach from one to the other.
    gap = rms(assessed.values_at_probes - other.values(assessed.probes))[0]
    factor = max(1, gap / (assessed.error[0] * assessed.deviation[0]))
    assessed = Assessment(task, replace(assessed.model, widening=assessed.model.widening * factor))
    return assessed, [
        f"Row {numbers[worst]}, at {place(task, point)}, is {value:.6g} where the "
        f"other runs predict {expected:.6g}. Without it the estimated error would be {gained:.1e} "
        f"in place of {assessed.error[0]:.1e}. It was kept; check it, and leave it out if wrong."
    ]


def _suspect(model: Model) -> tuple[float, int]:
    """The largest share of the fit's squared norm that one run adds, and that run."""
    solution = model.solution
    scores = solution.misses[:, 0] / np.sqrt(solution.held_out_variance) / solution.amplitude
    worst = np.abs(scores).argmax()
    return float(scores[worst] ** 2 / len(scores)), int(model.rows[worst])
