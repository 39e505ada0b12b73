"""How often `noiseless fit` tells the inputs of a table from its results, without being told.

Each table of a real simulator is tried with no options, and with each one of its results as the
only --outputs. Nothing is fitted, which no public function allows, so this calls the table reader.
"""

from functools import partial

import noiseless as nl
from noiseless.tables.formats import read_table
from noiseless.tables.runs import select_runs

from .harness import figure
from .harness.benchmark import Benchmark, Group
from .simulations import SIMULATIONS

VERDICTS = "right", "stopped", "wrong"


def verdict(table, inputs, outputs):
    try:
        return "right" if set(select_runs(table, outputs=outputs).inputs) == {*inputs} else "wrong"
    except nl.InputError:
        return "stopped"


def measure(simulation, options):
    table = read_table(simulation.path("train"))
    verdicts = [verdict(table, simulation.inputs, outputs) for outputs in options]
    return {each: verdicts.count(each) for each in VERDICTS}


def summary(tables):
    return dict(tables.sum())


UNAIDED = {name: partial(measure, each, [[]]) for name, each in SIMULATIONS.items()}
AIDED = {
    f"{name} --outputs": partial(measure, each, [[output] for output in each.outputs])
    for name, each in SIMULATIONS.items()
}
BENCHMARK = Benchmark(
    {"no options": Group(UNAIDED, summary), "one result named": Group(AIDED, summary)},
    {
        "right": figure.count("Right", "higher", 0),
        "stopped": figure.count("Stopped to ask", "lower", 0),
        "wrong": figure.count("Wrong", "lower", 0),
    },
    smallest="co2",
    is_quick=True,
)
