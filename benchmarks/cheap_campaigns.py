"""The expensive runs in which a campaign meets a tolerance, with a cheap model and without."""

from functools import partial

import numpy as np

import noiseless as nl

from .harness import figure
from .harness.benchmark import Benchmark, Group
from .harness.figure import Figure
from .multi_fidelity import STANDARD
from .scoring import rms

CHEAP_RUNS = 500


def measure(pair, tol, seeds):
    domain, found = nl.Box(pair.bounds), []
    x, new = domain.sobol(CHEAP_RUNS, seed=100), domain.sample(4000)
    campaign = partial(nl.approximate, lambda x: pair.high(*x), domain, tol, effort="low")
    for cheap in (None, nl.fit(x, pair.low(*x.T))):
        models = [campaign(cheap=cheap, seed=seed) for seed in seeds]
        found.append(np.median([s.report.runs if s.report.converged else np.inf for s in models]))
    true = pair.high(*new.T)
    return {
        "tol": tol,
        "alone": found[0],
        "runs": found[1],
        "share": found[1] / found[0] if np.isfinite(found).all() else np.nan,
        "over_tol": max(rms(s(new) - true) for s in models) / true.std() / tol,
    }


TOLERANCES = {"perdikaris1d": 1e-3, "hartmann3d": 3e-3, "park4d": 1e-4, "borehole8d": 1e-5}
CASES = {name: partial(measure, STANDARD[name], tol) for name, tol in TOLERANCES.items()}
BENCHMARK = Benchmark(
    {"pairs": Group(CASES)},
    {
        "tol": figure.setting("Tolerance", "{:.0e}"),
        "alone": figure.runs("Runs alone"),
        "runs": figure.runs("With the cheap model"),
        "share": Figure("Ratio", better="lower", factor=1.3),
        "over_tol": Figure("Its true error over the tolerance", factor=3),
    },
    smallest="perdikaris1d",
    seeds=range(1),
)
