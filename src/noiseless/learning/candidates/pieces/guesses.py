"""First guesses at how some runs divide into smooth pieces. Each is a label for every run."""

from collections.abc import Iterator

import numpy as np

from ....region.neighbours import clusters, tree_of
from ...locations import RunLocations

_STARTS = 4
WITNESSES = 3  # the fewest runs that can show a piece
_WIDE = 0.1  # of the runs: a plateau that is not at an end of the output's range


def plateaus(sites: RunLocations, y: np.ndarray) -> list[np.ndarray]:
    """The runs on each."""
    values, counts = np.unique(y, return_counts=True)
    at_an_end = (values == y.min()) | (values == y.max())
    rows = (
        y == v
        for v in values[counts >= np.where(at_an_end, WITNESSES, max(WITNESSES, _WIDE * len(y)))]
    )
    return [on for on in rows if _is_flat(sites, on)]


def _is_flat(sites: RunLocations, on: np.ndarray) -> bool:
    """Runs of a grid also share a value along an idle input, or on a contour of a symmetric
    response. They then have few levels of some input, or are seldom each other's neighbours.
    """
    if any(len(set(column)) < WITNESSES for column in sites.x[on][:, ~sites.region.stepped].T):
        return False
    if not sites.levels:
        return True
    places = sites.scaling.spatial(sites.unit)
    return bool(on[tree_of(places).query(places[on], [2])[1]].mean() > on.mean())


def by_slopes(slopes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The best of a few runs of Lloyd's algorithm. Slopes are cut short, as a jump's are huge."""
    slopes = slopes - np.median(slopes, axis=0)
    sizes = np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300
    slopes = slopes * np.minimum(np.quantile(sizes, 0.8) / sizes, 1)
    tries = (clusters(slopes, count, rng, steps=12) for _ in range(_STARTS))
    best = min(tries, key=lambda found: sum(len(k) * slopes[k].var(axis=0).sum() for k in found))
    return np.argmax([np.isin(range(len(slopes)), rows) for rows in best], axis=0)


def by_heights(t: np.ndarray, z: np.ndarray) -> Iterator[np.ndarray]:
    """For a jump: across the widest gap in the values, and as two parallel planes."""
    plane, labels = np.column_stack([np.ones(len(t)), t]), _across_gap(z)
    yield labels
    labels = z > np.median(z)
    for _ in range(10):
        slopes = np.linalg.lstsq(np.column_stack([plane, labels]), z)[0][:-1]
        labels = _across_gap(z - plane @ slopes)
    yield labels


def _across_gap(z: np.ndarray) -> np.ndarray:
    """A gap counts for more the nearer it is to the median, since the tails have wide ones."""
    ranked, below = np.sort(z), np.arange(1, len(z))
    return z > ranked[np.argmax(np.diff(ranked) * np.sqrt(below * below[::-1]))]


def by_envelope(t: np.ndarray, z: np.ndarray, start: np.ndarray) -> np.ndarray:
    """For creases: as the greatest or the least of quadratics, by alternating least squares.

    They begin nearly as planes, so that none can bend round a crease.
    """
    (n, dim), count, t = t.shape, start.max() + 1, t - t.mean(axis=0)
    i, j = np.triu_indices(dim) if (dim + 1) * (dim + 2) * count < n else np.diag_indices(dim)
    basis = np.column_stack([np.ones(n), t, t[:, i] * t[:, j]])
    penalty, found = np.diag(np.repeat([1e-9, 1], [1 + dim, len(i)])), []
    for sign in 1, -1:
        labels = start
        for ridge in np.geomspace(1, 1e-4, 16):
            own = basis.T * (labels == np.arange(count)[:, None])[:, None]
            weights = np.linalg.solve(own @ basis + ridge * penalty, (own @ z)[..., None])
            heights = np.where(own[:, 0].any(axis=1), sign * basis @ weights[..., 0].T, -np.inf)
            labels = heights.argmax(axis=1)
        found.append((np.abs(sign * heights.max(axis=1) - z).sum(), labels))
    return min(found, key=lambda each: each[0])[1]
