"""exp, log, sin and cos on lanes: argument reduction, then a Taylor series.

libm's do not vectorise, and have no double-double form.
"""

from collections.abc import Iterable
from decimal import Context
from fractions import Fraction
from math import factorial, inf, sqrt
from typing import Any

from . import lanes
from .arithmetic import (
    Limbs,
    add,
    divide,
    like,
    multiply,
    multiply_add,
    normalised,
    raw_product,
    rescale,
    subtract,
    two_sum,
    where_above,
)
from .lanes import fma


def _split(value: Fraction, limbs: int) -> tuple[float, ...]:
    head = float(value)
    return (head, *_split(value - Fraction(head), limbs - 1)) if limbs else ()


def _table(numbers: Iterable[Fraction]) -> list[Limbs]:
    return [_split(number, 2) for number in numbers]


_DIGITS = Context(prec=60)
_LOG_2 = _split(Fraction(_DIGITS.ln(2)), 3)
_HALF_PI = _split(Fraction("1.57079632679489661923132169163975144209858469968755291049"), 3)

_EXP = _table(Fraction(1, factorial(k)) for k in range(14))
_SIN = _table(Fraction((-1) ** k, factorial(2 * k + 1)) for k in range(15))
_COS = _table(Fraction((-1) ** k, factorial(2 * k)) for k in range(15))
_ATANH = _table(Fraction(1, 2 * k + 1) for k in range(21))
_ROOTS_OF_2 = [  # 2^(k / 64) and 2^(k / 8)
    _table(Fraction(_DIGITS.power(2, _DIGITS.divide(k, parts))) for k in range(8))
    for parts in (64, 8)
]


def _plain_horner(x: Any, series: list[Limbs]) -> Any:
    value = series[-1][0]
    for coefficient, _ in series[-2::-1]:
        value = fma(value, x, coefficient)
    return value


def _horner(x: Limbs, series: list[Limbs], terms: int) -> Limbs:
    """`terms` are enough for float64, so in double-double the later ones need only float64.

    Each coefficient must be at least twice all that follows it, which makes `head - hi` exact.
    """
    if len(x) == 1:
        return (_plain_horner(x[0], series[:terms]),)
    hi, lo = _plain_horner(x[0], series[terms:]), 0.0
    for head, tail in series[terms - 1 :: -1]:
        before, hi = hi, fma(hi, x[0], head)
        error = fma(before, x[0], head - hi)
        error = error + tail if tail else error
        lo = fma(lo, x[0], fma(before, x[1], error) if x[1] else error)
    return hi, lo


def _reduce(x: Limbs, k: Any, unit: Limbs) -> Limbs:
    """x - k unit, for whole k. The first step is exact when it cancels (Cody and Waite)."""
    near = fma(k, -unit[0], x[0])
    if len(x) == 1:
        return (fma(k, -unit[1], near),)
    second = k * -unit[1]
    small, error = two_sum(x[1], second)
    hi, lo = normalised((near, small))
    return hi, lo + fma(k, -unit[2], error + fma(k, -unit[1], -second))


def exp(x: Limbs) -> Limbs:
    """2^(k / steps) exp(r). In double-double, tables of the powers save half the series (Tang)."""
    steps = 1 if len(x) == 1 else 64
    k = lanes.nearest(x[0] * (steps / _LOG_2[0]))
    r = _reduce(x, k, rescale(_LOG_2, 1 / steps))
    if len(x) == 1:
        value, doublings = _horner(r, _EXP, 14), k
    else:
        hi, lo = _horner((r[0], 0.0), _EXP[:11], 6)
        fine, coarse = (
            tuple(lanes.look_up(limb, k, place) for limb in zip(*table, strict=True))
            for place, table in enumerate(_ROOTS_OF_2)
        )
        value = multiply(raw_product(fine, coarse), (hi, fma(hi, r[1], lo)))
        doublings = lanes.floor(k * (1 / steps))
    value = rescale(value, lanes.power_of_two(doublings))
    value = where_above(doublings, 1023, like(x, inf), value)
    return where_above(-1000, doublings, like(x, 0.0), value)  # subnormals are slow


def log(x: Limbs) -> Limbs:
    one = like(x, 1.0)
    k = lanes.exponent(x[0] * sqrt(2))
    m = rescale(x, lanes.power_of_two(0 - k))
    z = divide(subtract(m, one), add(m, one))  # log m = 2 atanh z
    value = rescale(multiply(z, _horner(multiply(z, z), _ATANH, 11)), 2.0)
    for limb in _LOG_2:
        value = multiply_add(like(x, k), like(x, limb), value)
    return where_above(x[0], 0, value, like(x, lanes.root(x[0]) - inf))  # -inf at 0, NaN below


def shifted_sin(x: Limbs, quarters: float) -> Limbs:
    """sin(x + quarters pi / 2)."""
    k = lanes.nearest(x[0] * (1 / _HALF_PI[0]))
    r = normalised(_reduce(x, k, _HALF_PI))
    r2 = multiply(r, r)
    k = k + quarters
    halves = lanes.floor(k * 0.5)
    cos, sin = normalised(_horner(r2, _COS, 9)), multiply(r, _horner(r2, _SIN, 9))
    value = where_above(k, halves * 2.0, cos, sin)
    return rescale(value, 1.0 - (halves - lanes.floor(halves * 0.5) * 2.0) * 2.0)
