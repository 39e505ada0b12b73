"""A small network at its training points, and its derivatives with respect to its weights.

Training takes thousands of passes through a few dozen units, which cost NumPy more in calls than
in arithmetic. A fitted network is a formula, like any other.
"""

import numpy as np

from .arithmetic import (
    Limbs,
    like,
    load,
    load_one,
    load_some,
    multiply,
    multiply_add,
    scratch,
    store,
    store_some,
)
from .elementary import exp
from .jit import compiled
from .lanes import WIDTH, if_above, in_loops, root


@in_loops
def _ramp(pair: Limbs) -> Limbs:
    """The value and the slope, at the first of the pair."""
    a = pair[0]
    length = root(1 + a * a)
    ramp = (a + length) * 0.5
    return ramp - 0.5, ramp / length


@in_loops
def _step(pair: Limbs) -> Limbs:
    twice = pair[0] * 2.0
    step = 1 - 2 / (1 + exp((if_above(twice, 80, 80, twice),))[0])
    return step, 1 - step * step


@compiled
def propagate(
    widths: np.ndarray,
    steps: np.ndarray,
    bend: float,
    weights: np.ndarray,
    t: np.ndarray,
    values: np.ndarray,
    jacobian: np.ndarray,
) -> None:
    """Fills in the values at the columns of t, and the Jacobian unless it is empty.

    The widths run from the inputs to the one output. Hidden layers have `steps`, or else ramps.
    The weights go unit by unit, each with its bias last. They end with one for each input, by which
    the first layer sees t + bend weight t^2.
    """
    (dim, n), w, rows, units = t.shape, (weights,), (jacobian,), 0
    for width in widths:
        units += width
    fed = scratch(w, units * WIDTH)
    slopes = scratch(w, units * WIDTH)
    pulls = scratch(w, units * WIDTH)
    bends = len(weights) - dim
    for i in range(0, n, WIDTH):
        for k in range(dim):
            x = load_some((t,), k * n + i, n - i)
            square = multiply(multiply(x, x), like(w, bend))
            store(fed, k * WIDTH, multiply_add(square, load_one(w, bends + k), x))
            store(slopes, k * WIDTH, square)
        weight, unit, total = 0, dim, like(w, 0.0)
        for layer in range(1, len(widths)):
            into = widths[layer - 1]
            first = unit - into
            for _ in range(widths[layer]):
                total = load_one(w, weight + into)
                for k in range(into):
                    source = load(fed, (first + k) * WIDTH)
                    total = multiply_add(load_one(w, weight + k), source, total)
                if unit < units - 1:
                    both = _step(total + total) if steps[layer - 1] else _ramp(total + total)
                    store(fed, unit * WIDTH, (both[0],))
                    store(slopes, unit * WIDTH, (both[1],))
                store(pulls, unit * WIDTH, like(w, 0.0))
                weight, unit = weight + into + 1, unit + 1
        store_some((values,), i, total, n - i)
        if not len(jacobian):
            continue

        for k in range(dim):
            store(pulls, k * WIDTH, like(w, 0.0))
        store(pulls, (units - 1) * WIDTH, like(w, 1.0))
        store(slopes, (units - 1) * WIDTH, like(w, 1.0))
        for layer in range(len(widths) - 1, 0, -1):
            into = widths[layer - 1]
            first = unit - widths[layer] - into
            for _ in range(widths[layer]):
                weight, unit = weight - into - 1, unit - 1
                pull = multiply(load(pulls, unit * WIDTH), load(slopes, unit * WIDTH))
                store_some(rows, (weight + into) * n + i, pull, n - i)
                for k in range(into):
                    at = (first + k) * WIDTH
                    store_some(rows, (weight + k) * n + i, multiply(pull, load(fed, at)), n - i)
                    store(pulls, at, multiply_add(pull, load_one(w, weight + k), load(pulls, at)))
        for k in range(dim):
            pull = multiply(load(pulls, k * WIDTH), load(slopes, k * WIDTH))
            store_some(rows, (bends + k) * n + i, pull, n - i)
