"""The report: one web page that needs nothing but itself."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..analysis.moments import moments, sobol
from ..analysis.results import Moments, Sobol
from ..arguments import number, position_of
from ..atomic import replacing
from ..data.origin import Origin
from ..errors import AccuracyWarning, ignoring
from ..learning.task import Progress
from ..model.card import verdict
from ..model.measure import Measure
from ..surrogate import Surrogate
from ..wording import counted, digits, listed
from . import accuracy, inputs
from .answer import answer_of
from .arguments import require
from .explorer import explorer_data, own_where
from .fields import Field, curves_of, drawn_and_listed
from .inline import WIDTH, figure_of, panels, plain, prose, spelled, svg
from .style import folded
from .sweeps import Sweeps

_MOST_DETAILED = 12  # outputs; of more, a few are shown in detail
_MOST_EXPLORED = 1000  # outputs
_MOST_SWEPT = 36  # inputs
_MOST_RANKED = 12  # inputs in the chart of sensitivities; the table folds away the rest
_MOST_REFITTED = 5000  # runs, beyond which the forecast must be asked for
_WORST_RUNS = 8
_ROUNDING = 1e-12  # errors below this do not differ in any way that matters
_DISAGREEING = 5  # the factor between the two errors from which the page says which to trust
_PANEL = (2.7, 1.9)  # inches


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
    count, curves = len(s.outputs), curves_of(s.fitted)
    fields, tabled = drawn_and_listed(curves, count)
    detailed = _detailed(s, outputs, tabled)
    progress("integrating", 0)
    spread, indices = _integrals(s, effort)
    progress("forecasting", 0.2)
    wanted = tol is not None or s.report.runs <= _MOST_REFITTED if forecast is None else forecast
    outlook = _outlook(s, tol) if wanted else None
    sweeps, origin, sections = Sweeps.of(s), s.fitted.origin or Origin(), []
    if (answer := answer_of(s)) and "point" in answer:
        sweeps = replace(sweeps, start=np.array(answer["point"]), start_words=answer["whose"])
    for k, (column, why) in enumerate(detailed.items()):
        progress(f"drawing {s.outputs[column]}", 0.6 + 0.3 * k / len(detailed))
        worst = _worst_runs(s, origin, column)
        section = _section(s, sweeps, indices, column) | _spread(s, spread, column)
        sections.append(section | {"why": why, "worst": worst})
    progress("packing the model", 0.9)
    shown = np.union1d(tabled, [*detailed]).astype(int)
    each_field = (
        each.columns[accuracy.thinned(len(each.columns), _MOST_EXPLORED // len(fields))]
        for each in fields
    )
    explored = np.unique(np.concatenate([shown, *each_field]))
    data, caveats = explorer_data(s, explored, sweeps)
    opening = (answer or {}).get("shown") or s.outputs[next(iter(detailed))]
    data["first"] = data["outputs"].index(opening) if opening in data["outputs"] else 0
    data["rows"] = np.searchsorted(explored, tabled).tolist() if count > 1 else []
    data["ranking"] = np.argsort(-np.atleast_2d(indices.total).mean(axis=0), kind="stable").tolist()

    ending = s.report.notes[0] if s.report.notes and s.report.converged is not None else ""

    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.filters.update(counted=counted, figure=figure_of, plain=plain, prose=prose)
    page = environment.get_template("report.html").render(
        title=title,
        s=s,
        origin=origin,
        verdict=verdict(s.report),
        ending=ending,
        notes=[note for note in (*s.report.notes, *spread.notes) if note != ending],
        trust=list(_trust(s)),
        summary=[
            _summary(s, indices, column) | {"why": detailed.get(column)}
            for column in shown.tolist()
        ],
        answer=answer,
        scope=spread.domain.replace("the given domain", "the fit's domain"),
        apart=None if indices is spread else indices,
        sections=sections,
        outlook=outlook,
        fields=[_field(s, indices, each) for each in fields],
        held_at=sweeps.start_words,
        held=list(zip(s.inputs, spelled(sweeps.start, sweeps.kinds), strict=True)),
        blended=listed(s.inputs[k] for k in sweeps.blended),
        explorer=data,
        caveats=caveats,
        version=version("noiseless"),
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _detailed(
    s: Surrogate, outputs: Sequence[str | int] | None, tabled: np.ndarray
) -> dict[int, str]:
    """The outputs that get a section, each with the reason if the page chose it."""
    if outputs:
        names = [outputs] if isinstance(outputs, str) else outputs
        return {position_of(name, s.outputs, "outputs"): "" for name in names}
    each = dict.fromkeys(tabled.tolist() if len(tabled) <= _MOST_DETAILED else [], "")
    if not len(rest := np.setdiff1d(np.arange(len(s.outputs)), [*each])):
        return each
    order = rest[np.argsort(s.report.error[rest], kind="stable")].tolist()
    y = s.fitted.runs.y[np.isfinite(s.fitted.held_out).all(axis=1)]
    widest = int(rest[np.ptp(y, axis=0)[rest].argmax() if len(y) else 0])
    reasons = {widest: "varies most", order[len(order) // 2]: "median error"}
    return reasons | {order[-1]: "largest error"} | each


def _integrals(s: Surrogate, effort: str) -> tuple[Moments, Sobol]:
    """Dependent inputs have a mean but no Sobol indices, so those are over the runs' box."""
    if Measure.of(s.fitted).axes is not None:
        indices = sobol(s.fitted, effort=effort)
        return indices, indices
    unbounded = replace(s.fitted, settings=replace(s.fitted.settings, domain=None, inferred=()))
    return moments(s.fitted, effort=effort), sobol(unbounded, effort=effort)


