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

from collections.abc import Sequence
from functools import partial, reduce
from itertools import accumulate
from operator import mul
from typing import NamedTuple

import numpy as np

from ..compute.doubledouble import Array, Precision, concatenate, rounded
from ..compute.threads import slices
from ..data.inputs import Input
from ..data.quadrature import Rule
from ..expansions.structure import Factors, Separated
from ..kernels.factors import Regularity
from .gauss import axis_rule
from .integrals import Integrals, refined

_ENTRIES_PER_BLOCK = 2**20
_FEWEST_NODES, _MOST_NODES = 12, 8192
_FLOAT64_SUFFICES = 1e-11  # the rounding error of a variance that is not worth more precision
# The time for a multiplication within a matrix product, and for all the work on one entry of a
# quadratic form, in the units of `Expansion.cost`.
_COSTS = {Precision.FLOAT64: (0.2, 60), Precision.DOUBLE_DOUBLE: (4, 600)}


class _FactorMoments(NamedTuple):
    """Of the distinct factors in one input, under a rule."""

    means: Array
    centred: Array
    weighted: Array  # times the weights
    weights: np.ndarray
    of_term: np.ndarray


def analyse(
    form: Separated,
    axes: Sequence[Input],
    along: Sequence[Regularity],
    indices: bool,
    budget: float,
) -> Integrals | None:
    """None if the budget does not run to rules of a useful size."""

    def integrate(count: int, precision: Precision) -> tuple[np.ndarray, np.ndarray]:
        rules = [axis_rule(*pair, count) for pair in zip(axes, along, strict=True)]
        return _integrals(form, rules, precision, indices)

    terms = form.coefficients.shape[1]
    distinct = sum(int(factors.of_term.max()) + 1 for factors in form.factors)
    estimate = None
    for precision, (per_product, per_entry) in _COSTS.items():
        fixed = terms**2 * len(axes) * (per_entry + per_product * len(form.coefficients))
        # The coarser rules together cost about as much again as the finest.
        most = min((budget / 2 - 2 * fixed) / (terms * distinct * per_product), _MOST_NODES)
        if most < 2 * _FEWEST_NODES:
            break
        # Where even a coarse rule is costly, only the three finest are tried.
        least = int(max(_FEWEST_NODES, most / 2 if 16 * fixed > budget else 0))
        values, errors, count = refined(partial(integrate, precision=precision), least, int(most))
        method = f"one-dimensional quadrature in {precision} with about {count} nodes an input"
        estimate = Integrals(values, errors, method)
        if estimate.error < _FLOAT64_SUFFICES:
            break
    return estimate


def _integrals(
    form: Separated, rules: Sequence[Rule], precision: Precision, indices: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of an `Integrals` under the product of the rules, and their rounding errors."""
    axes = [_moments(*pair, precision) for pair in zip(form.factors, rules, strict=True)]
    means = [axis.means[axis.of_term] for axis in axes]
    c = precision.cast(form.coefficients).copy()
    mean = c @ reduce(mul, means)
    c[:, 0] = c[:, 0] - mean  # so that the variance is a mean square

    squares = [_outputs_form(form, c, image) for image in _images(c, axes, indices)]
    first = []
    for axis, others in zip(axes, _all_but_each(means) if indices else [], strict=False):
        effect = _outputs(form, rounded((c * others) @ axis.centred[axis.of_term]))
        first.append(effect**2 @ axis.weights)
    values = np.array(
        [_outputs(form, rounded(mean)) + form.shift, squares[0], *first, *squares[1:]]
    )

    # Rounding errors add like independent ones, each in proportion to the size of its term.
    sizes = [rounded(a.means) ** 2 + rounded(a.centred) ** 2 @ a.weights for a in axes]
    energy = rounded(c) ** 2 @ reduce(mul, [s[a.of_term] for s, a in zip(sizes, axes, strict=True)])
    energy = energy if form.modes is None else energy @ form.modes**2
    eps = 4 * np.sqrt(len(axes)) * precision.eps
    linear, quadratic = eps * np.sqrt(energy), eps * energy
    of_first = [linear * (2 * np.sqrt(variance) + linear) for variance in first]
    return values, np.array([linear, quadratic, *of_first, *[quadratic] * len(first)])


def _outputs(form: Separated, latent: np.ndarray) -> np.ndarray:
    return latent if form.modes is None else form.modes.T @ latent


def _outputs_form(form: Separated, c: Array, image: Array) -> np.ndarray:
    """Each output's quadratic form, from image = c times the form's matrix."""
    if form.modes is None:
        return rounded((c * image).sum(axis=1))
    return np.sum(form.modes * (rounded(c @ image.T) @ form.modes), axis=0)


def _images(c: Array, axes: Sequence[_FactorMoments], indices: bool) -> list[Array]:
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


def _moments(factors: Factors, rule: Rule, precision: Precision) -> _FactorMoments:
    weights = precision.cast(rule.weights)
    weights = weights / weights.sum()  # to the working precision
    table = factors.tabulate(rule.nodes, precision)
    means = table @ weights
    centred = table - means[:, None]
    return _FactorMoments(means, centred, centred * weights, rule.weights, factors.of_term)
