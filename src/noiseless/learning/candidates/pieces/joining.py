"""From groups of runs to one model: a fit to each group, and the boundary between each two."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from propcache.api import cached_property

from ....data.by_output import UNBOUNDED
from ....expansions.base import Expansion, Solution, rms
from ....expansions.composite.piecewise import Piece, Piecewise
from ....expansions.transform import Transform
from ....region.neighbours import tree_of
from ....wording import each_once
from ...assessment.error_bars import ROUNDING_LEVEL, Assessment
from ...average import mean_of, weighed
from ...constant import constant_model
from ...model import FromParts, Model, Pieces
from ...sides import Side, side_by_level, side_of
from ...task import Task, deviation
from ..kernel.candidates import flat_kernel
from .boundary import boundary_of, pinned
from .division import typical
from .words import in_words

Choose = Callable[[Task], Assessment]

# Of the rules for values, the first that is about as good as any is taken.
_CREASES = (500.0, 100.0, 30.0, 10.0, 4.0)  # log odds
_WIDTHS = (0.125, 0.25, 0.5, 0.7, 1.0, 1.4)
_AS_GOOD = 1.02
_APART = 2.0  # the factor by which a group's own model must lower its typical miss
_BRIDGING = 1.5  # the factor by which a bridge must lower the held-out error
_PROBES = 2048
_ON_IT = 0.01  # of the usual difference between the pieces
_HELPFUL = 0.05  # nats. Beside a small piece, the sides alone leave a crease little to gain


class Fit(NamedTuple):
    model: Model  # whose rows are the whole task's
    amplitude: float

    @property
    def piece(self) -> Piece:
        model = self.model
        return Piece(model.solution.expansion, model.transform, self.amplitude, model.noise)

    def missed(self, y: np.ndarray, optimism: bool = True) -> np.ndarray:
        """The expansion's value at each of its runs, were that held out."""
        own = self.model.solution
        return self.model.transform.forward(y[self.model.rows]) - (
            own.misses if optimism else own.held_out
        )

    def misses(self, y: np.ndarray) -> np.ndarray:
        """At every run of the task, in deviations of y; NaN where it has none."""
        rows, found = self.model.rows, np.full(len(y), np.nan)
        found[rows] = ((y[rows] - self.model.transform.back(self.missed(y))) / deviation(y))[:, 0]
        return found


