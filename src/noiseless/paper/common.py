"""What the experiments share: the form of a finding, rates, and the look of a figure."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import noiseless as nl

UNIT = nl.Box([(0, 1)])

# Okabe and Ito's palette, which survives colour blindness; the markers survive grey print.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SERIES: list[dict[str, Any]] = [
    {"color": colour, "marker": marker}
    for colour, marker in zip((BLUE, ORANGE, GREEN, RED), "os^D", strict=True)
]
THEORY: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}
FLOOR: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1.2}
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "pdf.fonttype": 42,
}

Numbers = dict[str, Any]  # what an experiment measured, as it is written to JSON


class Finding(NamedTuple):
    quantity: str
    predicted: str
    measured: str


def slope(n: Sequence[float] | np.ndarray, errors: Sequence[float] | np.ndarray) -> float:
    """Of the least-squares line on logarithmic axes."""
    return float(np.polyfit(np.log(n), np.log(errors), 1)[0])


def panels(rows: int, columns: int, width: float = 3.7) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width * columns, 3.1 * rows), layout="constrained")
    return figure, list(np.ravel(figure.subplots(rows, columns)))
