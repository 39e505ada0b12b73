"""Pictures of an optimisation: a campaign's progress, and the front of several objectives."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..errors import InputError
from ..questions.optimum import Front, Optimum
from .style import BLUE, GREY, ORANGE, PALE_BLUE, PLAIN, axes_or_new, folded, label, say_empty
from .ticks import mark


def history(best: Any, ax: Axes | None = None) -> Axes:
    """The objective in each run of `noiseless.minimize`, and the best so far within the limits.

    It also takes the surrogate of such a campaign, as `noiseless.load` gives it back.
    """
    answer = best.to_dict() if isinstance(best, Optimum) else getattr(best, "answer", None)
    if not (isinstance(answer, dict) and answer.get("question") == "optimum" and answer["history"]):
        raise InputError("best must come from noiseless.minimize, maximize or run_study")
    ax = axes_or_new(ax)
    table = [(each["run"], each["value"], each["feasible"]) for each in answer["history"]]
    runs, values, flags = np.array(table, float).T
    met, failed = flags > 0, np.isnan(values)
    if met.any():
        record = np.fmin if answer["sense"] == "minimize" else np.fmax
        best_so_far = record.accumulate(np.where(met, values, np.nan))
        ax.step(runs, best_so_far, where="post", color=BLUE, label="the best so far")
        ax.plot(runs[met], values[met], "o", color=BLUE, markersize=3.5, label="a run")
    if (missed := ~met & ~failed).any():
        style: dict[str, Any] = {"color": GREY, "markersize": 3.5, "fillstyle": "none"}
        ax.plot(runs[missed], values[missed], "o", label="beyond a limit", **style)
    if failed.any():
        style = {"color": ORANGE, "transform": ax.get_xaxis_transform()}
        ax.plot(runs[failed], np.full(failed.sum(), 0.02), "x", label="failed", **style)
    if np.nanmin(values) > 0 and np.nanmax(values) > 100 * np.nanmin(values):
        ax.set_yscale("log")
    mark(ax.xaxis, whole=True)
    label(ax, "run", folded(str(answer["objective"])))
    ax.legend(frameon=False, fontsize="small")
    return ax


def front(designs: Any, ax: Axes | None = None) -> Axes:
    """Two objectives against each other, and any third as colour.

    A model's designs have their 95% intervals, and a campaign's have its other runs beside them.
    It also takes the surrogate of such a campaign.
    """
    answer = designs.to_dict() if isinstance(designs, Front) else getattr(designs, "answer", None)
    if not (isinstance(answer, dict) and answer.get("question") == "front"):
        raise InputError("designs must come from minimize or maximize with two objectives or three")
    ax, names = axes_or_new(ax), [*map(folded, answer["objectives"])]
    label(ax, *names[:2])
    if not answer["feasible"]:
        return say_empty(ax, "No design meets the limits.")
    value, ends = (
        np.array([each[key] for each in answer["designs"]]) for key in ("value", "interval")
    )
    across, up, *_ = np.abs(ends - value[..., None]).transpose(1, 2, 0)
    x, y, *third = value.T
    ax.errorbar(x, y, yerr=up, xerr=across, fmt="o", color=BLUE, ecolor=PALE_BLUE, markersize=4)
    if third:
        bar: Any = ax.figure.colorbar(ax.scatter(x, y, c=third[0], zorder=3), ax=ax)
        bar.solids.set(rasterized=False, edgecolor="face")  # the page may load no image
        bar.set_label(names[2], **PLAIN)
        mark(bar.ax.yaxis)
    if answer["others"]:  # many lie far off, and must not squeeze the front
        ax.margins(0.2)
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        ax.plot(*np.transpose(answer["others"])[:2], ".", color=GREY, label="another run")
        ax.legend(frameon=False, fontsize="small")
    return ax
