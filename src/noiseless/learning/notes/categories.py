"""What the report says of the levels of categories and switches."""

from collections.abc import Iterator

import numpy as np

from ...expansions.base import rms
from ...model.report import ByLevel
from ...wording import listed
from ..assessment.error_bars import Assessment
from ..candidates.kernel.places import alike, distances, profiles_of
from ..task import deviation

_SLIGHT = 0.01  # of the outputs' standard deviation
_MOST_GROUPS = 6


def errors_by_level(assessed: Assessment) -> Iterator[ByLevel]:
    sites, errors = assessed.task.sites, assessed.std_at_probes / assessed.deviation
    for k in np.flatnonzero(sites.region.switches).tolist():
        column = assessed.probes[:, k]
        # In a domain that takes a 0/1 input for a range, the probes go to the nearer end.
        codes = np.rint(column if sites.kind(k).levels else column.clip(0, 1))
        levels = np.unique(codes)
        yield ByLevel(
            assessed.task.inputs[k],
            tuple(map(sites.kind(k).spelled, levels.tolist())),
            np.array([rms(errors[codes == level]) for level in levels]),
        )


def notes_on_levels(assessed: Assessment) -> Iterator[str]:
    task, region = assessed.task, assessed.task.sites.region
    switches = np.flatnonzero(region.switches).tolist()
    guessed = [k for k in switches if task.sites.kind(k).is_continuous]
    if guessed and task.settings.domain is None:
        yield (
            f"The estimate takes {listed(np.take(task.inputs, guessed), 6)} to be only ever 0 or "
            f"1, as in the runs. To allow for values between those, give a domain."
        )
    for k in region.categories:
        names = np.array([str(level) for level in task.sites.kinds[k].levels], object)
        seen = np.sort(region.levels_of(k))
        if len(seen) > 2:
            points = task.x[task.sites.order[: 1 + 2**22 // (len(names) * len(task.outputs))]]
            z = profiles_of(lambda x: _standardised(assessed, x), points, k, len(names))
            yield _likeness(task.inputs[k], names[seen], distances(z[seen]))
        if len(unrun := np.delete(names, seen)):
            yield (
                f"No usable run has {task.inputs[k]} = {listed(unrun, 6)}. Predictions there are "
                f"those of a middling level, with intervals that take in the others."
            )


def _standardised(assessed: Assessment, x: np.ndarray) -> np.ndarray:
    """In its logarithm if the output spans decades, or all the lesser levels would seem alike."""
    y, runs = assessed.posterior.values(x), assessed.task.y
    if assessed.task.spans_decades:
        return np.log(np.abs(y).clip(np.abs(runs).min() / 10)) / deviation(np.log(np.abs(runs)))
    return y / assessed.deviation


def _likeness(name: str, levels: np.ndarray, gaps: np.ndarray) -> str:
    if gaps.max() < _SLIGHT:
        return f"All levels of {name} act alike, to within {_SLIGHT} standard deviations."
    groups = [group for group in alike(gaps) if len(group) > 1]
    if not groups:
        others = gaps + np.diag(np.full(len(gaps), np.inf))
        pair = sorted(np.unravel_index(others.argmin(), gaps.shape))
        return (
            f"No two levels of {name} act alike. The nearest are {listed(levels[pair])}, which "
            f"differ by {others.min():.2g} standard deviations."
        )
    within = max(gaps[np.ix_(group, group)].max() for group in groups)
    words = [listed(levels[group], 8) for group in groups[:_MOST_GROUPS]]
    more = "; and more" if len(groups) > _MOST_GROUPS else ""
    return (
        f"These levels of {name} act alike: {'; '.join(words)}{more}. "
        f"They differ by at most {within:.2g} standard deviations, and others by up to "
        f"{gaps.max():.2g}."
    )
