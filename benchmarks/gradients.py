"""What gradients buy, against gradient-enhanced rivals or our own fit to the values alone."""

from functools import partial

import numpy as np

import noiseless as nl

from . import rivals, scoring
from .harness.benchmark import Benchmark, Group, at_least, at_most
from .harness.timing import timed
from .problems import ALL

RUNS = {
    "runge1d": 10,
    "franke2d": 20,
    "ishigami3d": 30,
    "hartmann6d": 60,
    "borehole8d": 40,
    "robot_arm8d": 60,
    "wing_weight10d": 50,
}
OTHER_RUNS = {
    "branin2d": 12,
    "pendulum3d": 30,
    "crease3d": 30,
    "van_der_pol3d": 20,
    "spill4d": 20,
    "ridge6d": 20,
    "piston7d": 30,
}
STENCIL = {1: 4 / 5, 2: -1 / 5, 3: 4 / 105, 4: -1 / 280}  # central differences of order eight


def gradients_of(problem, x):
    steps = np.diag(5e-4 * np.ptp(problem.bounds, axis=1))
    rises = [
        sum(
            w * (problem.function(x + k * h) - problem.function(x - k * h))
            for k, w in STENCIL.items()
        )
        for h in steps
    ]
    return np.transpose(rises) / steps.diagonal()


def measure(name, n):
    problem, case = ALL[name], f"{name} {n}"
    is_slow = name in ("pendulum3d", "van_der_pol3d")
    (x, y), (new, true) = problem.runs(n), problem.test_set(1000 if is_slow else 4000)
    s, seconds = timed(nl.fit, x, y, gradients=gradients_of(problem, x))
    if rivals.recorded("gradients", case):
        rival = rivals.best("gradients", case)
    else:
        rival = "values alone", scoring.relative_error(nl.fit(x, y)(new), true)
    ours = scoring.assessed(s, new, true) | {"fit_seconds": seconds}
    return ours | scoring.against(*rival, ours["error"])


def cases(runs):
    return {f"{name} {n}": partial(measure, name, n) for name, n in runs.items()}


TARGETS = scoring.HONEST | {"score": at_least(4), "least_gain": at_least(0.7)}
BENCHMARK = Benchmark(
    {
        "large": Group(cases({"wing_weight10d": 200}), targets={"fit_seconds": at_most(60)}),
        "against rivals": Group(cases(RUNS), scoring.summary, TARGETS),
        "against values alone": Group(cases(OTHER_RUNS), scoring.summary, scoring.HONEST),
    },
    scoring.FIGURES,
    smallest="runge1d 10",
)
