"""exp, log, sin and cos on lanes: argument reduction, then a Taylor series.

libm's do not vectorise, and have no double-double form. The precisions differ only in the
number of terms.
"""

from collections.abc import Iterable
from fractions import Fraction
from math import factorial
from typing import Any

import numpy as np

from . import lanes
from .arithmetic import (
    Limbs,
    add,
    by_precision,
    divide,
    if_positive,
    like,
    multiply,
    multiply_add,
    ordered_sum,
    raw_product,
    rescale,
    subtract,
)
from .jit import inlined
from .lanes import Lanes, fma, splat


def _split(value: Fraction, limbs: int) -> tuple[float, ...]:
    head = float(value)
    return (head, *_split(value - Fraction(head), limbs - 1)) if limbs else ()


def _series(coefficients: Iterable[Fraction]) -> np.ndarray:
    return np.array([_split(coefficient, 2) for coefficient in coefficients])


_LOG_2 = _split(Fraction("0.69314718055994530941723212145817656807550013436025525412"), 3)
_HALF_PI = _split(Fraction("1.57079632679489661923132169163975144209858469968755291049"), 3)

_EXP = _series(Fraction(1, factorial(k)) for k in range(24))
_SIN = _series(Fraction((-1) ** k, factorial(2 * k + 1)) for k in range(15))
_COS = _series(Fraction((-1) ** k, factorial(2 * k)) for k in range(15))
_ATANH = _series(Fraction(1, 2 * k + 1) for k in range(21))


@inlined
def _plain_horner(x: Lanes, series: np.ndarray, first: int, stop: int) -> Lanes:
    value = splat(series[stop - 1, 0])
    for k in range(stop - 2, first - 1, -1):
        value = fma(value, x, series[k, 0])
    return value


@by_precision(lambda x, series, terms: (_plain_horner(x[0], series, 0, terms),))
def _horner(x: Limbs, series: np.ndarray, terms: int) -> Limbs:
    """`terms` are enough for float64, so in double-double the later ones need only float64."""
    value = like(x, _plain_horner(x[0], series, terms, len(series)))
    for k in range(terms - 1, -1, -1):
        hi, lo = raw_product(value, x)
        hi, error = ordered_sum(splat(series[k, 0]), hi)
        value = hi, lo + (error + series[k, 1])
    return ordered_sum(value[0], value[1])


@by_precision(lambda x, k, unit: (fma(k, -unit[1], fma(k, -unit[0], x[0])),))
def _reduce(x: Limbs, k: Lanes, unit: Any) -> Limbs:
    """x - k unit, for whole k. The first step is exact when it cancels (Cody and Waite)."""
    x = add(like(x, fma(k, -unit[0], x[0])), like(x, x[1]))
    return multiply_add(like(x, k), (splat(-unit[1]), splat(-unit[2])), x)


@inlined
def exp(x: Limbs) -> Limbs:
    k = lanes.nearest(x[0] * (1 / _LOG_2[0]))
    value = rescale(_horner(_reduce(x, k, _LOG_2), _EXP, 14), lanes.power_of_two(k))
    value = if_positive(like(x, k - 1023.0), like(x, np.inf), value)
    return if_positive(like(x, -1000.0 - k), like(x, 0.0), value)  # subnormals are slow


@inlined
def log(x: Limbs) -> Limbs:
    one = like(x, 1.0)
    k = lanes.exponent(x[0] * np.sqrt(2.0))
    m = rescale(x, lanes.power_of_two(0.0 - k))
    z = divide(subtract(m, one), add(m, one))  # log m = 2 atanh z
    value = rescale(multiply(z, _horner(multiply(z, z), _ATANH, 11)), 2.0)
    for limb in _LOG_2:
        value = multiply_add(like(x, k), like(x, limb), value)
    return if_positive(x, value, like(x, lanes.root(x[0]) - np.inf))  # -inf at 0, NaN below


@inlined
def shifted_sin(x: Limbs, quarters: float) -> Limbs:
    """sin(x + quarters pi / 2)."""
    k = lanes.nearest(x[0] * (1 / _HALF_PI[0]))
    r = _reduce(x, k, _HALF_PI)
    r2 = multiply(r, r)
    k = k + quarters
    halves = lanes.floor(k * 0.5)
    odd = like(x, k - halves * 2.0)
    value = if_positive(odd, _horner(r2, _COS, 9), multiply(r, _horner(r2, _SIN, 9)))
    return rescale(value, 1.0 - (halves - lanes.floor(halves * 0.5) * 2.0) * 2.0)
