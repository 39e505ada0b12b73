"""What a campaign found, from `Surrogate.answer`, made ready for templates/answer.html."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..data.coding import encode
from ..surrogate import Surrogate
from .accuracy import output_axis
from .inline import spelled, svg
from .style import BLUE, GREY, ORANGE, PALE_BLUE, PALE_GREY, label, shortened
from .sweeps import Sweeps

Answer = dict[str, Any]


def answer_of(s: Surrogate, sweeps: Sweeps) -> Answer | None:
    """With its point, both spelled and in codes, and a plot. None if there is nothing to show."""
    match answer := s.answer or {}:
        case {"question": "optimum"}:
            point = _point(s, sweeps, answer["x"] or answer["closest"])
            return answer | point | {"plot": svg(partial(_progress, answer))}
        case {"question": "calibration"}:
            point = _point(s, sweeps, answer["x"])
            return answer | point | {"plot": svg(partial(_misses, s, answer))}
        case {"question": "probability"}:
            return answer
    return None


def _point(s: Surrogate, sweeps: Sweeps, by_name: dict[str, Any]) -> Answer:
    cells = np.array([[by_name[name] for name in s.inputs]], object)
    point = encode(cells, sweeps.kinds, s.inputs, "answer")[0]
    inputs = list(zip(s.inputs, spelled(point, sweeps.kinds), strict=True))
    return {"point": point.tolist(), "inputs": inputs}


def _progress(answer: Answer, ax: Axes) -> None:
    """Each run's objective, and the best so far that meets the limits."""
    rows = [[each["run"], each["value"], each["feasible"]] for each in answer["history"]]
    runs, values, met = np.array(rows, float).reshape(-1, 3).T
    better = np.fmin if answer["sense"] == "minimize" else np.fmax
    best = better.accumulate(np.where(met, values, np.nan))
    ax.plot(runs[met > 0], values[met > 0], ".", color=GREY, label="run")
    if np.isfinite(values[met == 0]).any():
        ax.plot(runs[met == 0], values[met == 0], "x", color=ORANGE, ms=4, label="misses a limit")
    ax.step(runs, best, where="post", color=BLUE, label="best so far")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    label(ax, "run", shortened(answer["objective"]))
    above: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    ax.legend(frameon=False, ncols=3, columnspacing=1, handlelength=1, handletextpad=0.4, **above)


def _misses(s: Surrogate, answer: Answer, ax: Axes) -> None:
    """Measured less predicted at the likeliest inputs, in units of each measurement's sigma."""
    measured, predicted, sigma = (np.array(answer[k]) for k in ("measured", "predicted", "sigma"))
    places, across = output_axis(s.fitted.abscissa, len(s.outputs))
    place = dict(zip(s.outputs, places, strict=True))
    ax.axhspan(-2, 2, color=PALE_BLUE, alpha=0.4, linewidth=0)
    ax.axhline(0, color=PALE_GREY, linewidth=1)
    ax.plot([place[k] for k in answer["outputs"]], (measured - predicted) / sigma, ".", color=BLUE)
    if not s.fitted.abscissa:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    label(ax, across, "(measured \N{MINUS SIGN} predicted) / sigma")
