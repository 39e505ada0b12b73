"""Models that are sparse Legendre series."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from ....compute.doubledouble import rounded
from ....compute.threads import slices
from ....expansions import legendre
from ....expansions.base import Expansion, Solution, rms
from ....expansions.transform import Transform
from ....kernels.structure import Warp, warped
from ....model import factors
from ....wording import counted
from ...assessment.error_bars import ROUNDING_LEVEL, Assessment
from ...locations import Fold
from ...model import Model, Relearn
from ...target import Target, transforms_for
from ...task import Task
from ..base import best_kernel
from ..kernel.trial import Trial
from .terms import FEWEST_ROWS, Terms, choose_terms

_TRIAL_TERMS = 200  # the most with which coordinates are compared, before the best go on alone
_ROWS_PER_TERM = 20  # more add little accuracy to a least-squares fit of exact data
_MOST_CONSIDERED = 200_000
_FEWEST_RUNS = 10  # among fewer, which terms fit is chance
_FOLDS = 10
_CLEARLY = 3
_SIMPLE = 8  # the largest denominator of a power
_EXACT = 1e-11  # rounding, as extrapolation to a held-out level can magnify it
_ENOUGH_HELD_OUT = 200
_MOST_RELEARNED = 6000  # values and slopes, over all the folds


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The runs through one choice of input warps and output transform."""

    task: Task
    warps: tuple[Warp, ...]
    transform: Transform
    words: str
    source: Relearn | None = None  # of the kernel that learned the warps

    def evened(self, count: int) -> np.ndarray:
        """Some of the runs, drawn so that the first few already fill the warped cube evenly.

        A warp or a cluster leaves parts of the cube thinly sampled, where a series would stray.
        """
        order = self.task.sites.order[:_MOST_CONSIDERED]
        if len(order) <= FEWEST_ROWS:
            return order
        bins = np.minimum(8 * warped(self.task.x[order], self.warps).T, 7).astype(int)
        crowding = np.sum([np.log(np.bincount(column)[column]) for column in bins], axis=0)
        luck = np.random.default_rng(self.task.settings.seed).gumbel(size=len(order))
        return order[np.argsort(crowding - luck)[: max(count, FEWEST_ROWS)]]

    def learn(self, rows: np.ndarray, most: int, rival: float = np.inf) -> Terms:
        data = legendre.in_unit_cube(self.task.observations(rows, Transform()), self.warps)
        target = Target(data, self.transform)
        tick = partial(self.task.progress, "growing a sparse spectrum")
        return choose_terms(target.standard, target.stretch, most, rival, tick)

    def solve(self, rows: np.ndarray, terms: Terms) -> Solution:
        data = self.task.observations(rows, self.transform)
        return legendre.solve(self.warps, terms.degrees, data)

    def without(self, order: np.ndarray, most: int, share: float, fold: Fold) -> Expansion | None:
        """With terms chosen again, of which there are at most this `share` of the observations."""
        if len(rest := fold.split(order)[0]) < 4:
            return None
        terms = self.learn(rest, min(most, int(share * self.task.size(rest) + 1e-9)))
        return self.solve(rest, terms).expansion

    @np.errstate(all="ignore")
    def relearned(self, order: np.ndarray, terms: Terms, fold: Fold) -> Expansion | None:
        """Terms that predict the fold to rounding owe nothing to chance, and so are kept."""
        if self.source and (kernel := self.source(fold)):  # else its warps give the fold away
            blind = replace(self, warps=_bent_like(self.task, kernel), source=None)
            return blind.relearned(order, terms, fold)
        rest, count = fold.split(order)[0], len(terms.degrees)
        if terms.error < _EXACT and fold.held.any() and self.task.size(rest) > count:
            held = self.task.observations(np.flatnonzero(fold.held), self.transform)
            with suppress(np.linalg.LinAlgError):  # the levels that are left cannot tell them apart
                series = self.solve(rest, terms).expansion
                if rms(held.values - series.values(held.points)) < _EXACT * rms(held.values):
                    return series
        return self.without(order, 2 * count + 3, 2 / 3, fold)


