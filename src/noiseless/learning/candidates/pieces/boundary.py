"""The side of a boundary, as a Gaussian process that is known only by its sign at the runs.

Expectation propagation stands a normal observation in for each sign (Minka 2001). The result is
then an ordinary kernel sum, with a ridge for each run.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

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

BLUR = 1e-4  # of an input's range: how far a sign may be out of place
LENGTHS = 0.05, 100.0  # the least and the greatest, in ranges
_SURE, _SUREST = 3.0, 20.0  # deviations: to be clear of a jump, and to overrule a crease
_SLIGHT = 1e-3
# The length of a bump, in the least gap across the boundary. An optimiser is drawn to its flank,
# which claims to be on the run's side, and the boundary is as likely to pass there as anywhere.
_NARROW = 0.02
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
        ridge = 1 / self.precisions[kept := self._kept]
        weights = np.linalg.solve(self.kernel(x[kept]) + np.diag(ridge), self.pulls[kept] * ridge)
        return KernelSum(self.kernel, x[kept], weights[None], None, ridge)

    def boundary(self, x: np.ndarray) -> Boundary:
        """As a jump, and of any width."""
        side = self.expansion(x)
        # The mean's squared length in the posterior's precision is its product with the pulls.
        length = float(self.pulls[self._kept] @ side.values(side.centres)[:, 0])
        return Boundary(side, 1 / length, 1.0, 0.0)

    @property
    def _kept(self) -> np.ndarray:
        return self.precisions * self.variances > _IDLE


class Attempt(NamedTuple):
    factors: tuple[np.ndarray, np.ndarray]  # on the parameters; the second if the first is no help
    worth: float  # nats that a step must gain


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
    lengths = np.full(x.shape[1], _NARROW * gaps(t[signs > 0], t[signs < 0]).min())
    kernel = BLUR**2 * placed(Gaussian(lengths), scaling.warps(scaling.bends), scaling.charts)
    weights, ridge = (signs * lifts / BLUR**2)[None, weak], np.full(weak.sum(), BLUR**2)
    bumps = KernelSum(kernel, x[weak], weights, None, ridge)
    return replace(boundary, side=Corrected(difference=bumps, source=boundary.side, factor=1.0))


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
