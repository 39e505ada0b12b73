"""Estimated and held-out error on a table of your own, beside scikit-learn's Gaussian processes.

    python -m benchmarks.own_table runs.csv --outputs y1,y2 [--inputs a,b]

A random fifth of the rows is held out. Errors are RMSE over the output's standard deviation.
"""

import argparse

import numpy as np
import pandas as pd

import noiseless as nl

from . import scoring
from .libraries import RIVALS


def compared(x, y, train, test):
    varying = x[:, np.ptp(x, axis=0) > 0]
    u = (varying - varying.min(axis=0)) / np.ptp(varying, axis=0)
    figures = scoring.assessed(nl.fit(x[train], y[train]), x[test], y[test])
    for rival in ("sk_gpr_rbf", "sk_gpr_m52"):
        predicted, _ = RIVALS[rival](u[train], y[train])(u[test])
        figures[rival] = scoring.relative_error(predicted, y[test])
    return figures


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", help="a CSV file of numbers, with a header")
    parser.add_argument("--outputs", required=True)
    parser.add_argument("--inputs", help="all the other columns, unless they are named")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    table, outputs = pd.read_csv(arguments.table), arguments.outputs.split(",")
    inputs = table[arguments.inputs.split(",")] if arguments.inputs else table.drop(columns=outputs)
    order = np.random.default_rng(arguments.seed).permutation(len(table))
    x, (test, train) = inputs.to_numpy(float), np.split(order, [len(order) // 5])
    found = {name: compared(x, table[name].to_numpy(), train, test) for name in outputs}
    print(pd.DataFrame(found).T.to_string(float_format="{:.2g}".format))


if __name__ == "__main__":
    main()
