"""A weighted sum of kernels: its values, its variance, and cheaper sums that are close to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from propcache.api import cached_property

from ...compute import linalg
from ...compute.doubledouble import Array, Precision, rounded
from ...compute.expression import Expression
from ...data.observations import Observations
from ...errors import InputError
from ...kernels import Kernel, Warp, Warped
from ...kernels.evaluators import Evaluator
from ...kernels.factors import regularity
from ...wording import counted
from ..base import Expansion, Misfit, rms
from ..covariance import Covariance
from ..lowered import CentreSum, Step
from ..lowered_variance import Unexplained
from ..spectrum import LearnedSpectrum, kernel_spectrum
from ..structure import Separated, Structure
from .chebyshev import Resummed, resummed
from .system import System, least_ridge
from .variance import Conditioned

_MANY_POINTS = 8192  # in one call, from which it pays to sum a model again as a series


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
        if len(x) < _MANY_POINTS or not self._resummed:
            return self._sum(x)
        values, outside = self._resummed(x)
        values[outside] = self._sum(x[outside])[:, 0]
        return values[:, None]

    @cached_property
    def _resummed(self) -> Resummed | None:
        """Of a learned kernel, which has warps. Float64 sums are cheap as they are."""
        warps = self.input_warps()
        if not warps or len(self.weights) > 1 or self.precision is Precision.FLOAT64:
            return None
        structure = self.structure()
        is_smooth = all(warp.power == 1 for warp in warps)
        is_smooth &= not any(len(each.kinks) for each in structure.regularity)
        if not (structure.separated and is_smooth):
            return None
        shuffled = np.random.default_rng(0).permuted(self.centres, axis=0)
        checks = np.vstack([self.centres, shuffled[:256]])
        return resummed(structure.separated, warps, checks, self._sum(checks)[:, 0])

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
        separated = Separated.of_kernel_sum(self.kernel, self.centres, self.weights, self.offset)
        return Structure(regularity(self.kernel, self.centres), separated, self.rounding)

    @property
    def rounding(self) -> np.ndarray:
        """(m,): about the error of each sum, whose weights may cancel."""
        size = np.sqrt(len(self.ridge)) * self.evaluator.diagonal(self.centres).max()
        return self.precision.eps * size * rms(rounded(self.weights).T)

    def spectrum(self) -> LearnedSpectrum:
        ridge = float(self.ridge.mean()) / len(self.centres)
        return kernel_spectrum(self.kernel, self.centres, ridge, "the kernel")

    @cached_property
    def _measured(self) -> Observations:
        """What was measured, without the numbers."""
        return Observations(self.centres, np.empty((len(self.centres), 0)))

    def _cross(self, x: np.ndarray, precision: Precision) -> Array:
        """The covariances of the values at x with what was measured."""
        return self.evaluator.matrix(x, self.centres, precision)

    @cached_property
    def system(self) -> System:
        """Factored on first use, since a factor is too large to store with the model."""
        data = self._measured
        trend = None if self.offset is None else data.trend
        for precision in dict.fromkeys([Precision.of(self.weights), self.evaluator.best_precision]):
            if system := System.factor(data.gram(self.kernel, precision), self.ridge, trend):
                return system
        raise InputError("the model's Gram matrix is not positive definite; fit it again")

    def variance(self, x: np.ndarray) -> np.ndarray:
        return self._conditioned(x, lambda cross: np.empty((len(cross), 0)))[1]

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._conditioned(x, self._weighted)

    def _conditioned(
        self, x: np.ndarray, weighted: Callable[[Array], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        self.kernel.check(x)
        conditioned = Conditioned(self.system, self.evaluator.diagonal, self._cross, weighted)
        values, variance, prior = conditioned.at(x)
        if (variance < -(self.system.precision.eps**0.25) * prior).any():
            raise InputError(f"kernel: {self.kernel} is not positive definite at these points")
        return values, np.maximum(variance, 0)  # what is left below zero is rounding

    def _weighted(self, cross: Array) -> np.ndarray:
        cast = Precision.of(cross).cast
        sums = cross @ cast(self.weights).T
        return rounded(sums if self.offset is None else sums + cast(self.offset))

    def lowered_variance(self, x: Step) -> Step:
        """In float64, which is far quicker, if the ridge keeps rounding out of its first digits."""
        rounding = least_ridge(len(self.ridge), Precision.FLOAT64)
        is_clear = (self.ridge > 1000 * rounding * self.evaluator.diagonal(self.centres)).all()
        precision = Precision.FLOAT64 if is_clear else self.system.precision
        return self._unexplained(x, self.kernel.expression(x.width), self.centres, precision)

    def _unexplained(
        self, row: Step, formula: Expression, rows: np.ndarray, precision: Precision
    ) -> Step:
        trend = None if self.offset is None else self._measured.trend
        return Unexplained(row, formula, rows, self.ridge, trend, precision)

    def covariance(self, x: np.ndarray) -> Covariance:
        prior = Covariance.prior(self.kernel, x, self.system.precision)
        white, drift = self.system.explained(self._cross(x, self.system.precision))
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
        size, middle = self.evaluator.diagonal(self.centres).mean(), np.median(data.values, axis=0)
        for precision in dict.fromkeys([Precision.FLOAT64, self.precision]):
            chosen = rng.permutation(n)[:4]
            while len(chosen) < n or precision is not self.precision:
                ridge = np.full(len(chosen), size * least_ridge(len(chosen), precision) / 10)
                gram = data[chosen].gram(self.kernel, precision)
                if not (system := System.factor(gram, ridge, data[chosen].trend)):
                    break
                weights, offset, _ = system.solved(data.values[chosen], middle)
                fit = KernelSum(self.kernel, self.centres[chosen], weights, offset, ridge)
                if misfit(fit) <= 1:
                    yield fit
                    return
                if len(chosen) == n:
                    break
                # The worst points cluster, so a batch is drawn in proportion to the squared error.
                errors = rms((fit.values(data.points) - data.values).T)
                odds = errors**2 / rng.exponential(size=n)
                odds[chosen] = -1
                batch = min(2 + len(chosen) // 8, n - len(chosen))
                chosen = np.append(chosen, np.argsort(-odds)[:batch])

    def input_warps(self) -> tuple[Warp, ...]:
        return self.kernel.warps if isinstance(self.kernel, Warped) else ()

    def size_in_words(self) -> str:
        return counted(len(self.centres), "centre")
