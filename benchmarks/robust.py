"""Designs under uncertainty, judged by their true mean and their true chances of failing."""

from functools import partial

import numpy as np

import noiseless as nl

from . import rivals
from .goal_problems import ROBUST
from .harness import figure
from .harness.benchmark import Benchmark, Group, at_most
from .harness.figure import Figure
from .harness.timing import timed


def measure(name, problem, seeds):
    margins = range(1, 1 + problem.g(np.ones(problem.d)).shape[1])
    campaign = partial(
        nl.minimize,
        lambda x: np.append(problem.f(x), problem.g(x)),
        [*problem.bounds, *problem.noise],
        problem.budget,
        objective=0,
        subject_to=dict.fromkeys(margins, (0, None)),
        noise=range(len(problem.bounds), problem.d),
        risk=problem.chance,
    )
    designs, seconds = zip(*(timed(campaign, seed=seed) for seed in seeds), strict=True)
    gaps, chances = np.transpose([problem.score(each.x) for each in designs])
    figures = {
        "budget": problem.budget,
        "runs": max(each.runs for each in designs),
        "gap": np.abs(gaps).max(),
        "stopped": np.mean([each.converged for each in designs]),
        "rival_runs": rivals.best("robust", name, "runs")[1],
        "run_seconds": sum(seconds) / sum(each.runs for each in designs),
    }
    return figures | ({"over_risk": chances.max()} if margins else {})


CASES = {name: partial(measure, name, problem) for name, problem in ROBUST.items()}
BENCHMARK = Benchmark(
    {"robust": Group(CASES, targets={"gap": at_most(0.005), "over_risk": at_most(1.1)})},
    {
        "budget": figure.setting("Budget"),
        "runs": figure.runs("Most runs"),
        "gap": Figure("Worst gap", "{:.2%}", "lower", 2, 0.002),
        "over_risk": Figure("Worst chance over that allowed", margin=0.1),
        "stopped": figure.share("Stopped by itself", "higher", 0),
        "rival_runs": figure.setting("Nested SLSQP: runs"),
        "run_seconds": figure.seconds("CPU-seconds a run", "{:.2f}"),
    },
    smallest="youn_choi4d",
    seeds=range(2),
)
