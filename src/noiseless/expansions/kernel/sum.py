"""Kernel regression by one Cholesky factorisation, in as much precision as it needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from propcache.api import cached_property

from ...compute import linalg, memory
from ...compute.doubledouble import Array, Precision, limbs, rounded
from ...compute.expression import Expression, Op
from ...data.observations import Observations, Slopes
from ...errors import InputError
from ...kernels import Kernel, Warp, Warped
from ...kernels.evaluators import Evaluator, Traced
from ...kernels.factors import regularity
from ...kernels.jets import between_jets, measured
from ...wording import counted
from ..base import Expansion, Misfit, Solution, binary_scale, rms
from ..covariance import Covariance
from ..lowered import CentreSum, Step, joined
from ..lowered_variance import Unexplained, constants
from ..spectrum import LearnedSpectrum, kernel_spectrum
from ..structure import Separated, Structure
from .chebyshev import Resummed, resummed
from .leave_one_out import LeaveOneOut
from .system import System, least_ridge
from .variance import Conditioned

_MANY_POINTS = 8192  # in one call, from which it pays to sum a model again as a series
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
        if not structure.separated or any(len(each.kinks) for each in structure.regularity):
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
        return Structure(regularity(self.kernel, self.centres), separated, self._rounding)

    @property
    def _rounding(self) -> np.ndarray:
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


@dataclass(frozen=True, eq=False)
class HermiteSum(KernelSum):
    """A kernel sum with a further weight and ridge for each measured slope.

    Those weights multiply the kernel's derivative at that centre, along that direction.
    """

    run: np.ndarray  # (s,): the centre of each slope
    direction: np.ndarray  # (s, d)

    @cached_property
    def _measured(self) -> Observations:
        slopes = Slopes(self.run, self.direction, np.empty((len(self.run), 0)))
        return Observations(self.centres, np.empty((len(self.centres), 0)), slopes)

    def _term(self, x: np.ndarray, y: np.ndarray) -> Expression:
        """The covariance with a jet, whose (a, u) may come in parts that add up."""
        dim = self.centres.shape[1]
        return measured(self.kernel.expression(dim), Op.Y, y[dim:].reshape(-1, dim + 1).sum(axis=0))

    def _padded(self, x: np.ndarray, like: Traced) -> np.ndarray:
        return np.pad(x, ((0, 0), (0, like.dim - x.shape[1])))

    @cached_property
    def _with_rows(self) -> Traced:
        return Traced(self._term, self._measured.jets.shape[1])

    def _cross(self, x: np.ndarray, precision: Precision) -> Array:
        term = self._with_rows
        return term.matrix(self._padded(x, term), self._measured.jets, precision)

    @cached_property
    def _folded(self) -> tuple[Traced, list[np.ndarray], Array]:
        """The terms of a centre add up to one jet, so a prediction costs one term for each centre.

        This is that term, each function's jets with all their digits, and weights of one.
        """
        (n, dim), rows = self.centres.shape, self._measured.by_run.T
        parts = self._measured.jets[rows, dim:] * (rows >= 0)[..., None]
        sums = (
            sum(weights[some][:, None] * part for some, part in zip(rows, parts, strict=True))
            for weights in (self.weights[k] for k in range(len(self.weights)))
        )
        jets = [np.hstack([self.centres, *limbs(each)]) for each in sums]
        return Traced(self._term, jets[0].shape[1]), jets, self.precision.cast(np.ones((1, n)))

    @cached_property
    def _offsets(self) -> list[Array]:
        offset = self.precision.zeros(len(self.weights)) if self.offset is None else self.offset
        return [offset[k : k + 1] for k in range(len(offset))]

    @cached_property
    def _sum(self) -> Callable[[np.ndarray], np.ndarray]:
        term, jets, ones = self._folded
        sums = [term.combination(y, ones, c) for y, c in zip(jets, self._offsets, strict=True)]
        return lambda x: np.hstack([each(self._padded(x, term)) for each in sums])

    def gradient(self, x: np.ndarray) -> np.ndarray:
        self.kernel.check(x)
        term, jets, ones = self._folded
        slopes = [term.combine_gradient(self._padded(x, term), y, ones) for y in jets]
        return np.hstack(slopes)[..., : x.shape[1]]

    def cost(self) -> float:
        return 2 * len(self.weights) * super().cost()

    def lowered(self, x: Step) -> Step:
        term, jets, ones = self._folded
        padded = x[np.minimum(np.arange(term.dim), x.width - 1)]
        pairs = zip(jets, self._offsets, strict=True)
        return joined(*(CentreSum(padded, term.expression, y, ones, c) for y, c in pairs))

    def lowered_variance(self, x: Step) -> Step:
        jet = joined(x, constants(np.eye(x.width + 1)[0], x))
        formula = between_jets(self.kernel.expression(x.width), x.width)
        return self._unexplained(jet, formula, self._measured.jets, self.system.precision)

    def structure(self) -> Structure:
        return Structure(regularity(self.kernel, self.centres), rounding=self._rounding)


def kernel_sum(
    kernel: Kernel, data: Observations, weights: Array, offset: Array | None, ridge: np.ndarray
) -> KernelSum:
    """With a weight for each row of the observations."""
    fields = kernel, data.points, weights, offset, ridge
    if data.slopes:
        return HermiteSum(*fields, data.slopes.run, data.slopes.direction)
    return KernelSum(*fields)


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
        f"solving for {n} {'values and slopes' if data.slopes else 'runs'} at once in {precision}",
        f"use at most {fewer} runs, or give no kernel, so that a method for many runs is chosen",
    )
    system = System.factor(data.gram(kernel, precision), ridge, data.trend if constant else None)
    if system is None:
        return None
    centre = np.median(y, axis=0) if constant else np.zeros(y.shape[1])
    level = np.outer(centre, data.trend)
    scale = binary_scale(data.numbers - level.T)[:, None]
    white, offset = system.whiten((precision.cast(data.numbers.T) - level) / scale)
    weights = (system.weights(white) * scale).copy()
    offset = (offset * scale)[:, 0] + centre if constant else None
    expansion = kernel_sum(kernel, data, weights, offset, ridge)
    diagonal, omission = _omitted(system, data)
    if not ((diagonal > 0).all() and (omission.variance > 0).all()):
        return None
    if n <= _MOST_KEPT:
        vars(expansion)["system"] = system
    return Solution(
        expansion=expansion,
        solver="dense Cholesky",
        precision=precision,
        residuals=y - expansion.values(x),
        held_out=omission.misses(rounded(weights)).T,
        held_out_variance=omission.variance,
        amplitude=rms(rounded(white).T) * scale[:, 0],
        freedom=min(system.freedom(diagonal) if assessed else n, len(x)),
    )


@np.errstate(divide="ignore")
def _omitted(system: System, data: Observations) -> tuple[np.ndarray, LeaveOneOut]:
    """With the diagonal of P, which is all that is needed of it if only values were measured."""
    if not data.slopes:
        diagonal = system.projector_diagonal()
        return diagonal, LeaveOneOut.of(data.by_run, diagonal[:, None, None])
    projector = rounded(system.projector())
    return projector.diagonal(), LeaveOneOut.of_projector(data.by_run, projector)


def weights_of(solution: Solution) -> np.ndarray:
    """(rows, m), of a solution from `solve`."""
    return rounded(cast(KernelSum, solution.expansion).weights).T


def meets_equations(solution: Solution, y: np.ndarray, ridge: np.ndarray, share: float) -> bool:
    """Whether the residual is the ridge's, to within rounding or this share of the fit's error."""
    defect = rms(solution.residuals - (ridge[:, None] * weights_of(solution))[: len(y)])
    return bool((defect <= np.maximum(share * rms(solution.held_out), 1e-14 * rms(y))).all())