def _coordinates(
    task: Task, transforms: list[Transform], leader: Model | None
) -> list[Coordinates]:
    """Plain inputs, logarithms of the positive ones, and the warps that a kernel learned."""
    scaling, every = task.sites.scaling, task.sites.logarithms.every
    choices = [(0 * every, transform, "") for transform in transforms]
    if every.any():
        words = task.in_logarithms(every)
        choices += [(every, transform, words) for transform in transforms]
    options = [
        Coordinates(task, task.sites.reaching(scaling.warps(bends)), scale, words)
        for bends, scale, words in choices
    ]
    if leader and leader.trial and leader.trial.family.warped and not leader.trial.family.roots:
        warps, words = _bent_like(task, leader.solution.expansion), ", in inputs with learned warps"
        options.append(Coordinates(task, warps, leader.transform, words, leader.without))
    return options


def _bent_like(task: Task, kernel: Expansion) -> tuple[Warp, ...]:
    """Any further coordinates of its inputs stay straight."""
    bends = [warp.bend for warp in kernel.input_warps()]
    padded = np.pad(bends, (0, len(task.inputs) - len(bends)))
    return task.sites.reaching(task.sites.scaling.warps(padded))


def _in_roots(task: Task, trial: Trial) -> Coordinates:
    """Each power is taken to be a simple fraction, since only the very one gives few terms."""
    scaling = task.sites.scaling
    warps, words = list(scaling.warps(0 * scaling.low)), ""
    for k in trial.family.roots:
        power = max(Fraction(trial.power(k)).limit_denominator(_SIMPLE), Fraction(1, _SIMPLE))
        warps[k] = replace(warps[k], power=float(power))
        words += f", in {task.inputs[k]} to the power {power}"
    return Coordinates(task, tuple(warps), trial.target.transform, words)


