"""What a prediction costs, for those who budget work without reading a clock."""

from ..compute.doubledouble import Precision
from .base import Expansion
from .dense import KernelSum
from .legendre import LegendreSeries
from .patches import Patchwork
from .reduced import Compressed, Reduced
from .tridiagonal import BrokenLine


def cost(expansion: Expansion) -> float:
    """Roughly, float64 operations for one prediction."""
    match expansion:
        case KernelSum(weights=weights):
            factor = 1 if Precision.of(weights) is Precision.FLOAT64 else 5
            return factor * weights.shape[1] * (expansion.evaluator.cost + len(weights))
        case LegendreSeries(degrees=degrees):
            return 2 * len(degrees) + 4 * float(degrees.max(axis=0).sum()) + 10 * degrees.shape[1]
        case Reduced():
            return cost(expansion.coefficients) + expansion.modes.size
        case BrokenLine(heights=heights):
            return len(heights).bit_length() + 3 * heights.shape[1]
        case Compressed():
            return cost(expansion.quick)
        case Patchwork():
            return (
                10 * expansion.members.shape[1] * expansion.kernels[0].on(len(expansion.scale)).cost
            )
    return 0.0
