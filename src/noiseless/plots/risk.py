"""Plots of an output's distribution, with the threshold or quantile that was asked about."""

import numpy as np
from matplotlib.axes import Axes

from ..errors import InputError
from ..questions.risk.result import Bounded
from .style import BLUE, ORANGE, PALE_BLUE, axes_or_new, folded, label, say_empty


def distribution(result: Bounded, ax: Axes | None = None) -> Axes:
    """The density of the predictions over the domain, from a probability or a quantile."""
    ax, (edges, density, *_) = _axes(result, ax), result.distribution
    threshold = result.mark.threshold[1]
    ax.stairs(density, edges, fill=True, color=PALE_BLUE)
    ax.stairs(density, edges, color=BLUE)
    beyond = (np.maximum if result.distribution.upper else np.minimum)(edges, threshold)
    ax.stairs(density, beyond, fill=True, color=ORANGE, alpha=0.6)
    ax.axvline(threshold, color=ORANGE, linestyle="--")
    label(ax, folded(result.output), "probability density")
    return ax


def exceedance(result: Bounded, ax: Axes | None = None) -> Axes:
    """The chance of lying beyond each value, on a logarithmic axis, with the result's bounds."""
    ax, (_, _, values, chances, upper) = _axes(result, ax), result.distribution
    if not np.ptp(values):
        return say_empty(ax, f"{folded(result.output)} does not vary")
    thresholds, beyond = result.mark
    ax.semilogy(values, chances, color=BLUE)
    ax.axvline(thresholds[1], color=ORANGE, linestyle="--", linewidth=1)
    # A bound of zero has no place on this axis, and runs off its foot.
    foot = min(chances[0], beyond[2]) / 3
    # And one that is infinite runs to the end of the curve.
    shown = np.nan_to_num(thresholds, neginf=values.min(), posinf=values.max())
    ax.plot(shown, np.maximum(beyond, foot), color=ORANGE, linewidth=3, label="95% bounds")
    if beyond[1]:
        ax.plot(thresholds[1], beyond[1], "o", color=ORANGE)
    ax.set_ylim(foot or None, 1)
    ax.legend(frameon=False)
    label(ax, folded(result.output), f"chance of {'' if upper else 'not '}exceeding")
    return ax


def _axes(result: Bounded, ax: Axes | None) -> Axes:
    if not isinstance(result, Bounded):
        raise InputError(
            f"result must come from s.probability, s.quantile or noiseless.failure_probability, "
            f"not be a {type(result).__name__}"
        )
    return axes_or_new(ax)
