"""What the plots have in common."""

import textwrap
from typing import Any

from matplotlib.axes import Axes

from .ticks import mark

BLUE, PALE_BLUE, ORANGE, GREY, PALE_GREY = "#1f5fa8", "#a9c7e8", "#d2691e", "#5d6875", "#c9cfd6"

# Names come from users' files, and a dollar sign in one must not start a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # chooses a back end, which the page has no need of

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_scale() == "linear" and axis.isDefault_majloc and axis.isDefault_majfmt:
            mark(axis)
    return ax


def label(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **PLAIN)
    ax.set_ylabel(y, **PLAIN)


def folded(name: str, width: int = 28, lines: int = 4) -> str:
    """The name on a few lines. It loses its middle only if it would still crowd out the plot."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    parts = textwrap.wrap(name, width, break_on_hyphens=False)
    return "\n".join(
        parts if len(parts) <= lines else [*parts[: lines - 1], f"…{name[1 - width :]}"]
    )


def say_empty(ax: Axes, reason: str) -> Axes:
    ax.text(0.5, 0.5, reason, ha="center", va="center", color=GREY, transform=ax.transAxes, **PLAIN)
    ax.set(xticks=[], yticks=[])
    return ax
