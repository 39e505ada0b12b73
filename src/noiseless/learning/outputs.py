"""From a task to a part of the model: which kind it gets, and what its report says of that."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..data.fields import MOST_SEPARATE
from ..kernels import Kernel
from ..model.posterior import Posterior
from ..model.predicted import Predicted
from ..model.report import OutputReport
from ..runs.settings import Settings
from .assessment.error_bars import Assessment
from .assessment.extrapolation import bounds_of, limits_of
from .constant import constant
from .fields.curves import CurveAssessment, as_curves
from .fields.wide import assessed_field
from .given_kernel import given_model
from .gradient_check import objections, vetted, what_became, within
from .multifidelity import corrected, gain_of, guided
from .notes.outliers import find_outlier
from .notes.report import account_for
from .select import choose
from .task import Task, deviation, shared
from .warm_start import WarmStart

_OUT_OF_REACH = 1e-4  # an error that no model of more rows than one solve takes gets far below
_VALUES_ALONE = "The gradients are not used: this model does better without them."
_UNMATCHED = "The cheap model is not used: it has no such output, or not all of this curve."


class Part(NamedTuple):
    """The fit of one output, or of several that share it."""

    posterior: Posterior
    account: OutputReport
    held_out: np.ndarray  # (n, m): each run as predicted without it; NaN where there is none

    @classmethod
    def of(cls, assessed: Assessment, notes: list[str], limit: str = "") -> "Part":
        held_out = np.full(assessed.task.y.shape, np.nan)
        held_out[assessed.model.rows] = assessed.held_out
        return cls(assessed.posterior, account_for(assessed, notes, limit), held_out)

    @classmethod
    def bounded(cls, assessed: Assessment, notes: list[str], limit: str = "") -> "Part":
        """Of a learned model, which is not followed without limit."""
        bounds, guesses = bounds_of(assessed)
        part = cls.of(assessed, notes + guesses, limit)
        return part.with_posterior(limits=limits_of(assessed), bounds=bounds)

    def with_posterior(self, **changes: Any) -> "Part":
        return self._replace(posterior=replace(self.posterior, **changes))


def given_part(kernel: Kernel, task: Task, density: np.ndarray) -> Part:
    assessed, notes = given_model(kernel, _solvable(task), density)
    learned = replace(task.settings, kernel=None, ridge=0.0, precision=None, density=None)
    for k in range(min(len(task.outputs), MOST_SEPARATE)):
        if found := objections(task.of_output(k, learned), "used, as a given kernel uses all"):
            notes += found.values()
            break  # the outputs of a field would each say the same
    return Part.of(assessed, notes + what_became(task, assessed))


def learned_parts(
    task: Task,
    own: Iterable[Settings],
    numbers: np.ndarray,
    cheap: dict[str, Predicted],
    warm: WarmStart,
) -> list[Part]:
    """Each output alone, under its `own` settings. `numbers` are what messages call the runs."""
    steps = shared(task.progress, task.outputs)
    tasks = [replace(task.of_output(k, each), progress=steps[k]) for k, each in enumerate(own)]
    if warm.quick:
        return _quick_parts(tasks, cheap, warm)
    sound = [vetted(each) for each in tasks]
    curves = {e: as_curves(replace(e, gradients=None)) for e, _ in sound if np.ptp(e.y)}
    by_rows = [each for each in curves if not _settles(curves[each])]
    alone = _row_by_row({each: curves[each] for each in by_rows}, warm)
    return [
        _finished(each, alone.get(each), curves[each], cheap.get(each.outputs[0]), numbers, notes)
        if each in curves
        else Part(*constant(each))
        for each, notes in sound
    ]


def _quick_parts(tasks: list[Task], cheap: dict[str, Predicted], warm: WarmStart) -> list[Part]:
    def part(alone: Assessment) -> Part:
        helped = (guide := cheap.get(alone.task.outputs[0])) and guided(alone, guide, warm)
        return Part.of(helped or alone, []).with_posterior(damping=None)

    parts = map(part, choose([_solvable(each) for each in tasks if np.ptp(each.y)], warm))
    return [next(parts) if np.ptp(each.y) else Part(*constant(each)) for each in tasks]


def _settles(curves: CurveAssessment | None) -> bool:
    """Whether a model of the rows, which would take far longer, has no hope against this one."""
    return bool(curves and curves.task.has_many_runs and curves.loss < _OUT_OF_REACH)


def _row_by_row(
    curves: dict[Task, CurveAssessment | None], warm: WarmStart
) -> dict[Task, Assessment]:
    """Rows of one curve repeat each other, so of very many some stand for all. The rest test it."""
    thinned = {e: e.subset(e.effort.searched) for e in curves if curves[e] and e.has_many_runs}
    whole = [each for each in curves if each not in thinned]
    found = dict(zip(whole, choose([*map(_solvable, whole)], warm), strict=True))
    for each, rows in thinned.items():  # these differ by output, so none can help another
        (best,) = choose([_solvable(replace(each.only(rows), progress=each.progress))], warm)
        found[each] = Assessment(each, best.model.among(rows))
    return found


def _finished(
    task: Task,
    alone: Assessment | None,
    curves: CurveAssessment | None,
    cheap: Predicted | None,
    numbers: np.ndarray,
    notes: list[str],
) -> Part:
    """One output's model or, where they do better, one with the cheap model or one of curves."""
    helped = guided(alone, cheap) if alone and cheap else None
    best, odd = (
        find_outlier(helped or alone, numbers, cheap if helped else None) if alone else (None, [])
    )
    if curves and not odd:
        mended = corrected(task, curves, cheap, as_curves) if cheap else None
        if not best or (mended or curves).beats(best):
            notes = [*notes, _VALUES_ALONE] if task.slopes else notes
            return Part.bounded(mended or curves, notes + _on_cheap(curves, mended, cheap))
        notes = notes + curves.passed_over
    assert alone and best
    notes = notes + odd + what_became(task, best) + _on_cheap(alone, helped, cheap)
    return Part.bounded(best, notes, "one run that disagrees with the rest" if odd else "")


def _on_cheap(alone: Assessment, helped: Assessment | None, cheap: Predicted | None) -> list[str]:
    if alone.task.settings.cheap is None:
        return []
    return [gain_of(alone, helped) if cheap else _UNMATCHED]


def _solvable(task: Task) -> Task:
    return within(task, task.effort.solved)


def field_part(task: Task, cheap: Predicted | None) -> Part:
    """What filled the gaps in its outputs is neither held out nor part of their spread."""
    alone = assessed_field(_solvable(task))
    helped = corrected(task, alone, cheap, assessed_field) if cheap else None
    assessed = helped or alone
    unused = task.gradients is not None and not assessed.task.slopes
    notes = [_VALUES_ALONE] if unused else what_became(task, assessed)
    part, gaps = Part.bounded(assessed, notes + _on_cheap(alone, helped, cheap)), np.isnan(task.y)
    if not gaps.any():
        return part
    held_out, spread = np.where(gaps, np.nan, part.held_out), deviation(task.y)
    missed = np.sqrt(np.nanmean(((task.y - held_out) / spread) ** 2, axis=0))
    error = part.account.absolute_error / spread
    return Part(part.posterior, replace(part.account, error=error, held_out_error=missed), held_out)
