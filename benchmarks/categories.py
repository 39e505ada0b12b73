"""The default fit where some inputs are categories, whole numbers or angles."""

from functools import partial

import numpy as np
from scipy.stats import qmc

import noiseless as nl

from . import rivals, scoring
from .harness.benchmark import Benchmark, Group, at_least
from .harness.timing import timed
from .mixed_problems import OTHERS, PUBLISHED, UNSEEN


def measure(name, problem):
    dim = len(problem.inputs)
    runs = list(problem.columns(qmc.Halton(dim, seed=0).random(problem.runs), problem.skew))
    new = list(problem.columns(np.random.default_rng(1).random((4000, dim))))
    (domain, x), (_, points) = problem.named(runs), problem.named(new)
    s, seconds = timed(nl.fit, x, problem.function(*runs), domain=domain)
    ours = scoring.assessed(s, points, problem.function(*new), floor=1e-13)
    if name in PUBLISHED:
        ours |= scoring.against(*rivals.best("categories", name), ours["error"])
    return {"runs": problem.runs, **ours, "fit_seconds": seconds}


def group(problems, **targets):
    cases = {name: partial(measure, name, problem) for name, problem in problems.items()}
    return Group(cases, scoring.summary, scoring.HONEST | targets)


BENCHMARK = Benchmark(
    {
        "published": group(PUBLISHED, score=at_least(5), least_gain=at_least(0.7)),
        "further": group(OTHERS | UNSEEN),
    },
    scoring.FIGURES,
    smallest="branin_integer",
    is_quick=True,
)
