"""Responses with creases, clips and jumps: the default fit, and a campaign with the same budget.

Gains are over the fit as it was before it had pieces, at commit b7a71b0, and are capped at 1,000.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

import noiseless as nl

from . import real, rivals, scoring
from .harness.benchmark import Benchmark, Group, at_least
from .harness.figure import Figure
from .harness.timing import timed

MOST_GAIN = 1000


class Problem(NamedTuple):
    function: Callable
    box: list
    runs: int

    def at(self, unit):
        low, high = np.transpose(self.box)
        return (x := low + (high - low) * unit), self.function(x)

    def train(self, seed):
        return self.at(qmc.Sobol(len(self.box), seed=seed).random(512)[: self.runs])

    def test(self):
        return self.at(np.random.default_rng(99).random((4000, len(self.box))))


def max2(x):
    a, b = x.T
    return np.maximum(np.sin(3 * a) * np.exp(-b), 0.8 * np.cos(2 * a * b + 1) + 0.6 * b**2)


def min4(x):
    """The least of four margins."""
    a, b, c = x.T
    return np.min(
        [
            np.exp(a - 0.5 * b) + 0.2 * c,
            1.9 - np.sin(1.5 * a + 0.5 * c) + 0.3 * b * c,
            np.sqrt(0.6 + 3 * c + a * b),
            2.6 / (1 + b + 0.4 * c**2) - 0.2 * a,
        ],
        axis=0,
    )


def column(x):
    """The greatest of three utilisations of a tube: yield, Euler buckling and wall buckling."""
    length, radius, wall, offset = x.T
    area, inertia = 2 * np.pi * radius * wall, np.pi * radius**3 * wall
    stress, euler = 4e4 / area, 4e4 * length**2 / (np.pi**2 * 7e10 * inertia)
    bent = stress * (1 + 2 * offset / radius / np.cos(0.5 * np.sqrt(euler))) / 3e8
    return np.max([bent, euler, stress * radius / (0.08 * 7e10 * wall)], axis=0)


def max2_8d(x):
    a, b, c, d, e, f, g, h = x.T
    first = np.exp(0.6 * a - 0.4 * b + 0.2 * c * d) + 0.3 * np.sin(e + f) + 0.1 * g * h
    second = np.sqrt(1 + 2 * c + b * g) + 0.4 * np.cos(1.5 * d + 0.5 * h) - 0.2 * a * e - 0.1 * f
    return np.maximum(first, second)


def clip(x):
    a, b, c = x.T
    return np.clip(2 * np.sin(2 * a + b * c) * np.exp(0.5 * c) - 2.2 * b, -0.3, 1.5)


def limiter(x):
    """A demand, held between zero and a limit that varies."""
    a, b, c, d, e, f = x.T
    demand = 2 * a * np.exp(0.5 * b) - np.sqrt(0.3 + c + d * e) + 0.4 * np.sin(2 * f)
    return np.clip(demand, 0, 0.8 + 0.6 * np.log1p(d + b * f))


def jump2(x):
    a, b = x.T
    above = b > 0.35 + 0.25 * np.sin(3.5 * a) + 0.1 * a
    return np.where(above, 1.5 + np.exp(-a * b) * np.cos(2 * a), 0.6 * np.sin(3 * a + b))


def jump4(x):
    a, b, c, d = x.T
    inside = a**2 + 0.8 * b**2 + 0.5 * np.sin(2 * c) + 0.3 * a * d < 1
    return np.where(inside, np.exp(0.5 * a - b * c) + 0.3 * d, 2 + np.sin(a + 2 * d) / (1 + b + c))


def transition(x):
    """The pressure drop in a pipe, which jumps where the flow turns turbulent."""
    speed, bore, viscosity, density, roughness, length = x.T
    reynolds = density * speed * bore / viscosity
    turbulent = (1.8 * np.log10((roughness / bore / 3.7) ** 1.11 + 6.9 / reynolds)) ** -2
    friction = np.where(reynolds < 2300, 64 / reynolds, turbulent)
    return friction * length / bore * density * speed**2 / 2


UNIT = [(0.0, 1.0)]
PIPE = [(0.1, 0.4), (0.008, 0.016), (8e-4, 1.5e-3), (850, 1050), (1e-6, 5e-5), (1, 2)]
CREASES = {
    "max2": Problem(max2, UNIT * 2, 60),
    "min4": Problem(min4, UNIT * 3, 150),
    "column": Problem(column, [(1, 2.5), (0.03, 0.06), (6e-4, 15e-4), (0, 0.01)], 150),
    "max2_8d": Problem(max2_8d, UNIT * 8, 300),
    "clip": Problem(clip, UNIT * 3, 100),
    "limiter": Problem(limiter, UNIT * 6, 200),
}
JUMPS = {
    "jump2": Problem(jump2, UNIT * 2, 100),
    "jump4": Problem(jump4, UNIT * 4, 200),
    "transition": Problem(transition, PIPE, 300),
}


def fitted(problem, seed):
    return nl.fit(*problem.train(seed))


def approximated(problem, seed):
    """The tolerance is out of reach, so that the whole budget is spent."""
    function, box, runs = problem
    return nl.approximate(lambda x: function(x[None])[0], box, 1e-9, max_runs=runs, seed=seed)


def measure(case, method, problem, seeds):
    (new, true), (s, seconds) = problem.test(), timed(method, problem, seeds[0])
    missed = s(new) - true
    figures = {"runs": problem.runs, **real.errors(missed, true.std()), "fit_seconds": seconds}
    for name, gain in ("error", "gain"), ("median", "typical_gain"):
        if before := rivals.recorded("pieces", case, name):
            figures[gain] = min(before["b7a71b0"] / max(figures[name], 1e-300), MOST_GAIN)
    return figures | {
        "ratio": s.report.absolute_error / scoring.rms(missed),
        "coverage": scoring.coverage(s.interval(new), true),
    }


def group(method, problems, suffix="", **targets):
    cases = {n + suffix: partial(measure, n + suffix, method, p) for n, p in problems.items()}
    return Group(cases, real.summary, {name: at_least(least) for name, least in targets.items()})


BENCHMARK = Benchmark(
    {
        "creases": group(fitted, CREASES, score=5, typical_score=100),
        "jumps": group(fitted, JUMPS, typical_score=100),
        "campaigns": group(approximated, CREASES | JUMPS, " campaign", score=3),
    },
    real.FIGURES | {"error": Figure("Error", "{:.1e}", "lower", 2)},
    smallest="clip",
    seeds=range(1),
)
