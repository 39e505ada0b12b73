"""Curves with a row for each run and time, against the same curves with a row for each run.

Both fits are the default call. Errors are RMSE over the standard deviation of all the values, at
new runs. "Long / wide" compares the two at the table's own times. The estimate and the coverage are
of the long fit, at times drawn evenly on the scale of the table's, wherever the new curve exists.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import erfc
from scipy.stats import qmc
from timing import header, row

import noiseless as nl

NEW_RUNS = 200
TARGETS = "Targets: long / wide at most 1.2, estimate / error at least 0.33, coverage at least 0.8"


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
}
OTHERS = {
    "low-pass filter": Problem(low_pass, 3, 24, np.geomspace(10, 1e5, 36)),
    "quenched wall": Problem(quenched_wall, 3, 20, np.linspace(0, 2, 41)),
    "epidemic, own steps": Problem(
        lambda x, t: epidemic(x).sol(t)[1], 3, 20, np.linspace(0, 40, 41), lambda x: epidemic(x).t
    ),
    "shot, ends early": Problem(shot, 3, 24, np.linspace(0, 4.5, 41)),
}


def rms(values):
    return np.sqrt(np.nanmean(values**2))


def long_form(x, times, curves):
    """A row for each finite value, given each run's times and values."""
    points = np.column_stack([np.repeat(x, list(map(len, times)), axis=0), np.concatenate(times)])
    values = np.concatenate(curves)
    return points[np.isfinite(values)], values[np.isfinite(values)]


def trust(s, points, true):
    """The estimate over the error, and the coverage."""
    (low, high), known = s.interval(points), np.isfinite(true)
    ratio = rms(np.atleast_1d(s.report.absolute_error)) / rms(s(points) - true)
    return f"{ratio:.2f}", f"{np.mean(((low <= true) & (true <= high))[known]):.2f}"


def compare(name, wide, long, new, times, true, between):
    start = time.process_time()
    s = nl.fit(*long)
    seconds = time.process_time() - start
    points, values = long_form(new, [times] * len(new), true)
    errors = np.array([rms(s(points) - values), rms(nl.fit(*wide)(new) - true)])
    figures = (f"{error:.1e}" for error in errors / np.nanstd(true))
    kind = "curves" if "curves along" in s.report.accounts[0].model else "plain"
    ratio = f"{errors[0] / errors[1]:.2f}"
    row(name, len(long[1]), kind, *figures, ratio, *trust(s, *between), f"{seconds:.0f}")


def run(name, problem, seed):
    rng, times = np.random.default_rng(seed), problem.times
    x = qmc.LatinHypercube(problem.dim, seed=seed).random(problem.runs)
    own = [problem.own_times(point) if problem.own_times else times for point in x]
    long = long_form(x, own, list(map(problem.curve, x, own)))
    new = rng.random((NEW_RUNS, problem.dim))
    asked = np.interp(rng.random((NEW_RUNS, 10)), np.linspace(0, 1, len(times)), times)
    between = long_form(new, asked, list(map(problem.curve, new, asked)))
    compare(name, (x, problem.table(x)), long, new, times, problem.table(new), between)


def run_tables(paths, dim):
    """Wide tables of the same curves, to learn from and to test on."""
    train, test = (np.genfromtxt(path, delimiter=",", skip_header=1) for path in paths)
    (x, y), (new, true) = np.hsplit(train, [dim]), np.hsplit(test, [dim])
    times = np.arange(y.shape[1], dtype=float)
    long, between = long_form(x, [times] * len(x), y), long_form(new, [times] * len(new), true)
    compare("the tables given", (x, y), long, new, times, true, between)


def ending_early(seed):
    """100 runs in a wide table, three quarters of which lack up to a sixth of their curve."""
    rng, problem = np.random.default_rng(seed), Problem(oscillation, 3, 100, np.linspace(0, 3, 60))
    x, new = qmc.LatinHypercube(3, seed=seed).random(100), rng.random((NEW_RUNS, 3))
    whole, true = problem.table(x), problem.table(new)
    cut = np.where(np.arange(60) < rng.integers(50, 64, (100, 1)), whole, np.nan)
    print(f"\nCurves that end early: {np.isnan(cut).mean():.0%} of the cells are missing")
    header("Table", "Runs", "Early error", "Late error", "Estimate / error", "Coverage")
    for name, y in (("whole", whole), ("ending early", cut)):
        s = nl.fit(x, y)
        errors = (rms(part) / true.std() for part in np.hsplit(s(new) - true, [50]))
        row(name, s.report.runs, *(f"{error:.1e}" for error in errors), *trust(s, new, true))
    print("Target: the early error within 1.5 times that of the whole table")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*PROBLEMS, *OTHERS])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tables", nargs=2, metavar=("TRAIN", "TEST"), help="wide CSV files")
    parser.add_argument("--inputs", type=int, default=4, help="how many columns of those are")
    arguments = parser.parse_args()

    titles = "Long error", "Wide error", "Long / wide", "Estimate / error", "Coverage"
    header("Problem", "Rows", "Model", *titles, "CPU seconds")
    if arguments.tables:
        run_tables(arguments.tables, arguments.inputs)
    else:
        for name in arguments.only or PROBLEMS | OTHERS:
            run(name, (PROBLEMS | OTHERS)[name], arguments.seed)
    print(TARGETS)
    if not arguments.tables and not arguments.only:
        ending_early(arguments.seed)