@dataclass(frozen=True, eq=False)
class Joining:
    task: Task  # on the scale
    scale: Transform  # on which the pieces are joined
    groups: list[np.ndarray]
    choose: Choose  # the model of one piece
    smooth: Fit | None  # the best model of all the runs
    may_share: bool  # whether that may stand for a piece

    @classmethod
    def of(
        cls,
        task: Task,
        groups: list[np.ndarray],
        choose: Choose,
        ranking: list[Assessment],
        may_share: bool = True,
    ) -> Self:
        scale, smooth = task.plainest_scale, None
        for each in [*ranking[::-1], weighed(ranking)]:
            model, amplitude = each.model, each.plain_amplitude
            if len(model.rows) == len(task.y) and scale in (Transform(), model.transform):
                smooth = Fit(
                    replace(model, transform=Transform()) if scale.unit else model, amplitude
                )
        if scale.unit:
            settings = replace(task.settings, transform="none", bounds=UNBOUNDED)
            z, slopes = scale.forward(task.y), task.gradients
            slopes = None if slopes is None else slopes / scale.slope(z)[..., None]
            task = replace(task, y=z, gradients=slopes, settings=settings)
        return cls(task, scale, sorted(groups, key=len, reverse=True), choose, smooth, may_share)

    @property
    def misses(self) -> np.ndarray:
        """Of each run by its own piece, in the output's units."""
        z = self.task.y
        own = np.choose(self.labels, [fit.misses(z) for fit in self.fits]) * deviation(z)
        return own * self.scale.slope(z[:, 0])

    @cached_property
    def labels(self) -> np.ndarray:
        return np.argmax([np.isin(range(len(self.task.y)), rows) for rows in self.groups], axis=0)

    @cached_property
    def probes(self) -> np.ndarray:
        return np.vstack([self.task.sites.probes[:_PROBES], self.task.x])

    @cached_property
    def fits(self) -> list[Fit]:
        return [self._fit(k) for k in range(len(self.groups))]

    def _fit(self, k: int) -> Fit:
        """A group that is no one piece, but what the others leave, is best fitted with them.

        Its own runs still set its error bars, which a plateau would dilute. If they are very few,
        a search fits them by chance and is sure, even with all the other runs beside them. So
        they get a kernel that is not tuned, which is also half of any shared model.
        """
        rows, smooth = self.groups[k], self.smooth if self.may_share else None
        if not np.ptp((task := self._task_of(k)).y):
            return Fit(constant_model(task).among(rows), 0.0)
        is_small = len(rows) < 2 * len(task.inputs) + 4
        own = Assessment(task, flat_kernel(task)) if is_small else self.choose(task)
        if smooth:
            shared = Assessment(task, smooth.model.only(rows))
            theirs, ours = (typical(each.misses / own.deviation) for each in (shared, own))
            if theirs < _APART * ours:
                if not is_small:
                    return Fit(smooth.model, shared.plain_amplitude)
                own = Assessment(task, mean_of({own: 1, shared: 1}, Transform()))
        return Fit(own.model.among(rows), own.plain_amplitude)

    def _task_of(self, k: int) -> Task:
        """In which a model is judged by its error near the group's own runs."""
        sites, own = self.task.sites, self.task.only(self.groups[k])
        probes = sites.probes[:_PROBES]
        runs, places = (sites.scaling.spatial(sites.scaling.unit(x)) for x in (sites.x, probes))
        probes = probes[self.labels[tree_of(runs).query(places)[1]] == k]
        near = replace(own.sites, probes=probes, unlevelled=tuple(range(len(own.inputs))))
        return replace(own, sites=near)

    @cached_property
    def sides(self) -> list[tuple[np.ndarray, Side]]:
        """For each pair of groups, with their runs."""
        scaling, found = self.task.sites.scaling, []
        choices, deciding = scaling.plainest_warps, self._deciding
        for a, b in combinations(self.groups, 2):
            rows, signs = np.append(a, b), np.repeat([1.0, -1.0], [len(a), len(b)])
            x = self.task.x[rows]
            if deciding.any():
                found.append((rows, side_by_level(x, signs, deciding, choices[0], scaling.charts)))
            else:
                found.append((rows, side_of(x, signs, choices, scaling.charts)))
        return found

    def model(self) -> Model:
        task, z, fits = self.task, self.task.y, self.fits
        unit = float(deviation(z)[0])
        edges = (boundary_of(side, task.x[rows]) for rows, side in self.sides)
        whole = Piecewise(tuple(f.piece for f in fits), tuple(edges), unit, float(np.ptp(z)) / unit)
        at_probes, expected = whole.tabulated(self.probes), self._held_out(whole, fits)
        whole = _quickened(self._creased(whole, expected), at_probes)
        whole, models = self._pinned(whole), [fit.model for fit in fits]
        words = in_words(task, whole, self.probes, whole.joined(at_probes)[2], models)
        if self.smooth:
            bridged, more = replace(whole, bridge=self.smooth.piece), [*fits, self.smooth]
            table = self._held_out(bridged, more)
            if _BRIDGING * rms(z - bridged.joined(table)[0]) < rms(z - whole.joined(expected)[0]):
                whole, fits, expected = bridged, more, table
                words += ". Where the piece is unsure, it is a smooth model of all the runs"
        predicted, variance, _ = whole.joined(expected)
        solvers = [*(model.solution.solver for model in models), "expectation propagation"]
        solution = Solution(
            expansion=whole,
            solver=each_once(solvers),
            precision=whole.precision,
            residuals=z - whole.values(task.x),
            held_out=z - whole.joined(self._held_out(whole, fits, optimism=False))[0],
            held_out_variance=variance + (ROUNDING_LEVEL / 100) ** 2,
            amplitude=np.array([unit]),
            freedom=len(z),
        )
        has_plateau = any(not np.ptp(z[rows]) for rows in self.groups)
        return Model(
            np.arange(len(z)),
            solution.with_misses(z - predicted),
            self.scale,
            words,
            FromParts(partial(_with_models, whole), tuple(fit.model.without for fit in fits)),
            ridge=max(model.ridge for model in models),
            has_fronts=True,
            pieces=Pieces(whole, not self._deciding.any(), has_plateau),
        )

    @cached_property
    def _deciding(self) -> np.ndarray:
        """Of each input: whether it is a switch whose level tells the piece.

        Levels that differ hint at no hidden regime, and are then only one more model.
        """
        deciding = self.task.sites.region.switches.copy()
        for k in np.flatnonzero(deciding):
            levels = self.task.x[:, k]
            deciding[k] = len(set(zip(levels, self.labels, strict=True))) == len(set(levels))
        return deciding

    def _held_out(self, whole: Piecewise, fits: list[Fit], optimism: bool = True) -> np.ndarray:
        """The table at the runs, with each left out of every part that has seen it."""
        values, variances = np.hsplit(table := whole.tabulated(self.task.x), 2)
        for k, (rows, side) in enumerate(self.sides):
            values[rows, k], variances[rows, k] = side.means, side.variances
        for k, fit in enumerate(fits, len(self.sides)):
            model = fit.model
            values[model.rows, k] = fit.missed(self.task.y, optimism)[:, 0]
            variances[model.rows, k] = np.maximum(model.solution.held_out_variance - model.noise, 0)
        return table

    def _pinned(self, whole: Piecewise) -> Piecewise:
        x, scaling = self.task.x, self.task.sites.scaling
        y = [p.transform.back(p.expansion.values(x))[:, 0] / whole.unit for p in whole.pieces]
        each = zip(whole.boundaries, self.sides, whole.pairs, strict=True)
        edges = (
            pinned(boundary, x[rows], side.signs, (y[i] - y[j])[rows], scaling)
            for boundary, (rows, side), (i, j) in each
        )
        return replace(whole, boundaries=tuple(edges))

    def _creased(self, whole: Piecewise, held_out: np.ndarray) -> Piecewise:
        """A boundary is a crease if the difference changes sign, and helps to place held-out runs.

        A run that lies on a crease, as some of a grid do, is as well placed in either piece.
        """
        y = np.hstack([p.transform.back(p.expansion.values(self.task.x)) for p in whole.pieces])
        is_own, off = self.labels[:, None] == range(len(self.groups)), np.abs(y - self.task.y)
        is_home = is_own | (off < _ON_IT * np.nanmedian(np.where(is_own, np.nan, off), axis=0))

        def surprise(trial: Piecewise) -> float:
            chances = np.sum(trial.joined(held_out)[2], axis=1, where=is_home)
            creases = sum(bool(each.crease) for each in trial.boundaries)
            return float(creases * _HELPFUL - np.log(chances + 1e-3).sum())

        for k, (i, j) in enumerate(whole.pairs):
            gap = y[:, i] - y[:, j]
            first, second = (np.sign(np.median(gap[self.groups[own]])) for own in (i, j))
            if first == -second != 0:
                whole = min(whole, _with_boundary(whole, k, crease=float(first)), key=surprise)
        return whole


