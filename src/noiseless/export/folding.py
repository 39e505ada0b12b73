"""Partial evaluation: whatever a formula can compute without x is computed before export."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..compute.doubledouble import Array, Precision
from ..compute.expression import Expression, Op, Varies, in_order, shared
from ..compute.pairwise import Pairwise


@dataclass(frozen=True)
class Folded:
    """Formulas in which every operation depends on x.

    The leaf PARAMETER k stands for constants[k], and the leaf Y k for features[j, k] at centre j.
    A feature is a function of the centre alone, such as a warped coordinate.
    """

    formulas: list[Expression]
    constants: Array
    features: Array


def fold(formulas: Sequence[Expression], centres: np.ndarray, precision: Precision) -> Folded:
    """The numbers come from the loops that evaluate the model itself, so they are the same."""
    formulas = shared(formulas)
    live = [node for node in in_order(formulas) if node.varies & Varies.WITH_X]
    needed = dict.fromkeys([*formulas, *(operand for node in live for operand in node.operands)])
    constants = [node for node in needed if node.varies == Varies.NEVER and node.operands]
    features = [node for node in needed if node.varies == Varies.WITH_Y]

    new = {node: Expression(Op.PARAMETER, value=k) for k, node in enumerate(constants)}
    new |= {node: Expression(Op.Y, value=k) for k, node in enumerate(features)}
    for node in live:
        new[node] = Expression(node.op, *(new.get(a, a) for a in node.operands), value=node.value)
    return Folded(
        formulas=[new.get(formula, formula) for formula in formulas],
        constants=_tabulated(constants, centres[:1], precision)[0],
        features=_tabulated(features, centres, precision),
    )


def fold_constants(formulas: Sequence[Expression]) -> Folded:
    """The same for float64 formulas of x alone."""
    return fold(formulas, np.zeros((1, 1)), Precision.FLOAT64)


def _tabulated(formulas: list[Expression], centres: np.ndarray, precision: Precision) -> Array:
    if not formulas:
        return precision.zeros(len(centres), 0)
    return Pairwise(formulas, centres.shape[1]).at(centres, precision).T
