"""The report: one web page that needs nothing but itself."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..analysis.moments import sobol
from ..analysis.results import Sobol
from ..arguments import number, position_of
from ..atomic import replacing
from ..data.fields import MOST_UNRELATED
from ..data.origin import Origin
from ..errors import AccuracyWarning
from ..learning.task import Progress
from ..model.card import verdict
from ..model.measure import Measure
from ..surrogate import Surrogate
from ..wording import counted
from . import accuracy, inputs
from .answer import answer_of
from .arguments import require
from .explorer import explorer_data
from .inline import WIDTH, figure_of, panels, plain, prose, spelled, svg
from .sweeps import Sweeps

_MOST_DETAILED = 12  # outputs; of more, a few are shown in detail
_MOST_EXPLORED = 1000  # outputs
_MOST_SWEPT = 36  # inputs
_MOST_RANKED = 12  # inputs in the chart of sensitivities; the table folds away the rest
_MOST_REFITTED = 5000  # runs, beyond which the forecast must be asked for
_WORST_RUNS = 8
_PANEL = (2.7, 2.1)  # inches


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
    sweeps, origin, sections = Sweeps.of(s), s.fitted.origin or Origin(), []
    for k, (column, why) in enumerate(detailed.items()):
        progress(f"drawing {s.outputs[column]}", 0.6 + 0.3 * k / len(detailed))
        worst = _worst_runs(s, origin, column)
        sections.append(_section(s, sweeps, indices, column) | {"why": why, "worst": worst})
    progress("packing the model", 0.9)
    count = len(s.outputs)
    # Unrelated outputs are a table. A curve or field is drawn, and only a few outputs are listed.
    is_field = count > (_MOST_DETAILED if s.fitted.abscissa else MOST_UNRELATED)
    explored = np.union1d(accuracy.thinned(count, _MOST_EXPLORED), [*detailed])
    data, caveats = explorer_data(s, explored)
    data["first"] = int(np.searchsorted(explored, next(iter(detailed))))
    data["ranking"] = np.argsort(-np.atleast_2d(indices.total).mean(axis=0), kind="stable").tolist()

    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.filters.update(counted=counted, figure=figure_of, plain=plain, prose=prose)
    page = environment.get_template("report.html").render(
        title=title,
        s=s,
        origin=origin,
        verdict=verdict(s.report),
        notes=[*s.report.notes, *indices.notes],
        summary=[
            _summary(s, indices, column) | {"why": detailed.get(column)}
            for column in (detailed if is_field else range(count))
        ],
        answer=answer_of(s, sweeps),
        scope=scope,
        sections=sections,
        outlook=outlook,
        field=_field(s, indices) if is_field else None,
        is_tabled=count > 1 and not is_field,
        held_at=sweeps.start_words,
        explorer=data,
        caveats=caveats,
        version=version("noiseless"),
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _detailed(s: Surrogate, outputs: Sequence[str | int] | None) -> dict[int, str]:
    """The outputs that get a section, each with the reason if the page chose it."""
    if outputs:
        names = [outputs] if isinstance(outputs, str) else outputs
        return {position_of(name, s.outputs, "outputs"): "" for name in names}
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
        return indices, indices.domain.replace("the given domain", "the fit's domain")
    unbounded = replace(s.fitted, settings=replace(s.fitted.settings, domain=None, inferred=()))
    why = "since the inputs of the fit's domain are not independent"
    indices = sobol(unbounded, effort=effort)
    return indices, f"{indices.domain}, {why}"


def _outlook(s: Surrogate, tol: float | None) -> dict[str, Any]:
    error = float(np.max(s.report.error))
    tenth = float(f"{error / 10:.0e}") if 0 < error < np.inf else 1e-3
    with warnings.catch_warnings(category=AccuracyWarning, action="ignore"):  # of the subsets
        forecast = s.forecast(tol or tenth)
    return {"words": str(forecast), "plot": svg(partial(accuracy.convergence, forecast))}


def _own(s: Surrogate, values: Any, column: int) -> Any:
    return values[column] if s.report.several else values


def _summary(s: Surrogate, indices: Sobol, column: int) -> dict[str, Any]:
    report, total = s.report, _own(s, indices.total, column)
    errors = report.error, report.held_out_error, report.relative_error, report.absolute_error
    error, held_out, relative, absolute = (_own(s, each, column) for each in errors)
    leading = [k for k in np.argsort(-total, kind="stable")[:3] if total[k] >= 0.005]
    cells = [
        figure_of(error),
        figure_of(held_out),
        "\N{EN DASH}" if np.isnan(relative) else figure_of(relative),
        plain(absolute),
        ", ".join(f"{s.inputs[k]} {total[k]:.0%}" for k in leading),
    ]
    return {"name": s.outputs[column], "number": column + 1, "cells": cells}


def _worst_runs(s: Surrogate, origin: Origin, column: int) -> list[dict[str, Any]]:
    runs = s.fitted.runs
    worst, actual, predicted = (each[:_WORST_RUNS] for each in accuracy.Misses.of(s, column))
    return [
        {
            "place": place,
            "numbers": [plain(a, 7), plain(b, 7), ("+" if b > a else "") + plain(b - a)],
            "inputs": zip(s.inputs, spelled(x, runs.kinds), strict=True),
            "point": x.tolist(),
        }
        for place, x, a, b in zip(
            origin.places(runs.rows, worst), runs.x[worst], actual, predicted, strict=True
        )
    ]


def _section(s: Surrogate, sweeps: Sweeps, indices: Sobol, column: int) -> dict[str, Any]:
    total, first = (_own(s, each, column) for each in (indices.total, indices.first))
    name, account = s.outputs[column], s.report.accounts[s.fitted.part_holding(column)]
    held_out = int(np.isfinite(s.fitted.held_out[:, column]).sum())
    ranking = np.argsort(-total, kind="stable")
    swept = ranking[np.isin(ranking, sweeps.varying)]
    effects = [partial(inputs.draw_effect, s, sweeps, k, column) for k in swept[:_MOST_SWEPT]]
    return {
        "name": name,
        "number": column + 1,
        "account": account,
        "by_level": [
            (each.input, zip(each.levels, each.errors[:, account.outputs.index(name)], strict=True))
            for each in account.by_level
        ],
        "held_out_count": held_out,
        "sampled": held_out > accuracy.MOST_DRAWN,
        "held_out": svg(partial(accuracy.held_out, s, column)),
        "errors": svg(partial(accuracy.held_out, s, column, errors=True)),
        "spectrum": svg(partial(accuracy.spectrum, s, column)),
        "effects": panels(effects, *(_PANEL if len(swept) > 1 else (WIDTH, 3.1))),
        "swept": len(swept),
        "unswept": max(len(swept) - _MOST_SWEPT, 0),
        "sensitivity": svg(
            partial(inputs.sensitivity, indices, column, most=_MOST_RANKED),
            1.3 + 0.29 * int(np.clip(len(ranking), 3, _MOST_RANKED)),
        ),
        "indices": [(s.inputs[k], first[k], total[k]) for k in ranking],
        "ranked": _MOST_RANKED,
        **{
            key: _own(s, getattr(indices, key), column)
            for key in ("mean", "mean_error", "variance", "method")
        },
        "index_error": _own(s, indices.error, column),
    }


def _field(s: Surrogate, indices: Sobol) -> dict[str, Markup]:
    shares = partial(inputs.sensitivity_by_output, indices, abscissa=s.fitted.abscissa)
    return {"errors": svg(partial(accuracy.error_by_output, s)), "sensitivity": svg(shares)}
