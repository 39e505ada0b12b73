"""Ticks that can be read alone: at least two, each in full, and no more than there is room for."""

from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, NullLocator

_MOST = 7
_LETTERS_A_SLOT = 4.6  # Matplotlib counts room in slots of three font sizes; a digit takes 0.65


def mark(axis: Axis, *, whole: bool = False) -> None:
    """In place of Matplotlib's multiplier and offset, which a long label overprints."""
    axis.set_major_locator(_Roomy(whole))
    axis.set_major_formatter(lambda value, _: _written(value, axis.get_majorticklocs()))
    axis.set_minor_locator(NullLocator())


def _written(value: float, among: Any) -> str:
    """Ticks of one axis take an exponent together, or not at all."""
    sizes = np.abs(among)
    least_step = np.diff(among).min() if len(among) > 1 else sizes.max(initial=1)
    if abs(value) <= 1e-9 * least_step:
        return "0"
    if 1e-3 <= sizes.max() < 1e6 and least_step > 1e-5 * min(sizes.max(), 1):
        text = np.format_float_positional(value, 13, fractional=False, trim="-")
    else:
        text = np.format_float_scientific(float(f"{value:.13g}"), trim="-", exp_digits=1)
    return text.replace("+", "").replace("-", "\N{MINUS SIGN}")


class _Roomy(Locator):
    axis: Any

    def __init__(self, whole: bool) -> None:
        self.whole = whole

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())
        for count in range(min(_MOST, max(self.axis.get_tick_space(), 2)), 0, -1):
            values = self._round_values(low, high, count)
            values = values[np.isclose(values, values.clip(low, high), 1e-9, 0)]
            if len(values) > 1 and self._have_room(values, low, high):
                return values
        return values[[0, -1]] if len(values) > 1 else values

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        usual = LogLocator() if self.axis.get_scale() == "log" else Locator()
        usual.set_axis(self.axis)
        return usual.nonsingular(v0, v1)

    def _round_values(self, low: float, high: float, count: int) -> np.ndarray:
        if self.axis.get_scale() == "log" and high > 10 * low:
            powers = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
            if high < 100 * low:
                return np.outer(10**powers, (1, 2, 5) if count > 3 else (1, 3)).ravel()
            return 10 ** powers[1 :: 1 + (len(powers) - 3) // (count + 1)]
        linear = MaxNLocator(count, steps=[1, 2, 5, 10], integer=self.whole)
        return np.asarray(linear.tick_values(low, high))

    def _have_room(self, values: np.ndarray, low: float, high: float) -> bool:
        if self.axis.axis_name == "y":
            return True
        first, *places, last = self.axis.get_transform().transform(np.r_[low, values, high]).ravel()
        letters = (
            _LETTERS_A_SLOT * self.axis.get_tick_space() * min(np.diff(places)) / (last - first)
        )
        return bool(letters >= 1 + max(len(_written(each, values)) for each in values))
