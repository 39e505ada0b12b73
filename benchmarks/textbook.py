"""The default fit on textbook functions at Halton points, against the best rival on each case."""

from functools import partial

import noiseless as nl

from . import rivals, scoring
from .harness import figure
from .harness.benchmark import Benchmark, Group
from .harness.timing import timed
from .problems import PROBLEMS, UNSEEN

SETS = {
    title: {f"{name} {n}": (problem, n) for name, problem in members.items() for n in problem.sizes}
    for title, members in {"first set": PROBLEMS, "second set": UNSEEN}.items()
}


def measure(case, problem, n):
    s, seconds = timed(nl.fit, *problem.runs(n))
    ours = scoring.assessed(s, *problem.test_set()) | {"fit_seconds": seconds}
    return ours | scoring.against(*rivals.best("textbook", case), ours["error"])


def summary(cases):
    return scoring.summary(cases) | {"within_5": sum(cases.ratio.between(1 / 5, 5))}


BENCHMARK = Benchmark(
    {
        title: Group({case: partial(measure, case, *each) for case, each in cases.items()}, summary)
        for title, cases in SETS.items()
    },
    scoring.FIGURES | {"within_5": figure.count("Estimate within 5 times", "higher")},
    smallest="runge1d 20",
    is_quick=True,
)
