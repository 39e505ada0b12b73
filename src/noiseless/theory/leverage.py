"""The leverage q^s(x) = sum_j (mu_j / (mu_j + lambda))^s e_j(x)^2, and its integral N^s."""

import numpy as np
from propcache.api import cached_property

from ..compute.doubledouble import Precision, rounded
from ..compute.threads import slices
from ..errors import warn
from .modes import Modes

_FEWEST, _MOST = 2048, 2**15  # bounds on the cap on modes that are evaluated one by one


def degrees_of_freedom(modes: Modes, ridge: float, s: float) -> float:
    """N^s(lambda), over all modes."""
    if not modes.is_summable(s):
        return np.inf
    log_value, mass = modes.masses(s)
    return float(mass @ np.exp(-s * np.logaddexp(log_value, np.log(ridge))))


def warn_if_extrapolated(modes: Modes, ridge: float) -> None:
    count = modes.resolved
    if np.isinf(count):
        return
    last = modes.log_value(max(0, int(count) - 1))
    # A list that ends well above rounding is the whole of a finite spectrum.
    whole = count == modes.available and last > modes.log_value(0) + np.log(1e-8)
    if not whole and last > np.log(ridge):
        warn(
            f"the ridge {ridge:.3g} is below the last of the {count} resolved eigenvalues, so the "
            f"result rests on extrapolating them; more nodes would resolve more"
        )


class Leverage:
    """The leading modes are summed, and the rest of N^s is spread like the rest of k(x, x).

    For s = 1 that is the tail's true shape once mu_j is far below the ridge.
    """

    def __init__(self, modes: Modes, ridge: float, s: float) -> None:
        self.modes, self.ridge, self.s = modes, ridge, s
        self.total = degrees_of_freedom(modes, ridge, s)

    @cached_property
    def _values(self) -> np.ndarray:
        modes, most = self.modes, np.clip(16 * self.total, _FEWEST, _MOST)
        negligible = min(np.log(self.ridge), modes.log_value(0)) - 32 / self.s
        count = modes.count_above(negligible, int(min(most, max(modes.resolved, 8))))
        return modes.values(max(count, 1))

    @cached_property
    def _weights(self) -> np.ndarray:
        return (self._values / (self._values + self.ridge)) ** self.s

    @cached_property
    def _tail(self) -> tuple[float, float, bool]:
        """What is left of N^s, its ratio to what is left of the trace, and if that is visible."""
        trace = float(self.modes.masses(1).mass.sum())
        left, rest = max(self.total - self._weights.sum(), 0), trace - self._values.sum()
        if rest > 1e-9 * trace:
            return left, left / rest, True
        return left, (self._values[-1] / self.ridge) ** self.s / self._values[-1], False

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self.modes.peak_ratio == 1:
            return np.full(len(x), self.total)
        out, count = np.empty(len(x)), len(self._values)
        left, ratio, visible = self._tail
        for rows in slices(len(x), 1 + 2**21 // max(count, 512)):
            squares = rounded(self.modes.functions(count, x[rows], Precision.FLOAT64)) ** 2
            prior = self.modes.kernel.on(x.shape[1]).diagonal(x[rows])
            rest = np.maximum(prior - squares @ self._values, 0)
            tail = np.where(visible | (rest > 1e-6 * prior), ratio * rest, left)
            out[rows] = squares @ self._weights + tail
        return out
