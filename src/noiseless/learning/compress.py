"""Shrinking a fitted model to a tolerance, for faster prediction.

The model is cheap to evaluate, so it serves as its own simulator: stand-ins are fitted to it and
checked against it at points that they have not seen.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..compute.threads import serial_blas
from ..data.observations import Observations
from ..errors import InputError
from ..expansions import legendre
from ..expansions.base import Expansion, rms
from ..expansions.composite.embedded import Embedded, Embedding
from ..expansions.composite.reduced import Compressed
from ..kernels.charts import Chart, Circle, Straight
from ..kernels.structure import Warp, warped
from ..model.fitted import Fitted
from ..model.posterior import Posterior
from ..model.report import OutputReport
from ..region.probes import probes_of
from ..region.region import Region
from ..runs.settings import Settings
from .candidates.series.terms import choose_terms

_SAMPLES = 8192
_SAFETY = 0.7  # the check is a sample, so it aims below the tolerance
_MOST_TERMS = 1000


@serial_blas()
def compress(fitted: Fitted, tol: float) -> Fitted:
    """Each output stays within an RMS of `tol` standard deviations of the model, by estimate."""
    stacked, x = fitted.response, fitted.runs.x[fitted.used]
    rng = np.random.default_rng(fitted.settings.seed)
    spread_out = _samples(fitted.region(), fitted.settings)
    points = stacked.seen(rng.permutation(np.vstack([spread_out, rng.permutation(x)[:2048]])))
    periods = [fitted.runs.kinds[k].period for k in stacked.active]
    charts = tuple(Circle(period) if period else Straight() for period in periods)
    parts, accounts, start = [], [], 0
    for part, account in zip(stacked.parts, fitted.report.accounts, strict=True):
        spread = fitted.deviations[columns := slice(start, start := start + len(account.outputs))]
        quick, account = _compress(part, account, points, charts, tol, spread, rng)
        if quick is not part:
            account = replace(account, residual=_residual(quick, fitted, columns) / spread)
        parts.append(quick)
        accounts.append(account)
    report = replace(fitted.report, accounts=tuple(accounts))
    return replace(fitted, response=replace(stacked, parts=tuple(parts)), report=report)


def _residual(part: Posterior, fitted: Fitted, columns: slice) -> np.ndarray:
    """At the runs that were held out in turn, which leaves out those that failed."""
    known = np.isfinite(fitted.held_out[:, columns])
    rows = known.any(axis=1)
    misses = part.values(fitted.response.seen(fitted.runs.x[rows])) - fitted.runs.y[rows, columns]
    return rms(np.where(known[rows], misses, 0)) / np.sqrt(known[rows].mean(axis=0))


def _samples(region: Region, settings: Settings) -> np.ndarray:
    """Typical points reach a little beyond the runs, and a given kernel may not."""
    domain, kernel = settings.domain, settings.kernel
    points = probes_of(region, domain, _SAMPLES)
    for inside in (points, np.clip(points, region.low, region.high)):
        with suppress(InputError):
            if kernel is not None:
                kernel.check(inside)
            return inside
    raise InputError(
        "compress needs new points at which the kernel is defined; fit with a domain that has them"
    )


def _compress(
    part: Posterior,
    account: OutputReport,
    points: np.ndarray,
    charts: tuple[Chart, ...],
    tol: float,
    spread: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Posterior, OutputReport]:
    source = part.expansion
    check = points[: max(64, min(len(points) // 3, 2**22 // len(spread)))]
    z = source.values(check)
    weight = np.abs(part.transform.slope(z)) / spread

    def excess(stand_in: Expansion) -> float:
        return float(rms((stand_in.values(check) - z) * weight).max() / (_SAFETY * tol))

    options = list(source.thinned(excess, rng))
    if len(spread) == 1 and len(points) > 3 * 64:
        options += _series(part, points[len(check) :], charts, _SAFETY * tol * float(spread[0]))
    quick = min((e for e in options if excess(e) <= 1), key=lambda e: e.cost(), default=source)
    if quick.cost() > 0.9 * source.cost():
        note = f"Not compressed: nothing cheaper was found within {tol:g}."
        return part, replace(account, notes=(*account.notes, note))

    departure = quick.values(check) - z
    added = rms(departure * weight)
    error_bars = replace(part.error_bars, floor=np.hypot(part.error_bars.floor, rms(departure)))
    note = (
        f"Compressed to {quick.size_in_words()}, about {source.cost() / quick.cost():.1f} times "
        f"less arithmetic. It departs from the fit by an estimated {added.max():.1e} "
        f"standard deviations, which the error and the intervals include."
    )
    if np.median(added) > np.median(account.error):
        account = replace(account, limit="the compression; a smaller `tol` keeps more digits")
    account = replace(
        account.with_error(np.hypot(account.error, added)),
        typical_error=np.hypot(account.typical_error, np.median(abs(departure * weight), axis=0)),
        where="",
        precision=str(quick.precision),
        notes=(*account.notes, note),
    )
    compressed = Compressed(quick, source.uncompressed)
    return replace(part, expansion=compressed, error_bars=error_bars), account


def _series(
    part: Posterior, x: np.ndarray, charts: tuple[Chart, ...], allowed: float
) -> Iterator[Expansion]:
    """A sparse Legendre series, in the model's own warps if it has any, and periodic in angles."""
    is_plain = all(chart.is_straight for chart in charts)
    source, points = part.expansion, x if is_plain else Embedding(charts)(x)
    low, high = points.min(axis=0), points.max(axis=0)
    plain = tuple(map(Warp, low.tolist(), np.where(high > low, high, low + 1).tolist()))
    own = {k: warp for k, warp in enumerate(source.input_warps()) if charts[k].is_straight}
    warps = tuple(own.get(k, warp) for k, warp in enumerate(plain))
    z = source.values(x)
    if spread := float(rms(z - z.mean())[0]):
        weight = np.abs(part.transform.slope(z[:, 0])) * spread / allowed
        most = int(min(_MOST_TERMS, source.cost() / 2, len(points) / 4)) + 2
        standard = (z[:, 0] - z.mean()) / spread
        terms = choose_terms(
            Observations(warped(points, warps), standard[:, None]),
            weight,
            most,
            rival=1,
            enough=0.7,
        )
        series = legendre.solve(warps, terms.degrees, Observations(points, z)).expansion
        yield series if is_plain else Embedded(series, charts)
