"""Learning a sparse spectrum: which Legendre products the output is made of.

Terms are added in batches, each the one that most reduces the residual, from among the
neighbours of those already chosen. Terms that later ones make redundant are dropped again.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr

from ....compute.threads import slices
from ....data.observations import Observations
from ....expansions.base import rms
from ....expansions.legendre import measured_basis, omitted

FEWEST_ROWS = 1500
_HIGHEST_DEGREE = 60
_GROWTH = 0.25
_PATIENCE = 3  # batches without improvement
_SIGNIFICANT = 10.0  # squared t statistic; about what the best of many candidates gets by chance
_ROUNDING = 1e-15

Basis = Callable[[np.ndarray], np.ndarray]  # of degrees: a row for each, a column for each datum


@dataclass(frozen=True)
class Terms:
    degrees: np.ndarray
    error: float  # leave-one-out, enlarged for the freedom of having chosen the terms


def choose_terms(
    data: Observations,
    weight: np.ndarray,
    most: int,
    rival: float = np.inf,
    tick: Callable[[float], None] = lambda done: None,
    enough: float = 0.0,
) -> Terms:
    """The terms for a standardised output observed in the unit cube, in no special order.

    Errors are measured with a `weight` on each run. The search ends at `most` terms, at an error
    that is small `enough`, or once the rival's is out of reach. Of many runs, it uses the first
    few for each term.
    """
    # At the levels of an input, a higher degree than this is only a wilder copy of lower ones.
    levels = np.array([len(np.unique(t[:4096])) for t in data.points.T])
    if data.slopes:
        levels *= 1 + data.slopes.direction.any(axis=0)
    highest, degrees = np.minimum(levels - 1, _HIGHEST_DEGREE), np.zeros((1, len(levels)), np.int16)
    best, history = Terms(degrees, np.inf), []
    while True:
        some = data[: max(FEWEST_ROWS, 6 * len(degrees)) * len(data.points) // len(data)]
        basis = measured_basis(some, min(int(degrees.max()) + 6, _HIGHEST_DEGREE))
        z, n = some.numbers[:, 0], len(some)
        degrees, q = _pruned(basis, degrees, z)
        residual = z - q @ (z @ q)
        residual -= q @ (residual @ q)
        held_out = omitted(some, q).misses(residual[None])[0]
        error = float(rms(held_out * weight[: len(held_out)])) * n / (n - len(degrees))
        if error < best.error:
            best = Terms(degrees, error)
        history.append(best.error)

        batch = min(max(3, int(_GROWTH * len(degrees))), most - len(degrees))
        rounds_left = np.log(most / len(degrees)) / np.log1p(_GROWTH)
        recent = history[-1] / history[-1 - _PATIENCE] if len(history) > _PATIENCE else 0
        hopeless = len(degrees) > most / 4 and best.error * recent**rounds_left > rival
        # Near its limit a large series could only swap a few terms at a time, which costs too much.
        full = batch < 1 or (len(degrees) > 300 and batch < len(degrees) / 16)
        if full or not recent <= 0.95 or hopeless or error < enough or rms(residual) < _ROUNDING:
            return best
        tick(len(degrees) / most)
        candidates = _neighbours(degrees, highest)
        degrees = np.vstack([degrees, _most_useful(basis, candidates, q, residual, batch)])


def _pruned(basis: Basis, degrees: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The terms that are significant given the others, and an orthonormal basis of their span."""
    q, r = qr(basis(degrees).T, mode="economic", overwrite_a=True, check_finite=False)
    along = z @ q
    noise = max(np.sum((z - q @ along) ** 2) / (len(z) - len(r)), _ROUNDING**2 / 10)
    inverse = lapack.dtrtri(r)[0]
    coefficients, covariance = inverse @ along, inverse @ inverse.T
    weak = np.flatnonzero(coefficients**2 < _SIGNIFICANT * noise * covariance.diagonal())
    weak = weak[weak > 0]
    coefficients, covariance = coefficients[weak], covariance[np.ix_(weak, weak)]
    kept = np.ones(len(degrees), bool)
    for _ in weak:  # one at a time, since two terms may each be redundant only given the other
        variances = np.maximum(covariance.diagonal(), 1e-300)
        loss = np.where(kept[weak], coefficients**2, np.inf) / variances
        if loss[k := loss.argmin()] > _SIGNIFICANT * noise:
            break
        kept[weak[k]], share = False, covariance[k] / variances[k]
        coefficients = coefficients - share * coefficients[k]
        covariance = covariance - np.outer(share, covariance[k])
    if kept.all():
        return degrees, q
    return degrees[kept], q @ qr(r[:, kept], mode="economic", check_finite=False)[0]


def _neighbours(degrees: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """New terms a step or two away in one input, since symmetry often empties every other degree.

    Low powers and pairs are always offered, because nothing need lead up to them.
    """
    axes = np.eye(degrees.shape[1], dtype=degrees.dtype)
    near = degrees[:, None] + np.vstack([axes, 2 * axes, -axes])
    low = [*(k * axes for k in range(1, 7)), *(axes + axis for axis in axes)]
    terms = np.vstack([degrees, *low, near.reshape(-1, len(axes))])
    terms = terms[np.all((terms >= 0) & (terms <= highest), axis=1)]
    first = np.unique(terms.view(f"V{terms[0].nbytes}"), return_index=True)[1]
    return terms[np.sort(first[first >= len(degrees)])]


def _most_useful(
    basis: Basis, candidates: np.ndarray, q: np.ndarray, residual: np.ndarray, count: int
) -> np.ndarray:
    """Forward selection by orthogonal least squares, among those most aligned with the residual."""
    shortlist = max(3 * count, 400)
    if len(candidates) > shortlist:
        alignment = np.empty(len(candidates))
        for some in slices(len(candidates), 1 + 2**21 // len(residual)):
            rows = basis(candidates[some])
            alignment[some] = (rows @ residual) ** 2 / (np.einsum("ti,ti->t", rows, rows) + 1e-300)
        candidates = candidates[np.argsort(-alignment, kind="stable")[:shortlist]]
    rows = basis(candidates)
    # With less than this left of its squared norm, the runs cannot tell a term from the others.
    least = 1e-8 * np.einsum("ti,ti->t", rows, rows) + 1e-20
    rows -= (rows @ q) @ q.T
    gains = (rows @ residual) ** 2 / np.maximum(np.einsum("ti,ti->t", rows, rows), least)
    finalists = np.argsort(-gains, kind="stable")[: 4 * count + 40]
    candidates, rows, least = candidates[finalists], rows[finalists], least[finalists]
    # A pivoted Cholesky factorisation of their Gram matrix ranks them. It does not solve for them.
    gram, along = rows @ rows.T, rows @ residual
    left, factor, chosen = gram.diagonal().copy(), np.zeros((count, len(rows))), []
    preference = 1 - 1e-6 * candidates.sum(axis=1)  # of equals, the lowest degree
    for step in range(count):
        gains = np.where(left > least, along**2 / np.maximum(left, least), 0) * preference
        if not gains.any():
            break
        chosen.append(k := gains.argmax())
        factor[step] = (gram[k] - factor[:step, k] @ factor[:step]) / np.sqrt(left[k])
        along, left = along - factor[step] * along[k] / np.sqrt(left[k]), left - factor[step] ** 2
    return candidates[chosen]
