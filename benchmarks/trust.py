"""The error estimate and the intervals on the designs that engineers bring.

Each design is scaled to a problem's bounds, and fitted with that box as the domain. The true error
is the RMSE at 1,500 uniform points over the standard deviation of the runs.
"""

import argparse
from itertools import product

import numpy as np
from problems import PROBLEMS, UNSEEN
from scipy.stats import qmc
from timing import header, row, timed

import noiseless as nl

FLOOR = 1e-12
STANDARD = [
    "branin2d",
    "franke2d",
    "genz_kink2d",
    "ishigami3d",
    "pendulum3d",
    "otl_circuit6d",
    "borehole8d",
]
OTHERS = ["ridge6d", "crease3d", "van_der_pol3d", "spill4d", "rounded2d"]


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


def fits(problems):
    for name, problem in problems.items():
        new, true = problem.test_set(1500)
        for design, unit, can_show in designs(len(problem.bounds)):
            x = problem.scaled(unit)
            y = problem.function(x)
            if y.std() < 1e-9 * true.std():
                continue
            s, seconds = timed(lambda x=x, y=y, box=problem.bounds: nl.fit(x, y, domain=box))
            error = max(np.sqrt(np.mean((s(new) - true) ** 2)) / y.std(), FLOOR)
            estimate, (low, high) = max(s.report.error, FLOOR), s.interval(new)
            coverage = np.mean((low <= true) & (true <= high))
            figures = f"{error:.1e}", f"{estimate / error:.2f}", f"{coverage:.2f}", f"{seconds:.1f}"
            row(name, design, len(x), *figures)
            yield estimate, estimate / error, coverage, can_show


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unseen", action="store_true", help="use the second set of problems")
    parser.add_argument("--only", nargs="+", help="names of problems")
    arguments = parser.parse_args()
    names = arguments.only or (OTHERS if arguments.unseen else STANDARD)

    header("Problem", "Design", "Runs", "Error", "Estimate / error", "Coverage", "Seconds")
    results = list(fits({name: (PROBLEMS | UNSEEN)[name] for name in names}))
    estimate, ratio, coverage, can_show = map(np.array, zip(*results, strict=True))
    print(f"\nOf {len(ratio)} fits:")
    print(f"Estimate over 3 times too low: {np.mean(ratio < 1 / 3):.0%}")
    print(f"At its worst, too low by {1 / ratio.min():.1f} times")
    print(f"Over 30 times too high, where runs can show it: {np.mean(ratio[can_show] > 30):.0%}")
    print(f"Above 3 deviations and 3 times too high: {np.sum((estimate > 3) & (ratio > 3))}")
    print(f"Coverage under 0.8: {np.mean(coverage < 0.8):.0%}; least {coverage.min():.2f}")
