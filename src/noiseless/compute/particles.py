"""The Gram matrices of eight small kernel models at once, one to a lane, and their factors.

A sampler needs a hundred thousand likelihoods of a few dozen runs. One at a time, their rows are
too short to fill a vector. The models that it keeps are formulas, like any other.
"""

import numpy as np

from .arithmetic import (
    Limbs,
    add,
    divide,
    like,
    load,
    multiply,
    multiply_add,
    scratch,
    sqrt,
    store,
    subtract,
)
from .elementary import exp
from .jit import compiled, inlined
from .lanes import WIDTH, in_loops, root
from .threads import spread

_WORK_PER_TASK = 600_000  # entries times columns: a few times what handing it over costs


@in_loops
def _profile(r2: Limbs, rate: Limbs, bow: Limbs, bell: Limbs, pole: Limbs) -> Limbs:
    """Matérn 3/2 or 5/2, Gaussian or inverse quadratic, as the coefficients say."""
    u = rate[0] * root(r2[0])
    return ((1 + u * (1 + bow[0] * u)) * exp((-u - bell[0] * r2[0],))[0] / (1 + pole[0] * r2[0]),)


@inlined
def _gram(runs: np.ndarray, models: np.ndarray, first: int, dim: int, matrix: Limbs) -> None:
    (columns, n, count), f, p = runs.shape, (runs,), (models,)
    shape = load(p, first), load(p, count + first), load(p, 2 * count + first)
    pole, plane = load(p, 3 * count + first), load(p, 4 * count + first)
    bowl, joint = load(p, 5 * count + first), load(p, 6 * count + first)
    is_product, gains, one = models[6, first : first + WIDTH].min() < 1, columns - 1, like(f, 1.0)
    for i in range(n):
        for j in range(i + 1):
            a, b, product = i * count + first, j * count + first, one
            r2 = inner = like(f, 0.0)
            for k in range(dim):
                x, y = load(f, k * n * count + a), load(f, k * n * count + b)
                gap = multiply(subtract(x, y), load(p, (8 + k) * count + first))
                r2, inner = multiply_add(gap, gap, r2), multiply_add(x, y, inner)
                if is_product:
                    factor = subtract(_profile(multiply(gap, gap), *shape, pole), one)
                    weight = load(p, (8 + dim + k) * count + first)
                    product = multiply(product, multiply_add(weight, factor, one))
            r2 = multiply(r2, joint)
            for k in range(dim, gains):
                gap = subtract(load(f, k * n * count + a), load(f, k * n * count + b))
                r2 = multiply_add(gap, gap, r2)
            gain = multiply(load(f, gains * n * count + a), load(f, gains * n * count + b))
            entry = multiply(multiply(gain, product), _profile(r2, *shape, pole))
            entry = multiply_add(multiply_add(bowl, inner, plane), inner, entry)
            store(matrix, (i * n + j) * WIDTH, entry)
        at = (i * n + i) * WIDTH
        store(matrix, at, add(load(matrix, at), load(p, 7 * count + first)))


@inlined
def _factor(matrix: Limbs, rows: int, n: int) -> None:
    """Cholesky's, by columns. Rows past the nth are right-hand sides, and are whitened."""
    for j in range(n):
        scale = like(matrix, 1.0)
        for i in range(j, rows):
            even = odd = like(matrix, 0.0)  # two chains hide the latency of the addition
            for k in range(j):
                a, b = load(matrix, (i * n + k) * WIDTH), load(matrix, (j * n + k) * WIDTH)
                even, odd = odd, multiply_add(a, b, even)
            entry = subtract(load(matrix, (i * n + j) * WIDTH), add(even, odd))
            if i == j:
                scale = divide(scale, sqrt(entry))
            store(matrix, (i * n + j) * WIDTH, multiply(entry, scale))


def whiten(runs: np.ndarray, models: np.ndarray, sides: np.ndarray, pivots: np.ndarray) -> None:
    """Overwrites each side b with L^-1 b, and the pivots with L's diagonal; NaN if there is no L.

    The last axis of every array is the model, of which there are a multiple of eight.

    Args:
        runs: (columns, n, models): the d inputs, any further coordinates, and a gain.
        models: (8 + 2 d, models): the profile's four coefficients, the variances of a plane and
            of a quadratic, 1 if the kernel is radial and else 0, the ridge, the reciprocal of
            each input's length, and each input's weight in a product.
        sides: (s, n, models).
        pivots: (n, models).
    """
    columns, n, count = runs.shape
    shares = min(max(count * n * n * columns // _WORK_PER_TASK, 1), count // WIDTH)
    spread(lambda share: _whiten(runs, models, sides, pivots, share, shares), range(shares))


@compiled
def _whiten(
    runs: np.ndarray,
    models: np.ndarray,
    sides: np.ndarray,
    pivots: np.ndarray,
    share: int,
    shares: int,
) -> None:
    (count_of_sides, n, count), dim = sides.shape, (len(models) - 8) // 2
    matrix = scratch((runs,), (n + count_of_sides) * n * WIDTH)
    for first in range(share * WIDTH, count, shares * WIDTH):
        _gram(runs, models, first, dim, matrix)
        for k in range(count_of_sides * n):
            store(matrix, (n * n + k) * WIDTH, load((sides,), k * count + first))
        _factor(matrix, n + count_of_sides, n)
        for k in range(count_of_sides * n):
            store((sides,), k * count + first, load(matrix, (n * n + k) * WIDTH))
        for k in range(n):
            store((pivots,), k * count + first, load(matrix, (k * n + k) * WIDTH))
