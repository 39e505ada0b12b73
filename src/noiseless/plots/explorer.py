"""A model's lowered form as plain data, from which the page's script evaluates it."""

import base64
import json
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..analysis.measure import Measure
from ..compute.doubledouble import Array, Precision, widened
from ..compute.expression import Expression, Untraceable, in_order, shared
from ..compute.threads import slices
from ..errors import AccuracyWarning
from ..expansions.base import rms
from ..expansions.lowered import (
    CentreSum,
    Columnwise,
    Inputs,
    Join,
    Linear,
    Segments,
    Step,
    joined,
    steps_to,
)
from ..surrogate import Surrogate, fit
from ..wording import counted
from .accuracy import output_axis
from .sweeps import Sweeps

_MOST_CENTRES = 6000
_CHECKED = 4  # points at which the page compares its own results with Python's
_STAND_IN_TOLERANCES = (1e-5, 1e-3)  # a thousandth of a plot's height is less than a pixel
_STAND_IN_RUNS = 500
_COMPARED = 1024


def explorer_data(s: Surrogate, columns: np.ndarray) -> tuple[dict[str, Any], str]:
    """What the script needs for these outputs, and a warning if that is only a stand-in."""
    sweeps = Sweeps.of(s)
    points = _points(s, _COMPARED)
    values = _values(s, points, columns)
    scale = s.fitted.deviations[list(columns)]
    model, words, gaps = s, "", np.zeros(len(columns))
    if not _is_portable(s):
        model, kind = _stand_in(s)
        gaps = rms(_values(model, points, columns) - values) / scale
        words = (
            f"The model is too large for a page, or of a kind that a browser cannot evaluate, so "
            f"the explorer shows a stand-in: {kind}. At {counted(len(points), 'point')} the two "
            f"differ by an RMS of {gaps.max():.1e} standard deviations, which the error shown "
            f"includes. The rest of the page is of the model itself."
        )
    arrays = _Arrays()
    data = {
        "inputs": [
            {"name": name, "low": low, "high": high, "log": log, "start": start}
            for name, low, high, log, start in zip(
                s.inputs,
                *(each.tolist() for each in (sweeps.low, sweeps.high, sweeps.log, sweeps.start)),
                strict=True,
            )
        ],
        "outputs": [s.outputs[k] for k in columns],
        "positions": output_axis(s.fitted.abscissa, len(s.outputs))[0][columns].tolist(),
        "low": arrays.add(values.min(axis=0)),
        "high": arrays.add(values.max(axis=0)),
        "scale": arrays.add(scale),
        "errors": arrays.add(np.hypot(np.atleast_1d(s.report.error)[columns], gaps) * scale),
        "steps": _packed(_narrowed(_lowered(model), columns), arrays),
        "checks": [
            {"point": point.tolist(), "values": arrays.add(expected)}
            for point, expected in zip(
                points, _values(model, points[:_CHECKED], columns), strict=False
            )
        ],
    }
    return data | {"arrays": list(arrays.places)}, words


@dataclass
class _Arrays:
    """Arrays as base64 text of little-endian float64. Outputs often share their centres."""

    places: dict[str, int] = field(default_factory=dict)

    def add(self, array: np.ndarray) -> int:
        text = base64.b64encode(np.asarray(array, "<f8").tobytes()).decode()
        return self.places.setdefault(text, len(self.places))

    def add_wide(self, array: Array) -> list[int]:
        wide = widened(array)
        return [self.add(wide.hi), self.add(wide.lo)]


def _lowered(s: Surrogate) -> Step:
    return s.fitted.response.lowered(Inputs(len(s.inputs)))


