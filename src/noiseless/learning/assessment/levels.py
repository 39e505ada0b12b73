"""The error at levels of a category or a switch for which the other runs cannot speak."""

from collections.abc import Iterator

import numpy as np

from ...expansions.base import excess, rms
from ...model.error_bars import AtLevels
from ..candidates.kernel.places import profiles_of
from ..model import Model
from ..task import Task, deviation

RARE = 2  # runs at one level
_APART = 10  # the ratio of typical errors past which a level is a case of its own
_AMPLE, _MOST_GROWTH = 20, 3  # runs whose misses count as they are, and the most that fewer do
_ONE_SAMPLE = 6.5  # Student's 95% point for one degree of freedom, over the normal one

Size = tuple[int, int, np.ndarray]  # an input, its level, and a deviation there for each output


def at_levels(task: Task, model: Model, probes: np.ndarray, std: np.ndarray) -> AtLevels | None:
    """What there is to add to the model's deviation, which is `std` at the probes."""
    sizes: list[Size] = []
    for k in np.flatnonzero(task.sites.region.switches).tolist():
        sizes += [*_rare(task, model, k), *_odd(task, model, k, probes, std)]
    found = [each for each in sizes if each[2].any()]
    return AtLevels(*map(np.array, zip(*found, strict=True))) if found else None


def _rare(task: Task, model: Model, k: int) -> Iterator[Size]:
    """No held-out run tests a model at a level with so few, so the other levels speak for it.

    Without runs it may differ from them by as much as they do from each other. One run fixes its
    offset, and a second one way in which they differ otherwise. The rest remains. And however alike
    in shape n levels are, the next has a shape of its own with a chance of about 1 / n,
    unless its two runs differ just as theirs would.
    """
    counts = np.bincount(task.x[:, k].astype(int), minlength=len(task.sites.kind(k).levels))
    if counts.min() > RARE:
        return
    x, function = task.x[task.sites.order], model.solution.expansion.values
    shape, known = (len(counts), -1, task.y.shape[1]), counts > RARE
    z = profiles_of(function, x, k, len(counts)).reshape(shape)
    apart = rms(np.ptp(z[counts > 0], axis=0))
    if np.count_nonzero(counts) == 1:
        apart = deviation(model.transform.forward(task.y))
    for code in np.flatnonzero(counts == 0).tolist():
        yield k, code, apart
    for code in np.flatnonzero(~known & (counts > 0)).tolist() if known.any() else ():
        at_runs = profiles_of(function, x[x[:, k] == code], k, len(counts)).reshape(shape)
        own = apart / 2 / np.sqrt(np.count_nonzero(counts > 1))
        if counts[code] > 1:
            rises = at_runs[:, 1] - at_runs[:, 0]
            own = np.minimum(own, _ONE_SAMPLE * np.abs(rises[code] - rises[known].mean(axis=0)))
        yield k, code, np.hypot(own, _unexplained(z[known], at_runs[known]))


def _unexplained(z: np.ndarray, at_runs: np.ndarray) -> np.ndarray:
    """How far a new level may lie from those with the profiles z, given its values at one or two
    runs, where theirs are `at_runs`. Both arrays are (levels, points, m).
    """
    z, rise = (each - at_runs[:, :1] for each in (z, at_runs[:, -1:]))
    z, rise, spare = z - z.mean(axis=0), rise - rise.mean(axis=0), len(z) - at_runs.shape[1]
    if spare > 0:
        rise /= np.sqrt(len(z)) * rms(rise) + 1e-300
        z -= rise * np.sum(rise * z, axis=0)
    return rms(z.reshape(-1, z.shape[2])) * np.sqrt((len(z) + 1) / max(spare, 1))


def _odd(task: Task, model: Model, k: int, probes: np.ndarray, std: np.ndarray) -> Iterator[Size]:
    """A level whose held-out runs are missed by far more than the others' has a shape of its own,
    and only those runs speak for it. They lie closer together than new points do, and have tuned
    the model, so the fewer they are the more their misses count.
    """
    misses, codes = model.solution.misses, task.x[model.rows, k]
    levels, runs = np.unique(codes, return_counts=True)
    sizes = np.array([rms(misses[codes == code]) for code in levels])
    is_odd = sizes > _APART * np.quantile(sizes, 0.5, axis=0, method="lower")
    sizes *= is_odd * np.minimum(_AMPLE / runs, _MOST_GROWTH)[:, None]
    for code, size in zip(levels[runs > RARE], sizes[runs > RARE], strict=True):
        if (here := np.rint(probes[:, k]) == code).any():
            yield k, int(code), excess(size, np.median(std[here], axis=0))
