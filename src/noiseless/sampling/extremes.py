"""The extremes of a domain, where new regimes begin.

Whatever lies beyond a plane holds the point that goes furthest along the plane's normal. In a box
that is a corner. Where the corners are too many to run, a few still do far better than random
points, since along any direction they vary three times as much.
"""

from collections.abc import Callable

import numpy as np

from ..domains import Domain
from .pool import unit_coordinates

_SAMPLE = 4096  # so an endless tail is followed to a chance of about one in this many
_DIRECTIONS = 512
_NEGLIGIBLE = 2e-3  # of the domain; no point is added to go further than this from the end

Usable = Callable[[np.ndarray], np.ndarray]  # which of some points are worth a run


def extremes(
    domain: Domain,
    taken: np.ndarray,
    count: int,
    rng: np.random.Generator,
    usable: Usable | None = None,
    inset: float = 0.0,
) -> np.ndarray:
    """Up to `count` points that go further than those taken, and one at each level that has none.

    They are chosen in turn, each to leave the least of the domain beyond all the points, in the
    mean over directions. So with the same seed, taking some of them leaves the rest. Corners lie
    inside each input's ends by the share `inset` of it.
    """
    sample = _kept(domain.sobol(_SAMPLE, rng), usable)
    if not len(sample):
        return sample
    candidates = np.vstack([sample, _kept(_corners(domain, sample, inset), usable)])
    along_sample, along_taken, along = _projected(domain, rng, sample, taken, candidates)
    outermost = np.unique(along.argmax(axis=1))
    beyond = _shares_beyond(along_sample, along[:, outermost])
    unreached = _shares_beyond(along_sample, along_taken).min(axis=1, initial=1)

    chosen: list[int] = []
    while len(chosen) < count and (wanting := unreached > _NEGLIGIBLE).any():
        best = np.minimum(beyond, unreached[:, None])[wanting].sum(axis=0).argmin()
        chosen.append(outermost[best])
        unreached = np.minimum(unreached, beyond[:, best])
    return _with_every_level(domain, candidates[chosen], taken, sample, usable)


def chance_of_visit(
    domain: Domain,
    taken: np.ndarray,
    share: float,
    rng: np.random.Generator,
    usable: Usable | None = None,
) -> float:
    """That a point is taken beyond a random plane which cuts this share off the domain."""
    sample = _kept(domain.sobol(_SAMPLE, rng), usable)
    if not len(sample):
        return 1.0
    unreached = _shares_beyond(*_projected(domain, rng, sample, taken)).min(axis=1, initial=1)
    return float(np.mean(unreached < share))


def _kept(points: np.ndarray, usable: Usable | None) -> np.ndarray:
    return points[usable(points)] if usable and len(points) else points


def _corners(domain: Domain, sample: np.ndarray, inset: float) -> np.ndarray:
    """The sample with each input that has two ends moved to the nearer, if the domain allows."""
    moved = sample.copy()
    for k, each in enumerate(domain.inputs):
        if each.is_bounded and not each.levels and not each.period:
            low, middle, high = each.from_unit(np.array([inset, 0.5, 1 - inset]))
            middle = np.quantile(sample[:, k], 0.9) if domain.blended[k] else middle
            moved[:, k] = np.where(sample[:, k] < middle, low, high)
    moved = np.unique(domain.nearest(moved), axis=0)
    return moved[domain.contains(moved)]


def _projected(domain: Domain, rng: np.random.Generator, *groups: np.ndarray) -> list[np.ndarray]:
    """How far each group's points go along random directions, with a row for each direction."""
    units = unit_coordinates(domain, *groups)
    directions = rng.normal(size=(_DIRECTIONS, units[0].shape[1]))
    return [directions @ unit.T for unit in units]


def _shares_beyond(along_sample: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Of the sample, past each point in each direction."""
    # A point that the sample repeats is not beyond itself, however the two products were rounded.
    rows = zip(np.sort(along_sample), along + 1e-12, strict=True)
    behind = np.array([np.searchsorted(ranked, row) for ranked, row in rows])
    return 1 - behind / along_sample.shape[1]


def _with_every_level(
    domain: Domain, points: np.ndarray, taken: np.ndarray, sample: np.ndarray, usable: Usable | None
) -> np.ndarray:
    """Each level of a category is a regime of its own, even one too rare to be in the sample."""
    for k, kind in enumerate(domain.kinds):
        for code in np.setdiff1d(range(len(kind.levels)), np.vstack([taken, points])[:, k]):
            if (listed := domain.all_points) is None:
                at_level = np.where(np.arange(domain.dim) == k, code, sample[:256])
                at_level = at_level[domain.contains(at_level)]
            else:
                at_level = listed[listed[:, k] == code]
            points = np.vstack([points, _kept(at_level, usable)[:1]])
    return points
