"""The error as the runs grow past the sizes at which the default fit changes its solver."""

from functools import partial

import noiseless as nl

from . import scoring
from .harness import figure
from .harness.benchmark import Benchmark, Group
from .harness.timing import timed
from .problems import ALL

SIZES = {"crease3d": (3000, 3300, 20_000, 100_000), "franke2d": (3000, 3300, 20_000)}


def measure(problem, n):
    (s, seconds), (new, true) = timed(nl.fit, *problem.runs(n)), problem.test_set(20_000)
    return {
        "error": scoring.relative_error(s(new), true),
        "estimate": s.report.error,
        "solver": s.report.solver.partition(":")[0],
        "fit_seconds": seconds,
    }


CASES = {f"{name} {n:,}": partial(measure, ALL[name], n) for name in SIZES for n in SIZES[name]}
BENCHMARK = Benchmark(
    {"growth": Group(CASES)},
    scoring.FIGURES | {"solver": figure.label("Solver")},
    smallest="franke2d 20,000",
)
