"""Whether a kernel sum's rounding would show in the differences that optimisers take."""

from typing import cast

import numpy as np

from ...compute.doubledouble import Precision, rounded
from ..base import Expansion, rms
from .sum import KernelSum

# SciPy's forward differences take a step of 1.5e-8. This much jitter leaves them four digits.
_MOST_JITTER = 2e-12  # of the values' standard deviation


def is_smooth(kernel_sum: Expansion, values: np.ndarray) -> bool:
    """Or as smooth as any precision can make it. The values are those that it was fitted to."""
    expansion = cast(KernelSum, kernel_sum)
    if expansion.precision is Precision.DOUBLE_DOUBLE:
        return True
    weights = rounded(expansion.weights)
    size = expansion.evaluator.diagonal(expansion.centres).max()
    jitter = Precision.FLOAT64.eps * size * np.sqrt(weights.shape[1]) * rms(weights.ravel())
    return bool(jitter <= _MOST_JITTER * rms((values - values.mean(axis=0)).ravel()))
