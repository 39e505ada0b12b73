"""What the page's explorer needs: predictions, intervals and the region, and what it may claim."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..compute.expression import Untraceable
from ..compute.threads import slices
from ..errors import AccuracyWarning, ignoring
from ..expansions.base import rms
from ..expansions.lowered import Inputs, Step, applied, of_point
from ..learning.notes.report import concentration
from ..model.error_bars import local_mean, lowered_mean
from ..model.measure import Measure
from ..model.posterior import DEVIATIONS_95
from ..region.scaling import Scaling
from ..surrogate import Surrogate, fit
from ..wording import counted, listed
from .fields import curves_of
from .packing import Package, is_affordable, is_portable, narrowed
from .sweeps import Sweeps

_CHECKED = 4  # points at which the page compares its own results with Python's
_STAND_IN_TOLERANCES = (1e-5, 1e-3)  # a thousandth of a plot's height is less than a pixel
_STAND_IN_RUNS = 500
_COMPARED = 512
_MOST_TABULATED = 2048  # points of an approximate interval's table
_MOST_ENTRIES = 2**18  # of that table, for all outputs


def explorer_data(
    s: Surrogate, columns: np.ndarray, sweeps: Sweeps | None = None
) -> tuple[dict[str, Any], list[str]]:
    """What the script needs for these outputs, and a warning for each part that is not exact."""
    x, package, caveats = Inputs(len(s.inputs)), Package(), []
    points = _points(s, _COMPARED)
    values, scale = _values(s, points, columns), s.fitted.deviations[list(columns)]
    model, gaps = s, np.zeros(len(columns))
    if not _is_portable(s):
        model, kind = _stand_in(s)
        gaps = rms(_values(model, points, columns) - values)
        caveats.append(
            f"The model is too large for a page, or of a kind that a browser cannot evaluate, so "
            f"the explorer shows a stand-in: {kind}. At {counted(len(points), 'point')} the two "
            f"differ by an RMS of {(gaps / scale).max():.1e} standard deviations, which the "
            f"intervals include. The rest of the page is of the model itself."
        )
    prediction = narrowed(model.fitted.response.lowered(x), columns)
    ends = _exact_interval(s, x, columns) if model is s else None
    is_exact = ends is not None
    if ends is None:
        table = _Reaches.of(s, columns, DEVIATIONS_95 * gaps)
        ends = table.interval(x, prediction)
        caveats.append(
            f"The intervals of this model are beyond a browser, so the explorer approximates "
            f"them from those at {counted(len(table.points), 'point')}, and gives none outside the "
            f"region of the runs. At nine in ten of {len(points):,} other points, their width is "
            f"within a factor of {table.misfit(s, points, columns):.1f} of what "
            f"noiseless predict gives{'' if model is s else ', widened for the stand-in'}."
        )
    checked = points[:_CHECKED]
    low, high = _interval(s, checked, columns)
    data = {
        "inputs": _inputs(s, sweeps or Sweeps.of(s)),
        "outputs": [s.outputs[k] for k in columns],
        "curves": _curves(s, columns),
        "least": package.array(values.min(axis=0)),
        "most": package.array(values.max(axis=0)),
        "scale": package.array(scale),
        "value": package.step(prediction),
        "low": package.step(ends[0]),
        "high": package.step(ends[1]),
        "exact": is_exact,
        "region": package.region(s.fitted.region().lowered()),
        "checks": [
            {"point": point.tolist(), "values": package.array(y), "widths": package.array(width)}
            for point, y, width in zip(
                checked, _values(model, checked, columns), high - low, strict=True
            )
        ],
    }
    return data | package.data, caveats


def _curves(s: Surrogate, columns: np.ndarray) -> list[dict[str, Any]]:
    """Each with the position of its first output among these columns."""
    return [
        {"name": curve.name, "caption": curve.caption, "log": curve.is_logarithmic}
        | {"first": int(np.searchsorted(columns, curve.columns[0]))}
        | {"values": curve.places[np.isin(curve.columns, columns)].tolist()}
        for curve in curves_of(s.fitted)
    ]


def _inputs(s: Surrogate, sweeps: Sweeps) -> list[dict[str, Any]]:
    return [
        {key: getattr(sweeps, key)[k].item() for key in ("low", "high", "log", "start")}
        | {"name": name, "levels": list(map(str, kind.levels)), "whole": kind.is_whole}
        | {"turn": kind.ends if kind.period else None, "sizes": sweeps.sizes(k)}
        | {"marks": sweeps.marks(k), "key": sweeps.key(k)}
        | {"moves": [(j, rate) for j, rate in enumerate(sweeps.moves[k]) if rate and j != k]}
        for k, (name, kind) in enumerate(zip(s.inputs, sweeps.kinds, strict=True))
    ]


def _exact_interval(s: Surrogate, x: Step, columns: np.ndarray) -> tuple[Step, Step] | None:
    try:
        low, high = (
            narrowed(end, columns) for end in s.fitted.response.lowered_interval(x, DEVIATIONS_95)
        )
    except Untraceable:
        return None
    return (low, high) if is_portable(low) and is_affordable(low) else None


@dataclass(frozen=True, eq=False)
class _Reaches:
    """The logarithms of how far intervals reach below and above the prediction, at some points."""

    scaling: Scaling
    points: np.ndarray  # scaled
    sides: np.ndarray  # (2, points, outputs)
    allowance: np.ndarray  # (outputs,): for a stand-in's own error

    @classmethod
    def of(cls, s: Surrogate, columns: np.ndarray, allowance: np.ndarray) -> Self:
        points = _points(s, min(_MOST_TABULATED, _MOST_ENTRIES // (2 * len(columns))), seed=2)
        reaches = np.hypot(_interval(s, points, columns) - _values(s, points, columns), allowance)
        scaling = Scaling.of(points, s.fitted.runs.kinds)
        return cls(scaling, scaling.unit(points), np.log(np.maximum(reaches, 1e-300)), allowance)

    def interval(self, x: Step, prediction: Step) -> tuple[Step, Step]:
        metric = np.ones(x.width)
        t = of_point(lambda x: self.scaling.spatial_formulas(x, metric, range(len(x))), x)
        below, above = (lowered_mean(t, self.scaling.spatial(self.points), a) for a in self.sides)
        return (
            applied(lambda y, reach: y - reach.exp(), prediction, below),
            applied(lambda y, reach: y + reach.exp(), prediction, above),
        )

    @np.errstate(all="ignore")  # an interval may have no width, or no end
    def misfit(self, s: Surrogate, points: np.ndarray, columns: np.ndarray) -> float:
        """The factor within which nine in ten widths are right, for the worst output."""
        low, high = _interval(s, points, columns)
        t = self.scaling.spatial(self.scaling.unit(points))
        logs = (local_mean(t, self.scaling.spatial(self.points), side) for side in self.sides)
        widths = np.hypot(high - low, 2 * self.allowance) + 2e-300
        gaps = np.abs(np.logaddexp(*logs) - np.log(widths))
        return float(np.exp(np.quantile(np.nan_to_num(gaps), 0.9, axis=0).max()))


def _is_portable(s: Surrogate) -> bool:
    try:
        return is_portable(s.fitted.response.lowered(Inputs(len(s.inputs))))
    except Untraceable:
        return False


def _stand_in(s: Surrogate) -> tuple[Surrogate, str]:
    for tol in _STAND_IN_TOLERANCES:
        if _is_portable(compressed := s.compress(tol)):
            return compressed, "the model compressed"
    points = np.unique(_points(s, _STAND_IN_RUNS, seed=1), axis=0)
    with ignoring(AccuracyWarning):
        refit = fit(points, s.coded(points), effort="low")
    return refit, f"a fit to the model's values at {counted(len(points), 'point')}"


def _points(s: Surrogate, most: int, seed: int = 0) -> np.ndarray:
    """Points where the sliders can go and the runs are not far, or failing that, runs."""
    measure = Measure.of(s.fitted).within_the_runs()
    rng = np.random.default_rng([seed, 1])  # with a design's own seed, the points would be its runs
    points = measure.points(4 * most, rng)
    inside = points if measure.given else points[~measure.region.outside(points)]
    runs = rng.permutation(measure.region.x)[:most]
    return np.vstack([inside, runs])[:most]


def own_where(s: Surrogate, column: int) -> str:
    """Where one output's error lies. The report says that of all the outputs that share a model."""
    points = _points(s, _COMPARED)
    widths = np.ptp(_interval(s, points, np.array([column])), axis=0)[:, 0]
    squares = np.nan_to_num(widths / (widths.max() or 1)) ** 2
    pairs = zip(s.inputs, s.fitted.runs.kinds, points[squares.argmax()], strict=True)
    place = listed((f"{name} = {kind.spelled(x)}" for name, kind, x in pairs), 12)
    return concentration(squares, s.report.error[column], lambda: place)


def _blocks(s: Surrogate, points: np.ndarray) -> list[np.ndarray]:
    """A field may have far more outputs than are wanted."""
    return [points[rows] for rows in slices(len(points), 1 + 2**22 // len(s.outputs))]


def _values(s: Surrogate, points: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.vstack([s.fitted.response.values(x)[:, columns] for x in _blocks(s, points)])


def _interval(s: Surrogate, points: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(2, points, columns)."""
    ends = (s.fitted.response.interval(x, DEVIATIONS_95) for x in _blocks(s, points))
    return np.hstack([np.array(each)[..., columns] for each in ends])
