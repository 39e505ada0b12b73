"""What the report says of the pieces, and of where they meet."""

import numpy as np

from ....expansions.composite.piecewise import Piecewise
from ....wording import listed
from ...model import Model
from ...task import Task

_PLANAR = 0.9  # of the points, which a plane must sort rightly to be worth quoting
_SLIGHT = 0.2  # of the steepest input's part in the plane


def in_words(
    task: Task, whole: Piecewise, x: np.ndarray, chances: np.ndarray, models: list[Model]
) -> str:
    """The chances are those of the pieces at typical points x."""
    labels, sentences = chances.argmax(axis=1), []
    for k, model in enumerate(models):
        share = np.mean(labels == k)
        where = f", lies {_place(task, x, labels == k)} and" if k and share else ","
        fit = model.words + model.transform.words
        sentences.append(f"Piece {k + 1}, with {share:.0%} of the region{where} is {fit}")
    kinds = {
        "a crease" if boundary.crease else "a jump"
        for boundary, (i, j) in zip(whole.boundaries, whole.pairs, strict=True)
        if np.minimum(chances[:, i], chances[:, j]).max() > 0.05 or boundary.crease
    }
    joins = f", which meet at {' or '.join(sorted(kinds))}" if kinds else ""
    return ". ".join([f"{len(models)} smooth pieces{joins}", *sentences])


def _place(task: Task, x: np.ndarray, inside: np.ndarray) -> str:
    """By the side of a plane if one nearly bounds it, and by its middle."""
    t = task.sites.scaling.unit(x) * task.sites.scaling.straight
    t = t - t.mean(axis=0)
    normal = np.linalg.lstsq(t, inside - inside.mean())[0]
    beyond = t @ normal >= np.quantile(t @ normal, 1 - inside.mean())
    middle = x[inside][np.linalg.norm(t[inside] - t[inside].mean(axis=0), axis=1).argmin()]
    order = np.argsort(-np.abs(normal), kind="stable")
    if np.mean(beyond[inside]) < 2 * _PLANAR - 1:
        values = (f"{task.inputs[k]} = {task.sites.kind(k).spelled(middle[k])}" for k in order)
        return f"around {listed(values, 4)}"
    major = [k for k in order if abs(normal[k]) > _SLIGHT * np.abs(normal).max()]
    sides = (f"{'high' if normal[k] > 0 else 'low'} {task.inputs[k]}" for k in major)
    return f"towards {listed(sides, 4)}"
