"""Fits the installed rivals again, and writes their errors into rivals.csv.

python -m benchmarks.rerun_rivals real --cases propane
python -m benchmarks.rerun_rivals textbook --rivals smt_krg egobox
"""

import argparse

import numpy as np

from . import few_runs, real, rivals, scoring, textbook
from .libraries import RIVALS
from .simulations import SIMULATIONS


def on_function(case, rival, problem, n):
    (x, y), (new, true), (low, high) = (
        problem.runs(n),
        problem.test_set(),
        np.transpose(problem.bounds),
    )
    predicted, _ = RIVALS[rival]((x - low) / (high - low), y)((new - low) / (high - low))
    yield case, rival, {"error": scoring.relative_error(predicted, true)}


def on_table(case, rival, simulation, rows):
    """A positive output is also fitted in its logarithm."""
    train, test = simulation.tables()
    u, new = simulation.in_unit_cube(train[:rows]), simulation.in_unit_cube(test)
    for output in simulation.outputs:
        y, true = train[output][:rows].to_numpy(), test[output].to_numpy()
        predictions = {rival: RIVALS[rival](u, y)(new)[0]}
        if (y > 0).all():
            predictions[f"{rival}_log"] = np.exp(RIVALS[rival](u, np.log(y))(new)[0])
        for name, predicted in predictions.items():
            missed = real.misses(predicted, true, real.spans_decades(y))
            yield f"{case} {output}", name, real.errors(*missed)


CASES = {
    "real": {name: (on_table, each, None) for name, each in SIMULATIONS.items()},
    "few_runs": {n: (on_table, each, few_runs.rows(each)) for n, each in few_runs.TABLES.items()},
    "textbook": {
        case: (on_function, *each)
        for cases in textbook.SETS.values()
        for case, each in cases.items()
    },
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmark", choices=CASES)
    parser.add_argument("--cases", nargs="+")
    parser.add_argument("--rivals", nargs="+", default=list(RIVALS), choices=list(RIVALS))
    arguments = parser.parse_args()
    cases = CASES[arguments.benchmark]
    for case in arguments.cases or cases:
        fit, *problem = cases[case]
        for rival in arguments.rivals:
            try:
                found = list(fit(case, rival, *problem))
            except Exception as error:  # a rival that fails keeps what was recorded for it
                print(f"{case}: {rival} failed: {error!r:.80}", flush=True)
                continue
            for row, name, figures in found:
                print(f"{row}: {name} {figures['error']:.2e}", flush=True)
                rivals.record(arguments.benchmark, row, name, figures)


if __name__ == "__main__":
    main()
