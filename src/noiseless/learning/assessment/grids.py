"""How fast a model's error grows away from the levels of a grid, a sweep or a cluster.

One run of a grid can be predicted exactly from its row and its column, which says nothing of what
lies between them. So whole levels are held out, and the model is learned again without them. Its
squared error there, over the distance to the remaining runs, is the rate at which that grows.
"""

import numpy as np

from ...expansions.base import excess, rms
from ...model import factors
from ...model.error_bars import BetweenLevels
from ...region.neighbours import tree_of
from ..locations import Fold
from ..model import Model
from ..task import Task, deviation

_MOST_CHECKED = 2000  # runs of one fold
_MOST_VALUES = 2**22
_TYPICAL = 64  # probes


def between_levels(task: Task, model: Model) -> BetweenLevels | None:
    sites, rates = task.sites, np.zeros((task.x.shape[1], task.y.shape[1]))
    spread = deviation(model.transform.forward(task.y))
    for inputs in dict.fromkeys(fold.inputs for fold in sites.folds):
        folds = [fold for fold in sites.folds if fold.inputs == inputs]
        ranks = sites.levels[inputs[0]]
        tests = [_test(task, model, fold) for fold in folds]
        missed, alone, distance = (rms(np.concatenate(part)) for part in zip(*tests, strict=True))
        error = np.fmin(excess(missed, alone) / spread, 1e3)  # single runs account for the rest
        # If each level gains the same factor, as for a smooth response, so will those held out.
        counts = [len(np.unique(ranks[fold.held])) for fold in folds]
        error *= np.minimum(error, 1) ** (factors.GRID_GAIN * np.mean(counts) / (ranks.max() + 1))
        # Where few levels can be tested, they may all be easier than what lies between them.
        error *= model.widening * (1 + factors.FEW_LEVELS / sum(counts))
        rates[list(inputs)] = (error / factors.GRID_CEILING) ** 2 / distance
    # Nothing tests a step off a surface that all runs keep to: it may matter as much as any other.
    if len(sites.probes) and sites.region.is_off_surface(sites.probes).mean() > 0.5:
        rates[sites.region.tied] = 1
    if not len(used := np.flatnonzero(rates.any(axis=1))):
        return None
    settings = np.unique(sites.unit[:, used], axis=0)
    # Runs that keep to one corner understate how far the response ranges over the rest.
    z, others = model.transform.forward(task.y), sites.probes[:_TYPICAL]
    typical = np.median(model.solution.expansion.values(others) if len(others) else z, axis=0)
    reach = np.hypot(spread, np.clip(typical, z.min(axis=0), z.max(axis=0)) - z.mean(axis=0))
    rates *= (spread / reach) ** 2
    return BetweenLevels(sites.scaling, used, settings, rates[used], factors.GRID_CEILING * reach)


def _test(task: Task, model: Model, fold: Fold) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The errors at a fold's runs, those when each is held out alone, and how far the rest are."""
    sites, shared = task.sites, list(task.sites.levels)
    held = fold.split(sites.order)[1][: min(_MOST_CHECKED, 1 + _MOST_VALUES // task.y[0].size)]
    t = sites.scaling.spatial(sites.unit[:, shared], inputs=shared)
    distance = tree_of(np.unique(t[~fold.held], axis=0)).query(t[held])[0]
    checked, inputs = task.observations(held, model.transform), list(fold.inputs)

    if sites.levels[inputs[0]].max() > 1 and (relearned := model.without(fold)):
        predicted = relearned.values(checked.points)
    else:  # with one level left, any model predicts what it does at that level
        moved, others = checked.points.copy(), task.x[~fold.held][:, inputs]
        gaps = tree_of(sites.unit[~fold.held][:, inputs]).query(sites.unit[held][:, inputs])
        moved[:, inputs] = others[gaps[1]]
        predicted = model.solution.expansion.values(moved)
    own = fold.held[model.rows]
    alone = model.solution.misses[own] if own.any() else model.solution.misses
    return checked.values - predicted, alone, distance
