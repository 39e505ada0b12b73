"""The side of a boundary, as a Gaussian process that is known only by its sign at the runs.

Expectation propagation stands a normal observation in for each sign (Minka 2001). The result is
then an ordinary kernel sum, with a ridge for each run.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_ndtr

from ..compute import linalg
from ..expansions.kernel.sum import KernelSum
from ..kernels import Gaussian, Kernel, Warp, Warped
from ..kernels.charts import Chart, Charted

BLUR = 1e-4  # of an input's range: how far a sign may be out of place
LENGTHS = 0.05, 100.0  # the least and the greatest, in ranges
_KNOWN = 0.01  # the deviation of a side that a level tells, which is 1 or -1
_WEAK = 1e-3  # a precision that has no effect
_SWEEPS, _SETTLED = 60, 0.02
_IDLE = 1e-6  # a run that removes less of its variance is left out of the sum


class Side(NamedTuple):
    kernel: Kernel
    signs: np.ndarray
    precisions: np.ndarray  # of each run's stand-in
    pulls: np.ndarray  # its value times that
    means: np.ndarray  # of the side at each run, given the others
    variances: np.ndarray
    evidence: float  # the logarithm

    def expansion(self, x: np.ndarray) -> KernelSum:
        ridge = 1 / self.precisions[kept := self.kept]
        weights = np.linalg.solve(self.kernel(x[kept]) + np.diag(ridge), self.pulls[kept] * ridge)
        return KernelSum(self.kernel, x[kept], weights[None], None, ridge)

    @property
    def kept(self) -> np.ndarray:
        return self.precisions * self.variances > _IDLE


class Attempt(NamedTuple):
    factors: tuple[np.ndarray, np.ndarray]  # on the parameters; the second if the first is no help
    worth: float  # nats that a step must gain


def placed(kernel: Kernel, warps: tuple[Warp, ...], charts: tuple[Chart, ...]) -> Kernel:
    return Warped(Charted(kernel, charts) if charts else kernel, warps)


def side_of(
    x: np.ndarray, signs: np.ndarray, choices: list[tuple[Warp, ...]], charts: tuple[Chart, ...]
) -> Side:
    """With the likeliest of these warps, and lengths that are doubled or halved while that helps:
    all together, and then one at a time.
    """
    dim = x.shape[1]

    def fitted(warps: tuple[Warp, ...], lengths: np.ndarray, start: Side | None) -> Side:
        return propagated(
            placed(Gaussian(lengths), warps, charts), x, signs, BLUR / lengths.min(), start
        )

    lengths, every = np.full(dim, dim**0.5), np.ones(dim)
    sides = {warps: fitted(warps, lengths, None) for warps in choices}
    best = sides[warps := max(sides, key=lambda each: sides[each].evidence)]
    moves = [Attempt((2 * every, every / 2), 0), *(Attempt((4**e, 0.5**e), 1) for e in np.eye(dim))]
    return climbed(partial(fitted, warps), best, lengths, moves, *LENGTHS)[0]


def side_by_level(
    x: np.ndarray,
    signs: np.ndarray,
    deciding: np.ndarray,
    warps: tuple[Warp, ...],
    charts: tuple[Chart, ...],
) -> Side:
    """Where the levels of these inputs tell the side, so that one run settles it for its level."""
    kernel = placed(Gaussian(np.where(deciding, *LENGTHS)), warps, charts)
    return propagated(kernel, x, signs, BLUR, None, values=signs, noise=_KNOWN)


def climbed(
    fitted: Callable[[np.ndarray, Side], Side],
    best: Side,
    parameters: np.ndarray,
    moves: list[Attempt],
    least: Any,
    most: Any,
) -> tuple[Side, np.ndarray]:
    """Each move in turn, for as long as it raises the evidence."""
    tried = {parameters.tobytes()}
    for factors, worth in moves:
        before = best
        for factor in factors:
            while ((least < (new := parameters * factor)) & (new < most)).all():
                if new.tobytes() in tried:
                    break
                tried.add(new.tobytes())
                if not (trial := fitted(new, best)).evidence > best.evidence + worth:
                    break
                best, parameters = trial, new
            if best is not before:
                break
    return best, parameters


def propagated(
    kernel: Kernel,
    x: np.ndarray,
    signs: np.ndarray,
    blur: float,
    start: Side | None,
    values: np.ndarray | float = np.nan,
    noise: np.ndarray | float = 1.0,
) -> Side:
    """Every stand-in moves at once, and by half of what it would alone.

    Where `values` is not NaN, it was measured with that much noise, and needs no stand-in.
    """
    gram, free = kernel(x), np.broadcast_to(np.isnan(values), len(x))
    precisions, pulls = (start.precisions, start.pulls) if start else np.zeros((2, len(x)))
    scores = np.full(len(x), np.inf)
    for sweep in range(_SWEEPS + 1):
        precisions, pulls = (
            np.where(free, precisions, noise**-2),
            np.where(free, pulls, values / noise**2),
        )
        means, variances, log_density = _cavities(gram, precisions, pulls)
        spread = np.sqrt(variances + blur**2)
        before, scores = scores, signs * means / spread
        change = np.abs(np.minimum(scores, 3) - np.minimum(before, 3)).max()
        if sweep == _SWEEPS or (sweep and change < _SETTLED):
            break
        hazard = np.exp(-(scores**2) / 2 - log_ndtr(scores)) / np.sqrt(2 * np.pi)
        curvature = hazard * (hazard + scores) / spread**2
        wanted = curvature / np.maximum(1 - curvature * variances, 1e-6)
        pulled = wanted * means + signs * hazard / spread * (1 + wanted * variances)
        precisions, pulls = (precisions + wanted) / 2, (pulls + pulled) / 2
    # Equation 3.65 of Rasmussen and Williams (2006): each sign's chance replaces its stand-in's.
    own = free & (precisions > _WEAK)
    squares, misses = (
        variances[own] + 1 / precisions[own],
        means[own] - pulls[own] / precisions[own],
    )
    standing_in = -np.sum(np.log(2 * np.pi * squares) + misses**2 / squares) / 2
    evidence = log_density - standing_in + log_ndtr(scores[free]).sum()
    return Side(kernel, signs, precisions, pulls, means, variances, float(evidence))


def _cavities(
    gram: np.ndarray, precisions: np.ndarray, pulls: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The mean and variance at each run without its own stand-in, and the log density of them all.

    Runs that are far from the boundary have no effect, and are kept out of the factorisation.
    """
    kept = np.flatnonzero(precisions > _WEAK)
    means, variances = np.zeros(len(gram)), gram.diagonal().copy()
    if not len(kept):
        return means, variances, 0.0
    ridge = 1 / precisions[kept]
    lower = np.asarray(linalg.cholesky(gram[np.ix_(kept, kept)] + np.diag(ridge)))
    white, data = (
        linalg.whiten(lower, gram[:, kept]),
        linalg.whiten(lower, (pulls[kept] * ridge)[None]),
    )
    means, variances = white @ data[0], variances - linalg.squared_norms(white)
    diagonal = linalg.inverse_diagonal(lower)
    means[kept] = pulls[kept] * ridge - linalg.unwhiten(lower, data)[0] / diagonal
    variances[kept] = 1 / diagonal - ridge
    misfit = data[0] @ data[0] + linalg.log_determinant(lower) + len(kept) * np.log(2 * np.pi)
    return means, np.maximum(variances, 1e-14), -misfit / 2
