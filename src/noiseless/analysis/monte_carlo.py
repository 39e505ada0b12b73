"""The analysis of variance of any model, by randomised quasi-Monte Carlo.

Independent scramblings of a Sobol sequence give independent estimates, and their scatter gives
the error. With A and B two sets of points, and A_k the first with input k taken from the second,

    Var E[f | x_k] = E f(B) (f(A_k) - f(A)),      E Var[f | all but x_k] = E (f(A_k) - f(A))^2 / 2.

Both have small errors for an input that matters little. Where the inputs are independent, the same
sums are taken of a control whose integrals are known, and its errors are subtracted. For smooth
models of 8 and 10 inputs, that makes the indices' whole stated error 5 and 17 times smaller.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from scipy import special

from ..compute.threads import slices
from ..domains import Box
from ..model.measure import Measure
from .control import POINTS_PER_INPUT, ControlVariate
from .integrals import Function, Integrals, Standardised

_SCRAMBLINGS = 12
_FEWEST_POINTS, _MOST_POINTS = 64, 2**15
_VALUES_PER_CALL = 2**20


def analyse(f: Standardised, measure: Measure, indices: bool, evaluations: float) -> Integrals:
    """The errors are the half-widths of 95% confidence intervals."""
    dim, rng = len(measure.inputs), np.random.default_rng(0)
    allowed = evaluations / (_SCRAMBLINGS * (dim + 2 if indices else 1))
    count = 2 ** int(np.log2(np.clip(allowed, _FEWEST_POINTS, _MOST_POINTS)))
    blocks = slices(count, 1 + _VALUES_PER_CALL // (dim + len(f.unit)))
    method = f"quasi-Monte Carlo with {_SCRAMBLINGS} scramblings of {count:,} points"
    if measure.axes is None:
        samples = [measure.points(count, each) for each in rng.spawn(_SCRAMBLINGS)]
        return Integrals(*_pooled(_draws(partial(_moments, f), samples, blocks)), method)

    to_domain = measure.domain.from_unit
    fewest = POINTS_PER_INPUT * dim
    u = Box([(0, 1)] * dim).sobol(max(count, fewest), rng)[: 4 * fewest]
    control = ControlVariate.fitted_to(f, u, to_domain(u))
    cube = Box([(0, 1)] * (2 * dim if indices else dim))
    samples = [cube.sobol(count, each) for each in rng.spawn(_SCRAMBLINGS)]
    integrands = _effects if indices else _moments
    plain = _draws(partial(integrands, lambda u: f(to_domain(u))), samples, blocks)
    offsets = _draws(partial(integrands, control), samples, blocks)
    offsets -= control.integrals()[: offsets.shape[1]]
    # A poor control adds scatter, so each integral goes by whichever has less.
    helps = (plain - offsets).std(axis=0) < plain.std(axis=0)
    return Integrals(*_pooled(np.where(helps, plain - offsets, plain)), method)


def _moments(function: Function, points: np.ndarray) -> Iterator[np.ndarray]:
    values = function(points)
    yield from (values, values**2)


def _effects(function: Function, pairs: np.ndarray) -> Iterator[np.ndarray]:
    a, b = np.hsplit(pairs, 2)
    at_a, at_b = function(a), function(b)
    yield from ((at_a + at_b) / 2, (at_a**2 + at_b**2) / 2)
    for swapped in np.eye(a.shape[1], dtype=bool):
        change = function(np.where(swapped, b, a)) - at_a
        yield from (at_b * change, change**2 / 2)


def _draws(
    integrands: Callable[[np.ndarray], Iterable[np.ndarray]],
    samples: list[np.ndarray],
    blocks: list[slice],
) -> np.ndarray:
    """The rows of an `Integrals` for each sample."""
    sums = [
        sum(np.array([each.sum(axis=0) for each in integrands(sample[rows])]) for rows in blocks)
        for sample in samples
    ]
    draws = np.array(sums) / len(samples[0])
    # Expanding about the common mean keeps each draw's error in its own mean, without the bias
    # of squaring that.
    mean = draws[:, 0].mean(axis=0)
    draws[:, 1] -= mean * (2 * draws[:, 0] - mean)
    return np.hstack([draws[:, :2], draws[:, 2::2], draws[:, 3::2]])


def _pooled(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    reach = special.stdtrit(len(draws) - 1, 0.975) / np.sqrt(len(draws))
    return draws.mean(axis=0), reach * draws.std(axis=0, ddof=1)
