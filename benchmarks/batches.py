"""Optima by ask and tell, eight runs at a time, with only the journal kept between batches."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import noiseless as nl

from . import optima, rivals
from .harness import figure
from .harness.benchmark import Benchmark, Group, at_least
from .harness.figure import Figure
from .scoring import geometric_mean

MOST_GAIN = 100


def gap_of(problem, seed):
    limits = dict.fromkeys(
        range(1, np.size(problem.f(*np.mean(problem.bounds, axis=1)))), (None, 0)
    )
    with TemporaryDirectory() as folder:
        options = {"max_runs": problem.budget, "journal": Path(folder, "journal"), "seed": seed}
        campaign = partial(nl.Campaign, problem.bounds, minimize=0, subject_to=limits, **options)
        results = []
        while len(x := campaign().ask(8)):
            campaign().tell(x, y := [problem.f(*point) for point in x])
            results += y
    return optima.gaps(results, problem.least)[-1]


def measure(name, seeds):
    problem, theirs = optima.STANDARD[name], rivals.best("batches", name, "gap")[1]
    gaps = [gap_of(problem, seed) for seed in seeds]
    return {
        "budget": problem.budget,
        "gap": np.median(gaps),
        "worst_gap": max(gaps),
        "botorch": theirs,
        "gain": theirs / max(np.median(gaps), theirs / MOST_GAIN),
    }


def summary(cases):
    return {"score": geometric_mean(cases.gain)}


NAMES = "branin2d", "g24", "hartmann3d", "hartmann6d", "vessel4d"
CASES = {name: partial(measure, name) for name in NAMES}
BENCHMARK = Benchmark(
    {"batches": Group(CASES, summary, {"gain": at_least(1), "score": at_least(10)})},
    {
        "budget": figure.setting("Budget"),
        "gap": Figure("Median gap", "{:.0e}", "lower", 30, 1e-6),
        "worst_gap": Figure("Worst gap", "{:.0e}", "lower", 30, 1e-6),
        "botorch": figure.setting("BoTorch's", "{:.0e}"),
        "gain": Figure("Gain", "{:.3g}", "higher", 5),
        "score": Figure("Score", "{:.3g}", "higher", 2),
    },
    smallest="g24",
    seeds=range(3),
)
