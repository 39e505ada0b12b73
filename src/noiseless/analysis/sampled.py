"""The analysis of variance of any function, by randomised quasi-Monte Carlo.

Independent scramblings of a Sobol sequence give independent estimates, and their scatter gives
the error. With A and B two sets of points, and A_k the first with input k taken from the second,

    Var E[f | x_k] = E f(B) (f(A_k) - f(A)),      E Var[f | all but x_k] = E (f(A_k) - f(A))^2 / 2.

Both have small errors for an input that matters little.
"""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import special

from ..compute.threads import slices
from .estimate import Estimate, Function
from .measure import Measure, Product

_SCRAMBLINGS = 12
_FEWEST_POINTS, _MOST_POINTS = 64, 2**16
_VALUES_PER_CALL = 2**20


def analyse(
    function: Function, measure: Measure, indices: bool, evaluations: float, outputs: int
) -> Estimate:
    """The errors are the half-widths of 95% confidence intervals."""
    dim = len(measure.inputs)
    allowed = evaluations / (_SCRAMBLINGS * (dim + 2 if indices else 1))
    count = 2 ** int(np.log2(np.clip(allowed, _FEWEST_POINTS, _MOST_POINTS)))
    blocks = slices(count, 1 + _VALUES_PER_CALL // (dim + outputs))

    def average(
        integrands: Callable[[np.ndarray], Iterable[np.ndarray]], x: np.ndarray
    ) -> np.ndarray:
        sums = [[values.sum(axis=0) for values in integrands(x[rows])] for rows in blocks]
        return np.sum(sums, axis=0) / count

    def moments(points: np.ndarray) -> Iterable[np.ndarray]:
        f = function(points)
        return f, f * f

    def effects(pairs: np.ndarray) -> Iterable[np.ndarray]:
        a, b = pairs[:, :dim].copy(), pairs[:, dim:].copy()
        fa, fb = function(a), function(b)
        yield from ((fa + fb) / 2, (fa * fa + fb * fb) / 2)
        for k in range(dim):
            change = function(np.where(np.arange(dim) == k, b, a)) - fa
            yield from (fb * change, change * change / 2)

    generators = np.random.default_rng(0).spawn(_SCRAMBLINGS)
    if indices:
        assert measure.axes is not None
        doubled = Product(measure.axes * 2, measure.inputs * 2)
        draws = np.array([average(effects, doubled.sobol(count, rng)) for rng in generators])
        draws = np.hstack([draws[:, :2], draws[:, 2::2], draws[:, 3::2]])
    else:
        draws = np.array([average(moments, measure.points(count, rng)) for rng in generators])

    # The function is roughly centred, so little cancels. Expanding about the common mean keeps
    # each draw's error in its own mean, without the bias of squaring it.
    mean = draws[:, 0].mean(axis=0)
    draws[:, 1] -= mean * (2 * draws[:, 0] - mean)
    reach = special.stdtrit(_SCRAMBLINGS - 1, 0.975) / np.sqrt(_SCRAMBLINGS)
    method = f"quasi-Monte Carlo with {_SCRAMBLINGS} scramblings of {count:,} points"
    return Estimate(draws.mean(axis=0), reach * draws.std(axis=0, ddof=1), method)
