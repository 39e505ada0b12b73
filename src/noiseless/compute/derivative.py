"""Derivatives of a formula, as formulas."""

from collections import defaultdict
from collections.abc import Iterable

from .expression import Expression, Op, Varies, as_expression, if_positive, in_order, shared

_ZERO = as_expression(0)


def _pull_back(node: Expression, seed: Expression) -> list[Expression]:
    """`seed` times the derivative of the node with respect to each of its operands."""
    a, b = node.operands[0], node.operands[-1]
    match node.op:
        case Op.ADD:
            return [seed, seed]
        case Op.SUBTRACT:
            return [seed, -seed]
        case Op.MULTIPLY:
            return [seed * b, seed * a]
        case Op.DIVIDE:
            return [seed / b, -(seed / b) * node]
        case Op.SQRT:  # zero at zero, where a distance has its minimum
            # The branch not taken must stay finite, or its own derivative would spread NaN.
            return [if_positive(node, 0.5 * seed / if_positive(node, node, 1), 0)]
        case Op.EXP:
            return [seed * node]
        case Op.LOG:  # zero stays zero in a branch that is not taken
            return [if_positive(a, seed / a, 0)]
        case Op.SIN:
            return [seed * a.cos()]
        case Op.COS:
            return [-seed * a.sin()]
        case Op.IF_POSITIVE:
            return [_ZERO, if_positive(a, seed, 0), if_positive(a, 0, seed)]
    raise NotImplementedError(node.op)


def _adjoints(
    output: Expression, through: set[int], moving: set[Expression]
) -> dict[Expression, Expression]:
    """Reverse-mode differentiation among the `moving` nodes, down to the first that do not vary as
    in `through`.
    """
    adjoint: dict[Expression, Expression] = defaultdict(lambda: _ZERO, {output: as_expression(1)})
    for node in reversed(in_order([output])):
        if node.operands and node.varies in through and node in adjoint:
            seed = adjoint.pop(node)
            if node.rule:
                argument, derivative = node.rule
                shares = [(argument, seed * derivative(argument))]
            else:
                shares = list(zip(node.operands, _pull_back(node, seed), strict=True))
            for operand, share in shares:
                if operand in moving:
                    adjoint[operand] = adjoint[operand] + share
    return adjoint


def tangent(output: Expression, leaf: Op, direction: Iterable[Expression]) -> Expression:
    """The derivative along a direction in the first leaves of one kind, in forward mode."""
    output, seeds = shared([output])[0], dict(enumerate(direction))
    rate: dict[Expression, Expression] = {}
    for node in in_order([output]):
        if node.rule:
            rate[node] = node.rule[1](node.rule[0]) * rate[node.rule[0]]
        elif node.op is leaf:
            rate[node] = seeds.get(int(node.value), _ZERO)
        else:
            moving = [(k, rate[a]) for k, a in enumerate(node.operands) if not rate[a].equals(0)]
            rate[node] = sum((_pull_back(node, seed)[k] for k, seed in moving), _ZERO)
    return rate[output]


def gradient(output: Expression, leaf: Op, count: int) -> list[Expression]:
    """The derivatives with respect to the leaves of one kind numbered 0 to count - 1.

    The chain rule is cut where values stop depending on both points. The factors below the cut
    are then computed once for each point, and not once for each pair.
    """
    slopes, output, moving = [_ZERO] * count, shared([output])[0], set[Expression]()
    for node in in_order([output]):
        if node.op is leaf or not moving.isdisjoint(node.operands):
            moving.add(node)
    below = {Varies.NEVER.value, Varies.WITH_X.value, Varies.WITH_Y.value}
    for cut, outer in _adjoints(output, {Varies.WITH_BOTH}, moving).items():
        for node, inner in _adjoints(cut, below, moving).items():
            if node.op is leaf:
                slopes[int(node.value)] += outer * inner
    return slopes