def _trust(s: Surrogate) -> Iterator[str]:
    """Which to believe, where the estimated and the held-out error are far apart."""
    error, held_out = errors = np.vstack([s.report.error, s.report.held_out_error])
    are_comparable = (np.isfinite(errors) & (errors > 0)).all(axis=0)
    are_comparable &= errors.max(axis=0) > _ROUNDING
    ratios = np.divide(held_out, error, out=np.ones(len(error)), where=are_comparable)
    if (ratio := ratios.max()) > _DISAGREEING:
        yield (
            f"For {s.outputs[ratios.argmax()]}, the held-out error is {plain(ratio)} times the "
            f"estimate. It may be too high, since a run at the edge is hard to predict without it. "
            f"But it is measured, so trust it over the estimate until fresh runs show otherwise."
        )
    if (ratio := 1 / ratios.min()) > _DISAGREEING:
        yield (
            f"For {s.outputs[ratios.argmin()]}, the estimate is {plain(ratio)} times the held-out "
            f"error. Trust the estimate: it also allows for the gaps and corners where there is "
            f"no run to hold out."
        )


def _outlook(s: Surrogate, tol: float | None) -> dict[str, Any]:
    error = float(np.max(s.report.error))
    tenth = float(f"{error / 10:.0e}") if 0 < error < np.inf else 1e-3
    with ignoring(AccuracyWarning):  # of the subsets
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
            "numbers": [
                *(plain(each, max(digits(a, b - a), 7)) for each in (a, b)),
                ("+" if b > a else "") + plain(b - a),
            ],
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
    names = (folded(s.inputs[k], inputs.NAME_WIDTH) for k in ranking[:_MOST_RANKED])
    bar = 0.29 + 0.14 * max(each.count("\n") for each in names)  # inches
    return {
        "name": name,
        "number": column + 1,
        "account": account,
        "where": own_where(s, column) if account.outputs[1:] else account.where,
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
        "captions": [sweeps.caption(k, s.inputs[k]) for k in swept],
        "swept": len(swept),
        "unswept": max(len(swept) - _MOST_SWEPT, 0),
        "sensitivity": svg(
            partial(inputs.sensitivity, indices, column, most=_MOST_RANKED),
            1.3 + bar * int(np.clip(len(ranking), 3, _MOST_RANKED)),
        ),
        "indices": [(s.inputs[k], first[k], total[k]) for k in ranking],
        "ranked": _MOST_RANKED,
        "index_error": _own(s, indices.error, column),
    }


def _spread(s: Surrogate, spread: Moments, column: int) -> dict[str, Any]:
    mean, error, variance, method = (
        _own(s, each, column)
        for each in (spread.mean, spread.mean_error, spread.variance, spread.method)
    )
    figures = {"mean": plain(mean, digits(mean, error)), "mean_error": plain(error)}
    return figures | {"deviation": plain(variance**0.5, 4), "method": method}


def _field(s: Surrogate, indices: Sobol, field: Field) -> dict[str, str]:
    return {
        "name": field.name,
        "errors": svg(partial(accuracy.draw_errors, s, field)),
        "sensitivity": svg(partial(inputs.draw_shares, indices, field)),
    }
