"""How many runs `minimize` takes beside other optimisers, and what choosing a run costs it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import cos, exp, pi, sin
from scipy import optimize

import noiseless as nl

from . import rivals
from .harness import figure
from .harness.benchmark import Benchmark, Group, at_most
from .harness.figure import Figure
from .harness.timing import timed
from .problems import PROBLEMS, UNIT, branin2d, hartmann3d, hartmann6d
from .scoring import geometric_mean


class Problem(NamedTuple):
    f: Callable  # gives the objective, and then constraints that must be at most zero
    bounds: list
    budget: int
    least: float


def camel(x, y):
    return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + 4 * (y**2 - 1) * y**2


def g24(x, y):
    return -x - y, y - 2 * x**2 * (x - 2) ** 2 - 2, y - 4 * (x - 1) ** 2 * (x - 3) ** 2


def vessel(shell, head, radius, length):
    cost = radius * (0.6224 * shell * length + 1.7781 * head * radius + 19.84 * shell**2)
    cost += 3.1661 * shell**2 * length
    volume = pi * radius**2 * length + 4 / 3 * pi * radius**3
    return cost, 0.0193 * radius - shell, 0.00954 * radius - head, 1 - volume / 1296000


def goldstein_price(x, y):
    first = 19 - 14 * (x + y) + 3 * (x + y) ** 2
    second = 18 - 16 * (2 * x - 3 * y) + 3 * (2 * x - 3 * y) ** 2
    return (1 + (x + y + 1) ** 2 * first) * (30 + (2 * x - 3 * y) ** 2 * second)


def ackley(*x):
    x = np.array(x)
    return 20 + np.e - 20 * exp(-0.2 * np.sqrt(np.mean(x**2))) - exp(np.mean(cos(2 * pi * x)))


def spring(wire, coil, turns):
    shear = (4 * coil - wire) * coil / (12566 * (coil - wire) * wire**3) + 1 / (5108 * wire**2)
    sag, surge = coil**3 * turns / (71785 * wire**4), 140.45 * wire / (coil**2 * turns)
    return 100 * (turns + 2) * coil * wire**2, 1 - sag, shear - 1, 1 - surge, coil + wire - 1.5


def g6(x, y):
    inner, outer = (x - 5) ** 2 + (y - 5) ** 2, (x - 6) ** 2 + (y - 5) ** 2
    return (x - 10) ** 3 + (y - 20) ** 3, 100 - inner, outer - 82.81


def gramacy(x, y):
    return x + y, 1.5 - x - 2 * y - sin(2 * pi * (x**2 - 2 * y)) / 2, x**2 + y**2 - 1.5


def styblinski_tang(*x):
    return sum(t**4 - 16 * t**2 + 5 * t for t in x) / 2


STANDARD = {
    "branin2d": Problem(branin2d, PROBLEMS["branin2d"].bounds, 50, 1.25 / pi),
    "camel2d": Problem(camel, [(-3, 3), (-2, 2)], 60, -1.031628453489877),
    "hartmann3d": Problem(hartmann3d, UNIT * 3, 60, -3.862779787332663),
    "rosenbrock4d": Problem(lambda *x: optimize.rosen(x), [(-2.048, 2.048)] * 4, 100, 0),
    "hartmann6d": Problem(hartmann6d, UNIT * 6, 150, -3.322368011415515),
    "g24": Problem(g24, [(0, 3), (0, 4)], 30, -5.50801327159536),
    "vessel4d": Problem(vessel, [(0.0625, 6.1875)] * 2 + [(10, 200)] * 2, 60, 5885.332773616),
}
OTHERS = {
    "goldstein_price": Problem(goldstein_price, [(-2, 2)] * 2, 80, 3),
    "ackley2d": Problem(ackley, [(-3, 5)] * 2, 80, 0),
    "styblinski3d": Problem(styblinski_tang, [(-5, 5)] * 3, 80, -3 * 39.16616570377142),
    "spring3d": Problem(spring, [(0.05, 0.2), (0.25, 1.3), (2, 15)], 80, 1.2665232788),
    "g6": Problem(g6, [(13, 100), (0, 100)], 40, -6961.81387558),
    "gramacy2d": Problem(gramacy, [(0, 1)] * 2, 50, 0.599788052),
}


def gaps(results, least):
    """After each run, how far the best that met its constraints lies above the optimum."""
    y = np.reshape(results, (len(results), -1))
    best = np.minimum.accumulate(np.where((y[:, 1:] <= 0).all(axis=1), y[:, 0], np.inf))
    return np.maximum(best - least, 0) / max(1, abs(least))


def runs_to(gap, history, budget):
    return int(np.argmax(history <= gap)) + 1 if history[-1] <= gap else budget


def campaign(problem, seed):
    """The default call's gap after each run, and its seconds for a run."""
    results = []

    def f(x):
        results.append(problem.f(*x))
        return results[-1]

    constraints = np.size(problem.f(*np.mean(problem.bounds, axis=1))) - 1
    options = {"constraints": constraints, "seed": seed}
    best, seconds = timed(nl.minimize, f, problem.bounds, problem.budget, **options)
    return gaps(results, problem.least), seconds / best.runs


