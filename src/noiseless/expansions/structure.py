"""What integration can use of a function's form. It buys digits and time, and is never needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..compute.doubledouble import Array, Precision, concatenate, widened
from ..kernels import Kernel
from ..kernels.factors import Regularity, factorised


class Factors(NamedTuple):
    """The distinct factors in one input. The first is the constant 1."""

    tabulate: Callable[[np.ndarray, Precision], Array]  # their values at nodes, as rows
    of_term: np.ndarray  # which of them each term has


@dataclass(frozen=True, eq=False)
class Separated:
    """Outputs = shift + modes' (coefficients times products of factors). Term 0 is constant."""

    coefficients: Array  # (r, terms)
    factors: list[Factors]
    modes: np.ndarray | None = None  # (r, m)
    shift: np.ndarray | float = 0.0

    @classmethod
    def of_kernel_sum(
        cls, kernel: Kernel, centres: np.ndarray, weights: Array, offset: Array | None
    ) -> Self | None:
        """None unless the kernel is a sum of products."""
        if not (terms := factorised(kernel, centres.shape[1])):
            return None
        factors = list(map(_kernel_factors, zip(*terms, strict=True), centres.T))
        offset = np.zeros(len(weights)) if offset is None else offset
        return cls(concatenate([offset[:, None], *[weights] * len(terms)], axis=1), factors)

    @classmethod
    def of_sum(cls, weights: Sequence[float], parts: Sequence["Separated"]) -> Self:
        """Of single functions. Their constant terms are gathered into the first."""
        scaled = [
            widened(part.coefficients) * weight for weight, part in zip(weights, parts, strict=True)
        ]
        constant = sum((each[:, :1] for each in scaled[1:]), scaled[0][:, :1])
        coefficients = concatenate([constant, *(each[:, 1:] for each in scaled)], axis=1)
        return cls(
            coefficients, list(map(_stacked, zip(*(part.factors for part in parts), strict=True)))
        )

    def mapped(self, modes: np.ndarray, shift: np.ndarray) -> Self:
        """outputs @ modes + shift."""
        if self.modes is None:
            return replace(self, modes=modes, shift=shift)
        return replace(self, modes=self.modes @ modes, shift=self.shift @ modes + shift)

    def standardised(self, centre: np.ndarray, unit: np.ndarray) -> Self:
        """(outputs - centre) / unit, where the units are powers of two."""
        if self.modes is None:
            coefficients = widened(self.coefficients).copy()
            coefficients[:, 0] = coefficients[:, 0] - centre
            return replace(self, coefficients=coefficients / unit[:, None])
        return replace(self, modes=self.modes / unit, shift=(self.shift - centre) / unit)

    def among(self, active: np.ndarray, dim: int) -> Self:
        """The same function of `dim` inputs, of which it depends on the `active` ones."""
        own = dict(zip(active.tolist(), self.factors, strict=True))
        idle = Factors(_constant, 0 * self.factors[0].of_term)
        return replace(self, factors=[own.get(k, idle) for k in range(dim)])


@dataclass(frozen=True, eq=False)
class Structure:
    """The defaults claim nothing, and suit any function."""

    regularity: Sequence[Regularity] = ()  # along each input
    separated: Separated | None = None  # the function itself, as a sum of products
    rounding: np.ndarray | float = 0.0  # about the error of each output, from terms that cancel


def _constant(nodes: np.ndarray, precision: Precision) -> Array:
    return precision.cast(np.ones((1, len(nodes))))


def _stacked(parts: Sequence[Factors]) -> Factors:
    counts = [part.of_term.max() + 1 for part in parts]

    def tabulate(nodes: np.ndarray, precision: Precision) -> Array:
        return concatenate([part.tabulate(nodes, precision) for part in parts])

    starts = np.cumsum([0, *counts[:-1]])
    places = [start + part.of_term[1:] for start, part in zip(starts, parts, strict=True)]
    return Factors(tabulate, np.concatenate([[0], *places]))


def _kernel_factors(kernels: Sequence[Kernel], centres: np.ndarray) -> Factors:
    levels, index = np.unique(centres, return_inverse=True)

    def tabulate(nodes: np.ndarray, precision: Precision) -> Array:
        tables = [kernel.on(1).matrix(levels[:, None], nodes, precision) for kernel in kernels]
        return concatenate([np.ones((1, len(nodes))), *tables])

    places = [1 + k * len(levels) + index for k in range(len(kernels))]
    return Factors(tabulate, np.concatenate([[0], *places]))
