"""Runs at all but the same point whose outputs disagree, and so reveal a simulator's scatter."""

from typing import NamedTuple

import numpy as np

from ..region.scaling import Scaling
from ..wording import counted
from .runs import Runs

_CLOSE = 1e-4  # of the spacing that the runs would have in a grid
_APART = 100  # times the distance between twins: from there on, a run is a witness of the slope
_TOO_STEEP = 30  # times the steepest slope that the witnesses show, which may not resolve it
_ROUNDING = 1e-13  # of an output's size
_MOST_EXAMINED = 16


class Twins(NamedTuple):
    runs: np.ndarray  # (2,)
    distance: float  # in the inputs' ranges
    output: int
    difference: float


def note_on_twins(runs: Runs, source: np.ndarray, y: np.ndarray) -> list[str]:
    """Names the worst such pair among the runs at the positions `source`, whose outputs are y."""
    scaling = Scaling.of(x := runs.x[source], runs.kinds)
    if not (found := _disagreeing(scaling.spatial(scaling.unit(x)), y)):
        return []
    worst, others = found[0], len(found) - 1
    first, second = sorted(runs.rows[source[worst.runs]])
    more = f" The same holds for at least {counted(others, 'more pair')}." if others else ""
    return [
        f"Rows {first} and {second} lie only {worst.distance:.0e} of the inputs' ranges apart, yet "
        f"{runs.outputs[worst.output]} differs by {worst.difference:.3g}, far more than its slope "
        f"explains.{more} Unless the response jumps there, that is the simulator's scatter, which "
        f"no model can beat. Both runs were kept."
    ]


def _disagreeing(t: np.ndarray, y: np.ndarray) -> list[Twins]:
    """The steepest first. Differences that the slope explains, as in a stencil, are sound."""
    pairs, distances = _close_pairs(t)
    size = np.fmax.reduce(np.abs(y))
    differences = np.abs(y[pairs[:, 0]] - y[pairs[:, 1]])
    differences = np.where(differences > _ROUNDING * size, differences, 0)
    steepness = (differences / np.where(size > 0, size, 1)).max(axis=1) / distances
    found = []
    for k in np.argsort(-steepness, kind="stable")[:_MOST_EXAMINED]:
        slopes = _steepest_around(pairs[k, 0], _APART * distances[k], t, y)
        if (odd := differences[k] > _TOO_STEEP * slopes * distances[k]).any():
            output = int(odd.argmax())
            found.append(Twins(pairs[k], distances[k], output, differences[k, output]))
    return found


def _close_pairs(t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Twins are next to each other along almost any line, so sorting finds them without a tree."""
    order = np.argsort(t @ np.random.default_rng(0).normal(size=t.shape[1]))
    distances = np.linalg.norm(np.diff(t[order], axis=0), axis=1)
    spacing = len(t) ** (-1 / t.shape[1])
    close = np.flatnonzero((distances > 0) & (distances < _CLOSE * spacing))
    return np.column_stack([order[close], order[close + 1]]), distances[close]


def _steepest_around(run: int, beyond: float, t: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each output's steepest secant to the nearest runs beyond a distance; NaN if there is none."""
    distances = np.linalg.norm(t - t[run], axis=1)
    far = np.flatnonzero(distances > beyond)
    nearest = far[np.argsort(distances[far])[: 8 + 2 * t.shape[1]]]
    return np.fmax.reduce(np.abs(y[nearest] - y[run]) / distances[nearest, None], initial=np.nan)
