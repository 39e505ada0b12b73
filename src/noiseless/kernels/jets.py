"""A kernel between measurements of values and derivatives.

A jet (x, a, u) stands for the measurement a f(x) + u . grad f(x). The covariance of two is the
kernel, measured so in each of its arguments. That is one more formula, of 2 d + 1 coordinates.
"""

import numpy as np

from ..compute.derivative import tangent
from ..compute.doubledouble import Array, Precision
from ..compute.expression import Expression, Op, symbols
from ..compute.pairwise import Pairwise
from .base import Kernel


def measured(formula: Expression, leaf: Op, jet: np.ndarray) -> Expression:
    """a formula + u . its gradient in one of its points, for the symbols jet = (a, u)."""
    return jet[0] * formula + tangent(formula, leaf, jet[1:])


def between_jets(formula: Expression, dim: int) -> Expression:
    for leaf in (Op.X, Op.Y):
        formula = measured(formula, leaf, symbols(leaf, 2 * dim + 1)[dim:])
    return formula


def jet_gram(kernel: Kernel, jets: np.ndarray, precision: Precision) -> Array:
    """Its lower triangle."""
    dim = jets.shape[1] // 2
    formula = between_jets(kernel.expression(dim), dim)
    return Pairwise([formula], jets.shape[1]).tabulate(jets, None, precision)[0]
