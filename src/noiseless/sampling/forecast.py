"""How many runs a tolerance needs, extrapolated from how the error has fallen so far.

Kernel methods converge like n^-b on a function of finite smoothness, and like exp(-b n^(1/d)) on
an analytic one. A short curve cannot tell these apart, so the range spans both.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import number
from ..errors import InputError
from ..expansions.base import rms
from ..model.fitted import Fitted
from ..runs.runs import MOST_RUNS, Runs
from ..runs.settings import Settings
from ..wording import counted

_FEWEST = 3  # points of the curve
_UNRESOLVED = 0.3  # above this error the fit has yet to find the function, and has no rate
_FLAT = 0.2  # an error that falls more slowly than n to minus this has stopped
_LEAST_SCATTER = 0.25  # of log error about its trend; a few points can agree by chance
_SPREAD = 1.3  # standard errors on each side of a trend; empirical, for a range that holds 4 in 5
_STEPS = 1.4 ** -np.arange(5.0)[::-1]  # the shares of the runs to which a curve's fits are made
_AGREEING = 3  # successive forecasts that must agree before a growing curve shows one
_AGREEMENT = 1.5  # the factor within which they must
_HORIZON = 4.0  # times the runs made; beyond it, a slight change of rate moves a forecast far


@dataclass(frozen=True)
class Trend:
    """log error = level - rate * progress(n / anchor), where progress is zero at 1."""

    anchor: float
    level: float
    rate: float  # the slope against log n, at the anchor
    power: float  # 0 for algebraic convergence, else that of n in the exponent

    def error(self, runs: np.ndarray) -> np.ndarray:
        return np.exp(self.level - self.rate * _progress(runs / self.anchor, self.power))

    def runs(self, error: float) -> float:
        needed = max(self.level - np.log(error), 0.0)
        if self.rate <= 0:
            return np.inf if needed else self.anchor
        steps = needed / self.rate
        growth = np.log1p(self.power * steps) / self.power if self.power else steps
        return float(self.anchor * np.exp(growth)) if growth < 50 else np.inf


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """An estimate of the runs, counting those already made, at which the error reaches `tol`.

    `low`, `likely` and `high` are infinite where no number of runs is expected to do.
    """

    tol: float
    runs: np.ndarray  # the observed curve: numbers of runs, rising
    errors: np.ndarray  # and the estimated error at each, of the worst output
    low: float = np.inf
    likely: float = np.inf
    high: float = np.inf
    reason: str = ""  # why there is no range, if there is none
    trends: tuple[Trend, ...] = ()
    relative: bool = False  # whether errors are those of ln(prediction / truth)

    @property
    def reachable(self) -> bool | None:
        """None if it is too early to tell."""
        return None if np.isnan(self.low) else bool(np.isfinite(self.low))

    def error_range(self, runs: Any) -> tuple[np.ndarray, np.ndarray]:
        """The extrapolated (low, high) errors at these numbers of runs; NaN without a trend."""
        runs = np.asarray(runs, float)
        errors = [trend.error(runs) for trend in self.trends] or [np.full(runs.shape, np.nan)]
        return np.min(errors, axis=0), np.max(errors, axis=0)

    def __str__(self) -> str:
        tol = f"{self.tol:.1e}" if float(f"{self.tol:.1e}") == self.tol else f"{self.tol:.2e}"
        goal = f"{'A relative' if self.relative else 'An'} error of {tol}"
        if self.reachable is None:
            return f"No forecast yet: {self.reason}."
        if not self.reachable:
            return f"{goal} is out of reach: {self.reason}."
        if self.high <= self.runs[-1]:
            return f"{goal} is met, by the estimate for {counted(int(self.runs[-1]), 'run')}."
        made = self.runs[-1]
        words = f"{goal} is estimated to need {self._span(made)} more runs, {self._span(0)} in all"
        if self.low < self.high and np.isfinite(self.likely):
            return f"{words}; most likely about {max(self.likely - made, 0):,.0f} more."
        return f"{words}."

    def _span(self, made: float) -> str:
        low, high = (f"{max(end - made, 0):,.0f}" for end in (self.low, self.high))
        if np.isinf(self.high):
            return f"at least {low}"
        return low if low == high else f"{low} to {high}"

    __repr__ = __str__


def extrapolate(
    runs: Any, errors: Any, tol: float, dim: int, floor: float = 0.0, cause: str = ""
) -> Forecast:
    """The forecast from a curve. `floor` is an error that cannot be passed, for this `cause`."""
    runs, errors = np.asarray(runs, float), np.asarray(errors, float)
    if len(runs) and errors[-1] <= tol:
        return Forecast(tol, runs, errors, runs[-1], runs[-1], runs[-1])
    if tol < floor:
        return Forecast(tol, runs, errors, reason=f"{cause} sets a floor near {floor:.0e}")
    recent = np.isfinite(errors) & (errors > 0) & (runs >= runs.max(initial=0) / 4.5)
    if len(np.unique(runs[recent])) < _FEWEST or errors[recent].min() > _UNRESOLVED:
        reason = "the runs are too few to show how the error falls"
        return Forecast(tol, runs, errors, np.nan, np.nan, np.nan, reason)

    n, logs = runs[recent], np.log(errors[recent])
    powers = 0, 0.5 / dim, 1 / max(dim / 2, 1)  # at best, only half of the inputs matter
    slow, middle, fast = (_trends(n, logs, power) for power in powers)
    trends = (*slow, *middle, *fast)
    needs = np.array([trend.runs(tol) for trend in (middle[1], *trends)])
    needs = np.where(needs > MOST_RUNS, np.inf, np.maximum(np.ceil(needs), runs[-1] + 1))
    if np.isinf(needs[0]) and slow[1].rate < _FLAT and n[-1] > 2 * n[0]:
        reason = f"the error has stayed near {errors[-1]:.0e} since {counted(int(n[0]), 'run')}"
    elif np.isinf(needs.min()):
        reason = f"at its present rate the error would need over {MOST_RUNS:,} runs"
    else:
        return Forecast(tol, runs, errors, needs.min(), needs[0], needs.max(), "", trends)
    return Forecast(tol, runs, errors, reason=reason, trends=trends)


def steady(
    runs: np.ndarray, errors: np.ndarray, tol: float, dim: int, floor: float = 0.0, cause: str = ""
) -> Forecast:
    """As `extrapolate`, for a curve that is watched as it grows: withheld unless it has settled."""
    latest = extrapolate(runs, errors, tol, dim, floor, cause)
    if not latest.trends:  # it extrapolates nothing
        return latest
    ends = range(len(runs) - _AGREEING + 1, len(runs))
    earlier = [extrapolate(runs[:end], errors[:end], tol, dim) for end in ends]
    likely = np.array([each.likely for each in (*earlier, latest)])
    if latest.likely > _HORIZON * runs[-1]:
        reason = "at its present rate, the error is too far from the tolerance to extrapolate"
    elif not likely.max() <= _AGREEMENT * likely.min():  # also if one is NaN
        reason = "the error has yet to fall at a steady rate"
    else:
        high = latest.high if latest.high <= _HORIZON * latest.likely else np.inf
        return replace(latest, high=high)
    return Forecast(tol, latest.runs, latest.errors, np.nan, np.nan, np.nan, reason)


def forecast(fitted: Fitted, tol: float, fit: Callable[[Runs, Settings], Fitted]) -> Forecast:
    """From fits to nested subsets of the runs."""
    tol, rows = number(tol, "tol"), _nested_order(fitted)
    dim, fits = max(len(fitted.response.active), 1), {len(rows): fitted}
    for size in np.round(_STEPS[:-1] * len(rows)).astype(int).tolist():
        if size >= dim + 3 and size not in fits:
            # Some output may have no usable run among so few.
            with suppress(InputError):
                fits[size] = fit(*_subset(fitted, rows[:size]))
    sizes = sorted(fits)
    errors = np.array([np.max(fits[size].report.error) for size in sizes])
    return extrapolate(sizes, errors, tol, dim, *_floor([fits[size] for size in sizes], errors))


def rounding_floor(y: np.ndarray) -> float:
    """The relative error that storing the worst of these columns in float64 leaves."""
    varied = y[:, np.ptp(y, axis=0) > 0]
    return float(np.max(2.0**-54 * rms(varied) / rms(varied - varied.mean(axis=0)), initial=0))


def _floor(fits: list[Fitted], errors: np.ndarray) -> tuple[float, str]:
    """Scatter is a floor if it is most of the error, and twice the runs did not halve that."""
    last = fits[-1]
    scatter = np.atleast_1d(last.report.residual)[np.argmax(last.report.error)]
    if len(fits) >= _FEWEST and errors[-3] / 2 < errors[-1] < min(3 * scatter, _UNRESOLVED / 10):
        return scatter, "scatter in the outputs, which the model cannot follow,"
    y = last.runs.y[last.used & ~last.left_out]
    return rounding_floor(y) if len(y) else 0.0, "the rounding of float64"


def _subset(fitted: Fitted, rows: np.ndarray) -> tuple[Runs, Settings]:
    runs, settings = fitted.runs, fitted.settings
    if np.size(settings.density) > 1:
        settings = replace(settings, density=settings.density[rows])
    return runs.only(rows), settings


def _nested_order(fitted: Fitted) -> np.ndarray:
    """The runs as given if the first are spread as all are, as in a sequence; else shuffled."""
    rows = np.flatnonzero(fitted.used)
    x = fitted.runs.x[rows][:, fitted.response.active]
    below = x < np.median(x, axis=0)
    if np.abs(below[: 1 + len(x) // 4].mean(axis=0) - below.mean(axis=0)).max(initial=0) < 0.3:
        return rows
    return np.random.default_rng(fitted.settings.seed).permutation(rows)


def _progress(growth: np.ndarray, power: float) -> np.ndarray:
    return np.expm1(power * np.log(growth)) / power if power else np.log(growth)


def _trends(runs: np.ndarray, logs: np.ndarray, power: float) -> tuple[Trend, Trend, Trend]:
    """The least-squares trend between a hopeful and a wary one. Later points weigh more."""
    weights = np.sqrt(runs / runs.mean())
    matrix = np.column_stack([np.ones(len(runs)), -_progress(runs / runs[-1], power)])
    inverse = np.linalg.pinv(matrix * weights[:, None])
    level, rate = inverse @ (logs * weights)
    misfit = np.linalg.norm((matrix @ [level, rate] - logs) * weights) / np.sqrt(len(runs) - 2)
    lift, tilt = _SPREAD * max(misfit, _LEAST_SCATTER) * np.linalg.norm(inverse, axis=1)
    hopeful, fitted, wary = (
        Trend(runs[-1], level + side * lift, rate - side * tilt, power) for side in (-1, 0, 1)
    )
    return hopeful, fitted, wary
