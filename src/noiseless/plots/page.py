"""The report: one web page that needs nothing but itself."""

import io
import os
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import matplotlib.style
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from ..analysis.measure import Measure
from ..analysis.objective import output_index
from ..analysis.results import Sobol
from ..analysis.sensitivity import sobol
from ..analysis.verdict import verdict
from ..arguments import number
from ..atomic import replacing
from ..data.columns import MOST_UNRELATED
from ..errors import AccuracyWarning
from ..learning.task import Progress
from ..surrogate import Surrogate
from ..wording import counted, listed
from . import accuracy, inputs
from .arguments import require
from .explorer import explorer_data
from .style import GREY
from .sweeps import Sweeps

_MOST_DETAILED = 12  # outputs; of more, a few are shown in detail
_MOST_EXPLORED = 1000  # outputs
_MOST_SWEPT = 36  # inputs
_MOST_RANKED = 12  # inputs in the chart of sensitivities; the table folds away the rest
_MOST_REFITTED = 5000  # runs, beyond which the forecast must be asked for
_WORST_RUNS = 8
_WIDTH = 11.0  # inches across the page
_STYLE = {
    "svg.fonttype": "none",  # text stays text, which can be searched and copied
    "svg.hashsalt": "noiseless",  # the same model gives the same page
    "font.size": 9.5,
    "axes.formatter.limits": (-3, 5),
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], GREY),
}


