"""The analysis of variance of a sum of products, by quadrature in one input at a time.

For f = sum_j c_j prod_k g_jk(x_k) and independent inputs, let m_k hold the means of the factors
g_jk, C_k their covariances, and M_k = C_k + m_k m_k'. With all products taken entry by entry,

    E f = c' prod_k m_k,      E f^2 = c' (prod_k M_k) c,
    E[f | x_k] = sum_j c_j g_jk(x_k) prod_{l != k} m_jl,
    E Var[f | all but x_k] = c' (C_k prod_{l != k} M_l) c.

The weights c of a kernel sum can exceed f by many orders of magnitude. That does not magnify the
error of quadrature: all terms share one rule, so the results are exact for f itself under that
discrete measure. It does magnify rounding, and the quadratic forms square the factor. So they are
worked in double-double when need be, and their rounding error is reported.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import accumulate
from operator import mul
from typing import NamedTuple, Self

import numpy as np

from ..compute.doubledouble import Array, Precision, concatenate, rounded, widened
from ..compute.threads import slices
from ..domains import Domain
from ..expansions.base import Expansion
from ..expansions.dense import KernelSum
from ..expansions.legendre import LegendreSeries, factor_tables
from ..kernels import Kernel, Warp
from ..kernels.structure import warped
from ..theory.quadrature import Rule
from .estimate import Estimate, refined
from .rules import axis_rule
from .structure import Grain, factorised, unwrapped

_ENTRIES_PER_BLOCK = 2**20
_FEWEST_NODES, _MOST_NODES = 12, 8192
_FLOAT64_SUFFICES = 1e-11  # the rounding error of a variance that is not worth more precision
# The time for a multiplication within a matrix product, and for all the work on one entry of a
# quadratic form, in the units of `Expansion.cost`.
_COSTS = {Precision.FLOAT64: (0.2, 60), Precision.DOUBLE_DOUBLE: (4, 600)}


class Factors(NamedTuple):
    """The distinct factors in one input. The first is the constant 1."""

    tabulate: Callable[[np.ndarray, Precision], Array]  # their values at nodes, as rows
    of_term: np.ndarray  # which of them each term has


class _Moments(NamedTuple):
    """Of the distinct factors in one input, under a rule."""

    means: Array
    centred: Array
    weighted: Array  # times the weights
    weights: np.ndarray
    of_term: np.ndarray


@dataclass(frozen=True, eq=False)
class Separated:
    """Outputs = shift + modes' (coefficients times products of factors). Term 0 is constant."""

    coefficients: Array  # (r, terms)
    factors: list[Factors]
    modes: np.ndarray | None = None  # (r, m)
    shift: np.ndarray | float = 0.0

    @classmethod
    def of(cls, expansion: Expansion) -> Self | None:
        core, reduced = unwrapped(expansion)
        if isinstance(core, LegendreSeries):
            factors = [
                Factors(partial(_polynomials, warp, int(degrees.max())), degrees)
                for warp, degrees in zip(core.warps, core.degrees.T, strict=True)
            ]
            coefficients = core.coefficients[None]
        elif isinstance(core, KernelSum) and (
            terms := factorised(core.kernel, core.centres.shape[1])
        ):
            factors = [
                _kernel_factors(kernels, centres)
                for kernels, centres in zip(zip(*terms, strict=True), core.centres.T, strict=True)
            ]
            offset = np.zeros(len(core.weights)) if core.offset is None else core.offset
            coefficients = concatenate([offset[:, None], *[core.weights] * len(terms)], axis=1)
        else:
            return None
        if reduced is None:
            return cls(coefficients, factors)
        return cls(coefficients, factors, reduced.modes, reduced.mean)

    def standardised(self, centre: np.ndarray, unit: np.ndarray) -> "Separated":
        """(outputs - centre) / unit, where the units are powers of two."""
        if self.modes is None:
            coefficients = widened(self.coefficients).copy()
            coefficients[:, 0] = coefficients[:, 0] - centre
            return replace(self, coefficients=coefficients / unit[:, None])
        return replace(self, modes=self.modes / unit, shift=(self.shift - centre) / unit)

    def among(self, active: np.ndarray, dim: int) -> "Separated":
        """The same function of `dim` inputs, of which it depends on the `active` ones."""
        own = dict(zip(active.tolist(), self.factors, strict=True))
        idle = Factors(partial(_polynomials, Warp(0, 1), 0), 0 * self.factors[0].of_term)
        return replace(self, factors=[own.get(k, idle) for k in range(dim)])

    def analyse(
        self, axes: Sequence[Domain], grains: Sequence[Grain], indices: bool, budget: float
    ) -> Estimate | None:
        """None if the budget does not run to rules of a useful size."""

        def integrate(count: int, precision: Precision) -> tuple[np.ndarray, np.ndarray]:
            rules = [
                axis_rule(axis, grain, count) for axis, grain in zip(axes, grains, strict=True)
            ]
            return self._integrals(rules, precision, indices)

        terms = self.coefficients.shape[1]
        distinct = sum(int(factors.of_term.max()) + 1 for factors in self.factors)
        estimate = None
        for precision, (per_product, per_entry) in _COSTS.items():
            fixed = terms**2 * len(axes) * (per_entry + per_product * len(self.coefficients))
            # The coarser rules together cost about as much again as the finest.
            most = min((budget / 2 - 2 * fixed) / (terms * distinct * per_product), _MOST_NODES)
            if most < 2 * _FEWEST_NODES:
                break
            # Where even a coarse rule is dear, only the three finest are tried.
            least = int(max(_FEWEST_NODES, most / 2 if 16 * fixed > budget else 0))
            values, errors, count = refined(
                partial(integrate, precision=precision), least, int(most)
            )
            method = f"one-dimensional quadrature in {precision} with about {count} nodes an input"
            estimate = Estimate(values, errors, method)
            if estimate.error < _FLOAT64_SUFFICES:
                break
        return estimate

    def _integrals(
        self, rules: Sequence[Rule], precision: Precision, indices: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows of an `Estimate` under the product of the rules, and their rounding errors."""
        axes = [_moments(*pair, precision) for pair in zip(self.factors, rules, strict=True)]
        means = [axis.means[axis.of_term] for axis in axes]
        c = precision.cast(self.coefficients).copy()
        mean = c @ reduce(mul, means)
        c[:, 0] = c[:, 0] - mean  # so that the variance is a mean square

        squares = [self._outputs_form(c, image) for image in _images(c, axes, indices)]
        first = []
        for axis, others in zip(axes, _all_but_each(means) if indices else [], strict=False):
            effect = self._outputs(rounded((c * others) @ axis.centred[axis.of_term]))
            first.append(effect**2 @ axis.weights)
        values = np.array(
            [self._outputs(rounded(mean)) + self.shift, squares[0], *first, *squares[1:]]
        )

        # Rounding errors add like independent ones, each in proportion to the size of its term.
        sizes = [rounded(a.means) ** 2 + rounded(a.centred) ** 2 @ a.weights for a in axes]
        energy = rounded(c) ** 2 @ reduce(
            mul, [s[a.of_term] for s, a in zip(sizes, axes, strict=True)]
        )
        energy = energy if self.modes is None else energy @ self.modes**2
        eps = 4 * np.sqrt(len(axes)) * precision.eps
        linear, quadratic = eps * np.sqrt(energy), eps * energy
        of_first = [linear * (2 * np.sqrt(variance) + linear) for variance in first]
        return values, np.array([linear, quadratic, *of_first, *[quadratic] * len(first)])

    def _outputs(self, latent: np.ndarray) -> np.ndarray:
        return latent if self.modes is None else self.modes.T @ latent

    def _outputs_form(self, c: Array, image: Array) -> np.ndarray:
        """Each output's quadratic form, from image = c times the form's matrix."""
        if self.modes is None:
            return rounded((c * image).sum(axis=1))
        return np.sum(self.modes * (rounded(c @ image.T) @ self.modes), axis=0)


def _images(c: Array, axes: Sequence[_Moments], indices: bool) -> list[Array]:
    """c times the matrix of the variance, and of each total effect, a block of it at a time."""
    terms, blocks = c.shape[1], []
    for rows in slices(terms, 1 + _ENTRIES_PER_BLOCK // (terms * len(axes))):
        covariances = [(a.weighted[a.of_term[rows]] @ a.centred.T)[:, a.of_term] for a in axes]
        seconds = [
            covariance + a.means[a.of_term[rows], None] * a.means[a.of_term]
            for covariance, a in zip(covariances, axes, strict=True)
        ]
        forms = [reduce(mul, seconds)]
        if indices:
            forms += map(mul, covariances, _all_but_each(seconds))
        blocks.append([c @ form.T for form in forms])
    return [concatenate(pieces, axis=1) for pieces in zip(*blocks, strict=True)]


def _all_but_each(factors: Sequence[Array]) -> list[Array]:
    """The products that leave out one factor each, without dividing."""
    before = accumulate(factors[:-1], mul, initial=1.0)
    after = list(accumulate(factors[:0:-1], mul, initial=1.0))[::-1]
    return list(map(mul, before, after))


def _moments(factors: Factors, rule: Rule, precision: Precision) -> _Moments:
    weights = precision.cast(rule.weights)
    weights = weights / weights.sum()  # to the working precision
    table = factors.tabulate(rule.nodes, precision)
    means = table @ weights
    centred = table - means[:, None]
    return _Moments(means, centred, centred * weights, rule.weights, factors.of_term)


def _polynomials(warp: Warp, degree: int, nodes: np.ndarray, precision: Precision) -> Array:
    return precision.cast(factor_tables(warped(nodes, [warp]), degree)[0])


def _kernel_factors(kernels: Sequence[Kernel], centres: np.ndarray) -> Factors:
    levels, index = np.unique(centres, return_inverse=True)

    def tabulate(nodes: np.ndarray, precision: Precision) -> Array:
        tables = [kernel.on(1).matrix(levels[:, None], nodes, precision) for kernel in kernels]
        return concatenate([np.ones((1, len(nodes))), *tables])

    places = [1 + k * len(levels) + index for k in range(len(kernels))]
    return Factors(tabulate, np.concatenate([[0], *places]))
