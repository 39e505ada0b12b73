"""What low-fidelity runs buy, against SMT or our own fit to the high-fidelity runs alone."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import cos, exp, pi, sin
from scipy.stats import qmc

import noiseless as nl

from . import rivals, scoring
from .harness.benchmark import Benchmark, Group, at_least
from .harness.timing import timed
from .problems import PROBLEMS, UNIT, Problem, borehole8d, hartmann3d, of_points
from .simulations import SIMULATIONS


class Pair(NamedTuple):
    high: Callable
    low: Callable
    bounds: list
    high_runs: int
    low_runs: int


def forrester(x):
    return (6 * x - 2) ** 2 * sin(12 * x - 4)


def currin(x, y):
    top, bottom = ((2300 * x + 1900) * x + 2092) * x + 60, ((100 * x + 500) * x + 4) * x + 20
    return -np.expm1(-0.5 / np.maximum(y, 1e-300)) * top / bottom


def blurred_currin(x, y):
    return np.mean([currin(x + a, y + b) for a in (-0.05, 0.05) for b in (-0.05, 0.05)], axis=0)


def park(a, b, c, d):
    return (np.sqrt(a * a + d * (b + c * c)) - a) / 2 + exp(1 + sin(c)) * (a + 3 * d)


def rough_park(a, b, c, d):
    return park(a, b, c, d) * (1 + sin(a) / 10) + b * b + c * c - 2 * a + 0.5


def decay(steps):
    """u(2) for u' = -a u^2 + b sin(c t) and u(0) = 1, by Euler's method."""

    def final(a, b, c):
        u = np.ones_like(a)
        for t in np.arange(steps) * 2 / steps:
            u = u + (b * sin(6 * c * t) - a * u * u) * 2 / steps
        return u

    return final


STANDARD = {
    "forrester1d": Pair(forrester, lambda x: forrester(x) / 2 + 10 * x - 10, UNIT, 5, 12),
    "perdikaris1d": Pair(
        lambda x: (x - 2**0.5) * sin(8 * pi * x) ** 2, lambda x: sin(8 * pi * x), UNIT, 14, 50
    ),
    "currin2d": Pair(currin, blurred_currin, UNIT * 2, 10, 40),
    "hartmann3d": Pair(
        hartmann3d, partial(hartmann3d, depths=(1.02, 1.18, 2.8, 3.4)), UNIT * 3, 15, 90
    ),
    "park4d": Pair(park, rough_park, UNIT * 4, 16, 80),
    "borehole8d": Pair(
        borehole8d, partial(borehole8d, factor=5, offset=1.5), PROBLEMS["borehole8d"].bounds, 16, 80
    ),
}
OTHERS = {
    "coarse steps": Pair(decay(2000), decay(12), UNIT * 3, 15, 120),
    "shifted front": Pair(
        lambda x, y: np.tanh(9 * (x - y * y)) + y,
        lambda x, y: np.tanh(7 * (x - y * y - 0.02)),
        *(UNIT * 2, 14, 100),
    ),
    "small angles": Pair(
        lambda a, b, c, d: sin(a * cos(5 * b + c)) / (1 + d),
        lambda a, b, c, d: a * cos(5 * b + c),
        *(UNIT * 4, 20, 150),
    ),
    "useless": Pair(
        lambda x, y, z: exp(x * y) / (1 + z),
        lambda x, y, z: sin(6 * x + 4 * y * z),
        *(UNIT * 3, 20, 80),
    ),
}


def compared(case, high, low, test):
    s, seconds = timed(nl.fit, *high, cheap=low)
    if rivals.recorded("multi_fidelity", case):
        rival = rivals.best("multi_fidelity", case)
    else:
        rival = "high fidelity alone", scoring.relative_error(nl.fit(*high)(test[0]), test[1])
    ours = scoring.assessed(s, *test) | {"fit_seconds": seconds}
    return {"runs": len(high[1])} | ours | scoring.against(*rival, ours["error"])


def functions(case, pair, is_nested):
    high, low = (Problem(of_points(f), pair.bounds) for f in (pair.high, pair.low))
    dim = len(pair.bounds)
    design = qmc.Halton(dim, seed=0) if is_nested else qmc.LatinHypercube(dim, seed=1)
    x = high.scaled(design.random(pair.high_runs))
    return compared(case, (x, high.function(x)), low.runs(pair.low_runs), high.test_set())


def simulators(high, low, output):
    (runs, test), (many, _) = SIMULATIONS[high].tables(), SIMULATIONS[low].tables()
    inputs, tables = list(SIMULATIONS[high].inputs), (runs[:20], many[:200], test)
    columns = ((table[inputs].to_numpy(), table[output].to_numpy()) for table in tables)
    return compared(f"{high} {output}", *columns)


def cases(pairs, is_nested):
    return {case: partial(functions, case, pair, is_nested) for case, pair in pairs.items()}


SIMULATORS = {
    "foil CL": partial(simulators, "foil", "foil_cheap", "CL"),
    "beam compliance": partial(simulators, "beam", "beam_coarse", "compliance"),
    "beam max_stress": partial(simulators, "beam", "beam_coarse", "max_stress"),
}
TARGETS = scoring.HONEST | {"score": at_least(3), "least_gain": at_least(0.5)}
BENCHMARK = Benchmark(
    {
        "standard pairs": Group(cases(STANDARD, is_nested=True), scoring.summary, TARGETS),
        "not nested": Group(cases(OTHERS, is_nested=False), scoring.summary, scoring.HONEST),
        "simulators": Group(SIMULATORS, targets={"gain": at_least(1 / 1.2)}),
    },
    scoring.FIGURES,
    smallest="forrester1d",
    is_quick=True,
)
