"""Plots of what each input does to an output."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import binary_dilation

from ..analysis.results import Sobol
from ..arguments import position_of
from ..data.fields import Abscissa
from ..errors import InputError
from ..surrogate import Surrogate
from .accuracy import thinned
from .arguments import require
from .fields import Field
from .style import BLUE, GREY, ORANGE, PALE_BLUE, PALE_GREY, PLAIN, axes_or_new, folded, label
from .sweeps import Sweeps
from .ticks import mark

NAME_WIDTH = 22  # letters, beside a bar
_OTHER_SWEEPS = 6
_MOST_STACKED = 8
_MOST_SEPARATE = 24  # whole numbers that are drawn as dots


def effect(
    s: Surrogate,
    input: str | int | None = None,
    output: str | int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The output along one input, with the others in the middle of their ranges.

    The band is the 95% interval. Grey lines are the same sweep through some of the runs: where
    they are not parallel, the input interacts with others. What lies outside the region of the runs
    is orange.
    """
    require(s, Surrogate)
    k, column = position_of(input, s.inputs, "input"), position_of(output, s.outputs, "output")
    ax, sweeps = axes_or_new(ax), Sweeps.of(s)
    draw_effect(s, sweeps, k, column, ax)
    ax.set_xlabel(folded(sweeps.caption(k, s.inputs[k]), 50), **PLAIN)
    ax.set_ylabel(folded(s.outputs[column]), **PLAIN)
    return ax


def effects(
    s: Surrogate,
    output: str | int | None = None,
    figure: Figure | None = None,
    *,
    inputs: Sequence[str | int] | None = None,
) -> list[Axes]:
    """A grid of `effect` plots on one scale, for these inputs or all that vary."""
    require(s, Surrogate)
    column, sweeps = position_of(output, s.outputs, "output"), Sweeps.of(s)
    chosen = (
        sweeps.varying if inputs is None else [position_of(k, s.inputs, "inputs") for k in inputs]
    )
    if not len(chosen):
        raise InputError("inputs: there is none to sweep")
    rows, columns = _grid_shape(len(chosen))
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(1 + 2.4 * columns, 0.5 + 2.2 * rows), layout="constrained")
    panels = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for k, ax in zip(chosen, panels, strict=False):
        draw_effect(s, sweeps, k, column, axes_or_new(ax))
        ax.set_xlabel(folded(sweeps.caption(k, s.inputs[k]), 26), **PLAIN)
    for ax in panels[len(chosen) :]:
        ax.remove()
    figure.supylabel(folded(s.outputs[column]), fontsize="medium", **PLAIN)
    return panels[: len(chosen)]


