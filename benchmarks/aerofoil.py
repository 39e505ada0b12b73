"""The best lift over drag of a NACA section with CM >= -0.08: `minimize` against SciPy's SLSQP."""

from functools import cache

import numpy as np
from scipy import optimize

import noiseless as nl

from .harness import figure
from .harness.benchmark import Benchmark, Group
from .harness.figure import Figure
from .optima import gaps, runs_to

BOX = nl.Box([(0, 0.06), (0.25, 0.6), (0.08, 0.18), (-2, 14), (2e5, 5e6)], log=[4])
BUDGET = 70
GAPS = {"10%": 0.1, "3%": 0.03, "1%": 0.01, "0.1%": 0.001}


def simulate(camber, place, thickness, alpha, reynolds):
    """The objective, and the constraint that must be at most zero."""
    import aerosandbox
    import neuralfoil
    from aerosandbox.geometry.airfoil.airfoil_families import get_NACA_coordinates

    shape = get_NACA_coordinates(
        max_camber=camber, camber_loc=place, thickness=thickness, n_points_per_side=60
    )
    section = aerosandbox.Airfoil(coordinates=shape)
    aero = neuralfoil.get_aero_from_airfoil(section, alpha, reynolds, model_size="xlarge")
    return -aero["CL"][0] / aero["CD"][0], -0.08 - aero["CM"][0]


def ours(seed):
    results = []

    def f(x):
        results.append(simulate(*x))
        return results[-1]

    nl.minimize(f, BOX, BUDGET, constraints=1, seed=seed)
    return np.array(results)


def slsqp(seed):
    """It gets inputs and outputs of order one, pays once a point, and may miss by 1e-6."""
    results = []

    @cache
    def scaled(*u):
        results.append(simulate(*BOX.from_unit(np.array([u]))[0]))
        return np.multiply(results[-1], [0.01, -10])

    start = np.random.default_rng(seed).random(5)
    limit = {"type": "ineq", "fun": lambda u: scaled(*u)[1]}
    optimize.minimize(lambda u: scaled(*u)[0], start, bounds=[(0, 1)] * 5, constraints=limit)
    return np.array(results) - [0, 1e-6]


def measure(seeds):
    """The optimum is not known, so gaps are to the best that any search found."""
    found = {"runs": list(map(ours, seeds)), "slsqp_runs": list(map(slsqp, seeds))}
    least = min(y[y[:, 1] <= 0, 0].min(initial=0) for each in found.values() for y in each)
    return {
        label: {
            name: np.median([runs_to(gap, gaps(y, least), BUDGET) for y in searches])
            for name, searches in found.items()
        }
        for label, gap in GAPS.items()
    }


BENCHMARK = Benchmark(
    {"lift over drag": Group({"within": measure})},
    {"runs": figure.runs("Median runs"), "slsqp_runs": Figure("SLSQP's", "{:g}", factor=1.25)},
    smallest="within",
    seeds=range(8),
    needs="neuralfoil",
)
