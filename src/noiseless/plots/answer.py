"""What a campaign found, from `Surrogate.answer`, made ready for templates/answer.html."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from ..data.coding import encode
from ..data.inputs import Input, NormalInput
from ..domains.formulas import ConstraintFormula
from ..errors import InputError
from ..questions.risk.event import Event, Mode
from ..questions.risk.probability import probability
from ..questions.risk.result import one_sided
from ..surrogate import Surrogate
from ..wording import listed
from .fields import Field
from .inline import plain, spelled, svg
from .optimum import front, history
from .risk import exceedance
from .style import BLUE, PALE_BLUE, PALE_GREY

_MOST_TAILS = 4  # plots, each of which samples the model anew

Answer = dict[str, Any]


def answer_of(s: Surrogate) -> Answer | None:
    """With plots, and the `point` and the output that are `shown` first. None if there is none."""
    match answer := s.answer or {}:
        case {"question": "optimum"}:
            found = _optimum(s, answer)
        case {"question": "front", "designs": designs}:
            shown = [each | _point(s, each["x"], "a design of the front") for each in designs]
            found = {"designs": shown, "plots": [svg(partial(front, s))]}
            if shown:
                found |= {key: shown[len(shown) // 2][key] for key in ("point", "whose")}
        case {"question": "calibration"}:
            plots = [svg(partial(_misses, s, answer))]
            found = _point(s, answer["x"], "the likeliest fit") | {"plots": plots}
        case {"question": "probability"}:
            found = _probability(s, answer)
        case _:
            return None
    return answer | found | _assumptions(s)


def _optimum(s: Surrogate, answer: Answer) -> Answer:
    design = answer["x"] or answer["closest"]
    plots = [svg(partial(history, s))] if answer["history"] else []
    if answer.get("noise"):
        ways = [
            Mode(limit["output"], limit[end], end == "high")
            for limit in answer["limits"]
            for end in ("low", "high")
            if limit[end] is not None
        ]
        plots = _tails(s, {each: {} for each in ways}, design)
    return _point(s, design, "the design above") | {"plots": plots, "shown": answer["objective"]}


def _probability(s: Surrogate, answer: Answer) -> Answer:
    low, high = answer["low"], answer["high"]
    ways = {
        Mode(each["output"], each["above" if "above" in each else "below"], "above" in each): {
            key: each[key] for key in ("value", "low", "high")
        }
        for each in sorted(answer.get("modes") or [answer], key=lambda each: -each["value"])
    }
    found = _point(s, answer["x"], "the likeliest failure") if answer.get("x") else {}
    bound = "" if low > 0 and high < 1 else one_sided(low, high)
    return found | {"bound": bound, "plots": _tails(s, ways), "shown": next(iter(ways)).output}


def _tails(s: Surrogate, ways: dict[Mode, Answer], fixed: Any = None) -> list[Markup]:
    """A file keeps no distributions, so they are found again. Its own figures mark them."""
    plots = []
    for mode, figures in list(ways.items())[:_MOST_TAILS]:
        with suppress(InputError):  # a blend that is pinned whole, for one, is no domain
            found = replace(probability(s.fitted, Event((mode,)), fixed), **figures)
            plots.append(svg(partial(exceedance, found)))
    return plots


def _assumptions(s: Surrogate) -> Answer:
    if (domain := s.fitted.settings.domain) is None:
        return {"laws": [], "ties": []}
    ties = [
        f"{domain.names[j]} and {domain.names[k]} have a correlation of {plain(rho, 3)}."
        for j, k in combinations(range(len(domain.correlation)), 2)
        if (rho := domain.correlation[j][k])
    ]
    ties += [
        f"The inputs keep to {each.words(domain.names)}."
        if isinstance(each, ConstraintFormula)
        else "The inputs keep to a constraint that was given as a function."
        for each in domain.constraint
    ]
    return {"laws": list(zip(domain.names, map(_law, domain.inputs), strict=False)), "ties": ties}


def _law(law: Input) -> str:
    """A file keeps a distribution as its quantiles, without its name."""
    if law.levels:
        levels = f"one of {listed(law.levels, 24)}" if law.levels[1:] else str(law.levels[0])
        return f"{levels}, by their weights" if law.is_random else levels
    if isinstance(law, NormalInput):
        return f"normal, with mean {plain(law.mean, 7)} and standard deviation {plain(law.std, 7)}"
    if law.is_random:
        low, middle, high = (plain(x, 4) for x in law.from_unit(np.array([0.025, 0.5, 0.975])))
        return f"random, with median {middle}, and 95% of it from {low} to {high}"
    span = " to ".join(dict.fromkeys(plain(end, 7) for end in law.ends))
    if law.steps > 1:
        return f"{law.steps:,} values from {span}"
    return f"{span}, evenly in its logarithm" if law.is_logarithmic else span


def _point(s: Surrogate, by_name: dict[str, Any], what: str) -> Answer:
    """Inputs that it lacks are noise, and are explored at their medians."""
    domain, kinds = s.fitted.settings.domain, s.fitted.runs.kinds
    usual = domain and s.fitted.runs.named_point(domain.designs(np.full((1, domain.dim), 0.5))[0])
    cells = np.array([[((usual or {}) | by_name)[name] for name in s.inputs]], object)
    point = encode(cells, kinds, s.inputs, "answer")[0]
    pairs = zip(s.inputs, spelled(point, kinds), strict=True)
    inputs = [pair for pair in pairs if pair[0] in by_name]
    return {"point": point.tolist(), "inputs": inputs, "whose": f"their values in {what}"}


def _misses(s: Surrogate, answer: Answer, ax: Axes) -> None:
    """Measured less predicted at the likeliest inputs, in units of each measurement's sigma."""
    measured, predicted, sigma = (np.array(answer[k]) for k in ("measured", "predicted", "sigma"))
    field = Field.whole(len(s.outputs), s.fitted.abscissa)
    ax.axhspan(-2, 2, color=PALE_BLUE, alpha=0.4, linewidth=0)
    ax.axhline(0, color=PALE_GREY, linewidth=1)
    ax.plot(field.places[answer["columns"]], (measured - predicted) / sigma, ".", color=BLUE)
    field.mark_axis(ax)
    ax.set_ylabel("(measured \N{MINUS SIGN} predicted) / sigma")
