"""Kernel regression by one Cholesky factorisation, in as much precision as it needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from propcache.api import cached_property

from ..compute import linalg, memory
from ..compute.doubledouble import Array, Precision, rounded
from ..compute.threads import slices
from ..data.observations import Observations
from ..errors import InputError
from ..kernels import Kernel, Warp, Warped
from ..kernels.evaluators import Evaluator
from ..kernels.factors import regularity
from ..wording import counted
from .base import Expansion, Misfit, Solution, binary_scale, rms
from .covariance import Covariance
from .lowered import CentreSum, Step
from .spectrum import LearnedSpectrum, kernel_spectrum
from .structure import Separated, Structure
from .system import System, least_ridge

_MOST_KEPT = 1000  # runs, up to which an expansion holds on to its factor, for its variances


@dataclass(frozen=True, eq=False)
class KernelSum(Expansion):
    """offset + the sum over j of weights_j k(x, centres_j), in the precision of the weights."""

    kernel: Kernel
    centres: np.ndarray
    weights: Array  # (m, n)
    offset: Array | None  # (m,)
    ridge: np.ndarray  # (n,): what was added to the Gram matrix's diagonal

    @cached_property
    def evaluator(self) -> Evaluator:
        return self.kernel.on(self.centres.shape[1])

    @cached_property
    def _sum(self) -> Callable[[np.ndarray], np.ndarray]:
        return self.evaluator.combination(self.centres, self.weights, self.offset)

    def values(self, x: np.ndarray) -> np.ndarray:
        self.kernel.check(x)
        return self._sum(x)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        self.kernel.check(x)
        return self.evaluator.combine_gradient(x, self.centres, self.weights)

    def cost(self) -> float:
        factor = 1 if self.precision is Precision.FLOAT64 else 5
        return factor * len(self.centres) * (self.evaluator.cost + len(self.weights))

    def lowered(self, x: Step) -> Step:
        zeros = Precision.of(self.weights).zeros(len(self.weights))
        offset = zeros if self.offset is None else self.offset
        return CentreSum(x, self.kernel.expression(x.width), self.centres, self.weights, offset)

    def structure(self) -> Structure:
        size = np.sqrt(len(self.centres)) * self.evaluator.diagonal(self.centres).max()
        return Structure(
            regularity(self.kernel, self.centres),
            Separated.of_kernel_sum(self.kernel, self.centres, self.weights, self.offset),
            rounding=Precision.of(self.weights).eps * size * rms(rounded(self.weights).T),
        )

    def spectrum(self) -> LearnedSpectrum:
        ridge = float(self.ridge.mean()) / len(self.centres)
        return kernel_spectrum(self.kernel, self.centres, ridge, "the kernel")

    @cached_property
    def system(self) -> System:
        """Factored on first use, since a factor is too large to store with the model."""
        data = Observations(self.centres, np.empty((len(self.centres), 0)))
        trend = None if self.offset is None else data.trend
        for precision in dict.fromkeys([Precision.of(self.weights), self.evaluator.best_precision]):
            if system := System.factor(data.gram(self.kernel, precision), self.ridge, trend):
                return system
        raise InputError("the model's Gram matrix is not positive definite; fit it again")

    def variance(self, x: np.ndarray) -> np.ndarray:
        self.kernel.check(x)
        precision, out = self.system.precision, np.empty(len(x))
        for rows in slices(len(x), max(64, 2**19 // len(self.centres))):
            prior = self.evaluator.diagonal(x[rows], precision)
            cross = self.evaluator.matrix(x[rows], self.centres, precision)
            white, drift = self.system.explained(cross)
            variance = rounded(prior - linalg.squared_norms(white) + linalg.squared_norms(drift))
            if (variance < -(precision.eps**0.25) * rounded(prior)).any():
                raise InputError(f"kernel: {self.kernel} is not positive definite at these points")
            out[rows] = np.maximum(variance, 0)  # what is left below zero is rounding
        return out

    def covariance(self, x: np.ndarray) -> Covariance:
        prior = Covariance.prior(self.kernel, x, self.system.precision)
        cross = self.evaluator.matrix(x, self.centres, self.system.precision)
        white, drift = self.system.explained(cross)
        return Covariance(
            prior.diagonal - linalg.squared_norms(white) + linalg.squared_norms(drift),
            lambda rows: prior.rows(rows) - white[rows] @ white.T + drift[rows] @ drift.T,
            prior.resolution,
        )

    @property
    def precision(self) -> Precision:
        return Precision.of(self.weights)

    def first(self, count: int) -> "KernelSum":
        offset = None if self.offset is None else self.offset[:count]
        return replace(self, weights=self.weights[:count].copy(), offset=offset)

    def thinned(self, misfit: Misfit, rng: np.random.Generator) -> Iterator[Expansion]:
        """The same kernel on some of the centres, added in batches where the error is largest."""
        data, n = Observations(self.centres, self.values(self.centres)), len(self.centres)
        size = float(self.evaluator.diagonal(self.centres).mean())
        for precision in dict.fromkeys([Precision.FLOAT64, self.precision]):
            chosen = rng.permutation(n)[:4]
            while len(chosen) < n or precision is not self.precision:
                ridge = np.full(len(chosen), size * least_ridge(len(chosen), precision) / 10)
                fit = solve(self.kernel, data[chosen], ridge, precision, True, assessed=False)
                if fit and misfit(fit.expansion) <= 1:
                    yield fit.expansion
                    return
                if fit is None or len(chosen) == n:
                    break
                # The worst points cluster, so a batch is drawn in proportion to the squared error.
                errors = rms((fit.expansion.values(data.points) - data.values).T)
                odds = errors**2 / rng.exponential(size=n)
                odds[chosen] = -1
                batch = min(2 + len(chosen) // 8, n - len(chosen))
                chosen = np.append(chosen, np.argsort(-odds)[:batch])

    def input_warps(self) -> tuple[Warp, ...]:
        return self.kernel.warps if isinstance(self.kernel, Warped) else ()

    def size_in_words(self) -> str:
        return counted(len(self.centres), "centre")


def bytes_needed(n: int, precision: Precision) -> float:
    """The factor and its inverse."""
    return 2 * 8 * n**2 * (1 if precision is Precision.FLOAT64 else 2)


def solve(
    kernel: Kernel,
    data: Observations,
    ridge: np.ndarray,
    precision: Precision,
    constant: bool = False,
    assessed: bool = True,
) -> Solution | None:
    """Solves (K + diag(ridge)) a + c = y for each column. None if the matrix is indefinite.

    The residuals' freedom is found only for a solution that will be `assessed`.
    """
    x, y, n = data.points, data.values, len(data)
    fewer = int(np.sqrt(memory.available_bytes() / bytes_needed(1, precision))) if n > 2000 else n
    memory.require(
        bytes_needed(n, precision),
        f"solving for {n} runs at once in {precision}",
        f"use at most {fewer} runs, or give no kernel, so that a method for many runs is chosen",
    )
    system = System.factor(data.gram(kernel, precision), ridge, data.trend if constant else None)
    if system is None:
        return None
    centre = np.median(y, axis=0) if constant else np.zeros(y.shape[1])
    scale = binary_scale(y - centre)[:, None]
    white, offset = system.whiten((precision.cast(y.T) - centre[:, None]) / scale)
    weights = (system.weights(white) * scale).copy()
    offset = (offset * scale)[:, 0] + centre if constant else None
    expansion, diagonal = KernelSum(kernel, x, weights, offset, ridge), system.projector_diagonal()
    if not (diagonal > 0).all():
        return None
    if n <= _MOST_KEPT:
        vars(expansion)["system"] = system
    return Solution(
        expansion=expansion,
        solver="dense Cholesky",
        precision=precision,
        residuals=y - expansion.values(x),
        held_out=rounded(weights).T / diagonal[:, None],
        held_out_variance=1 / diagonal,
        amplitude=rms(rounded(white).T) * scale[:, 0],
        freedom=system.freedom(diagonal) if assessed else n,
    )


def solve_as_asked(
    kernel: Kernel,
    data: Observations,
    ridge: np.ndarray,
    precision: Precision | None = None,
) -> Solution:
    """The solution for this ridge, in the least precision that delivers it.

    Where none does, the solution with the least jitter that can be trusted.
    """
    x, y = data.points, data.values
    evaluator = kernel.on(x.shape[1])
    diagonal = evaluator.diagonal(x)
    if not np.isfinite(diagonal).all():
        raise InputError(f"kernel: k(x, x) is not finite at {x[~np.isfinite(diagonal)][0]}")
    size = float(np.abs(diagonal).mean()) or 1.0
    best = precision or evaluator.best_precision
    if precision is None and best is not Precision.FLOAT64:
        quick = solve(kernel, data, ridge, Precision.FLOAT64)
        if quick and _is_accurate(quick, y, ridge, size):
            return quick
    chosen = None
    for jitter in _jitters(best, len(x)):
        solution = solve(kernel, data, ridge + jitter * size, best)
        if not (solution and _is_stable(solution, y, size)):
            continue
        # More jitter quiets the rounding, and is taken for as long as it costs no accuracy: it
        # does not where the kernel has finite rank and the solution is one of least squares.
        if chosen and (rms(solution.residuals) > 1.001 * rms(chosen.residuals)).any():
            break
        chosen = replace(solution, jitter=jitter)
        if not jitter or (_noise(solution, size) <= 1e-12 * rms(y)).all():
            break
    if chosen is None:
        raise InputError(f"kernel: {kernel} is not positive definite on these points")
    return chosen


def _jitters(precision: Precision, n: int) -> Iterator[float]:
    yield 0.0
    jitter = 10.0 ** np.ceil(np.log10(precision.eps * np.sqrt(n)))
    while jitter < 1e-6:
        yield float(jitter)
        jitter *= 100


def _weights(solution: Solution) -> np.ndarray:
    return solution.held_out / solution.held_out_variance[:, None]


def meets_equations(solution: Solution, y: np.ndarray, ridge: np.ndarray, share: float) -> bool:
    """Whether the residual is the ridge's, to within rounding or this share of the fit's error."""
    defect = rms(solution.residuals - ridge[:, None] * _weights(solution))
    return bool((defect <= np.maximum(share * rms(solution.held_out), 1e-14 * rms(y))).all())


def _is_accurate(solution: Solution, y: np.ndarray, ridge: np.ndarray, size: float) -> bool:
    """Whether float64 meets the equations to ten digits, and to far below the fit's error."""
    share = np.min(1e-10 * rms(y) / (rms(solution.held_out) + 1e-300), initial=1e-6)
    resolved = solution.held_out_variance.min() > 1e4 * solution.precision.eps * size
    return bool(resolved) and meets_equations(solution, y, ridge, share)


def _noise(solution: Solution, size: float) -> np.ndarray:
    """The rounding error of a sum whose weights cancel."""
    weights = _weights(solution)
    return solution.precision.eps * size * np.sqrt(len(weights)) * rms(weights)


def _is_stable(solution: Solution, y: np.ndarray, size: float) -> bool:
    """Whether the pivots stand above rounding, and the sum's noise is far below its error."""
    quiet = _noise(solution, size) <= np.maximum(0.03 * rms(solution.held_out), 1e-14 * rms(y))
    resolved = solution.held_out_variance.min() > 10 * solution.precision.eps * size
    return bool(resolved and quiet.all())
