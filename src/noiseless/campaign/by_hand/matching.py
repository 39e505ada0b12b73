"""Which run each row of some results is, though its inputs may have been rounded on the way."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ...domains import Domain
from ...errors import InputError
from ...wording import listed
from ..records import Outcome, Run, points_of, values_of
from ..rounding import FINE, last_places, roundings, slack_of
from .results import Told

_COARSE = 1e-3  # of a result: what it may lose to rounding, and still be the same


def matched(
    x: np.ndarray, runs: Sequence[Run], domain: Domain, slack: np.ndarray
) -> dict[int, Run]:
    """By row, the run that it could be to within its slack: the nearest pairs first, each once."""
    if not runs:
        return {}
    pairs = roundings(x, points_of([*runs], domain.dim), domain, slack)
    found: dict[int, Run] = {}
    for _, row, k in sorted(pairs):
        if row not in found and runs[k] not in found.values():
            found[row] = runs[k]
    return found


def pending_among(x: np.ndarray, pending: Sequence[Run], domain: Domain) -> dict[int, Run]:
    return matched(x, pending, domain, slack_of(x))


def news_in(results: Told, runs: list[Run], domain: Domain) -> list[Run]:
    """The runs as they now stand, for the rows that say anything new. One that is new has number 0.

    A row that repeats a result adds nothing, unless a point that is pending rounds to the same.
    """
    pending, known = [run for run in runs if run.outcome is None], [r for r in runs if r.outcome]
    news: dict[int, Run] = {}
    repeats: dict[int, Outcome | None] = {}
    for row, (point, values) in enumerate(zip(results.x, results.y, strict=True)):
        run = Run(0, point, 0, outcome=Outcome.of(np.squeeze(values)))
        earlier = [*known, *news.values()]
        alike = np.isclose(points_of(earlier, len(point)), point, FINE, 0).all(axis=1)
        twins = list(compress(earlier, alike))
        if twin := next((each for each in twins if _repeats(run, each, FINE)), None):
            repeats[row] = twin.outcome if twin.succeeded else run.outcome
            continue
        same = [each for each in twins if np.array_equal(each.point, point)]
        for other in (each for each in same if each.succeeded):
            before, now = (listed(f"{v:.10g}" for v in values_of([e]).flat) for e in (other, run))
            source = f"run {other.number}" if other.number else "an earlier row"
            raise InputError(
                f"{results.places[row]} gives {now} at the point where {source} gave {before}. "
                f"Nothing was recorded: mend that row, or leave it out"
            )
        for each in same:  # a run that failed has been made again
            news = {k: other for k, other in news.items() if other is not each}
            run = replace(each, outcome=run.outcome)
        news[row] = run
    fresh = [row for row, run in news.items() if not run.number]
    for k, run in pending_among(results.x[fresh], pending, domain).items():
        news[fresh[k]] = replace(run, point=results.x[fresh[k]], outcome=news[fresh[k]].outcome)
        pending.remove(run)
    for row in fresh:  # the rest may be runs that were told before, with more digits
        if not news[row].number and any(_repeats(news[row], e, _COARSE) for e in known):
            del news[row]
    x = results.x[rows := list(repeats)]
    for k, run in matched(x, pending, domain, FINE * np.abs(x)).items():
        news[rows[k]] = replace(run, point=x[k], outcome=repeats[rows[k]])
    return [news[row] for row in sorted(news)]


def _repeats(run: Run, earlier: Run, moved: float) -> bool:
    """Whether it says no more than the earlier one did. A blank takes nothing back."""
    if not np.allclose(run.point, earlier.point, moved, 0):
        return False
    if not (run.outcome and earlier.outcome) or run.failed or earlier.outcome.values is None:
        return run.failed
    new, old = values_of([run, earlier]).reshape(2, -1)
    if not np.isfinite(old).all():
        return False
    return _could_be_one(new, old, _COARSE) and _could_be_one(run.point, earlier.point, moved)


def _could_be_one(a: np.ndarray, b: np.ndarray, most: float) -> bool:
    """Whether one may be the other, written with fewer digits."""
    slack = np.maximum(np.maximum(last_places(a), last_places(b)), 4 * np.spacing(np.abs(a)))
    return bool(np.all(np.abs(a - b) <= np.minimum(slack, most * np.abs(b))))