def _narrowed(step: Step, columns: np.ndarray) -> Step:
    """These columns, in rising order, without the numbers that only the others need."""
    if len(columns) == step.width:
        return step
    match step:
        case Linear():
            return replace(step, matrix=step.matrix[:, columns], offset=step.offset[columns])
        case CentreSum():
            return replace(step, weights=step.weights[columns], offset=step.offset[columns])
        case Columnwise():
            sources = (s if s.width == 1 else _narrowed(s, columns) for s in step.sources)
            return replace(step, sources=tuple(sources), width=len(columns))
        case Join():
            parts, first = [], 0
            for source, span in step.spans:
                own = columns[(first <= columns) & (columns < first + len(span))]
                parts += [_narrowed(source, own - first + span.start)] if len(own) else []
                first += len(span)
            return joined(*parts)
    return step[columns]


def _packed(output: Step, arrays: _Arrays) -> list[dict[str, Any]]:
    """Each step with its kind, its sources' positions, and what that kind needs in model.js."""
    position = {step: k for k, step in enumerate(steps_to(output))}

    def details(step: Step) -> dict[str, Any]:
        match step:
            case Join():
                return {"spans": [[span.start, len(span)] for _, span in step.spans]}
            case Columnwise():
                return {"nodes": _nodes(step.formula)}
            case Linear():
                return {"matrix": arrays.add(step.matrix.T), "offset": arrays.add(step.offset)}
            case Segments():
                tables = {"knots": step.knots, "heights": step.heights, "slopes": step.slopes}
                return {name: arrays.add(table) for name, table in tables.items()}
            case CentreSum():
                return {
                    "nodes": _nodes(step.formula),
                    "wide": Precision.of(step.weights) is Precision.DOUBLE_DOUBLE,
                    "centres": [arrays.add(column) for column in step.centres.T],
                    "weights": arrays.add_wide(step.weights),
                    "offset": arrays.add_wide(step.offset),
                }
        return {}

    return [
        {"kind": type(step).__name__, "width": step.width, **details(step)}
        | {"sources": [position[source] for source in step.sources]}
        for step in position
    ]


def _nodes(formula: Expression) -> list[list[Any]]:
    """Each is an operation's name, then its operands' positions or a leaf's number.

    The number is text, since JSON has no NaN or infinity.
    """
    position = {node: k for k, node in enumerate(in_order(shared([formula])))}

    def arguments(node: Expression) -> list[Any]:
        return [position[a] for a in node.operands] if node.operands else [json.dumps(node.value)]

    return [[node.op.name.lower(), *arguments(node)] for node in position]


def _is_portable(s: Surrogate) -> bool:
    try:
        steps = steps_to(_lowered(s))
    except Untraceable:
        return False
    return all(
        isinstance(step, Inputs | Join | Columnwise | Linear)
        or (isinstance(step, CentreSum) and len(step.centres) <= _MOST_CENTRES)
        or (isinstance(step, Segments) and len(step.knots) <= _MOST_CENTRES)
        for step in steps
    )


def _stand_in(s: Surrogate) -> tuple[Surrogate, str]:
    for tol in _STAND_IN_TOLERANCES:
        if _is_portable(compressed := s.compress(tol)):
            return compressed, "the model compressed"
    points = np.unique(_points(s, _STAND_IN_RUNS, seed=1), axis=0)
    with warnings.catch_warnings(category=AccuracyWarning, action="ignore"):
        refit = fit(points, s(points), effort="low")
    return refit, f"a fit to the model's values at {counted(len(points), 'point')}"


def _points(s: Surrogate, most: int, seed: int = 0) -> np.ndarray:
    """Points where the sliders can go and the runs are not far, or failing that, runs."""
    measure = Measure.of(s.fitted)
    points = measure.points(4 * most, seed)
    inside = points if measure.given else points[~measure.region.outside(points)]
    runs = np.random.default_rng(seed).permutation(measure.region.x)[:most]
    return np.vstack([inside, runs])[:most]


def _values(s: Surrogate, points: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """In blocks, since a field may have far more outputs than are wanted."""
    blocks = slices(len(points), 1 + 2**22 // len(s.outputs))
    return np.vstack([s.fitted.response.values(points[rows])[:, columns] for rows in blocks])
