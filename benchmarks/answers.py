"""Are the answers true on real simulators, from eight runs for each input?

Each question is put over the rows of the test table, as a list of all the cases that there are, so
the table holds its exact answer.
"""

from functools import partial

import numpy as np

import noiseless as nl

from . import few_runs
from .harness import figure
from .harness.benchmark import Benchmark, Group

LEVELS = 0.02, 0.1, 0.9, 0.98
CLAIMS = {
    "mean": "A mean, within its error",
    "variance": "A variance, within its error",
    "probability": "Bounds on a probability",
    "quantile": "Bounds on a quantile",
    "optimum": "The interval at an optimum",
}


def holds(low, high, *truths):
    """Whether the bounds reach any value from the least of the truths to the greatest."""
    return low <= max(truths) and min(truths) <= high


def verdicts(s, test, output):
    """For each kind of claim, the share that was true."""
    k, true, x = s.outputs.index(output), test[output].to_numpy(), test[list(s.inputs)]
    moments = s.moments(cases := nl.Cloud(x, exact=True))
    found = {
        "mean": [abs(np.ravel(moments.mean)[k] - true.mean()) <= np.ravel(moments.mean_error)[k]],
        "variance": [
            abs(np.ravel(moments.variance)[k] - true.var()) <= np.ravel(moments.variance_error)[k]
        ],
        "probability": [],
        "quantile": [],
        "optimum": [],
    }
    for level in LEVELS:
        # Any value between these two rows is that quantile.
        around = [np.quantile(true, level, method=each) for each in ("lower", "higher")]
        risk = s.probability(output, above=(threshold := np.mean(around)), domain=cases)
        quantile = s.quantile(level, output, domain=cases)
        share = np.mean(true > threshold)
        found["probability"].append(holds(risk.low - 1e-12, risk.high + 1e-12, share))
        found["quantile"].append(holds(quantile.low, quantile.high, *around))
    for search in s.minimize, s.maximize:
        best = search(output, domain=cases)
        row = np.all(x.to_numpy() == best.x, axis=1).argmax()
        found["optimum"].append(holds(*best.interval, true[row]))
    return {claim: np.mean(each) for claim, each in found.items()}


def measure(simulation):
    """From the first few rows, and from the last few."""
    (train, test), count, found = simulation.tables(), few_runs.rows(simulation), {}
    for end, runs in ("first", train[:count]), ("last", train[-count:]):
        s = nl.fit(runs[list(simulation.inputs)], runs[simulation.outputs])
        found |= {f"{each}, {end}": verdicts(s, test, each) for each in simulation.outputs}
    return found


def summary(fits):
    return {"count": len(fits)} | {f"all_{claim}": fits[claim].mean() for claim in CLAIMS}


def group(*names):
    return Group({name: partial(measure, few_runs.TABLES[name]) for name in names}, summary)


BENCHMARK = Benchmark(
    {
        # Few runs seldom touch the corner in which the amplifier saturates.
        "amplifier": group("amp"),
        "the other simulators": group(*(name for name in few_runs.TABLES if name != "amp")),
    },
    {
        "count": figure.setting("Fits"),
        **{claim: figure.share(title, "higher", 1) for claim, title in CLAIMS.items()},
        **{f"all_{claim}": figure.share(title, "higher") for claim, title in CLAIMS.items()},
    },
    smallest="ignition_h2",
)