def measure(name, problem, seeds):
    histories, seconds = zip(*(campaign(problem, seed) for seed in seeds), strict=True)
    figures = {
        "budget": problem.budget,
        "gap": np.median([history[-1] for history in histories]),
        "runs": np.median([runs_to(1e-3, history, problem.budget) for history in histories]),
        "run_seconds": np.mean(seconds),
    }
    if theirs := rivals.recorded("optima", name, "runs"):
        figures["egor_runs"] = theirs.pop("egobox_egor")
        figures["scipy_runs"] = min(theirs.values())
    return figures


def summary(cases):
    return {
        "over_egor": geometric_mean(cases.runs / cases.egor_runs),
        "over_best": geometric_mean(cases.runs / np.minimum(cases.egor_runs, cases.scipy_runs)),
    }


def overhead(seeds):
    """On a problem that is too rugged to end early, with a constraint."""
    problem = Problem(lambda *x: (ackley(*x), sum(x) + 1), [(-3, 5)] * 10, 200, 0)
    return {"budget": problem.budget, "run_seconds": campaign(problem, seeds[0])[1]}


def crashes(seeds, budget=50):
    """A bowl whose bottom lies off the centre of a disc in which the simulator crashes."""
    centre, radius, bottom = np.array([0.5, 0.5]), np.sqrt(0.28 / pi), np.array([0.6, 0.55])
    on_rim = (radius - np.linalg.norm(bottom - centre)) ** 2

    def one_campaign(seed):
        values = []

        def f(x):
            has_crashed = np.linalg.norm(x - centre) < radius
            values.append(np.nan if has_crashed else np.sum((x - bottom) ** 2))
            return values[-1]

        nl.minimize(f, UNIT * 2, budget, seed=seed)
        return np.nanmin(values) / on_rim - 1, np.isnan(values).mean()

    gap, failed = np.transpose([one_campaign(seed) for seed in seeds])
    figures = {"rim_gap": np.median(gap), "worst_rim_gap": gap.max(), "failed": failed.mean()}
    return {"budget": budget} | figures


def cases(problems):
    return {name: partial(measure, name, problem) for name, problem in problems.items()}


GAP = {"gap": at_most(1e-6)}
BENCHMARK = Benchmark(
    {
        "overhead": Group({"ackley10d": overhead}, targets={"run_seconds": at_most(1)}),
        "standard": Group(cases(STANDARD), summary, GAP | {"over_egor": at_most(0.8)}),
        "others": Group(cases(OTHERS), targets=GAP),
        "crashes": Group({"crashes": crashes}),
    },
    {
        "budget": figure.setting("Budget"),
        "gap": Figure("Final gap", "{:.0e}", "lower", 10, 1e-7),
        "runs": figure.runs("Runs to a gap of 1e-3"),
        "egor_runs": figure.setting("Egor's"),
        "scipy_runs": figure.setting("SciPy's"),
        "run_seconds": figure.seconds("CPU-seconds a run", "{:.2f}"),
        "over_egor": Figure("Our runs over Egor's", better="lower", factor=1.1),
        "over_best": Figure("Over those of the better rival", better="lower", factor=1.1),
        "rim_gap": Figure("Median gap", "{:.1%}", "lower", 2, 0.01),
        "worst_rim_gap": Figure("Worst gap", "{:.1%}", "lower", 2, 0.02),
        "failed": figure.share("Runs that failed", "lower", 0.08),
    },
    smallest="g24",
    seeds=range(3),
)
