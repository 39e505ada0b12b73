"""What a campaign found, from `Surrogate.answer`, made ready for templates/answer.html."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..data.coding import encode
from ..questions.risk.result import one_sided
from ..surrogate import Surrogate
from .accuracy import output_axis
from .inline import spelled, svg
from .optimum import front, history
from .style import BLUE, PALE_BLUE, PALE_GREY, label
from .sweeps import Sweeps

Answer = dict[str, Any]


def answer_of(s: Surrogate, sweeps: Sweeps) -> Answer | None:
    """With its point, both spelled and in codes, and a plot. None if there is nothing to show."""
    match answer := s.answer or {}:
        case {"question": "optimum"}:
            point = _point(s, sweeps, answer["x"] or answer["closest"])
            return answer | point | {"plot": answer["history"] and svg(partial(history, s))}
        case {"question": "front", "designs": designs}:
            shown = [each | _point(s, sweeps, each["x"]) for each in designs]
            return answer | {"designs": shown, "plot": svg(partial(front, s))}
        case {"question": "calibration"}:
            point = _point(s, sweeps, answer["x"])
            return answer | point | {"plot": svg(partial(_misses, s, answer))}
        case {"question": "probability", "low": low, "high": high}:
            point = _point(s, sweeps, answer["x"]) if answer.get("x") else {}
            return answer | point | {"bound": "" if low > 0 and high < 1 else one_sided(low, high)}
    return None


def _point(s: Surrogate, sweeps: Sweeps, by_name: dict[str, Any]) -> Answer:
    """Inputs that it lacks are noise, and are explored at their medians."""
    domain = s.fitted.settings.domain
    usual = domain and s.fitted.runs.named_point(domain.designs(np.full((1, domain.dim), 0.5))[0])
    cells = np.array([[((usual or {}) | by_name)[name] for name in s.inputs]], object)
    point = encode(cells, sweeps.kinds, s.inputs, "answer")[0]
    pairs = zip(s.inputs, spelled(point, sweeps.kinds), strict=True)
    inputs = [(name, value) for name, value in pairs if name in by_name]
    return {"point": point.tolist(), "inputs": inputs}


def _misses(s: Surrogate, answer: Answer, ax: Axes) -> None:
    """Measured less predicted at the likeliest inputs, in units of each measurement's sigma."""
    measured, predicted, sigma = (np.array(answer[k]) for k in ("measured", "predicted", "sigma"))
    places, across = output_axis(s.fitted.abscissa, len(s.outputs))
    ax.axhspan(-2, 2, color=PALE_BLUE, alpha=0.4, linewidth=0)
    ax.axhline(0, color=PALE_GREY, linewidth=1)
    ax.plot(places[answer["columns"]], (measured - predicted) / sigma, ".", color=BLUE)
    if not s.fitted.abscissa:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    label(ax, across, "(measured \N{MINUS SIGN} predicted) / sigma")
