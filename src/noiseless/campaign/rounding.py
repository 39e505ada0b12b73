"""Points that were rounded on their way through a spreadsheet or an input deck."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from ..domains import Domain
from ..sampling.pool import unit_coordinates

FINE = 1e-5  # of a number: what six digits or single precision may lose
_FARTHEST = 0.06  # of an input's range: no rounding takes a point further


def last_places(x: np.ndarray) -> np.ndarray:
    """The worth of the last digit with which each number is written."""
    exponents = [Decimal(repr(each)).normalize().as_tuple().exponent for each in x.ravel().tolist()]
    return 10.0 ** np.reshape(exponents, x.shape)


def slack_of(x: np.ndarray) -> np.ndarray:
    """How far rounding may have moved each number."""
    return np.maximum(last_places(x), FINE * np.abs(x))


def roundings(
    told: np.ndarray, asked: np.ndarray, domain: Domain, slack: np.ndarray
) -> Iterator[tuple[float, int, int]]:
    """Each pair whose told point is the asked one to within its slack: their distance and rows."""
    slack = slack * [not kind.levels for kind in domain.kinds]
    own, others = unit_coordinates(domain, told, asked)
    periods = np.array([kind.period or np.inf for kind in domain.kinds])
    for row, point in enumerate(told):
        gaps = np.abs(asked - point)
        for k in np.flatnonzero(np.all(np.minimum(gaps, periods - gaps) <= slack[row], axis=1)):
            if (apart := np.abs(others[k] - own[row]).max()) <= _FARTHEST:
                yield apart, row, int(k)
