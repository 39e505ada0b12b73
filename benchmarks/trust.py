"""The error estimate and the intervals on the designs that engineers bring.

Each design is scaled to a problem's bounds, and fitted with that box as the domain. The true error
is the RMSE at 1,500 uniform points over the standard deviation of the runs.
"""

from functools import cache, partial
from itertools import product

import numpy as np
from scipy.stats import qmc

import noiseless as nl

from . import scoring
from .harness import figure
from .harness.benchmark import Benchmark, Group
from .problems import ALL

FLOOR = 1e-12
SETS = {
    "first set": [
        *("branin2d", "franke2d", "genz_kink2d", "ishigami3d"),
        *("pendulum3d", "otl_circuit6d", "borehole8d"),
    ],
    "second set": ["ridge6d", "crease3d", "van_der_pol3d", "spill4d", "rounded2d"],
}


def lattice(levels, dim):
    return np.array(list(product(np.linspace(0, 1, levels), repeat=dim)))


def designs(dim):
    """Names, points in the unit cube, and whether such runs can show the error at all."""
    for levels in (2, 3, 4, 5, 7, 9):
        if 8 <= levels**dim <= 750:
            yield f"factorial, {levels} levels", lattice(levels, dim), levels >= 5
    steps = np.linspace(-0.5, 0.5, 11)[:, None, None] * np.eye(dim)
    yield "one at a time", np.unique(0.5 + steps.reshape(-1, dim), axis=0), False
    yield "Latin hypercube", qmc.LatinHypercube(dim, seed=3).random(25 * dim), True
    if 3 <= dim <= 6:
        star = 0.5 + np.vstack([np.eye(dim), -np.eye(dim), np.zeros(dim)]) / 2
        yield "central composite", np.vstack([lattice(2, dim), star]), False
        cases = qmc.Halton(dim - 1, seed=0).random(8 * (dim - 1))
        yield "sweeps", np.array([[*c, t] for c in cases for t in np.linspace(0, 1, 12)]), True
    jumps = np.random.default_rng(2).normal(size=(15 * dim, dim))
    closing_in = np.clip(0.62 + jumps * np.geomspace(0.2, 1e-4, len(jumps))[:, None], 0, 1)
    opening = qmc.Halton(dim, seed=0).random(10 * dim)
    yield "optimiser's history", np.vstack([opening, closing_in]), True


@cache
def test_set(name):
    return ALL[name].test_set(1500)


def measure(name, unit, can_show):
    problem, (new, true) = ALL[name], test_set(name)
    x = problem.scaled(unit)
    y = problem.function(x)
    if y.std() < 1e-9 * true.std():  # the design sees a constant, which has no relative error
        return {}
    s = nl.fit(x, y, domain=problem.bounds)
    error, estimate = max(scoring.rms(s(new) - true) / y.std(), FLOOR), max(s.report.error, FLOOR)
    return {
        "runs": len(x),
        "error": error,
        "estimate": estimate,
        "ratio": estimate / error,
        "coverage": scoring.coverage(s.interval(new), true),
        "can_show": can_show,
    }


def summary(fits):
    return {
        "count": len(fits),
        "share_too_low": np.mean(fits.ratio < 1 / 3),
        "too_low": 1 / fits.ratio.min(),
        "share_too_high": np.mean(fits.ratio[fits.can_show] > 30),
        "absurd": sum((fits.estimate > 3) & (fits.ratio > 3)),
        "share_uncovered": np.mean(fits.coverage < 0.8),
        "least_coverage": fits.coverage.min(),
    }


def cases(names):
    return {
        f"{name} {design}": partial(measure, name, unit, can_show)
        for name in names
        for design, unit, can_show in designs(len(ALL[name].bounds))
    }


BENCHMARK = Benchmark(
    {title: Group(cases(names), summary) for title, names in SETS.items()},
    scoring.FIGURES
    | {
        "count": figure.setting("Fits"),
        "can_show": figure.setting("The design can show the error"),
        "share_too_low": figure.share("Estimate over 3 times too low", "lower", 0.025),
        "share_too_high": figure.share("Over 30 times too high", "lower"),
        "absurd": figure.count("Over 3 deviations, and 3 times too high", "lower"),
        "share_uncovered": figure.share("Coverage under 0.8", "lower", 0.025),
    },
    smallest="branin2d factorial, 3 levels",
    is_quick=True,
)
