"""Failure probabilities of systems with several modes, and with correlated inputs."""

from functools import partial

import numpy as np

import noiseless as nl

from . import reliability, rivals
from .goal_problems import SYSTEMS
from .harness.benchmark import Benchmark, Group, at_least, at_most
from .harness.timing import timed


def measure(name, problem, seeds):
    domain = nl.Correlated(list(problem.inputs), problem.correlation)
    campaign = partial(nl.failure_probability, problem.g, domain, 0.05, problem.budget)
    found = (timed(campaign, when=problem.fails, seed=seed) for seed in seeds)
    risks, seconds = zip(*found, strict=True)
    figures = reliability.figures_of(risks, seconds, problem.p)
    for each in ("runs", "off_by"):
        (figures[f"rival_{each}"],) = rivals.recorded("systems", name, each).values()
    return figures | {"most_runs": np.max([risk.runs for risk in risks])}


CASES = {name: partial(measure, name, problem) for name, problem in SYSTEMS.items()}
TARGETS = {"off_by": at_most(0.05), "held": at_least(1), "stopped": at_least(1)}
BENCHMARK = Benchmark(
    {"systems": Group(CASES, targets=TARGETS)},
    reliability.BENCHMARK.figures,
    smallest="river4d",
    seeds=range(2),
)
