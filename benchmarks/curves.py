"""Curves with a row for each run and time, against the same curves with a row for each run.

Both fits are the default call. Errors are RMSE over the standard deviation of all the values, at
new runs. "Long / wide" compares the two at the table's own times. The estimate and the coverage are
of the long fit, at times drawn evenly on the scale of the table's, wherever the new curve exists.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import erfc
from scipy.stats import qmc

import noiseless as nl

from . import scoring
from .harness import figure
from .harness.benchmark import Benchmark, Group, at_least, at_most
from .harness.figure import Figure
from .harness.timing import timed

NEW_RUNS = 200


@dataclass(frozen=True)
class Problem:
    curve: Callable  # of one point of the unit cube and some times; NaN once it has ended
    dim: int
    runs: int
    times: np.ndarray
    own_times: Callable | None = None  # those of one run, if they differ

    def table(self, x):
        return np.array([self.curve(point, self.times) for point in x])


def oscillation(x, t):
    return np.exp(-x[0] * t) * np.cos((1 + 2 * x[1]) * t + x[2])


def rise(x, t):
    return (1 + x[0]) * (1 - np.exp(-(0.5 + 2 * x[1]) * t)) + 0.3 * x[2] * t / (1 + t)


def low_pass(x, frequency):
    """The gain of a second-order filter with one more pole."""
    s = 1j * frequency / 10 ** (2.8 + 0.4 * x[0])
    return np.abs((1 + x[2]) / (1 + (0.7 + x[1]) * s + s**2) / (1 + s / 30))


def quenched_wall(x, t):
    """The temperature at some depth of a wall that is heated, and from t = 1.03 cooled."""

    def step(t):
        return erfc((0.05 + 0.3 * x[0]) / np.sqrt((0.5 + x[1]) * np.maximum(t, 1e-12)))

    return 300 + (200 + 100 * x[2]) * (step(t) - step(t - 1.03))


def epidemic(x):
    """Kermack and McKendrick's model, with the steps that the solver chooses."""

    def rates(t, state):
        infections = (0.4 + 0.3 * x[0]) * state[0] * state[1]
        return -infections, infections - (0.1 + 0.1 * x[1]) * state[1]

    start = 0.02 + 0.05 * x[2]
    return solve_ivp(rates, (0, 40), (1 - start, start), rtol=1e-8, atol=1e-10, dense_output=True)


def shot(x, t):
    """The height of a projectile under linear drag, until it lands."""
    drag, speed = 0.05 + 0.4 * x[0], (25 + 5 * x[1]) * np.sin(0.8 + 0.4 * x[2])
    height = (speed + 9.81 / drag) * -np.expm1(-drag * t) / drag - 9.81 * t / drag
    return np.where(height >= 0, height, np.nan)


PROBLEMS = {
    "oscillation": Problem(oscillation, 3, 20, np.linspace(0, 3, 25)),
    "rise": Problem(rise, 3, 20, np.linspace(0, 3, 25)),
    "low-pass filter": Problem(low_pass, 3, 24, np.geomspace(10, 1e5, 36)),
    "quenched wall": Problem(quenched_wall, 3, 20, np.linspace(0, 2, 41)),
    "epidemic, own steps": Problem(
        lambda x, t: epidemic(x).sol(t)[1], 3, 20, np.linspace(0, 40, 41), lambda x: epidemic(x).t
    ),
    "shot, ends early": Problem(shot, 3, 24, np.linspace(0, 4.5, 41)),
}


def long_form(x, times, curves):
    """A row for each finite value, given each run's times and values."""
    points = np.column_stack([np.repeat(x, list(map(len, times)), axis=0), np.concatenate(times)])
    values = np.concatenate(curves)
    return points[np.isfinite(values)], values[np.isfinite(values)]


def trust(s, points, true):
    return {
        "ratio": scoring.rms(s.report.absolute_error) / scoring.rms(s(points) - true),
        "coverage": scoring.coverage(s.interval(points), true),
    }


def layouts(problem):
    rng, times = np.random.default_rng(0), problem.times
    x = qmc.LatinHypercube(problem.dim, seed=0).random(problem.runs)
    own = [problem.own_times(point) if problem.own_times else times for point in x]
    long, seconds = timed(nl.fit, *long_form(x, own, list(map(problem.curve, x, own))))
    wide = nl.fit(x, problem.table(x))

    new = rng.random((NEW_RUNS, problem.dim))
    true = problem.table(new)
    points, values = long_form(new, [times] * NEW_RUNS, true)
    long_error = scoring.relative_error(long(points), values)
    wide_error = np.sqrt(np.nanmean((wide(new) - true) ** 2)) / values.std()
    asked = np.interp(rng.random((NEW_RUNS, 10)), np.linspace(0, 1, len(times)), times)
    between = long_form(new, asked, list(map(problem.curve, new, asked)))
    figures = {"error": long_error, "long_over_wide": long_error / wide_error}
    return figures | trust(long, *between) | {"fit_seconds": seconds}


def missing_ends():
    """100 runs in a wide table, three quarters of which lack up to a sixth of their curve."""
    rng, problem = np.random.default_rng(0), Problem(oscillation, 3, 100, np.linspace(0, 3, 60))
    x, new = qmc.LatinHypercube(3, seed=0).random(100), rng.random((NEW_RUNS, 3))
    whole, true = problem.table(x), problem.table(new)
    cut = np.where(np.arange(60) < rng.integers(50, 64, (100, 1)), whole, np.nan)
    s = nl.fit(x, cut)
    ours, ideal = (scoring.rms((each(new) - true)[:, :50]) for each in (s, nl.fit(x, whole)))
    return {"missing": np.isnan(cut).mean(), "cut_over_whole": ours / ideal} | trust(s, new, true)


TARGETS = {
    "long_over_wide": at_most(1.2),
    "cut_over_whole": at_most(1.5),
    "ratio": at_least(1 / 3),
    "coverage": at_least(0.8),
}
LAYOUTS = {name: partial(layouts, problem) for name, problem in PROBLEMS.items()}
BENCHMARK = Benchmark(
    {
        "layouts": Group(LAYOUTS, targets=TARGETS),
        "missing ends": Group({"oscillation, cut short": missing_ends}, targets=TARGETS),
    },
    scoring.FIGURES
    | {
        "long_over_wide": Figure("Error, long / wide", better="lower", factor=1.5),
        "missing": figure.setting("Cells missing", "{:.0%}"),
        "cut_over_whole": Figure("Early error, cut / whole", better="lower", factor=1.3),
    },
    smallest="rise",
)
