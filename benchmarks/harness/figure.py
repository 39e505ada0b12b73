"""A kind of figure: how it is printed, and how far it scatters when nothing has changed."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, isnan
from typing import Literal


@dataclass(frozen=True)
class Figure:
    """Two values agree if they are within `factor` times each other, give or take `margin`.

    The runs are seeded, but a change in rounding can send a search down another path. The
    allowances for that are set by judgement: wide for one case, and narrow for a mean of many.
    """

    title: str
    format: str | Callable[[float], str] = "{:.2f}"
    better: Literal["lower", "higher"] | None = None
    factor: float = 1
    margin: float = 0

    def show(self, value):
        if isinstance(value, str):
            return value
        if isnan(value):
            return ""
        return self.format(value) if callable(self.format) else self.format.format(value)

    def change(self, old, new):
        """Whether it got "better" or "worse" or just "moved", or None within the scatter."""
        if isinstance(old, str) or isinstance(new, str) or old == new:
            return None
        if isnan(old) or isnan(new):
            return None if isnan(old) and isnan(new) else "moved"
        small, large = sorted((abs(old), abs(new)))
        if large < inf and abs(new - old) <= (self.factor - 1) * small + self.margin * (1 + 1e-9):
            return None
        if self.better is None:
            return "moved"
        return "better" if (new < old) == (self.better == "lower") else "worse"


def label(title):
    """Text, which is shown and never compared."""
    return Figure(title)


def setting(title, format="{:,.0f}"):
    """A number that describes the case, so that any change in it is shown."""
    return Figure(title, format)


def count(title, better, margin=1):
    return Figure(title, "{:.0f}", better, margin=margin)


def share(title, better, margin=0.05):
    return Figure(title, "{:.0%}", better, margin=margin)


def error(title, factor=1.5, floor=1e-14):
    return Figure(title, "{:.1e}", "lower", factor, floor)


def runs(title):
    """Those that a campaign spends."""
    return Figure(title, lambda n: f"{n:g}" if n < inf else "not reached", "lower", 1.25, 2)


def seconds(title, format="{:.1f}"):
    """Times on a shared machine vary by a quarter either way."""
    return Figure(title, format, "lower", 1.6)


def speedup(title):
    return Figure(title, "{:.2f}", "higher", 1.6)