def _grid_shape(panels: int) -> tuple[int, int]:
    rows = -(-panels // (4 if panels <= 16 else 6))
    return rows, -(-panels // rows)


def draw_effect(s: Surrogate, sweeps: Sweeps, k: int, column: int, ax: Axes) -> None:
    def of_output(results: np.ndarray) -> np.ndarray:
        return results.reshape(len(results), -1)[:, column]

    runs, used, kind = s.fitted.runs, np.flatnonzero(s.fitted.used), sweeps.kinds[k]
    alone = len(sweeps.varying) <= 1
    count = 401 if alone else 61
    line = sweeps.line(k, sweeps.start, count)
    t, values, outside = line[:, k], of_output(s.coded(line)), sweeps.region.outside(line)
    is_separate = bool(kind.levels) or (not kind.is_continuous and len(t) <= _MOST_SEPARATE)
    if alone:
        drawn = used[np.isfinite(s.fitted.held_out[used, column])]
        drawn = drawn[thinned(len(drawn), 300)]
        ax.plot(runs.x[drawn, k], runs.y[drawn, column], ".", color=GREY, zorder=3)
    else:
        for run in used[thinned(len(used), _OTHER_SWEEPS)]:
            other = sweeps.line(k, runs.x[run], count)
            heights = np.where(sweeps.region.outside(other), np.nan, of_output(s.coded(other)))
            style = "_" if is_separate else "-"
            ax.plot(t, heights, style, color=PALE_GREY, linewidth=0.7, markersize=14, zorder=0.5)
    low, high = map(of_output, s.coded.interval(line))
    if is_separate:
        ax.vlines(t, low, high, color=PALE_BLUE, linewidth=8, zorder=1)
        ax.margins(x=0.5 / len(t))
    else:
        ax.fill_between(t, low, high, color=PALE_BLUE, alpha=0.7, lw=0)
    if outside.any():
        # A dashed stretch reaches to the points on each side, so that the curve has no gap.
        reached = outside if is_separate else binary_dilation(outside)
        dashed = np.where(reached, values, np.nan)
        ax.plot(t, dashed, "o" if is_separate else "--", color=ORANGE, label="outside the runs")
    ax.plot(t, np.where(outside, np.nan, values), "o" if is_separate else "-", color=BLUE)
    _mark_axis(ax, sweeps, k)


def _mark_axis(ax: Axes, sweeps: Sweeps, k: int) -> None:
    kind, low, high = sweeps.kinds[k], sweeps.low[k], sweeps.high[k]
    if marks := sweeps.marks(k):
        ax.set_xticks(range(len(marks)), [folded(each) for each in marks], **PLAIN)
    elif kind.levels:
        ax.set_xticks([])
    elif kind.period and high - low == kind.period:
        quarters = np.linspace(low, high, 5)
        ax.set_xticks(quarters, [f"{each:.3g}" for each in quarters])
    else:
        ax.set_xscale("log" if sweeps.log[k] else "linear")
        mark(ax.xaxis, whole=kind.is_whole)


def sensitivity(
    indices: Sobol, output: str | int | None = None, ax: Axes | None = None, *, most: int = 40
) -> Axes:
    """The Sobol indices from `s.sobol()`, the largest first, with their estimated errors."""
    require(indices, Sobol)
    column, ax = position_of(output, indices.outputs, "output"), axes_or_new(ax)
    order = np.argsort(-np.atleast_2d(indices.total)[column], kind="stable")[:most]
    bars = [
        (indices.first, indices.first_error, -0.2, BLUE, "alone (first order)"),
        (indices.total, indices.total_error, 0.2, PALE_BLUE, "with interactions (total)"),
    ]
    for values, errors, offset, colour, name in bars:
        values, errors = (np.atleast_2d(each)[column, order] for each in (values, errors))
        places, visible = np.arange(len(order)) + offset, errors > 1e-3
        ax.barh(places, values, 0.4, color=colour, label=name)
        ax.hlines(
            places[visible], (values - errors)[visible], (values + errors)[visible], GREY, lw=1
        )
    ax.set_yticks(
        range(len(order)), [folded(indices.inputs[k], NAME_WIDTH) for k in order], **PLAIN
    )
    ax.set(xlim=(0, 1), ylim=(max(len(order), 3) - 0.4, -0.6))
    label(ax, f"share of the variance of\n{folded(indices.outputs[column])}", "")
    ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    return ax


def sensitivity_by_output(
    indices: Sobol, ax: Axes | None = None, *, abscissa: Abscissa | None = None
) -> Axes:
    """First-order indices of each output, stacked. The gap on top is interaction.

    They are joined into a curve only if the surrogate's `abscissa` is given.
    """
    require(indices, Sobol)
    return draw_shares(indices, Field.whole(len(indices.outputs), abscissa), axes_or_new(ax))


def draw_shares(indices: Sobol, field: Field, ax: Axes) -> Axes:
    drawn = thinned(len(field.columns), 400)
    first = np.atleast_2d(indices.first)[field.columns[drawn]].T
    order = np.argsort(-first.mean(axis=1), kind="stable")
    leading, rest = order[:_MOST_STACKED], order[_MOST_STACKED:]
    shares, step = (*first[leading], first[rest].sum(axis=0)), None if field.abscissa else "mid"
    layers = ax.stackplot(field.places[drawn], *shares, alpha=0.8, step=step)
    names = [folded(indices.inputs[k], 18, 16 // len(leading)) for k in leading]
    names += ["the rest"] if len(rest) else []
    # Matplotlib leaves out a label that starts with an underscore, so names go in afterwards.
    place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    legend = ax.legend(layers[: len(names)], ["input"] * len(names), frameon=False, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **PLAIN)
    ax.set_ylim(0, 1)
    ax.margins(x=0)
    field.mark_axis(ax)
    ax.set_ylabel("share of the variance")
    return ax
