"""Arithmetic on lanes in float64 and in double-double, under one set of names.

A value is a tuple of limbs: (x,) in float64, and (hi, lo) with |lo| <= ulp(hi) / 2 in
double-double. An array is likewise a tuple of one or two arrays. Numba picks the implementation
from the length of the tuple, so every loop built on these names serves both precisions.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from . import lanes
from .jit import inlined
from .lanes import Lanes, fma, negate, splat

Limbs = tuple[Any, ...]


def by_precision(single: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Pairs the decorated double-double function with `single`, its float64 counterpart."""

    def pair(double: Callable[..., Any]) -> Any:
        def choose(first: Any, *rest: Any) -> Callable[..., Any]:
            return double if len(first) == 2 else single

        options = {"forceinline": True, "error_model": "numpy"}
        overload(double, jit_options=options, strict=False)(choose)
        return double

    return pair


@inlined
def two_sum(a: Lanes, b: Lanes) -> Limbs:
    """a + b and its rounding error (Knuth)."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


@inlined
def ordered_sum(a: Lanes, b: Lanes) -> Limbs:
    """a + b and its rounding error, given |a| >= |b| (Dekker)."""
    total = a + b
    return total, b - (total - a)


@inlined
def raw_product(a: Limbs, b: Limbs) -> Limbs:
    """The double-double product, not renormalised."""
    hi = a[0] * b[0]
    return hi, fma(a[1], b[0], fma(a[0], b[1], fma(a[0], b[0], negate(hi))))


@by_precision(lambda model, x: (splat(x),))
def like(model: Limbs, x: Any) -> Limbs:
    """The float64 value or lanes `x`, in the precision of `model`."""
    return splat(x), splat(0.0)


@by_precision(lambda a, factor: (a[0] * factor,))
def rescale(a: Limbs, factor: Any) -> Limbs:
    """Exact multiplication by a power of two, of either sign."""
    return a[0] * factor, a[1] * factor


@by_precision(lambda a, b: (a[0] + b[0],))
def add(a: Limbs, b: Limbs) -> Limbs:
    # The error is relative to |a| + |b|, as backward stability needs, at half the usual cost.
    hi, error = two_sum(a[0], b[0])
    return ordered_sum(hi, error + (a[1] + b[1]))


@by_precision(lambda a, b: (a[0] - b[0],))
def subtract(a: Limbs, b: Limbs) -> Limbs:
    return add(a, (negate(b[0]), negate(b[1])))


@by_precision(lambda a, b: (a[0] * b[0],))
def multiply(a: Limbs, b: Limbs) -> Limbs:
    hi, lo = raw_product(a, b)
    return ordered_sum(hi, lo)


@by_precision(lambda a, b, c: (fma(a[0], b[0], c[0]),))
def multiply_add(a: Limbs, b: Limbs, c: Limbs) -> Limbs:
    return add(raw_product(a, b), c)


@by_precision(lambda a, b: (a[0] / b[0],))
def divide(a: Limbs, b: Limbs) -> Limbs:
    hi = a[0] / b[0]
    remainder = fma(negate(hi), b[1], fma(negate(hi), b[0], a[0]) + a[1])
    return ordered_sum(hi, remainder / b[0])


@by_precision(lambda a: (lanes.root(a[0]),))
def sqrt(a: Limbs) -> Limbs:
    hi = lanes.root(a[0])
    newton = (fma(negate(hi), hi, a[0]) + a[1]) / (hi + hi)
    return ordered_sum(hi, lanes.if_positive(hi, newton, 0.0))


@by_precision(lambda test, a, b: (lanes.if_positive(test[0], a[0], b[0]),))
def if_positive(test: Limbs, a: Limbs, b: Limbs) -> Limbs:
    return lanes.if_positive(test[0], a[0], b[0]), lanes.if_positive(test[0], a[1], b[1])


def _total(a: Limbs) -> Limbs:
    x = a[0] + lanes.swap_halves(a[0])
    x = x + lanes.swap_pairs(x)
    return (x + lanes.swap_neighbours(x),)


@by_precision(_total)
def total(a: Limbs) -> Limbs:
    """The sum over the lanes, in every lane."""
    a = add(a, (lanes.swap_halves(a[0]), lanes.swap_halves(a[1])))
    a = add(a, (lanes.swap_pairs(a[0]), lanes.swap_pairs(a[1])))
    return add(a, (lanes.swap_neighbours(a[0]), lanes.swap_neighbours(a[1])))


@by_precision(lambda array, i: (lanes.load(array[0], i),))
def load(array: Limbs, i: int) -> Limbs:
    return lanes.load(array[0], i), lanes.load(array[1], i)


@by_precision(lambda array, i: (lanes.load_one(array[0], i),))
def load_one(array: Limbs, i: int) -> Limbs:
    return lanes.load_one(array[0], i), lanes.load_one(array[1], i)


@by_precision(lambda array, i, count: (lanes.load_some(array[0], i, count),))
def load_some(array: Limbs, i: int, count: int) -> Limbs:
    return lanes.load_some(array[0], i, count), lanes.load_some(array[1], i, count)


@by_precision(lambda array, i, a: lanes.store(array[0], i, a[0]))
def store(array: Limbs, i: int, a: Limbs) -> None:
    lanes.store(array[0], i, a[0])
    lanes.store(array[1], i, a[1])


@by_precision(lambda array, i, a: lanes.store_one(array[0], i, a[0]))
def store_one(array: Limbs, i: int, a: Limbs) -> None:
    lanes.store_one(array[0], i, a[0])
    lanes.store_one(array[1], i, a[1])


@by_precision(lambda array, i, a, count: lanes.store_some(array[0], i, a[0], count))
def store_some(array: Limbs, i: int, a: Limbs, count: int) -> None:
    lanes.store_some(array[0], i, a[0], count)
    lanes.store_some(array[1], i, a[1], count)


@by_precision(lambda array, first, stop: (array[0][first:stop],))
def section(array: Limbs, first: int, stop: int) -> Limbs:
    return array[0][first:stop], array[1][first:stop]


@inlined
def _aligned(size: int) -> np.ndarray:
    """Uninitialised memory that starts on a cache line, so that no load straddles two."""
    memory = np.empty(size + lanes.WIDTH)
    return memory[-np.int64(memory.ctypes.data // 8) % lanes.WIDTH :]


@by_precision(lambda model, size: (_aligned(size),))
def scratch(model: Limbs, size: int) -> Limbs:
    """Working memory in the precision of `model`."""
    return _aligned(size), _aligned(size)
