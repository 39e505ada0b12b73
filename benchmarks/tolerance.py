"""Does `approximate` keep its promise, at what cost, and does it notice a simulator's scatter?"""

from functools import partial

import numpy as np

import noiseless as nl

from .harness import figure
from .harness.benchmark import Benchmark, Group, at_least, at_most
from .harness.figure import Figure
from .harness.timing import timed
from .problems import ALL
from .scoring import relative_error

STANDARD = {  # the tolerance, and the most runs that it should take
    "runge1d": (1e-12, 150),
    "branin2d": (1e-10, 150),
    "franke2d": (1e-5, 450),
    "otl_circuit6d": (1e-4, 280),
    "borehole8d": (1e-4, 350),
}
OTHERS = {
    "genz_kink2d": 1e-2,
    "ishigami3d": 1e-6,
    "pendulum3d": 1e-3,
    "hartmann6d": 0.3,
    "piston7d": 3e-3,
    "robot_arm8d": 0.3,
    "wing_weight10d": 3e-4,
    "ridge6d": 1e-3,
    "crease3d": 4e-2,
    "few_active20d": 1e-3,
    "van_der_pol3d": 1e-3,
    "spill4d": 1e-3,
    "rounded2d": 3e-4,
}
SCATTER = {"runge1d": 1e-8, "branin2d": 1e-6, "otl_circuit6d": 1e-3}  # of the standard deviation


def campaigns(name, tol, seeds):
    problem, (new, true), rows = ALL[name], ALL[name].test_set(2000), []
    for seed in seeds:
        s, seconds = timed(nl.approximate, problem.function, problem.bounds, tol, seed=seed)
        runs = s.report.runs
        rows.append([runs, s.report.converged, relative_error(s(new), true), seconds / runs])
    runs, converged, errors, seconds = np.transpose(rows)
    return {
        "tol": tol,
        "fewest_runs": runs.min(),
        "most_runs": runs.max(),
        "converged": converged.mean(),
        "error_over_tol": errors.max() / tol,
        "run_seconds": seconds.mean(),
    }


def standard(name, tol, allowed, seeds):
    figures = campaigns(name, tol, seeds)
    return figures | {"runs_over_target": figures["most_runs"] / allowed}


def other(name, tol, seeds):
    """There are many of these, so each gets one seed."""
    return campaigns(name, tol, seeds[:1])


def summary(cases):
    return {
        "count": len(cases),
        "converged": cases.converged.mean(),
        "error_over_tol": cases.error_over_tol.max(),
    }


def scattered(name, size, seeds):
    """Outputs with scatter of a known size, and a tolerance far below it."""
    problem = ALL[name]
    amplitude = np.sqrt(2) * size * problem.test_set(2000)[1].std()

    def f(point):
        return problem.function(point) + amplitude * np.sin(1e9 * np.sum(point))

    reports = [nl.approximate(f, problem.bounds, 1e-13, seed=seed).report for seed in seeds]
    return {
        "scatter": size,
        "recognised": np.mean(["error floor" in report.notes[0] for report in reports]),
        "most_runs": max(report.runs for report in reports),
    }


PROMISE = {"error_over_tol": at_most(1), "runs_over_target": at_most(1)}
BENCHMARK = Benchmark(
    {
        "standard": Group(
            {name: partial(standard, name, *each) for name, each in STANDARD.items()},
            summary,
            PROMISE,
        ),
        "others": Group(
            {name: partial(other, name, tol) for name, tol in OTHERS.items()}, summary, PROMISE
        ),
        "scatter": Group(
            {f"{name} with scatter": partial(scattered, name, SCATTER[name]) for name in SCATTER},
            targets={"recognised": at_least(1)},
        ),
    },
    {
        "tol": figure.setting("Tolerance", "{:.0e}"),
        "fewest_runs": figure.runs("Fewest runs"),
        "most_runs": figure.runs("Most runs"),
        "runs_over_target": Figure("Runs over their target", better="lower", factor=1.3),
        "converged": figure.share("Converged", "higher", 0),
        "error_over_tol": Figure("Worst error / tolerance", better="lower", margin=0.3),
        "run_seconds": figure.seconds("CPU-seconds a run", "{:.2f}"),
        "count": figure.setting("Problems"),
        "scatter": figure.setting("Scatter", "{:.0e}"),
        "recognised": figure.share("Recognised", "higher", 0),
    },
    smallest="branin2d",
    seeds=range(3),
)