def write_report(
    s: Surrogate,
    path: str | os.PathLike[str],
    *,
    title: str = "Surrogate report",
    outputs: Sequence[str | int] | None = None,
    tol: float | None = None,
    forecast: bool | None = None,
    effort: str = "normal",
    progress: Progress | None = None,
) -> None:
    """Writes the page, atomically. It holds the model, and with it the inputs of the runs.

    Args:
        s: The surrogate.
        path: The HTML file.
        title: The page's heading.
        outputs: Those to show in detail. By default all, or of a field the worst, a typical one
            and the one that varies most.
        tol: The error that the forecast aims at; by default a tenth of the present one.
        forecast: Whether to make the forecast, which takes about as long as two fits. By default
            it is made if there is a `tol`, or at most 5,000 runs.
        effort: "low", "normal" or "high": how much work may go into the sensitivities.
        progress: Called now and then with a message and the fraction done.
    """
    require(s, Surrogate)
    progress = progress or (lambda message, done: None)
    tol = None if tol is None else number(tol, "tol")
    detailed = _detailed(s, outputs)
    progress("integrating", 0)
    indices, scope = _indices(s, effort)
    progress("forecasting", 0.2)
    wanted = tol is not None or s.report.runs <= _MOST_REFITTED if forecast is None else forecast
    outlook = _outlook(s, tol) if wanted else None
    sections = []
    for k, (column, why) in enumerate(detailed.items()):
        progress(f"drawing {s.outputs[column]}", 0.6 + 0.3 * k / len(detailed))
        sections.append(_section(s, indices, column) | {"why": why})
    progress("packing the model", 0.9)
    explored = np.union1d(accuracy.thinned(len(s.outputs), _MOST_EXPLORED), [*detailed])
    data, stand_in = explorer_data(s, explored)
    are_many = len(s.outputs) > _MOST_DETAILED
    are_listed = not (outputs or s.fitted.abscissa) and len(s.outputs) <= MOST_UNRELATED
    data["field"] = are_many and (bool(s.fitted.abscissa) or len(s.outputs) > MOST_UNRELATED)
    data["choices"] = np.searchsorted(explored, explored if are_listed else [*detailed]).tolist()
    data["ranking"] = np.argsort(-np.atleast_2d(indices.total).mean(axis=0), kind="stable").tolist()

    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.filters.update(counted=counted, listed=listed, figure=_figure_of)
    page = environment.get_template("report.html").render(
        title=title,
        s=s,
        verdict=verdict(s.report),
        notes=[*s.report.notes, *indices.notes],
        scope=scope,
        sections=sections,
        outlook=outlook,
        field=_field(s, indices) if are_many else None,
        held_at=Sweeps.of(s).start_words,
        explorer=data,
        stand_in=stand_in,
        version=version("noiseless"),
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _detailed(s: Surrogate, outputs: Sequence[str | int] | None) -> dict[int, str]:
    """The outputs that get a section, each with the reason if the page chose it."""
    if outputs:
        names = [outputs] if isinstance(outputs, str) else outputs
        return {output_index(s.outputs, name, "outputs"): "" for name in names}
    if len(s.outputs) <= _MOST_DETAILED:
        return dict.fromkeys(range(len(s.outputs)), "")
    order = np.argsort(s.report.error, kind="stable").tolist()
    y = s.fitted.runs.y[np.isfinite(s.fitted.held_out).all(axis=1)]
    widest = int(np.ptp(y, axis=0).argmax()) if len(y) else 0
    reasons = {widest: "varies most", order[len(order) // 2]: "median error"}
    return reasons | {order[-1]: "largest error"}


def _indices(s: Surrogate, effort: str) -> tuple[Sobol, str]:
    """The Sobol indices, and the domain in words. One with dependent inputs has none."""
    if Measure.of(s.fitted).axes is not None:
        indices = sobol(s.fitted, effort=effort)
        return indices, "the fit's domain" if s.fitted.settings.domain else indices.domain
    unbounded = replace(s.fitted, settings=replace(s.fitted.settings, domain=None))
    why = "since the inputs of the fit's domain are not independent"
    return sobol(unbounded, effort=effort), f"the box around the runs, {why}"


def _outlook(s: Surrogate, tol: float | None) -> dict[str, Any]:
    error = float(np.max(s.report.error))
    tenth = float(f"{error / 10:.0e}") if 0 < error < np.inf else 1e-3
    with warnings.catch_warnings(category=AccuracyWarning, action="ignore"):  # of the subsets
        forecast = s.forecast(tol or tenth)
    return {"words": str(forecast), "plot": _svg(partial(accuracy.convergence, forecast), 0.6, 3.3)}


def _section(s: Surrogate, indices: Sobol, column: int) -> dict[str, Any]:
    def own(values: Any) -> Any:
        return values[column] if s.report.several else values

    misses, total = accuracy.Misses.of(s, column), own(indices.total)
    ranking = np.argsort(-total, kind="stable")
    swept = ranking[np.isin(ranking, Sweeps.of(s).varying)]
    effects = partial(inputs.effects, s, column, inputs=swept[:_MOST_SWEPT].tolist())
    rows, columns = inputs.grid_shape(int(np.clip(len(swept), 1, _MOST_SWEPT)))
    height = 3.6 if columns == 1 else 0.3 + rows * (1.6 if columns > 4 else 2.2)
    return {
        "name": s.outputs[column],
        "account": accuracy.part_of(s, column)[1],
        "error": own(s.report.error),
        "held_out_error": own(s.report.held_out_error),
        "absolute_error": own(s.report.absolute_error),
        "relative_error": None if np.isnan(relative := own(s.report.relative_error)) else relative,
        "held_out_count": len(misses.rows),
        "sampled": len(misses.rows) > accuracy.MOST_DRAWN,
        "worst": [*zip(*(each[:_WORST_RUNS] for each in misses), strict=True)],
        "held_out": _svg(partial(accuracy.held_out, s, column), 0.5, 3.5),
        "errors": _svg(partial(accuracy.held_out, s, column, errors=True), 0.5, 3.5),
        "spectrum": _svg(partial(accuracy.spectrum, s, column), 0.5, 3.3),
        "effects": _svg(effects, 1, height, whole=True) if len(swept) else None,
        "swept": len(swept),
        "unswept": max(len(swept) - _MOST_SWEPT, 0),
        "sensitivity": _svg(
            partial(inputs.sensitivity, indices, column, most=_MOST_RANKED),
            0.55,
            0.8 + 0.29 * int(np.clip(len(ranking), 3, _MOST_RANKED)),
        ),
        "indices": [(s.inputs[k], own(indices.first)[k], total[k]) for k in ranking],
        "ranked": _MOST_RANKED,
        **{
            name: own(getattr(indices, name))
            for name in ("mean", "mean_error", "variance", "method")
        },
        "index_error": own(indices.error),
    }


def _field(s: Surrogate, indices: Sobol) -> dict[str, Markup]:
    shares = partial(inputs.sensitivity_by_output, indices, abscissa=s.fitted.abscissa)
    return {
        "errors": _svg(partial(accuracy.error_by_output, s), 0.5, 3.3),
        "sensitivity": _svg(shares, 0.5, 3.3),
    }


def _figure_of(value: float, spec: str = ".1e") -> str:
    return format(value, spec) if np.isfinite(value) else "unknown"


def _svg(draw: Callable[..., Any], share: float, height: float, whole: bool = False) -> Markup:
    """A plot that takes this share of the page's width. `whole` hands over the figure itself."""
    text = io.StringIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has its own fonts
        figure = Figure((share * _WIDTH, height), layout="constrained")
        draw(figure if whole else figure.subplots())
        figure.savefig(text, format="svg", transparent=True)
    # Matplotlib has escaped all text. What goes is its preamble, and names that plots would share.
    body = text.getvalue()[text.getvalue().index("<svg") :]
    body = re.sub(r"<metadata>.*?</metadata>", "", body, flags=re.DOTALL)
    return Markup(re.sub(r'<g id="[^"]*"', "<g", body))