def exact_polynomial(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    """A polynomial, or a smooth response on a dense design, may leave nothing to search for."""
    plain = _coordinates(task, transforms_for(task)[:1], None)[:1]
    return _series(task, plain, _TRIAL_TERMS, ROUNDING_LEVEL)


def sparse_series(task: Task, ranking: list[Assessment]) -> Iterator[Model]:
    leader = next((each.model for each in ranking if each.model.trial), None)
    rival = max(ranking[0].error[0], ranking[0].missed[0])
    if not task.effort.rounds:  # a narrow lead seldom lasts, and testing it takes most of the time
        rival /= _CLEARLY
    options = _coordinates(task, transforms_for(task), leader)
    if any(each.missed < ROUNDING_LEVEL and each.model.is_series for each in ranking):
        options = options[1:]  # the plain ones gave an exact polynomial already
    if options and task.size() >= _FEWEST_RUNS:
        yield from _series(task, options, task.effort.terms, rival)
    # On a grid any coordinates may be exact at the runs, so the assessment judges these.
    rooted = best_kernel([e for e in ranking if e.model.trial and e.model.trial.family.roots])
    if rooted and task.size() >= _FEWEST_RUNS:
        yield from _series(task, [_in_roots(task, rooted)], task.effort.terms, rival)


def _series(task: Task, options: list[Coordinates], most: int, rival: float) -> Iterator[Model]:
    """The best series of at most `most` terms, unless it cannot beat the rival's error."""
    if (most := min(most, task.size() // 2)) < 3:
        return
    most = min(most, _most_for_mirrored(task))
    trial = most if most <= _TRIAL_TERMS else min(_TRIAL_TERMS, task.effort.terms // 6)
    bar = rival if most <= trial else np.inf
    orders = [each.evened(_ROWS_PER_TERM * most) for each in options]
    pairs = zip(options, orders, strict=True)
    trials = [each.learn(rows, trial, bar) for each, rows in pairs]
    # Plainer coordinates come first, and later ones must be clearly better.
    best = int(np.argmin([max(each.error, 1e-14) * 1.2**k for k, each in enumerate(trials)]))
    view, terms, order = options[best], trials[best], orders[best]
    if most > trial and len(terms.degrees) > trial / 2:
        terms = view.learn(order, most, rival)
    count, size = len(terms.degrees), task.size(order)
    if terms.error * size / (size - count) > rival:
        return

    solution, share = view.solve(order, terms), count / (task.sites.weights(order).mean() * size)
    if not np.isfinite(crowding := _crowding(task, order, solution)).all():
        return
    # Chance cannot flatter a series that has runs to spare, or that fits them to rounding.
    doubtful = share > 0.1 and terms.error > ROUNDING_LEVEL
    optimism = _optimism(view, order, most, solution, share) if doubtful else 1
    model = Model(
        order,
        replace(solution, optimism=optimism * crowding[:, None]),
        view.transform,
        f"a Mercer kernel with a sparse spectrum: {counted(count, 'Legendre term')} "
        f"of degree up to {terms.degrees.max()}{view.words}",
        partial(view.relearned, order, terms),
        is_series=True,
        widening=1 + factors.SERIES_SHARE * share,
    )
    # A series does not pass through its runs, so it is offered only where it may be the best.
    if model.widening * Assessment(task, model).missed < max(2 * rival, ROUNDING_LEVEL):
        yield model


def _most_for_mirrored(task: Task) -> int:
    """On a symmetric sweep, even terms would pass through every pair of runs, and each run that is
    held out would leave its mirror image behind. So a pair counts once. A grid holds out both.
    """
    if task.sites.levels or task.sites.region.stepped.any():
        return task.size()
    y = np.sort(task.y[:, 0])
    distinct = 1 + np.sum(np.diff(y) > _EXACT * np.abs(y[1:]))
    return max(round(2 / 3 * task.size() * distinct / len(y)), 2)


def _crowding(task: Task, order: np.ndarray, solution: Solution) -> np.ndarray:
    """For each run, how much more the terms flatter its level of a switch than they do the rest.

    It is infinite where they leave a level no run to spare, since nothing then tests them there.
    """
    x, switches, crowding = task.x[order], task.sites.region.switches, np.ones(len(order))
    if not switches.any():
        return crowding
    free = 1 - rounded(solution.expansion.covariance(x).diagonal)  # less the leverage
    for codes in x[:, switches].T.astype(int):
        spare, count = (np.bincount(codes, each)[codes] for each in (free, None))
        crowding = np.maximum(
            crowding, np.where(spare < 1, np.inf, free.mean() * count / spare.clip(1))
        )
    return crowding


def _optimism(
    view: Coordinates, order: np.ndarray, most: int, solution: Solution, share: float
) -> float:
    """How much the choice of terms flatters leave-one-out, found by choosing again without a fold.

    A fold also takes away runs, and that can cost a nearly exact series many digits. So the worst
    quarter of the folds is set aside, and no more is charged than choosing among pure noise was
    seen to gain, where the terms take up this `share` of the observations.
    """
    weights, ratios = view.task.sites.weights(order), []
    scores = solution.held_out[:, 0] / np.sqrt(solution.held_out_variance)
    flattered = rms(scores * np.sqrt(weights / weights.mean())) + 1e-300
    for some in slices(len(order), -(-len(order) // _FOLDS)):
        fold = Fold(np.isin(np.arange(len(view.task.y)), order[some]))
        if not (series := view.without(order, most, 5 / 9, fold)):
            return 1.0
        held = view.task.observations(order[some], view.transform)
        errors = (held.values - series.values(held.points))[:, 0]
        scores = errors / np.sqrt(series.variance(held.points))
        ratios.append(rms(scores * np.sqrt(weights[some] / weights[some].mean())) / flattered)
        if some.stop >= _ENOUGH_HELD_OUT or len(ratios) * view.task.size(order) >= _MOST_RELEARNED:
            break
    spare = max(1 - share, 0.1)
    return float(
        np.clip(np.quantile(ratios, factors.SERIES_QUANTILE), 1, spare**-factors.SERIES_POWER)
    )
