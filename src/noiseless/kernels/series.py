"""Cosine series whose coefficients fall like a power, summed in closed form."""

from functools import lru_cache
from typing import Any

from ..compute.expression import Expression, as_expression, if_positive

PI = as_expression(3.141592653589793) + 1.2246467991473532e-16

_TERMS = 56  # on [0, 1] the terms fall like 4^-k, so these reach double-double rounding

_Pair = tuple[float, float]


def cosine_series(t: Expression, order: float, power: float, offset: float) -> Expression:
    """The sum of cos(w t) / w^a over w = pi (j + offset), j >= 0, where a = 2 order power > 1.

    The offset is 1 or 1/2, and 0 <= t <= 2. The series is a multiple of t^(a - 1) plus a power
    series in t^2 with zeta values for coefficients (Hurwitz's expansion of the Lerch function).
    """
    exponent, singular, logarithmic, regular = _expansion(order, power, offset)
    near = if_positive(t - 1, 2 - t, t)  # the series is even about 1 for offset 1, else odd
    value = as_expression(0)
    for coefficient in reversed(regular):
        value = value * (near * near) + _wide(coefficient)
    if exponent[0] % 1 or exponent[1]:
        cusp = if_positive(near, (_wide(exponent) * near.log()).exp(), 0)
    else:
        cusp = near ** exponent[0]
    if logarithmic:
        cusp = if_positive(near, cusp * (PI * near).log(), 0)
    value = value + _wide(singular) * cusp
    return value if offset == 1 else if_positive(t - 1, -value, value)


def _wide(pair: _Pair) -> Expression:
    return as_expression(pair[0]) + pair[1]


@lru_cache
def _expansion(order: float, power: float, offset: float) -> tuple[_Pair, _Pair, bool, list[_Pair]]:
    """a - 1, the weight of t^(a - 1), whether that has a factor log(pi t), and the power series."""
    from mpmath import MPContext

    mp = MPContext()
    mp.dps = 50

    def pair(value: Any) -> _Pair:
        return float(value), float(value - float(value))

    a = 2 * mp.mpf(order) * power
    odd = bool(a % 2 == 1)  # a pole of the zeta function then cancels that of 1 / cos(pi a / 2)
    regular = []
    for k in range(int(a / 2) + (1 if a % 2 == 0 else _TERMS)):
        z = a - 2 * k
        if z == 1:
            zeta = mp.digamma(a) - mp.digamma(offset)
        else:
            zeta = mp.zeta(z) * (1 if offset == 1 else 2**z - 1)
        regular.append(pair((-1) ** k * zeta / (mp.pi**z * mp.factorial(2 * k))))
    divisor = -mp.pi * mp.sinpi(a / 2) if odd else 2 * mp.cospi(a / 2)
    return pair(a - 1), pair(1 / (mp.gamma(a) * divisor)), odd, regular
