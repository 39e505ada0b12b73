"""The next batch of runs for a fitted model: one by one, where the error should fall most."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import as_points, whole
from ..compute.threads import serial_blas, slices
from ..data.conditions import filled
from ..errors import InputError
from ..expansions.base import rms
from ..model.covariance import Nearness
from ..model.fitted import Fitted
from ..model.measure import Measure
from ..model.posterior import Posterior
from ..model.relative import relative_std
from ..region.neighbours import farthest
from ..region.probes import typical_points
from ..region.region import Region
from .pool import Pool, unit_coordinates
from .uncertainty import Candidates, Uncertainty, greedy_batch, uncertainty_of

_POOL = 2048
_VALUES_PER_BLOCK = 2**22
_MOST_BY_GAIN = 256  # later points of a batch rest on too many unseen values, and only fill gaps
_MOST_PARTS = 4  # the separately fitted outputs that have a say; the least accurate are taken


def suggest(
    fitted: Fitted,
    k: int,
    pending: Any = None,
    failed: Any = None,
    domain: Any = None,
    seed: int = 0,
) -> np.ndarray:
    """See `Surrogate.suggest`."""
    k, dim = whole(k, "k"), len(fitted.runs.inputs)
    measure, rng = Measure.of(fitted, domain), np.random.default_rng(whole(seed, "seed", 0))
    failed = _rows(failed, dim, "failed")
    points = batch(measure, k, _rows(pending, dim, "pending"), failed, rng)
    if (failing := fitted.failures().including(failed).holds(points)).any():
        raise InputError(
            f"k is {k}, but only {np.sum(~failing)} points are left to run that do not lie where "
            f"the runs failed"
        )
    if len(points) < k:
        advice = "" if measure.given else "; give a domain that is wider than the runs"
        raise InputError(f"k is {k}, but only {len(points)} points are left to run{advice}")
    return points


def batch(
    measure: Measure,
    k: int,
    pending: np.ndarray,
    failed: np.ndarray,
    rng: np.random.Generator,
    relative: bool = False,
) -> np.ndarray:
    """k new points, the most useful first, or as many as the domain has left.

    If `relative`, the error that they are to lower is that of ln(prediction / truth).
    """
    fitted, failures = measure.fitted, measure.fitted.failures().including(failed)
    size = max(_POOL, 1 << (4 * k - 1).bit_length())
    taken = np.vstack([failures.succeeded, failures.failed, pending])
    pool = _pool(measure, size, rng, taken)
    if conditions := fitted.runs.conditions:
        pool = pool.merged(filled(pool.points, conditions)).without(taken)
    if not len(pool):
        return pool.points

    pool = pool.where(failures.worth_running(pool.points, k))
    chosen, by_gain = [], min(k, _MOST_BY_GAIN)
    # An input that never varied is unknown to the model, which then cannot weigh it.
    if len(fitted.response.active) >= np.count_nonzero(np.ptp(pool.points, axis=0)):
        candidates = Candidates(
            points=np.ascontiguousarray(fitted.response.seen(np.vstack([pool.points, pending]))),
            weights=np.append(
                pool.weights * (1 - failures.chance(pool.points)), [0] * len(pending)
            ),
            pending=len(pending),
            nearness=Nearness.of(fitted),
            rank=2 * by_gain + 96,
            rng=rng,
        )
        with serial_blas():
            uncertainties = _uncertainties(fitted, candidates, relative)
            chosen = greedy_batch(uncertainties, failures.discount(pool.points), by_gain)
    domain = None if measure.is_of_the_runs else measure.domain
    unit, occupied = unit_coordinates(domain, pool.points, taken, kinds=fitted.runs.kinds)
    rest = farthest(unit, np.vstack([occupied, unit[chosen]]), k - len(chosen))
    return pool.points[chosen + rest]


def _rows(points: Any, dim: int, name: str) -> np.ndarray:
    if points is None or not np.size(points):
        return np.empty((0, dim))
    return as_points(points, dim, name)


def _pool(measure: Measure, size: int, rng: np.random.Generator, taken: np.ndarray) -> Pool:
    """Candidates. Where no law was given, none lies beyond the runs, where one may be invalid."""
    region, inferred = measure.region, np.isin(range(measure.domain.dim), measure.inferred)
    if not measure.inferred:
        return Pool.of(measure.domain, size, rng, taken)
    if measure.is_of_the_runs:
        points = _like_the_runs(region, size, rng)
    else:
        points = Pool.of(measure.within_the_runs().domain, size, rng).points
    if (counts := region.counts & inferred).any():
        rounded = np.where(counts, np.round(points), points) + 0.0
        kept = region.is_off_surface(rounded) <= region.is_off_surface(points)
        rounded = rounded[kept & (measure.domain.contains(rounded) | measure.is_of_the_runs)]
        # Runs that fill a whole lattice are a grid, and what is left to test lies between them.
        if len(rounded) and len(pool := Pool.even(rounded).without(taken)):
            return pool
    return Pool.even(points).without(taken)


def _like_the_runs(region: Region, size: int, rng: np.random.Generator) -> np.ndarray:
    """The points over which the fit's error was estimated."""
    points = np.clip(typical_points(region, size), region.low, region.high)
    if len(points) < size // 16:  # the runs fill little of their box, but chords stay among them
        a, b = region.x[rng.integers(len(region.x), size=(2, size))]
        free = ~region.stepped & [kind.is_continuous for kind in region.kinds]
        points = np.vstack([points, a + rng.random((size, 1)) * (b - a) * free])
    return points


def _uncertainties(fitted: Fitted, candidates: Candidates, relative: bool) -> list[Uncertainty]:
    parts, report = fitted.response.parts, fitted.report
    errors = np.atleast_1d(report.relative_error if relative else report.error)
    ends = np.cumsum([0, *(part.values(candidates.points[:1]).shape[1] for part in parts)])
    uncertainties = []
    for j in np.argsort(-np.maximum.reduceat(errors, ends[:-1]))[:_MOST_PARTS]:
        own = slice(ends[j], ends[j + 1])
        scale, at = fitted.deviations[own], candidates
        if relative:
            factor = _to_relative(parts[j], at.points, scale, fitted.runs.y[fitted.used, own])
            at = replace(at, weights=at.weights * factor**2)
        uncertainties.append(uncertainty_of(parts[j], scale, at))
    return uncertainties


def _to_relative(part: Posterior, x: np.ndarray, scale: np.ndarray, y: np.ndarray) -> np.ndarray:
    """At each point, the relative error that is expected over the one in units of `scale`."""
    factors = []
    for rows in slices(len(x), 1 + _VALUES_PER_BLOCK // len(scale)):
        std = part.std(x[rows])
        scaled, relative = rms((std / scale).T), rms(relative_std(std, part.values(x[rows]), y).T)
        factors.append(np.divide(relative, scaled, np.zeros(len(std)), where=scaled > 0))
    return np.concatenate(factors)
