"""Sobol indices from a surrogate against their closed forms."""

from functools import partial

import numpy as np

import noiseless as nl

from .harness import figure
from .harness.benchmark import Benchmark, Group
from .problems import PROBLEMS, Problem


def ishigami():
    first = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
    jointly = 0.01 * np.pi**8 * (1 / 18 - 1 / 50)  # of the first and third inputs
    variance = first.sum() + jointly
    total = first + jointly * np.array([1, 0, 1])
    return PROBLEMS["ishigami3d"], first / variance, total / variance


def product(factor, scatter):
    """A product of factors of one input, with variances `scatter` times their squared means."""
    problem = Problem(lambda x: np.prod(factor(x), axis=1), [(0, 1)] * len(scatter))
    whole = np.prod(1 + scatter)
    return problem, scatter / (whole - 1), scatter / (1 + scatter) * whole / (whole - 1)


def sobol_g(a):
    return product(lambda x: (np.abs(4 * x - 2) + a) / (1 + a), 1 / (3 * (1 + a) ** 2))


def waves(heights):
    return product(lambda x: 1 + heights * np.cos(np.pi * x), heights**2 / 2)


def measure(problem, first, total, runs, seeds):
    errors, stated = [], []
    for seed in seeds:
        indices = nl.fit(*problem.runs(runs, seed), domain=problem.bounds).sobol()
        errors.append(np.abs([indices.first - first, indices.total - total]).max())
        stated.append(indices.of_surrogate.error + 2 * indices.model_error)
    return {"runs": runs, "error": max(errors), "stated": max(stated)}


CASES = {
    "Ishigami": partial(measure, *ishigami(), 150),
    "Product of cosines": partial(measure, *waves(1.5 / np.arange(1, 9) ** 2), 200),
    "Sobol's g, with kinks": partial(measure, *sobol_g(np.array([0.0, 1, 4.5, 9, 99, 99])), 200),
}
BENCHMARK = Benchmark(
    {"closed forms": Group(CASES)},
    {
        "runs": figure.setting("Runs"),
        "error": figure.error("Largest error of an index", factor=3, floor=1e-7),
        "stated": figure.error("Stated error", factor=3, floor=1e-7),
    },
    smallest="Ishigami",
    seeds=range(3),
    is_quick=True,
)
