"""The side of a boundary, as a Gaussian process that is known only by its sign at the runs.

Expectation propagation stands a normal observation in for each sign (Minka 2001). The result is
then an ordinary kernel sum, with a ridge for each run.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from ....compute import linalg
from ....expansions.composite.chained import Corrected
from ....expansions.composite.piecewise import Boundary
from ....expansions.kernel.sum import KernelSum
from ....kernels import Gaussian, Kernel, Warp, Warped
from ....kernels.charts import Chart, Charted
from ....region.neighbours import gaps
from ....region.scaling import Scaling

_BLUR = 1e-4  # of an input's range: how far a sign may be out of place
_SURE, _SUREST = 3.0, 20.0  # deviations: to be clear of a jump, and to overrule a crease
_SLIGHT = 1e-3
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

    def boundary(self, x: np.ndarray) -> Boundary:
        """As a jump, and of any width."""
        kept = self.precisions * self.variances > _IDLE
        ridge, gram = 1 / self.precisions[kept], self.kernel(x[kept])
        weights = np.linalg.solve(gram + np.diag(ridge), self.pulls[kept] * ridge)
        # The mean's squared length in the posterior's precision is its product with the pulls.
        scaling = 1 / float(self.pulls[kept] @ gram @ weights)
        return Boundary(
            KernelSum(self.kernel, x[kept], weights[None], None, ridge), scaling, 1.0, 0.0
        )


def pinned(
    boundary: Boundary, x: np.ndarray, signs: np.ndarray, gap: np.ndarray, scaling: Scaling
) -> Boundary:
    """With a narrow bump at each run that it would not put on its own side, which is known.

    `gap` is the first piece less the second at the runs, in deviations of the output.
    """
    is_misled = signs * np.sign(boundary.crease) * gap < -_SLIGHT
    wanted = np.where(is_misled, _SUREST, -np.inf) if boundary.crease else _SURE
    lifts = wanted * boundary.width - signs * boundary.side.values(x)[:, 0]
    if not (weak := lifts > 0).any():
        return boundary
    t = scaling.spatial(scaling.unit(x))
    lengths = np.full(x.shape[1], gaps(t[signs > 0], t[signs < 0]).min() / 4)
    kernel = _BLUR**2 * _kernel(lengths, scaling.warps(scaling.bends), scaling.charts)
    weights, ridge = (signs * lifts / _BLUR**2)[None, weak], np.full(weak.sum(), _BLUR**2)
    bumps = KernelSum(kernel, x[weak], weights, None, ridge)
    return replace(boundary, side=Corrected(difference=bumps, source=boundary.side, factor=1.0))


def _kernel(lengths: np.ndarray, warps: tuple[Warp, ...], charts: tuple[Chart, ...]) -> Kernel:
    return Warped(Charted(Gaussian(lengths), charts) if charts else Gaussian(lengths), warps)


def side_of(
    x: np.ndarray, signs: np.ndarray, choices: list[tuple[Warp, ...]], charts: tuple[Chart, ...]
) -> Side:
    """With the likeliest of these warps, and lengths that are doubled or halved while that helps:
    all together, and then one at a time.
    """
    dim = x.shape[1]

    def fitted(warps: tuple[Warp, ...], lengths: np.ndarray, start: Side | None) -> Side:
        return _propagated(_kernel(lengths, warps, charts), x, signs, _BLUR / lengths.min(), start)

    lengths = np.full(dim, dim**0.5)
    sides = {warps: fitted(warps, lengths, None) for warps in choices}
    best = sides[warps := max(sides, key=lambda each: sides[each].evidence)]
    for moved, factors, worth in [
        (np.ones(dim), (2, 0.5), 0),
        *((e, (4, 0.5), 1) for e in np.eye(dim)),
    ]:
        for factor in factors:
            before = best
            while (new := lengths * factor**moved).max() < 100 and new.min() > 0.05:
                if not (trial := fitted(warps, new, best)).evidence > best.evidence + worth:
                    break
                best, lengths = trial, new
            if best is not before:
                break
    return best


def _propagated(
    kernel: Kernel, x: np.ndarray, signs: np.ndarray, blur: float, start: Side | None
) -> Side:
    """Every stand-in moves at once, and by half of what it would alone."""
    gram = kernel(x)
    precisions, pulls = (start.precisions, start.pulls) if start else np.zeros((2, len(x)))
    scores = np.full(len(x), np.inf)
    for sweep in range(_SWEEPS + 1):
        means, variances, log_det, fit = _cavities(gram, precisions, pulls)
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
    # Equation 3.65 of Rasmussen and Williams (2006), in a form that allows a precision of zero.
    damped = 1 + precisions * variances
    own = (precisions * means**2 - 2 * means * pulls - variances * pulls**2) / damped
    evidence = log_ndtr(scores).sum() + (np.log(damped).sum() + own.sum() + fit - log_det) / 2
    return Side(kernel, signs, precisions, pulls, means, variances, float(evidence))


def _cavities(
    gram: np.ndarray, precisions: np.ndarray, pulls: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The mean and variance at each run without its own stand-in, and two terms of the evidence.

    Runs that are far from the boundary have no effect, and are kept out of the factorisation.
    """
    kept = np.flatnonzero(precisions > 1e-3)
    means, variances = np.zeros(len(gram)), gram.diagonal().copy()
    if not len(kept):
        return means, variances, 0.0, 0.0
    ridge = 1 / precisions[kept]
    lower = np.asarray(linalg.cholesky(gram[np.ix_(kept, kept)] + np.diag(ridge)))
    white, data = (
        linalg.whiten(lower, gram[:, kept]),
        linalg.whiten(lower, (pulls[kept] * ridge)[None]),
    )
    means, variances = white @ data[0], variances - linalg.squared_norms(white)
    fit, diagonal = float(pulls @ means), linalg.inverse_diagonal(lower)
    means[kept] = pulls[kept] * ridge - linalg.unwhiten(lower, data)[0] / diagonal
    variances[kept] = 1 / diagonal - ridge
    log_det = linalg.log_determinant(lower) - np.log(ridge).sum()
    return means, np.maximum(variances, 1e-14), log_det, fit
