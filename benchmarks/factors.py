"""What each empirical factor of the error bars buys: `python -m benchmarks.factors [NAME ...]`.

Each factor of `noiseless.model.factors` is set to its neutral value in turn, on the cases whose fit
reads it. Names joined by + are neutral together. The cases are a subset of the other benchmarks':

- one output of each of 11 simulators, on all its runs and on those that `few_runs` takes;
- the designs of at most 64 runs in `trust`, for its first five problems;
- the textbook problems in up to 10 inputs at 5 runs for each (at least 12), and those in up to 3
  inputs at their smallest size too.

Ten more have what those lack: an outlier, or many or rare levels. None has over 250 runs.
"""

import sys
import warnings
from contextlib import ExitStack
from functools import partial
from types import ModuleType
from unittest.mock import patch

import numpy as np
import pandas as pd

import noiseless as nl
from noiseless.learning.candidates.network.training import Training
from noiseless.model import factors

from . import few_runs, real, scoring, trust
from .problems import ALL
from .simulations import SIMULATIONS

NEUTRAL = {
    "PRIOR_WEIGHT": 1e-9,
    "LOCAL_SHARE": 0,
    "FEW_RESIDUALS": 0,
    "ROOM": np.inf,
    "TEMPERING": 0,
    "STEEPENING": 0,
    "MOST_LEVERAGE": 0,
    "TUNING": 0,
    "MOST_TUNING": np.inf,
    "OUTPUT_WARP": 1,
    "SAMPLED": 1,
    "SERIES_QUANTILE": 1,
    "SERIES_SHARE": 0,
    "SERIES_POWER": 0,
    "NETWORK_MISSES": np.inf,
    "NETWORK_SCATTER": 1,
    "NETWORK_FREEDOM": 1e9,
    "GRID_CEILING": 1,
    "GRID_GAIN": 0,
    "FEW_LEVELS": 0,
}
OUTPUTS = {
    "ignition_h2": "delay",
    "equilibrium": "X_NO",
    "co2": "cp",
    "r134a": "rho",
    "foil": "CD",
    "beam": "max_stress",
    "amp": "gain_10k",
    "battery": "capacity",
    "propane": "sound",
    "reformer": "X_CH4",
    "inverter": "current",
}
CHANGED = 0.01  # of the error or the interval score


def simulator(simulation, output, rows=None):
    (train, test), inputs = simulation.tables(), list(simulation.inputs)
    train = train[:rows]
    return train[inputs], train[output].to_numpy(), test[inputs], test[output].to_numpy(), {}


def at_points(name, x):
    problem = ALL[name]
    return x, problem.function(x), *trust.test_set(name), {"domain": problem.bounds}


def textbook(name, n):
    return at_points(name, ALL[name].runs(n)[0])


def outlier(name, n):
    x, y, *rest = textbook(name, n)
    y[n // 3] += y.std()
    return x, y, *rest


def levels(count, n, rarer):
    """Each level of a category is `rarer` than the last by this factor."""
    rng = np.random.default_rng(0)
    hidden = rng.random(count)

    def table(n, odds):
        (a, b), c = rng.random((2, n)), rng.choice(count, n, p=odds / odds.sum())
        x = pd.DataFrame({"a": a, "b": b, "c": [f"m{k}" for k in c]})
        return x, np.exp(a * hidden[c]) + np.sin(2 * b) * (1 + hidden[c])

    return *table(n, rarer ** np.arange(count)), *table(1500, np.ones(count)), {}


def cases():
    for name, output in OUTPUTS.items():
        each = SIMULATIONS[name]
        yield f"{name} {output}", partial(simulator, each, output)
        yield f"{name} {output}, few runs", partial(simulator, each, output, few_runs.rows(each))
    for name in trust.SETS["first set"][:5]:
        for design, unit, _ in trust.designs(len(ALL[name].bounds)):
            if len(unit) <= 64:
                yield f"{name} {design}", partial(at_points, name, ALL[name].scaled(unit))
    for name, problem in ALL.items():
        if (dim := len(problem.bounds)) <= 10:
            few = max(12, 5 * dim)
            for n in (few, problem.sizes[0]) if dim <= 3 else (few,):
                yield f"{name} {n}", partial(textbook, name, n)
    for name, n in ("branin2d", 30), ("otl_circuit6d", 60), ("pendulum3d", 45), ("franke2d", 100):
        yield f"{name} {n}, outlier", partial(outlier, name, n)
    rare, many = [(3, 30, 0.5), (4, 36, 0.6), (5, 60, 0.5)], [(10, 160, 0.85), (12, 120, 0.9)]
    for count, n, rarer in *rare, *many, (16, 110, 1.0):
        yield f"{count} levels", partial(levels, count, n, rarer)


def measure(x, y, new, true, options):
    """The interval score is the intervals' width plus 40 times what they miss by. It is proper: in
    expectation it is least for the true 95% intervals, so neither caution nor boldness can game it.
    """
    s = nl.fit(x, y, **options)
    predicted, (low, high) = s(new), s.interval(new)
    if real.spans_decades(y) and min(low.min(), true.min()) > 0:
        predicted, low, high, true = map(np.log, (predicted, low, high, true))
    missed, floor = np.abs(np.clip(true, low, high) - true), trust.FLOOR * true.std()
    return {
        "error": max(scoring.rms(predicted - true), floor),
        "score": max(np.mean(high - low + 40 * missed), floor),
        "coverage": scoring.coverage((low, high), true),
    }


def ablate(case, names):
    """The figures as the factors stand, and with each of these neutral if the fit reads it."""
    read, trained, train = set(), {}, Training.run

    class Watched(ModuleType):
        def __getattribute__(self, name):
            read.add(name)
            return super().__getattribute__(name)

    def train_once(self, t, z, steps):
        """Training takes most of the time, and no factor changes it."""
        if (key := (self.weights.tobytes(), t.tobytes(), z.tobytes(), steps)) not in trained:
            train(self, t, z, steps)
            trained[key] = dict(vars(self))
        vars(self).update(trained[key])

    with patch.object(Training, "run", train_once):
        factors.__class__ = Watched
        before = measure(*case)
        factors.__class__ = ModuleType
        for name in names:
            with ExitStack() as stack:
                for each in read.intersection(name.split("+")):
                    stack.enter_context(patch.object(factors, each, NEUTRAL[each]))
                if read.intersection(name.split("+")):
                    yield name, before, measure(*case)


def summary(rows):
    """Over the cases that changed. Errors and scores are factors: above 1, neutral is worse."""
    before, after = (pd.DataFrame(list(rows[side]), rows.case) for side in ("before", "after"))
    logs = np.log(after[["error", "score"]] / before[["error", "score"]])
    changed, worst = (logs.abs() > CHANGED).any(axis=1), (after - before).coverage.idxmin()
    mean, scatter = np.exp(logs[changed].mean()), logs[changed].sem()
    return (
        f"changes {changed.sum()} of {len(rows)}; "
        + "".join(f"{name} x{mean[name]:.2f} ± {scatter[name]:.2f}; " for name in logs)
        + f"coverage {before.coverage[changed].mean():.3f} to {after.coverage[changed].mean():.3f}"
        f", and {before.coverage[worst]:.2f} to {after.coverage[worst]:.2f} on {worst}"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", nl.AccuracyWarning)
    found = [
        (case, *row)
        for case, make in dict(cases()).items()
        for row in ablate(make(), sys.argv[1:] or NEUTRAL)
    ]
    table = pd.DataFrame(found, columns=["case", "factor", "before", "after"])
    for name, rows in table.groupby("factor", sort=False):
        print(f"{name}: {summary(rows)}")
