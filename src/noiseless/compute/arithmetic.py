"""Arithmetic on lanes in float64 and in double-double, under one set of names.

A value is a tuple of limbs: (x,) in float64, and (hi, lo) with |lo| <= ulp(hi) / 2 in
double-double. An array is likewise a tuple of one or two arrays. So every loop built on these
names serves both precisions.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from .jit import inlined
from .lanes import WIDTH, fma, if_above, in_loops, root, swapped

Limbs = tuple[Any, ...]


def two_sum(a: Any, b: Any) -> Limbs:
    """a + b and its rounding error (Knuth)."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


@in_loops
def normalised(a: Limbs) -> Limbs:
    """The same number with the least low limb, given that the high one is the larger (Dekker)."""
    if len(a) == 1:
        return a
    total = a[0] + a[1]
    return total, a[1] - (total - a[0])


@in_loops
def like(model: Limbs, x: Any) -> Limbs:
    """The float64 value or lanes `x`, in the precision of `model`."""
    return (x, 0.0)[: len(model)]


@in_loops
def rescale(a: Limbs, factor: Any) -> Limbs:
    """Exact multiplication by a power of two, of either sign."""
    return tuple(limb * factor for limb in a)


@in_loops
def add(a: Limbs, b: Limbs) -> Limbs:
    if len(a) == 1:
        return (a[0] + b[0],)
    # The error is relative to |a| + |b|, as backward stability needs, at half the usual cost.
    hi, error = two_sum(a[0], b[0])
    return normalised((hi, error + (a[1] + b[1])))


@in_loops
def subtract(a: Limbs, b: Limbs) -> Limbs:
    return add(a, tuple(-limb for limb in b))


def raw_product(a: Limbs, b: Limbs) -> Limbs:
    """The product, not normalised. Its low limb is still small enough for another operation."""
    hi = a[0] * b[0]
    if len(a) == 1:
        return (hi,)
    return hi, fma(a[1], b[0], fma(a[0], b[1], fma(a[0], b[0], -hi)))


@in_loops
def multiply(a: Limbs, b: Limbs) -> Limbs:
    return normalised(raw_product(a, b))


@in_loops
def raw_multiply_add(a: Limbs, b: Limbs, c: Limbs) -> Limbs:
    """a b + c, not normalised. One fma finds the product's rounding and its part of `two_sum`'s."""
    if len(a) == 1:
        return (fma(a[0], b[0], c[0]),)
    hi = c[0] + a[0] * b[0]
    share = hi - c[0]
    lost = fma(a[1], b[0], fma(a[0], b[1], fma(a[0], b[0], -share)))
    return hi, c[1] + (lost + (c[0] - (hi - share)))


@in_loops
def multiply_add(a: Limbs, b: Limbs, c: Limbs) -> Limbs:
    return normalised(raw_multiply_add(a, b, c))


@in_loops
def divide(a: Limbs, b: Limbs) -> Limbs:
    hi = a[0] / b[0]
    if len(a) == 1:
        return (hi,)
    remainder = fma(-hi, b[1], fma(-hi, b[0], a[0]) + a[1])
    return normalised((hi, remainder / b[0]))


@in_loops
def sqrt(a: Limbs) -> Limbs:
    hi = root(a[0])
    if len(a) == 1:
        return (hi,)
    newton = (fma(-hi, hi, a[0]) + a[1]) / (hi + hi)
    return normalised((hi, if_above(hi, 0, newton, 0)))


def where_above(value: Any, limit: Any, a: Limbs, b: Limbs) -> Limbs:
    return tuple(if_above(value, limit, *pair) for pair in zip(a, b, strict=True))


@in_loops
def total(a: Limbs) -> Limbs:
    """The sum over the lanes, in every lane."""
    for distance in (4, 2, 1):
        a = add(a, tuple(swapped(limb, distance) for limb in a))
    return a


@in_loops
def load(array: Limbs, i: int) -> Limbs:
    return tuple(limb.load(i) for limb in array)


@in_loops
def load_one(array: Limbs, i: int) -> Limbs:
    """One element, in every lane."""
    return tuple(limb.load_one(i) for limb in array)


@in_loops
def load_some(array: Limbs, i: int, count: int) -> Limbs:
    """The first `count` lanes; the others are zero and their memory is not touched."""
    return tuple(limb.load_some(i, count) for limb in array)


@in_loops
def store(array: Limbs, i: int, a: Limbs) -> None:
    for limb, value in zip(array, a, strict=True):
        limb.store(value, i)


@in_loops
def store_one(array: Limbs, i: int, a: Limbs) -> None:
    """The first lane only."""
    for limb, value in zip(array, a, strict=True):
        limb.store_one(value, i)


@in_loops
def store_some(array: Limbs, i: int, a: Limbs, count: int) -> None:
    """The first `count` lanes."""
    for limb, value in zip(array, a, strict=True):
        limb.store_some(value, i, count)


def _by_precision(single: Any) -> Any:
    """Pairs the decorated function of double-double arrays with its float64 counterpart."""

    def pair(double: Any) -> Any:
        options = {"jit_options": {"forceinline": True}, "strict": False}
        overload(double, **options)(lambda first, *_: double if len(first) == 2 else single)
        return double

    return pair


@_by_precision(lambda array, first, stop: (array[0][first:stop],))
def section(array: Limbs, first: int, stop: int) -> Limbs:
    return array[0][first:stop], array[1][first:stop]


@inlined
def _aligned(size: int) -> np.ndarray:
    """Uninitialised memory that starts on a cache line, so that no load straddles two."""
    memory = np.empty(size + WIDTH)
    return memory[-np.int64(memory.ctypes.data // 8) % WIDTH :]


@_by_precision(lambda model, size: (_aligned(size),))
def scratch(model: Limbs, size: int) -> Limbs:
    """Working memory in the precision of `model`."""
    return _aligned(size), _aligned(size)
