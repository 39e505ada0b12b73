"""A model of smooth pieces, if the runs plainly have them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ....expansions.base import rms
from ....expansions.transform import Transform
from ...assessment.error_bars import Assessment
from ...model import Model
from ...target import Target
from ...task import Task, deviation
from ..base import best_kernel
from ..kernel.candidates import tame_kernel
from .clamps import clamps
from .division import FEWEST_RUNS, MOST_PIECES, Division, DivisionSearch, typical
from .guesses import WITNESSES, plateaus
from .joining import Choose, Joining

_FEWEST_RUNS, _MOST_INPUTS = 12, 12
_MOST_RUNS = 600  # that are on no plateau
_OUT_OF_REACH = 1e-6
_SMALL = 1 / 8  # of the runs
# The gain that pieces must show: with a plain kernel on each, and in the end. The evidence alone
# would split every steep response.
_HOPEFULLY, _CLEARLY = 1.5, 5.0

Gain = Callable[[np.ndarray], float]  # of misses at the runs that are on no plateau


def pieces(choose: Choose, task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    """`choose` finds the model of one piece."""
    n, dim = task.x.shape
    suits = n >= _FEWEST_RUNS and dim <= _MOST_INPUTS
    if not suits or task.has_extra_input or ranking[0].loss < _OUT_OF_REACH:
        return
    if task.sites.region.never_together.any():  # sweeps show where a line bends, but no surface
        return
    task.progress("looking for creases and jumps", 0)
    flat = plateaus(task.sites, task.y[:, 0]) + clamps(choose, task, ranking[0])
    flat = flat if len(flat) < MOST_PIECES else []
    rest = np.flatnonzero(~np.any([np.zeros(n, bool), *flat], axis=0))
    if len(rest) > _MOST_RUNS:
        return
    gain, level = _gain(task, ranking, rest), [*map(np.flatnonzero, flat)]
    division = _divided(replace(task, gradients=None), ranking, rest, MOST_PIECES - len(flat), gain)
    groups = [rest[piece.members] for piece in division.pieces] if division else []
    if division and division.has_a_jump:
        # A network may follow it at every run, and be sure of a place for it that they leave open.
        yield Joining.of(task, [*level, *groups], choose, ranking, may_share=False).model()
        return
    if division:
        joining = Joining.of(task, [*level, *groups], choose, ranking)
        if gain(joining.misses[rest]) > _CLEARLY:
            yield joining.model()
            return
    # A plateau is seen, not inferred, and the rest may keep the smooth model. It needs no gain.
    if flat and not 0 < len(rest) < WITNESSES:
        yield Joining.of(task, [*level, rest] if len(rest) else level, choose, ranking).model()


def _gain(task: Task, ranking: list[Assessment], rows: np.ndarray) -> Gain:
    """Over the best smooth model, at these runs: in the typical miss, or in half the RMS.

    The second tells at a plain jump, which a network may follow everywhere but beside it.
    """
    whole = (each for each in ranking if len(each.model.rows) == len(task.y))
    unit = deviation(task.y)[0]
    rivals = [each.model.in_order(each.misses)[rows, 0] / unit for each in whole]

    def gain(misses: np.ndarray) -> float:
        pairs = (typical, 1), (lambda each: float(rms(each)) + 1e-12, 2)
        return max(min(map(size, rivals)) / (part * size(misses / unit)) for size, part in pairs)

    return gain


def _divided(
    task: Task, ranking: list[Assessment], rows: np.ndarray, most: int, gain: Gain
) -> Division | None:
    """These runs in smooth pieces, unless that is hopeless."""
    if len(rows) < FEWEST_RUNS or not np.ptp(task.y[rows]):
        return None
    kernel, scaling = best_kernel(ranking), task.sites.scaling
    is_logged = kernel and kernel.target.transform.name == "log"
    transform = task.scale_of(task.logarithm if is_logged else Transform())
    target = Target.of(task, rows, transform)
    if kernel and kernel.family.scale in target.scales:
        target = replace(target, scales=(kernel.family.scale,))
    slopes = tame_kernel(task, transform).fit.gradient(target.t)[:, 0]
    slopes *= scaling.straight / (scaling.rates(task.x[rows]) * (scaling.high - scaling.low))
    places = scaling.spatial(task.sites.unit[rows], ranking[0].metric)
    search = DivisionSearch(target, places, slopes, task.settings.seed)
    known = task.earlier_pieces.likeliest(task.x[rows]) if task.earlier_pieces else None
    division = search.run(most, lambda each: gain(each.misses / target.per_output), known)
    if not division or any(_is_a_slice(task, rows[each.members]) for each in division.pieces):
        return None
    is_hopeful = gain(division.misses / target.per_output) >= _HOPEFULLY
    # Away from a small piece the smooth model is already good, and no plain kernel can rival it.
    is_lopsided = max(each.members.mean() for each in division.pieces) > 1 - _SMALL
    return division if is_hopeful or is_lopsided or division.has_a_jump else None


def _is_a_slice(task: Task, rows: np.ndarray) -> bool:
    """One level of a grid is simpler than the whole, whatever lies between it and the next. So is
    one beside a level at which the output is constant, as where a transient starts.
    """
    values, counts = np.unique(y := task.y[rows, 0], return_counts=True)
    rows, sites = rows[y != values[counts.argmax()]] if counts.max() > 1 else rows, task.sites
    return any(not np.ptp(r[rows]) for k, r in sites.levels.items() if not sites.region.switches[k])
