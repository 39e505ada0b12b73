"""A kernel sum that was fitted to derivatives as well as to values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property

from ...compute.doubledouble import Array, Precision, limbs
from ...compute.expression import Expression, Op
from ...data.observations import Observations, Slopes
from ...kernels.evaluators import Traced
from ...kernels.factors import regularity
from ...kernels.jets import between_jets, measured
from ..lowered import CentreSum, Step, joined
from ..lowered_variance import constants
from ..structure import Structure
from .sum import KernelSum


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
        return Structure(regularity(self.kernel, self.centres), rounding=self.rounding)
