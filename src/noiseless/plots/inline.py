"""Figures and numbers as the page writes them."""

import io
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..data.inputs import Input
from ..errors import ignoring
from .style import GREY, axes_or_new

WIDTH = 4.5  # inches: little more than a phone's, so that text is legible on one
_STYLE = {
    "svg.fonttype": "none",  # text stays text, which can be searched and copied
    "svg.hashsalt": "noiseless",  # the same model gives the same page
    "font.size": 10,
    "axes.formatter.limits": (-3, 5),
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], GREY),
}
_styling = threading.Lock()  # a style swaps the settings of the whole process

Drawing = Callable[[Axes], Any]


def svg(draw: Drawing, height: float = 3.1) -> Markup:
    return panels([draw], WIDTH, height)[0]


def panels(drawings: Sequence[Drawing], width: float, height: float) -> list[Markup]:
    """Plots on one vertical scale, each a figure of its own so that the page can reflow them."""
    # Matplotlib warns of glyphs that its fonts lack, but the browser has its own.
    with _styling, matplotlib.style.context(["default", _STYLE]), ignoring(UserWarning):
        figures = [Figure((width, height), layout="constrained") for _ in drawings]
        axes = [axes_or_new(figure.subplots()) for figure in figures]
        for draw, ax in zip(drawings, axes, strict=True):
            draw(ax)
        if len(axes) > 1:
            ends = np.array([ax.get_ylim() for ax in axes])
            for ax in axes:
                ax.set_ylim(ends.min(), ends.max())
        return list(map(_markup, figures))


def _markup(figure: Figure) -> Markup:
    text = io.StringIO()
    figure.savefig(text, format="svg", transparent=True)
    # Matplotlib has escaped all text. What goes is its preamble, and names that plots would share.
    body = text.getvalue()[text.getvalue().index("<svg") :]
    body = re.sub(r"<metadata>.*?</metadata>", "", body, flags=re.DOTALL)
    return Markup(re.sub(r'<g id="[^"]*"', "<g", body))


def figure_of(value: float | None, spec: str = ".1e") -> str:
    """By default as every error is written that is a fraction of something."""
    return format(value, spec) if value is not None and np.isfinite(value) else "unknown"


def plain(value: float | None, digits: int = 2) -> str:
    """A quantity in its own units. An exponent is used only for the very small or large."""
    if value is None:
        return "\N{EN DASH}"
    if not np.isfinite(value):
        return "unknown"
    if value and not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def spelled(point: np.ndarray, kinds: Sequence[Input]) -> list[str]:
    """Each input of a point: a level by its name, and a number to seven digits."""
    pairs = zip(point.tolist(), kinds, strict=True)
    return [plain(x, 7) if kind.is_continuous else kind.spelled(x) for x, kind in pairs]


def prose(text: str) -> Markup:
    """Escaped, and with no break of line at the sign of an exponent."""
    escaped = str(escape(text))
    return Markup(re.sub(r"-?\d[\d.]*e[-+]\d+", r'<span class="number">\g<0></span>', escaped))
