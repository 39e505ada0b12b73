"""A kernel taken one input at a time: its factors, and how smooth it is along each."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from ..compute.expression import Op, Varies, in_order
from .base import Constant, Kernel, Product, Sum
from .evaluators import Traced
from .structure import Warp, Warped


def factorised(kernel: Kernel, dim: int) -> list[tuple[Kernel, ...]] | None:
    """The kernel as a sum of products, each of one factor for every input; None if it is not."""
    if factors := kernel.per_input(dim):
        return [factors]
    match kernel:
        case Constant():
            return [(kernel, *[Constant()] * (dim - 1))]
        case Warped() if terms := factorised(kernel.kernel, dim):
            warps = [(warp,) for warp in kernel.warps]
            return [tuple(map(Warped, term, warps)) for term in terms]
        case Sum() | Product():
            parts = [terms for part in kernel.parts if (terms := factorised(part, dim))]
            if len(parts) < len(kernel.parts):
                return None
            if isinstance(kernel, Sum):
                return [term for terms in parts for term in terms]
            return [tuple(map(Product, zip(*terms, strict=True))) for terms in product(*parts)]
    return None


@dataclass(frozen=True, eq=False)
class Regularity:
    """How smooth a function is along one input."""

    warp: Warp | None = None  # the coordinate in which it is about equally smooth everywhere
    kinks: np.ndarray = field(default_factory=lambda: np.empty(0))  # where a derivative may jump


def regularity(kernel: Kernel, centres: np.ndarray) -> list[Regularity]:
    """Of a sum of the kernel's translates to the centres, along each input."""
    dim = centres.shape[1]
    warps = kernel.warps if isinstance(kernel, Warped) else [None] * dim
    terms = factorised(kernel, dim)
    rough = [
        any(_is_rough(term[k], 1) for term in terms) if terms else _is_rough(kernel, dim)
        for k in range(dim)
    ]
    return [
        Regularity(warps[k], centres[:, k]) if rough[k] else Regularity(warps[k])
        for k in range(dim)
    ]


def _is_rough(kernel: Kernel, dim: int) -> bool:
    """Whether its formula has a root or a branch that depends on both points."""
    evaluator = kernel.on(dim)
    return not isinstance(evaluator, Traced) or any(
        node.op in (Op.SQRT, Op.IF_POSITIVE) and node.varies == Varies.WITH_BOTH
        for node in in_order([evaluator.expression])
    )
