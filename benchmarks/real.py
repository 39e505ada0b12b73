"""The default fit on runs of real simulators, against the best rival on each output."""

from functools import partial

import numpy as np

import noiseless as nl

from . import rivals, scoring
from .harness.benchmark import Benchmark, Group
from .harness.figure import Figure, label, setting
from .harness.timing import timed
from .simulations import SETS

LEAST_GAIN = 0.1  # so that one output cannot sink a score

FIGURES = scoring.FIGURES | {
    "count": setting("Outputs"),
    "scale": label("Scale"),
    "median": Figure("Median error", "{:.1e}", "lower", 1.5),
    "typical_gain": Figure("Typical gain", "{:.3g}", "higher", 1.5),
    "typical_score": Figure("Typical score", better="higher", factor=1.07),
}


def spans_decades(y):
    """Such an output is judged in its logarithm, which is what its user reads."""
    return y.min() > 0 and y.max() > 100 * y.min()


def misses(predicted, true, in_logarithm):
    """The misses, and the standard deviation against which they are measured."""
    if not in_logarithm:
        return predicted - true, true.std()
    # A prediction of the wrong sign has no logarithm, and spoils the whole output.
    missed = np.log(predicted / true) if (predicted > 0).all() else np.full(len(true), np.inf)
    return missed, np.log(true).std()


def errors(missed, spread):
    return {"error": scoring.rms(missed) / spread, "median": np.median(np.abs(missed)) / spread}


def gain(theirs, ours):
    return np.clip(theirs / max(ours, 1e-300), LEAST_GAIN, scoring.MOST_GAIN)


def measure(simulation, rows=None, benchmark="real"):
    """Each output's figures, from one fit to the first so many rows."""
    (train, test), inputs = simulation.tables(), list(simulation.inputs)
    train = train[:rows]
    s, seconds = timed(nl.fit, train[inputs], train[simulation.outputs])
    predicted, low, high = (
        np.reshape(np.asarray(each), (len(test), -1)).T
        for each in (s(test[inputs]), *s.interval(test[inputs]))
    )
    found = {}
    for k, output in enumerate(simulation.outputs):
        case, true = f"{simulation.name} {output}", test[output].to_numpy()
        in_logarithm = spans_decades(train[output])
        missed, spread = misses(predicted[k], true, in_logarithm)
        estimates = s.report.relative_error if in_logarithm else s.report.absolute_error
        ours, (rival, theirs) = errors(missed, spread), rivals.best(benchmark, case)
        found[output] = {
            "scale": "log" if in_logarithm else "plain",
            "runs": len(train),
            **ours,
            "rival": rival,
            "gain": gain(theirs, ours["error"]),
            "ratio": np.ravel(estimates)[k] / scoring.rms(missed),
            "coverage": scoring.coverage((low[k], high[k]), true),
            "fit_seconds": seconds / len(simulation.outputs),
        }
        if medians := rivals.recorded(benchmark, case, "median"):
            found[output]["typical_gain"] = gain(min(medians.values()), ours["median"])
    return found


def summary(outputs):
    figures = scoring.summary(outputs)
    if "typical_gain" in outputs and outputs.typical_gain.notna().all():
        figures["typical_score"] = scoring.geometric_mean(outputs.typical_gain)
    return figures


BENCHMARK = Benchmark(
    {
        title: Group({name: partial(measure, each) for name, each in members.items()}, summary)
        for title, members in SETS.items()
    },
    FIGURES,
    smallest="comfort",
    is_quick=True,
)
