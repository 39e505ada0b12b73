"""From n Halton runs, `forecast` is asked for the error that 2.5 n of them then give."""

from functools import partial

import numpy as np

import noiseless as nl

from .harness import figure
from .harness.benchmark import Benchmark, Group
from .harness.figure import Figure
from .problems import ALL


def measure(problem, seeds):
    """A row for each seed on which a forecast was due, and was given."""
    dim, rows = len(problem.bounds), {}
    n = max(40, 12 * dim) if dim < 20 else 100
    for seed in seeds:
        x, y = problem.runs(actual := int(2.5 * n), seed)
        s, tol = nl.fit(x[:n], y[:n]), nl.fit(x, y).report.error
        forecast = s.forecast(tol)
        if forecast.reachable is not None and tol < s.report.error:
            rows[f"seed {seed}"] = {
                "is_held": forecast.low <= actual <= forecast.high,
                "factor": max(forecast.likely / actual, actual / forecast.likely),
            }
    return rows


def summary(rows):
    return {
        "count": len(rows),
        "held": rows.is_held.mean(),
        "median_factor": np.median(rows.factor),
    }


BENCHMARK = Benchmark(
    {"forecasts": Group({name: partial(measure, each) for name, each in ALL.items()}, summary)},
    {
        "is_held": Figure("The range held the truth", "{:.0f}", margin=1),  # only the share tells
        "factor": Figure("Off by a factor of", better="lower", factor=2),
        "count": figure.count("Forecasts given", "higher", 3),
        "held": figure.share("The range held the truth", "higher", 0.1),
        "median_factor": Figure(
            "Median factor by which the likeliest is off", "{:.1f}", "lower", 1.15
        ),
    },
    smallest="runge1d",
    seeds=range(3),
)
