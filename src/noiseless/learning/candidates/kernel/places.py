"""How alike the levels of a category are, as a fitted function sees them."""

from collections.abc import Callable

import numpy as np

from ....expansions.base import rms

_MOST_COMPARED = 64  # points
_ALIKE = 0.2  # of the greatest difference between two levels


def profiles_of(
    function: Callable[[np.ndarray], np.ndarray], x: np.ndarray, column: int, count: int
) -> np.ndarray:
    """A row for each level: the function at some of the runs x, had they all been at that level."""
    points = np.tile(x[:: 1 + len(x) // _MOST_COMPARED], (count, 1, 1))
    points[:, :, column] = np.arange(count)[:, None]
    return function(points.reshape(-1, x.shape[1])).reshape(count, -1)


def principal_places(profiles: np.ndarray, rank: int) -> np.ndarray:
    """(rank, levels): the profiles' principal components, of which the first spans a unit."""
    axes, sizes, shapes = np.linalg.svd(profiles - profiles.mean(axis=0), full_matrices=False)
    signs = np.sign(np.take_along_axis(shapes, np.abs(shapes).argmax(axis=1)[:, None], axis=1))
    places = np.zeros((rank, len(profiles)))
    places[: len(sizes)] = ((axes * sizes).T * signs)[:rank]
    # They are rounded, so that the order of the levels cannot steer the search.
    return np.round(places / (np.ptp(places[0]) or 1) * 2**12) / 2**12


def distances(profiles: np.ndarray) -> np.ndarray:
    """The root mean square difference between each two levels."""
    return np.array([rms((profiles - row).T) for row in profiles])


def alike(gaps: np.ndarray) -> list[np.ndarray]:
    """Groups of levels, given their distances, in which any two differ little beside the rest."""
    from scipy.cluster import hierarchy  # slow to import, and few fits have a category

    tree = hierarchy.linkage(gaps[np.triu_indices(len(gaps), 1)], "complete")
    labels = hierarchy.fcluster(tree, _ALIKE * gaps.max(), "distance")
    return [np.flatnonzero(labels == label) for label in dict.fromkeys(labels)]