def _quickened(whole: Piecewise, table: np.ndarray) -> Piecewise:
    """With the rule for values that comes nearest to the one which knows the variances."""
    chances, (values, variances) = whole.joined(table)[2], np.hsplit(table, 2)
    for k, (i, j) in enumerate(whole.pairs):
        squares = np.minimum(values[:, k] ** 2 / (variances[:, k] + 1e-30), 80)
        doubt = (chances[:, i] + chances[:, j] + 1e-9) * np.exp(-2 * squares)
        width = np.exp(np.average(np.log(variances[:, k] + 1e-18), weights=doubt) / 2)
        whole = _with_boundary(
            whole, k, width=float(width), crease=_CREASES[0] * whole.boundaries[k].crease
        )
    for k, first in enumerate(whole.boundaries):
        if first.crease:
            trials = [
                _with_boundary(whole, k, crease=np.copysign(size, first.crease).item())
                for size in _CREASES
            ]
        else:
            trials = [_with_boundary(whole, k, width=share * first.width) for share in _WIDTHS]
        losses = np.array([trial.joined(table)[1].mean() for trial in trials])
        whole = trials[np.argmax(losses <= _AS_GOOD * losses.min())]
    return whole


def _with_boundary(whole: Piecewise, k: int, **changes: Any) -> Piecewise:
    old = whole.boundaries
    return replace(whole, boundaries=(*old[:k], replace(old[k], **changes), *old[k + 1 :]))


def _with_models(whole: Piecewise, *expansions: Expansion) -> Piecewise:
    new = [replace(p, expansion=each) for p, each in zip(whole.models, expansions, strict=True)]
    return replace(whole, pieces=tuple(new[: len(whole.pieces)]), bridge=whole.bridge and new[-1])
