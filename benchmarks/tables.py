"""Estimated and held-out error on a table of runs, beside scikit-learn's Gaussian processes.

    python benchmarks/tables.py runs.csv --outputs y1,y2 [--inputs a,b]

A random fifth of the rows is held out. Errors are RMSE over the output's standard deviation.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from rivals import RIVALS

import noiseless as nl
from noiseless.tables.formats import read_table
from noiseless.tables.runs import select_runs

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table")
parser.add_argument("--inputs", action="append", default=[])
parser.add_argument("--outputs", action="append", default=[])
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()

runs = select_runs(read_table(Path(arguments.table)), arguments.inputs, arguments.outputs)
order = np.random.default_rng(arguments.seed).permutation(len(runs.x))
test, train = np.split(order, [len(order) // 5])
varying = runs.x[:, np.ptp(runs.x, axis=0) > 0]
u = (varying - varying.min(axis=0)) / np.ptp(varying, axis=0)

print("| Output | Estimate | Held out | Coverage | `sk_gpr_rbf` | `sk_gpr_m52` | Ratio | Seconds |")
print("|---" * 8 + "|")
for name, y in zip(runs.outputs, runs.y.T, strict=True):
    start = time.perf_counter()
    s = nl.fit(runs.x[train], y[train])
    seconds = time.perf_counter() - start
    predictions = [s(runs.x[test])]
    predictions += [
        RIVALS[key](u[train], y[train])(u[test])[0] for key in ("sk_gpr_rbf", "sk_gpr_m52")
    ]
    ours, *theirs = (np.sqrt(np.mean((p - y[test]) ** 2)) / y[test].std() for p in predictions)
    low, high = s.interval(runs.x[test])
    coverage = np.mean((low <= y[test]) & (y[test] <= high))
    print(
        f"| {name} | {s.report.error:.1e} | {ours:.1e} | {coverage:.2f} | {theirs[0]:.1e} "
        f"| {theirs[1]:.1e} | {ours / min(theirs):.2g} | {seconds:.1f} |",
        flush=True,
    )
