"""Plots of a calibration: its posterior, and how well it fits the measurements."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ..arguments import position_of
from ..data.inputs import Input
from ..errors import InputError
from ..model.posterior import DEVIATIONS_95
from ..questions.calibration.result import Calibration
from .arguments import require
from .fields import Field
from .style import BLUE, GREY, ORANGE, PALE_BLUE, PALE_GREY, PLAIN, axes_or_new, folded

_MOST_INPUTS = 8
_MOST_NAMED = 12  # measurements along an axis
_MOST_DOTS = 2000
_BINS = 30


def posterior(
    post: Calibration, figure: Figure | None = None, *, inputs: Sequence[str | int] | None = None
) -> list[Axes]:
    """A histogram for each input, and below those the draws for each pair.

    Orange marks the likeliest inputs of each answer. By default it shows the first eight inputs
    that were calibrated.
    """
    require(post, Calibration)
    applies = np.isfinite(post.blanked).any(axis=0)
    chosen = [k for k in post.prior.free if applies[k]][:_MOST_INPUTS]
    if inputs is not None:
        chosen = [position_of(each, post.inputs, "inputs") for each in inputs]
    if not chosen:
        raise InputError("inputs: there is none to show")
    figure = _figure_or_new(figure, *2 * [1.5 + 1.6 * len(chosen)])
    draws, rng, axes = post.unwrap(post.coded), np.random.default_rng(0), []
    best = post.unwrap(np.array([each.coded for each in post.answers]))
    steps = [not each.is_continuous for each in post.prior.axes]  # dots there would hide each other
    dots = draws[:_MOST_DOTS] + rng.uniform(-0.3, 0.3, draws[:_MOST_DOTS].shape) * steps
    grid = figure.add_gridspec(len(chosen), len(chosen))
    for column, j in enumerate(chosen):
        law, top = post.prior.axes[j], axes_or_new(figure.add_subplot(grid[column, column]))
        is_logarithmic = _is_logarithmic(law, draws[:, j])
        top.hist(draws[:, j], _edges(law, draws[:, j]).tolist(), color=PALE_BLUE)
        for value in best[:, j]:
            top.axvline(value, color=ORANGE, linewidth=1)
        top.set(yticks=[], xscale="log" if is_logarithmic else "linear")
        top.spines["left"].set_visible(False)
        axes.append(top)
        for row, k in enumerate(chosen[column + 1 :], column + 1):
            axes[-1].tick_params(which="both", labelbottom=False)
            ax = axes_or_new(figure.add_subplot(grid[row, column], sharex=top))
            ax.scatter(dots[:, j], dots[:, k], s=3, color=BLUE, alpha=0.25, linewidths=0)
            ax.plot(best[:, j], best[:, k], "+", color=ORANGE, markersize=9)
            ax.set_yscale("log" if _is_logarithmic(post.prior.axes[k], draws[:, k]) else "linear")
            _ticks(ax.yaxis, post.kinds[k])
            ax.tick_params(which="both", labelleft=not column)
            ax.set_ylabel("" if column else folded(post.inputs[k], 18), **PLAIN)
            axes.append(ax)
        _ticks(axes[-1].xaxis, post.kinds[j])
        axes[-1].tick_params("x", labelrotation=45)
        axes[-1].set_xlabel(folded(post.inputs[j], 18), **PLAIN)
    return axes


def _is_logarithmic(law: Input, draws: np.ndarray) -> bool:
    return law.is_logarithmic and draws.max() > 10 * draws.min() > 0


def _edges(law: Input, draws: np.ndarray) -> np.ndarray:
    low, high = draws.min(), draws.max()
    if not law.is_continuous:
        step = 1 + (high - low) // _BINS
        return np.arange(low - 0.5, high + step, step)
    return (np.geomspace if _is_logarithmic(law, draws) else np.linspace)(low, high, _BINS + 1)


def _ticks(axis: Axis, kind: Input) -> None:
    if kind.levels:
        names = [folded(str(level), 12) for level in kind.levels]
        axis.set_ticks(range(len(names)), names, **PLAIN)
    elif axis.get_scale() == "log":
        axis.set_major_locator(LogLocator(numticks=4))
        axis.set_minor_locator(NullLocator())
    else:
        axis.set_major_locator(
            MaxNLocator(3, integer=kind.is_whole, min_n_ticks=1 + (not kind.is_whole))
        )


def fit_to_data(post: Calibration, figure: Figure | None = None) -> list[Axes]:
    """Each measurement less its prediction at the likeliest inputs, in units of sigma.

    About 95% should lie in the grey band, or in the blue one, which adds the model's error. For a
    curve, a panel above shows the measurements and the prediction themselves.
    """
    require(post, Calibration)
    curve, count = post.abscissa, len(post.outputs)
    figure = _figure_or_new(figure, 6.4, 5.2 if curve else 3.6)
    grid = figure.subplots(2 if curve else 1, sharex=True, squeeze=False)
    axes = [axes_or_new(ax) for ax in grid.flat]
    places = curve.values if curve else np.arange(count)
    ax, order = axes[-1], np.argsort(places)
    reach = DEVIATIONS_95 * np.hypot(1, post.model_error / post.sigma)
    if curve:
        axes[0].plot(places[order], post.predicted[order], color=BLUE, label="likeliest inputs")
        axes[0].plot(places, post.measured, ".", color=ORANGE, label="measured")
        axes[0].legend(frameon=False)
        ax.fill_between(places[order], -reach[order], reach[order], color=PALE_BLUE, linewidth=0)
        Field.whole(count, curve).mark_axis(ax)
    else:
        ax.stairs(reach, np.arange(count + 1) - 0.5, baseline=-reach, fill=True, color=PALE_BLUE)
        ticks = places[:: 1 + (count - 1) // _MOST_NAMED]
        ax.set_xticks(ticks, [folded(post.outputs[k], 20) for k in ticks], rotation=30, **PLAIN)
    ax.axhspan(-DEVIATIONS_95, DEVIATIONS_95, color=PALE_GREY, linewidth=0)
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.plot(places, (post.measured - post.predicted) / post.sigma, "o", color=ORANGE, markersize=4)
    ax.set_ylabel("(measured - predicted) / sigma")
    return axes


def _figure_or_new(figure: Figure | None, width: float, height: float) -> Figure:
    if figure is not None:
        return figure
    from matplotlib import pyplot  # chooses a back end

    return pyplot.figure(figsize=(width, height), layout="constrained")
