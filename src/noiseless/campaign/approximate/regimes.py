"""The runs that look for a small regime, which the random runs of a check would miss."""

import numpy as np

from ...domains import Domain
from ...region.failures import FailureRegion
from ...sampling.extremes import Usable, chance_of_visit, extremes
from ..history import History

_MOST = 16  # in a whole campaign, besides levels; enough for every corner of four inputs
_RISK = 0.1  # the chance of failure up to which an extreme is worth a run
_INSET = 1e-4  # of each input's range
_SMALL = 0.01  # of the domain


def extremes_due(history: History) -> np.ndarray:
    """Those that are neither run nor running. Some runs must have succeeded."""
    domain, failed = history.domain, history.points(history.failed)
    own = {r.number: r for r in history.rounds if r.error is not None or r.until is None}
    made = [own[run.round] for run in history.runs if run.round in own and not run.weight]
    left = _MOST - len(made)
    # Later successes do not widen the part where runs work, or extremes would chase its edge.
    earlier = history.succeeded[: max(made[0].seen, 1)] if made else history.succeeded
    # A failure on a face may be only a division by zero, so the next try is just inside.
    on_face = _is_on_face(domain, failed)
    points = extremes(
        domain,
        history.points(history.succeeded + history.unfinished),
        left,
        np.random.default_rng([history.settings.seed, 0, 2]),
        _where_runs_work(domain, history.points(earlier), failed[~on_face]),
        inset=_INSET if on_face.any() else 0.0,
    )
    levels = sum(len(kind.levels) for kind in domain.kinds)
    return points[: max(left + levels, 0)]  # a level that always fails is given up


def unvisited_in_words(history: History) -> str:
    """Empty if every small regime beyond a plane would have had a run, as far as sampling shows."""
    domain, succeeded = history.domain, history.points(history.succeeded)
    usable = _where_runs_work(domain, succeeded, history.points(history.failed))
    chance = chance_of_visit(domain, succeeded, _SMALL, np.random.default_rng(0), usable)
    if chance == 1:
        return ""
    return (
        f"Not every extreme was run: a regime that begins beyond a plane and holds {_SMALL:.0%} of "
        f"the domain has a chance of about {max(1 - chance, 0.01):.0%} of having no run in it."
    )


def _where_runs_work(domain: Domain, succeeded: np.ndarray, failed: np.ndarray) -> Usable:
    failures = FailureRegion(succeeded, failed, domain.kinds, domain)
    return lambda x: failures.chance(x) <= _RISK


def _is_on_face(domain: Domain, points: np.ndarray) -> np.ndarray:
    on_face = np.zeros(len(points), bool)
    for k, each in enumerate(domain.inputs):
        if each.is_continuous:
            on_face |= np.isin(points[:, k], each.from_unit(np.array([0.0, 1.0])))
    return on_face
