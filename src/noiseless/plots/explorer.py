"""A model as plain data, from which the page's script evaluates it.

Each part is a formula of a point and a centre, summed over the centres with weights. A series is
the same with one centre. The script works in the precision of the weights, as Python does.
"""

import base64
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..analysis.measure import Measure
from ..analysis.structure import unwrapped
from ..compute.doubledouble import Array, Precision, widened
from ..compute.expression import Expression, Op, in_order, shared, symbols
from ..compute.threads import slices
from ..errors import AccuracyWarning
from ..expansions.base import rms
from ..expansions.dense import KernelSum
from ..expansions.legendre import LegendreSeries
from ..kernels.evaluators import Traced
from ..model.response import Direct
from ..surrogate import Surrogate, fit
from ..wording import counted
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
    pool = _Pool()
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
        "positions": (columns + 1).tolist(),
        "low": pool.add(values.min(axis=0)),
        "high": pool.add(values.max(axis=0)),
        "scale": pool.add(scale),
        "errors": pool.add(np.hypot(np.atleast_1d(s.report.error)[columns], gaps) * scale),
        "parts": _parts(model, columns, pool),
        "checks": [
            {"point": point.tolist(), "values": pool.add(expected)}
            for point, expected in zip(
                points, _values(model, points[:_CHECKED], columns), strict=False
            )
        ],
    }
    return data | {"arrays": list(pool.places)}, words


@dataclass
class _Pool:
    """Arrays as base64 text of little-endian float64. Outputs often share their centres."""

    places: dict[str, int] = field(default_factory=dict)

    def add(self, array: np.ndarray) -> int:
        text = base64.b64encode(np.asarray(array, "<f8").tobytes()).decode()
        return self.places.setdefault(text, len(self.places))

    def add_wide(self, array: Array) -> list[int]:
        wide = widened(array)
        return [self.add(wide.hi), self.add(wide.lo)]


def _parts(s: Surrogate, columns: np.ndarray, pool: _Pool) -> list[dict[str, Any]]:
    response, parts, start = s.fitted.response, [], 0
    for part, account in zip(response.parts, s.report.accounts, strict=True):
        own = columns[(start <= columns) & (columns < start + len(account.outputs))] - start
        start += len(account.outputs)
        assert isinstance(part, Direct)
        if len(own):
            parts.append(_part(part, own, response.active, pool))
    return parts


def _part(part: Direct, own: np.ndarray, active: np.ndarray, pool: _Pool) -> dict[str, Any]:
    core, reduced = unwrapped(part.expansion)
    if isinstance(core, LegendreSeries):
        formula = core.formula(symbols(Op.X, len(active)))
        centres, weights, offset = np.zeros((1, 0)), np.ones((1, 1)), np.zeros(1)
    else:
        assert isinstance(core, KernelSum)
        formula, centres, weights = core.kernel.expression(len(active)), core.centres, core.weights
        offset = np.zeros(len(weights)) if core.offset is None else core.offset
    if reduced is None:
        weights, offset = weights[own], offset[own]
    return {
        "steps": _steps(formula, active),
        "wide": Precision.of(weights) is Precision.DOUBLE_DOUBLE,
        "size": len(centres),
        "outputs": len(own),
        "centres": [pool.add(column) for column in centres.T],
        "weights": pool.add_wide(weights),
        "offset": pool.add_wide(offset),
        "modes": reduced and pool.add(reduced.modes[:, own].T),
        "mean": reduced and pool.add(reduced.mean[own]),
        "unit": part.transform.unit,
    }


def _steps(formula: Expression, active: np.ndarray) -> list[list[Any]]:
    """Each is an operation's name, then its operands' positions or a leaf's number."""
    nodes = in_order(shared([formula]))
    position = {node: k for k, node in enumerate(nodes)}

    def arguments(node: Expression) -> list[Any]:
        if node.op is Op.X:
            return [int(active[int(node.value)])]
        if node.op is Op.CONSTANT and not np.isfinite(node.value):
            return [None]  # JSON has no NaN
        return [position[operand] for operand in node.operands] or [node.value]

    return [[node.op.name.lower(), *arguments(node)] for node in nodes]


def _is_portable(s: Surrogate) -> bool:
    def portable(part: Any) -> bool:
        core = unwrapped(part.expansion)[0]
        if isinstance(core, KernelSum):
            return isinstance(core.evaluator, Traced) and len(core.centres) <= _MOST_CENTRES
        return isinstance(core, LegendreSeries)

    return all(map(portable, s.fitted.response.parts))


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
