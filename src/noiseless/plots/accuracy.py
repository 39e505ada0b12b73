"""Plots of how good a surrogate is, and of how much better it could be."""

import textwrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from ..arguments import position_of
from ..sampling.forecast import Forecast
from ..surrogate import Surrogate
from .arguments import require
from .fields import Field
from .style import (
    BLUE,
    GREY,
    ORANGE,
    PALE_BLUE,
    PALE_GREY,
    axes_or_new,
    folded,
    label,
    say_empty,
)

MOST_DRAWN = 1500  # runs, or outputs, in one plot
_MARKED = 5
_LEAST_ERROR = 1e-17  # where a logarithmic axis puts an error of zero


class Misses(NamedTuple):
    """The runs that have a held-out prediction, the worst predicted first."""

    runs: np.ndarray  # their positions
    actual: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, s: Surrogate, column: int) -> "Misses":
        runs, predicted = s.fitted.runs, s.fitted.held_out[:, column]
        errors = np.abs(predicted - runs.y[:, column])
        order = np.argsort(-errors, kind="stable")[: np.isfinite(errors).sum()]
        return cls(order, runs.y[order, column], predicted[order])


def thinned(count: int, most: int = MOST_DRAWN) -> np.ndarray:
    """Evenly spaced positions among `count`, the first and last included."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def held_out(
    s: Surrogate, output: str | int | None = None, ax: Axes | None = None, *, errors: bool = False
) -> Axes:
    """Each run as predicted without it, against its actual value. The worst are marked.

    With `errors`, the prediction's error takes its place, which shows more of a good fit.
    Of very many runs, an even sample in order of error is drawn.
    """
    require(s, Surrogate)
    column, ax = position_of(output, s.outputs, "output"), axes_or_new(ax)
    misses = Misses.of(s, column)
    upwards = "held out minus actual" if errors else "held out"
    label(ax, folded(f"actual {s.outputs[column]}", 40), upwards)
    if not len(misses.runs):
        return say_empty(ax, "no run could be held out")
    x, y = misses.actual, misses.predicted - errors * misses.actual
    ends = np.array([x.min(), x.max()])
    ax.plot(ends, 0 * ends if errors else ends, color=PALE_GREY, linewidth=1)
    rest = _MARKED + thinned(max(len(x) - _MARKED, 0))
    ax.plot(x[rest], y[rest], ".", color=BLUE, alpha=0.6, markeredgewidth=0, markersize=7)
    ax.plot(x[:_MARKED], y[:_MARKED], ".", color=ORANGE, markeredgewidth=0, markersize=9)
    rows = s.fitted.runs.rows[misses.runs[: _MARKED * errors]]
    for row, *place in zip(rows, x, y, strict=False):
        offset: dict[str, Any] = {"xytext": (4, 2), "textcoords": "offset points"}
        ax.annotate(str(row), tuple(place), color=ORANGE, **offset)
    return ax


def convergence(forecast: Forecast, ax: Axes | None = None) -> Axes:
    """The error against the number of runs, and its extrapolation, from `s.forecast(tol)`."""
    require(forecast, Forecast)
    ax, known = axes_or_new(ax), np.isfinite(forecast.errors)
    label(ax, "runs", "error / standard deviation")
    if not known.any():
        return say_empty(ax, "too few runs to estimate the error")
    runs, errors = forecast.runs[known], np.maximum(forecast.errors[known], _LEAST_ERROR)
    ax.loglog(runs, errors, "o-", color=BLUE, markersize=4, label="fits to some of the runs")
    ax.axhline(forecast.tol, color=GREY, linestyle=":", linewidth=1, label="target")
    if forecast.trends:
        ahead = np.geomspace(runs[-1], np.clip(1.2 * forecast.high, 2 * runs[-1], 30 * runs[-1]))
        low, high = np.maximum(forecast.error_range(ahead), _LEAST_ERROR)
        ax.fill_between(ahead, low, high, color=PALE_BLUE, alpha=0.6, linewidth=0, label="forecast")
        ax.set_ylim(min(forecast.tol, errors.min()) / 10, 3 * errors.max())
    is_short = np.ptp(np.log10(ax.get_xlim())) < 2
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_short else (1,)))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.legend(frameon=False)
    return ax


def spectrum(s: Surrogate, output: str | int | None = None, ax: Axes | None = None) -> Axes:
    """The learned spectrum. The faster it falls, the more each further run is worth."""
    require(s, Surrogate)
    part = s.fitted.part_holding(position_of(output, s.outputs, "output"))
    found = s.fitted.response.parts[part].spectrum()
    ax = axes_or_new(ax)
    label(ax, "rank", "size relative to the largest")
    if not len(found.values):
        return say_empty(ax, "this model has no spectrum to show")
    ranks = 1 + np.arange(len(found.values))
    marker = "." if len(ranks) < 200 else ""
    words = textwrap.fill(found.words, 30)
    ax.semilogy(ranks, found.values, marker=marker, color=BLUE, linewidth=1.2, label=words)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if found.ridge > found.values[-1] / 1e3:
        ax.axhline(found.ridge, color=GREY, linestyle=":", linewidth=1, label="ridge")
    ax.legend(edgecolor="none", loc="best")
    return ax


def error_by_output(s: Surrogate, ax: Axes | None = None) -> Axes:
    """The estimated and held-out errors of each output: as lines, if the outputs are a curve."""
    require(s, Surrogate)
    return draw_errors(s, Field.whole(len(s.outputs), s.fitted.abscissa), axes_or_new(ax))


def draw_errors(s: Surrogate, field: Field, ax: Axes) -> Axes:
    errors = np.vstack([s.report.error, s.report.held_out_error])[:, field.columns]
    drawn = np.union1d(thinned(len(field.columns)), errors[0].argmax())
    style = "-" if field.abscissa else "."
    for values, colour, name in zip(errors, (BLUE, ORANGE), ("estimated", "held out"), strict=True):
        shown = np.where(values > 0, values, np.nan)[drawn]
        ax.plot(field.places[drawn], shown, style, color=colour, linewidth=1.2, label=name)
    if np.any(np.isfinite(errors[0]) & (errors[0] > 0)):
        ax.set_yscale("log")
    field.mark_axis(ax)
    ax.set_ylabel("error / standard deviation")
    ax.legend(frameon=False)
    return ax
