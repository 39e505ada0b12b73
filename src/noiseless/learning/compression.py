"""Shrinking a fitted model to a tolerance, for faster prediction.

The model is cheap to evaluate, so it serves as its own simulator: stand-ins are fitted to it and
checked against it at points that they have not seen.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..compute.doubledouble import Precision
from ..data.region import Region
from ..expansions import dense, legendre
from ..expansions.base import Expansion, rms
from ..expansions.dense import KernelSum
from ..expansions.legendre import LegendreSeries
from ..expansions.reduced import Compressed, Reduced
from ..kernels.structure import Warp, warped
from ..model.fitted import Fitted
from ..model.report import Account
from ..model.response import Direct
from ..wording import counted
from .likelihood import least_ridge
from .sparse import learn_spectrum

_SAMPLES = 8192
_SAFETY = 0.7  # the check is a sample, so it aims below the tolerance
_MOST_TERMS = 1000

Excess = Callable[[Expansion], float]  # a stand-in's worst error over what is allowed


def compress(fitted: Fitted, tol: float) -> Fitted:
    """Each output stays within an RMS of `tol` standard deviations of the model, by estimate."""
    runs, stacked, domain = fitted.runs, fitted.response, fitted.settings.domain
    x = runs.x[fitted.used]
    rng = np.random.default_rng(fitted.settings.seed)
    spread_out = domain.sobol(_SAMPLES) if domain else Region(x).typical_points(_SAMPLES)
    points = stacked.seen(rng.permutation(np.vstack([spread_out, rng.permutation(x)[:2048]])))
    parts, accounts, start = [], [], 0
    for part, account in zip(stacked.parts, fitted.report.accounts, strict=True):
        assert isinstance(part, Direct)
        spread = fitted.deviations[start : (start := start + len(account.outputs))]
        part, account = _compress(part, account, points, tol, spread, rng)
        parts.append(part)
        accounts.append(account)
    report = replace(fitted.report, accounts=tuple(accounts))
    return replace(fitted, response=replace(stacked, parts=tuple(parts)), report=report)


def _compress(
    part: Direct,
    account: Account,
    points: np.ndarray,
    tol: float,
    spread: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Direct, Account]:
    current = part.expansion
    check = points[: max(64, min(len(points) // 3, 2**22 // len(spread)))]
    z = current.values(check)
    weight = np.abs(part.transform.slope(z)) / spread

    def errors(stand_in: Expansion) -> np.ndarray:
        return rms((stand_in.values(check) - z) * weight)

    def excess(stand_in: Expansion) -> float:
        return float(errors(stand_in).max() / (_SAFETY * tol))

    source = current.quick if isinstance(current, Compressed) else current
    options = list(_fewer_centres(source, excess, rng))
    if len(spread) == 1 and len(points) > 3 * 64:
        options += _series(part, points[len(check) :], _SAFETY * tol * float(spread[0]))
    quick = min((e for e in options if excess(e) <= 1), key=lambda e: e.cost(), default=source)
    if quick.cost() > 0.9 * source.cost():
        note = f"Not compressed: nothing cheaper was found within {tol:g}."
        return part, replace(account, notes=(*account.notes, note))

    original = current.original if isinstance(current, Compressed) else current
    floor = np.hypot(part.floor, rms(quick.values(check) - z))
    note = (
        f"Compressed to {_describe(quick)}, about {source.cost() / quick.cost():.1f} times less "
        f"arithmetic. It departs from the fit by an estimated {errors(quick).max():.1e} standard "
        f"deviations, which the error and the intervals include."
    )
    account = replace(
        account,
        error=np.hypot(account.error, errors(quick)),
        precision=str(_precision(quick)),
        notes=(*account.notes, note),
    )
    return replace(part, expansion=Compressed(quick, original), floor=floor), account


def _precision(expansion: Expansion) -> Precision:
    inner = expansion.coefficients if isinstance(expansion, Reduced) else expansion
    return Precision.of(inner.weights) if isinstance(inner, KernelSum) else Precision.FLOAT64


def _describe(expansion: Expansion) -> str:
    match expansion:
        case KernelSum():
            return f"{counted(len(expansion.centres), 'centre')}"
        case Reduced():
            return f"{counted(len(expansion.modes), 'mode')} on {_describe(expansion.coefficients)}"
    assert isinstance(expansion, LegendreSeries)
    return counted(len(expansion.degrees), "Legendre term")


def _fewer_centres(
    source: Expansion, excess: Excess, rng: np.random.Generator
) -> Iterator[Expansion]:
    """The same kernel on some of the centres, added in batches where the error is largest."""
    if isinstance(source, Reduced) and isinstance(full := source.coefficients, KernelSum):
        assert full.offset is not None
        for rank in np.unique(np.geomspace(1, len(source.modes), 20).round().astype(int)):
            leading = replace(full, weights=full.weights[:rank].copy(), offset=full.offset[:rank])
            fewer = replace(source, coefficients=leading, modes=source.modes[:rank])
            if excess(fewer) < 0.7:
                break
        yield fewer
        for inner in _fewer_centres(leading, lambda e: excess(replace(fewer, coefficients=e)), rng):
            yield replace(fewer, coefficients=inner)
    if not isinstance(source, KernelSum):
        return
    x, z = source.centres, source.values(source.centres)
    size = float(source.evaluator.diagonal(x).mean())
    for precision in dict.fromkeys([Precision.FLOAT64, Precision.of(source.weights)]):
        chosen = rng.permutation(len(x))[:4]
        while len(chosen) < len(x) or precision is not Precision.of(source.weights):
            ridge = np.full(len(chosen), size * least_ridge(len(chosen), precision) / 10)
            solution = dense.solve(source.kernel, x[chosen], z[chosen], ridge, precision, True)
            if solution and excess(solution.expansion) <= 1:
                yield solution.expansion
                return
            if solution is None or len(chosen) == len(x):
                break
            # Drawing in proportion to the squared error spreads a batch; the worst points cluster.
            odds = rms((solution.expansion.values(x) - z).T) ** 2 / rng.exponential(size=len(x))
            odds[chosen] = -1
            batch = min(2 + len(chosen) // 8, len(x) - len(chosen))
            chosen = np.append(chosen, np.argsort(-odds)[:batch])


def _series(part: Direct, points: np.ndarray, allowed: float) -> Iterator[Expansion]:
    """A sparse Legendre series, in the model's own warps if it has any."""
    low, high = points.min(axis=0), points.max(axis=0)
    source = getattr(part.expansion, "quick", part.expansion)
    own = getattr(getattr(source, "kernel", source), "warps", None)
    warps = own or tuple(map(Warp, low.tolist(), np.where(high > low, high, low + 1).tolist()))
    z = source.values(points)
    if spread := float(rms(z - z.mean())[0]):
        weight = np.abs(part.transform.slope(z[:, 0])) * spread / allowed
        most = int(min(_MOST_TERMS, source.cost() / 2, len(points) / 4)) + 2
        standard = (z[:, 0] - z.mean()) / spread
        spectrum = learn_spectrum(
            warped(points, warps), standard, weight, most, rival=1, enough=0.7
        )
        yield legendre.solve(warps, spectrum.degrees, points, z).expansion
