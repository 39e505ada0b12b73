"""Optimised designs against Sobol points.

With a kernel, the figure is the exact worst-case squared error over the floor of the paper's
Theorem 3.4. With none, it is the default fit's error on Sobol points, which are the default in a
box, over that on an exchange design.
"""

from functools import partial

import numpy as np

import noiseless as nl

from .harness import figure
from .harness.benchmark import Benchmark, Group
from .harness.figure import Figure
from .problems import ALL
from .scoring import FLOOR, geometric_mean, relative_error

KERNELS = {
    "Gaussian 0.3, interval, 12": (nl.kernels.Gaussian(0.3), nl.Box([(0, 1)]), 12),
    "Gaussian 1, normal, 20": (nl.kernels.Gaussian(1.0), nl.Normal(), 20),
    "Matérn 5/2 0.3, square, 100": (nl.kernels.Matern(2.5, 0.3), nl.Box([(0, 1)] * 2), 100),
}


def over_floor(kernel, domain, n, seeds):
    spectrum = nl.spectrum(kernel, domain)

    def ratio(method):
        designs = [nl.design(domain, n, kernel, seed, method=method) for seed in seeds]
        worst = [spectrum.worst_case(design.points, tol=1e-2).high for design in designs]
        return np.median(worst) / spectrum.lower_bound(n)

    return {"over_floor": ratio("auto"), "sobol_over_floor": ratio("sobol")}


def for_the_fit(problem, seeds):
    (new, true), n = problem.test_set(1000), problem.sizes[0]

    def error(method):
        x = nl.design(problem.bounds, n, seed=seeds[0], method=method).points
        return max(relative_error(nl.fit(x, problem.function(x))(new), true), FLOOR)

    return {"gain": error("sobol") / error("exchange")}


def summary(cases):
    return {"count": len(cases), "score": geometric_mean(cases.gain), "losses": sum(cases.gain < 1)}


BENCHMARK = Benchmark(
    {
        "kernel": Group({name: partial(over_floor, *each) for name, each in KERNELS.items()}),
        "no kernel": Group({name: partial(for_the_fit, ALL[name]) for name in ALL}, summary),
    },
    {
        "over_floor": Figure("Default design / floor", "{:.1f}", "lower", 1.2),
        "sobol_over_floor": Figure("Sobol points / floor", "{:,.0f}", factor=1.2),
        "gain": Figure("Gain over Sobol points", better="higher", factor=2),
        "count": figure.setting("Problems"),
        "score": Figure("Score of exchange designs", better="higher", factor=1.15),
        "losses": figure.count("Losses", "lower", 2),
    },
    smallest="Gaussian 0.3, interval, 12",
    seeds=range(3),
)
