"""The default fit on the first eight runs for each input of real simulators' tables."""

from functools import partial

from . import real
from .harness.benchmark import Benchmark, Group
from .simulations import SETS

# These two have no more than eight runs for each input to begin with.
_ALREADY_FEW = "frame", "comfort"
TABLES = {
    name: simulation
    for name, simulation in (SETS["first set"] | SETS["third set"]).items()
    if name not in _ALREADY_FEW
}


def rows(simulation):
    return max(20, 8 * len(simulation.inputs))


CASES = {name: partial(real.measure, each, rows(each), "few_runs") for name, each in TABLES.items()}
BENCHMARK = Benchmark(
    {"few runs": Group(CASES, real.summary)}, real.FIGURES, smallest="ignition_h2", is_quick=True
)
