"""Campaigns for a front, by the share of the true front's volume that their runs miss."""

from functools import partial

import numpy as np

import noiseless as nl

from . import rivals
from .goal_problems import FRONTS
from .harness import figure
from .harness.benchmark import Benchmark, Group, at_most
from .harness.figure import Figure
from .harness.timing import timed
from .scoring import geometric_mean


def measure(name, problem, seeds):
    count = len(problem.reference)
    campaign = partial(
        nl.minimize,
        lambda x: np.append(problem.f(x), problem.g(x)),
        problem.bounds,
        problem.budget,
        objective=[*range(count)],
        subject_to=dict.fromkeys(range(count, count + problem.n_constraints), (None, 0)),
    )
    fronts, seconds = zip(*(timed(campaign, seed=seed) for seed in seeds), strict=True)
    gap = np.mean([problem.gap(each.value, problem.g(each.x)) for each in fronts])
    theirs = rivals.recorded("fronts", name, "gap")
    return {
        "budget": problem.budget,
        "gap": gap,
        "said": np.mean([each.gain for each in fronts]),
        "botorch": theirs["botorch_qlognehvi"],
        "nsga": theirs["pymoo_nsga2"],
        "over_botorch": gap / theirs["botorch_qlognehvi"],
        "run_seconds": sum(seconds) / sum(each.runs for each in fronts),
    }


def summary(cases):
    return {"mean_over_botorch": geometric_mean(cases.over_botorch)}


CASES = {name: partial(measure, name, problem) for name, problem in FRONTS.items()}
TARGETS = {"over_botorch": at_most(1.2), "mean_over_botorch": at_most(0.7)}
BENCHMARK = Benchmark(
    {"fronts": Group(CASES, summary, TARGETS)},
    {
        "budget": figure.setting("Budget"),
        "gap": Figure("Gap", "{:.1%}", "lower", 1.5),
        "said": Figure("Its own estimate", "{:.1%}", factor=1.5),
        "botorch": figure.setting("BoTorch's", "{:.1%}"),
        "nsga": figure.setting("NSGA-II's", "{:.0%}"),
        "over_botorch": Figure("Ours over BoTorch's", better="lower", factor=1.5),
        "mean_over_botorch": Figure("Our gap over BoTorch's", better="lower", factor=1.2),
        "run_seconds": figure.seconds("CPU-seconds a run", "{:.2f}"),
    },
    smallest="branin_currin2d",
    seeds=range(3),
)
