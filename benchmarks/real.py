"""The default fit on runs of real simulators, against the best rival on each output.

The error is the test RMSE over the test outputs' standard deviation; of the logarithm, for a
positive output that spans over two decades. The gain is the best rival's error over ours, kept
within 0.1 and 100, and the score is the geometric mean of the gains. simulators/README.md describes
the tables.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from rivals import RIVALS
from timing import header, row

import noiseless as nl

TABLES = Path(__file__).parent / "simulators"
RERUN = "sk_gpr_rbf", "sk_gpr_m52", "sk_mlp"


def columns(table, inputs, one_hot):
    """As a user has them, and as rivals get them: in the unit cube, evenly spread."""
    raw, scaled = {}, []
    for name, span in inputs.items():
        if isinstance(span[0], str):
            indicators = {f"{name} {level}": 1.0 * (table[name] == level) for level in span}
            raw |= indicators if one_hot else {name: table[name]}
            scaled += indicators.values()
        else:
            raw[name], scale = table[name], np.log if "log" in span else np.asarray
            low, high = scale(span[:2])
            scaled.append((scale(table[name]) - low) / (high - low))
    return pd.DataFrame(raw), np.column_stack(scaled)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def misses(predicted, true, in_logarithm):
    """A prediction of the wrong sign has no logarithm, and misses by any amount."""
    if not in_logarithm:
        return rms(predicted - true)
    return rms(np.log(predicted / true)) if (predicted > 0).all() else np.inf


def rerun_rivals(t, y, new):
    """Each rival's predictions, and those of its fit to the logarithm where there is one."""
    for name in RERUN:
        yield name, RIVALS[name](t, y)(new)[0]
        if (y > 0).all():
            yield f"{name}_log", np.exp(RIVALS[name](t, np.log(y))(new)[0])


def outputs_of(name, problem, recorded, one_hot):
    train, test = (pd.read_csv(TABLES / f"{name}_{part}.csv") for part in ("train", "test"))
    (x, t), (new, scaled) = (columns(table, problem["inputs"], one_hot) for table in (train, test))
    start = time.process_time()
    s = nl.fit(x, train[problem["outputs"]])
    seconds = (time.process_time() - start) / len(s.outputs)
    predicted, (low, high) = s(new), s.interval(new)
    for k, output in enumerate(s.outputs):
        y, true = train[output].to_numpy(), test[output].to_numpy()
        in_logarithm = y.min() > 0 and y.max() > 100 * y.min()
        spread = np.std(np.log(true) if in_logarithm else true)
        if recorded is None:
            rivals = rerun_rivals(t, y, scaled)
            errors = {
                rival: misses(values, true, in_logarithm) / spread for rival, values in rivals
            }
        else:
            errors = recorded.loc[name, output].set_index("rival")["error"].to_dict()
        rival, missed = min(errors, key=errors.get), misses(predicted[:, k], true, in_logarithm)
        gain = np.clip(errors[rival] * spread / missed, 0.1, 100)
        ratio = (s.report.relative_error if in_logarithm else s.report.absolute_error)[k] / missed
        coverage = np.mean((low[:, k] <= true) & (true <= high[:, k]))
        figures = f"{missed / spread:.1e}", f"`{rival}`", f"{gain:.2f}", f"{ratio:.2f}"
        row(name, output + " (log)" * bool(in_logarithm), len(y), *figures, f"{coverage:.2f}")
        yield gain, ratio, coverage, seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unseen", action="store_true", help="the second set, rerunning rivals")
    parser.add_argument("--only", nargs="+", help="names of tables")
    parser.add_argument("--one-hot", action="store_true", help="give a category as 0/1 columns")
    arguments = parser.parse_args()
    unseen = arguments.unseen
    problems = json.loads((TABLES / ("unseen.json" if unseen else "problems.json")).read_text())
    recorded = pd.read_csv(TABLES / "rivals.csv").set_index(["problem", "output"]).sort_index()

    nl.fit(np.arange(60), np.sqrt(np.arange(60)))  # loads the compiled loops
    header("Table", "Output", "Runs", "Error", "Best rival", "Gain", "Estimate / error", "Coverage")
    results = [
        figures
        for name, problem in problems.items()
        if name in (arguments.only or problems)
        for figures in outputs_of(name, problem, None if unseen else recorded, arguments.one_hot)
    ]
    gain, ratio, coverage, seconds = np.transpose(results)
    print(f"\nScore {np.exp(np.log(gain).mean()):.2f}; least gain {gain.min():.2f}; ", end="")
    print(f"{np.sum(gain < 1)} losses in {len(gain)}")
    off = np.maximum(ratio, 1 / ratio)
    print(f"Estimate within 3 times for {np.sum(off < 3)}, and {off.max():.1f} times off at worst")
    print(f"Least coverage {coverage.min():.2f}; {seconds.mean():.1f} CPU-seconds an output")
