"""Where runs in a plane end: at the rim of an empty disc, or in a thinning tail."""

import numpy as np

from .neighbours import tree_of

_LEAST_HOLE = 0.02  # of the square of two inputs
_OUTERMOST = 8  # gaps between runs, from which a tail is measured
_RIM = 4  # runs that stand for the edge of a hole
_BEHIND = 256  # runs that it is compared with
_NEIGHBOURS = 16  # the distance that holds this many is the spacing at a run
_THINNING = 1.6  # times their median spacing; at a sharp edge it is about the root of 2


def empty_discs(t: np.ndarray, free: np.ndarray, unlikely: float) -> np.ndarray:
    """Discs of the unit square that would hold more than `unlikely` runs, were they spread evenly,
    as rows of centre and radius. Only the `free` runs could have been.

    Centres keep to values that each input took, so the space between a grid's lines is no hole.
    """
    ticks = np.linspace(0, 1, 25)
    taken = [column[np.abs(column - ticks[:, None]).argmin(axis=1)] for column in t.T]
    lattice = np.stack(np.meshgrid(*taken), axis=-1).reshape(-1, 2)
    # A cluster counts as one run, or it would make the rest of the square seem avoided.
    count = max(len(distinct_in_plane(np.floor(t[free] * 2 * np.sqrt(free.sum())))), 1)
    least = max(unlikely / count, _LEAST_HOLE)
    radii = tree_of(t).query(lattice)[0]
    large = np.pi * radii**2 > least
    centres, radii = lattice[large], radii[large]
    inside = np.linalg.norm(centres[:, None] - lattice, axis=2) < radii[:, None]
    # The region reaches past its last runs by half their spacing.
    discs = np.column_stack([centres, radii - 0.5 / np.sqrt(count)])
    discs = np.unique(discs[inside.mean(axis=1) > least], axis=0)
    return discs[_end_abruptly(distinct_in_plane(t), discs[:, :2])] if len(discs) else discs


def _end_abruptly(t: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Whether the runs nearest each centre are about as dense as those behind them.

    If not, they only thin out there, as in the tails of a normal law, and new points still fall.
    """
    tree = tree_of(t)
    spacings = tree.query(t, [min(1 + _NEIGHBOURS, len(t))])[0][:, 0]
    around = spacings[tree.query(centres, min(len(t), _BEHIND))[1]]
    return around[:, :_RIM].mean(axis=1) < _THINNING * np.median(around, axis=1)


def tail_scale(values: np.ndarray) -> float:
    """The s for which the chance of passing the largest value by t falls as exp(-t / s).

    In such a tail, k times the gap below the kth largest has mean s (Renyi's representation).
    """
    gaps = -np.diff(np.sort(values)[::-1][: 1 + _OUTERMOST])
    return float(np.mean(gaps * np.arange(1, 1 + len(gaps))))


def distinct_in_plane(t: np.ndarray) -> np.ndarray:
    """Complex numbers sort far faster than rows do."""
    return np.unique(t @ [1, 1j]).view(float).reshape(-1, 2)
