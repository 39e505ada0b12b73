"""Plots of what each input does to an output."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..analysis.objective import output_index
from ..analysis.results import Sobol
from ..data.columns import Abscissa
from ..errors import InputError
from ..surrogate import Surrogate
from .accuracy import output_axis, thinned
from .arguments import require
from .style import BLUE, GREY, PALE_BLUE, PALE_GREY, PLAIN, axes_or_new, label, shortened
from .sweeps import Sweeps

_OTHER_SWEEPS = 6
_MOST_STACKED = 8


def effect(
    s: Surrogate,
    input: str | int | None = None,
    output: str | int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The output along one input, with the others in the middle of their ranges.

    The band is the 95% interval. Grey lines are the same sweep through some of the runs: where
    they are not parallel, the input interacts with others.
    """
    require(s, Surrogate)
    k, column = output_index(s.inputs, input, "input"), output_index(s.outputs, output)
    ax = axes_or_new(ax)
    _draw_effect(s, Sweeps.of(s), k, column, ax)
    ax.set_ylabel(shortened(s.outputs[column]), **PLAIN)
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
    column, sweeps = output_index(s.outputs, output), Sweeps.of(s)
    chosen = (
        sweeps.varying if inputs is None else [output_index(s.inputs, k, "inputs") for k in inputs]
    )
    if not len(chosen):
        raise InputError("inputs: there is none to sweep")
    rows, columns = grid_shape(len(chosen))
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(1 + 2.4 * columns, 0.5 + 2 * rows), layout="constrained")
    panels = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for k, ax in zip(chosen, panels, strict=False):
        _draw_effect(s, sweeps, k, column, axes_or_new(ax))
    for ax in panels[len(chosen) :]:
        ax.remove()
    figure.supylabel(shortened(s.outputs[column]), fontsize="medium", **PLAIN)
    return panels[: len(chosen)]


def grid_shape(panels: int) -> tuple[int, int]:
    rows = -(-panels // (4 if panels <= 16 else 6))
    return rows, -(-panels // rows)


def _draw_effect(s: Surrogate, sweeps: Sweeps, k: int, column: int, ax: Axes) -> None:
    def of_output(results: np.ndarray) -> np.ndarray:
        return results.reshape(len(results), -1)[:, column]

    runs, used = s.fitted.runs, np.flatnonzero(s.fitted.used)
    alone = len(sweeps.varying) <= 1
    count = 401 if alone else 61
    line = sweeps.line(k, sweeps.start, count)
    if alone:
        drawn = used[np.isfinite(s.fitted.held_out[used, column])]
        drawn = drawn[thinned(len(drawn), 300)]
        ax.plot(runs.x[drawn, k], runs.y[drawn, column], ".", color=GREY, zorder=3)
    else:
        for run in used[thinned(len(used), _OTHER_SWEEPS)]:
            values = of_output(s(sweeps.line(k, runs.x[run], count)))
            ax.plot(line[:, k], values, color=PALE_GREY, linewidth=0.7, zorder=0.5)
    low, high = map(of_output, s.interval(line))
    ax.fill_between(line[:, k], low, high, color=PALE_BLUE, alpha=0.7, lw=0)
    ax.plot(line[:, k], of_output(s(line)), color=BLUE, linewidth=1.6)
    if sweeps.log[k]:
        ax.set_xscale("log")
    elif not alone:
        ax.xaxis.set_major_locator(MaxNLocator(3))
    ax.set_xlabel(shortened(s.inputs[k]), **PLAIN)


def sensitivity(
    indices: Sobol, output: str | int | None = None, ax: Axes | None = None, *, most: int = 40
) -> Axes:
    """The Sobol indices from `s.sobol()`, the largest first, with their estimated errors."""
    require(indices, Sobol)
    column, ax = output_index(indices.outputs, output), axes_or_new(ax)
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
    ax.set_yticks(range(len(order)), [shortened(indices.inputs[k]) for k in order], **PLAIN)
    ax.set(xlim=(0, 1), ylim=(max(len(order), 3) - 0.4, -0.6))
    label(ax, f"share of the variance of {shortened(indices.outputs[column])}", "")
    ax.legend(frameon=False, fontsize="small", loc="lower right")
    return ax


def sensitivity_by_output(
    indices: Sobol, ax: Axes | None = None, *, abscissa: Abscissa | None = None
) -> Axes:
    """First-order indices of each output, stacked. The gap on top is interaction.

    They are joined into a curve only if the surrogate's `abscissa` is given.
    """
    require(indices, Sobol)
    ax, drawn = axes_or_new(ax), thinned(len(indices.outputs), 400)
    first = np.atleast_2d(indices.first)[drawn].T
    order = np.argsort(-first.mean(axis=1), kind="stable")
    leading, rest = order[:_MOST_STACKED], order[_MOST_STACKED:]
    places, across = output_axis(abscissa, len(indices.outputs))
    shares, step = (*first[leading], first[rest].sum(axis=0)), None if abscissa else "mid"
    layers = ax.stackplot(places[drawn], *shares, alpha=0.8, step=step)
    names = [shortened(indices.inputs[k], 18) for k in leading] + ["the rest"] * bool(len(rest))
    # Matplotlib leaves out a label that starts with an underscore, so names go in afterwards.
    place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    legend = ax.legend(layers[: len(names)], ["input"] * len(names), frameon=False, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, fontsize="small", **PLAIN)
    ax.set_ylim(0, 1)
    ax.margins(x=0)
    label(ax, across, "share of the variance")
    return ax
