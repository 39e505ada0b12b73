"""What the plots have in common."""

from typing import Any

from matplotlib.axes import Axes

BLUE, PALE_BLUE, ORANGE, GREY, PALE_GREY = "#1f5fa8", "#a9c7e8", "#d2691e", "#5d6875", "#c9cfd6"

# Names come from users' files, and a dollar sign in one must not start a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # chooses a back end, which the page has no need of

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **PLAIN)
    ax.set_ylabel(y, **PLAIN)


def shortened(name: str, most: int = 28) -> str:
    """The name on one line, without its middle if it would crowd out the plot."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= most else f"{name[: most - 10]}…{name[-9:]}"


def say_empty(ax: Axes, reason: str) -> Axes:
    ax.text(0.5, 0.5, reason, ha="center", va="center", color=GREY, transform=ax.transAxes, **PLAIN)
    ax.set(xticks=[], yticks=[])
    return ax
