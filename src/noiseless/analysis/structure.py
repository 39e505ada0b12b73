"""What integration can use of a model's form: factors of one input, warps and kinks."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..compute.doubledouble import Precision, rounded
from ..compute.expression import Op, Varies, in_order
from ..expansions.base import Expansion, rms
from ..expansions.dense import KernelSum
from ..expansions.legendre import LegendreSeries
from ..expansions.reduced import Compressed, Reduced
from ..expansions.tridiagonal import BrokenLine
from ..kernels import Constant, Kernel, Product, Sum, Warp, Warped
from ..kernels.evaluators import Traced


def unwrapped(expansion: Expansion) -> tuple[Expansion, Reduced | None]:
    """The expansion that does the work, and the modes through which it acts, if any."""
    if isinstance(expansion, Compressed):
        expansion = expansion.quick
    if isinstance(expansion, Reduced):
        return expansion.coefficients, expansion
    return expansion, None


def evaluation_noise(expansion: Expansion) -> np.ndarray | float:
    """About the rounding error in each output that comes of weights that cancel."""
    core, reduced = unwrapped(expansion)
    if not isinstance(core, KernelSum):
        return 0.0
    size = np.sqrt(len(core.centres)) * core.evaluator.diagonal(core.centres).max()
    noise = Precision.of(core.weights).eps * size * rms(rounded(core.weights).T)
    return noise if reduced is None else noise @ np.abs(reduced.modes)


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
class Grain:
    """How a model varies along one input."""

    warp: Warp | None  # the coordinate in which it is about equally smooth everywhere
    kinks: np.ndarray  # where some derivative may jump


def grains(expansion: Expansion, dim: int) -> list[Grain]:
    core, smooth = unwrapped(expansion)[0], np.empty(0)
    match core:
        case LegendreSeries():
            return [Grain(warp, smooth) for warp in core.warps]
        case BrokenLine():
            return [Grain(None, core.knots)]
        case KernelSum(kernel=kernel):
            warps = kernel.warps if isinstance(kernel, Warped) else [None] * dim
            terms = factorised(kernel, dim)
            rough = [
                any(_is_rough(term[k], 1) for term in terms) if terms else _is_rough(kernel, dim)
                for k in range(dim)
            ]
            return [Grain(warps[k], core.centres[:, k] if rough[k] else smooth) for k in range(dim)]
    return [Grain(None, smooth)] * dim


def _is_rough(kernel: Kernel, dim: int) -> bool:
    """Whether its formula has a root or a branch that depends on both points."""
    evaluator = kernel.on(dim)
    return not isinstance(evaluator, Traced) or any(
        node.op in (Op.SQRT, Op.IF_POSITIVE) and node.varies == Varies.WITH_BOTH
        for node in in_order([evaluator.expression])
    )
