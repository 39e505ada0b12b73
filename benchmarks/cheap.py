"""What a cheaper model buys, against the best of SMT's multi-fidelity models.

python benchmarks/cheap.py            six standard pairs, and two pairs of real simulators
python benchmarks/cheap.py --unseen   other pairs on designs that are not nested
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from numpy import cos, exp, pi, sin
from problems import PROBLEMS, UNIT, Problem
from scipy.stats import qmc
from scoring import Result, summary

import noiseless as nl


def forrester(x):
    return (6 * x - 2) ** 2 * sin(12 * x - 4)


def currin(x, y):
    top, bottom = ((2300 * x + 1900) * x + 2092) * x + 60, ((100 * x + 500) * x + 4) * x + 20
    return -np.expm1(-0.5 / np.maximum(y, 1e-300)) * top / bottom


def blurred_currin(x, y):
    return np.mean([currin(x + a, y + b) for a in (-0.05, 0.05) for b in (-0.05, 0.05)], axis=0)


def hartmann(*depths):
    centres = np.divide(
        [(3689, 1170, 2673), (4699, 4387, 7470), (1091, 8732, 5547), (381, 5743, 8828)], 1e4
    )
    wells = list(zip(depths, centres, [(3, 10, 30), (0.1, 10, 35)] * 2, strict=True))
    return lambda *x: -sum(a * exp(-((np.transpose(x) - c) ** 2) @ k) for a, c, k in wells)


def park(a, b, c, d):
    return (np.sqrt(a * a + d * (b + c * c)) - a) / 2 + exp(1 + sin(c)) * (a + 3 * d)


def rough_park(a, b, c, d):
    return park(a, b, c, d) * (1 + sin(a) / 10) + b * b + c * c - 2 * a + 0.5


def well(factor, offset):
    def flow(radius, reach, upper, upper_head, lower, lower_head, length, conductivity):
        pipe = 2 * length / (radius**2 * conductivity)
        aquifers = np.log(reach / radius) * (offset / upper + 1 / lower)
        return factor * (upper_head - lower_head) / (aquifers + pipe)

    return flow


# The dear and the cheap function, their bounds and runs, and the least error of SMT 2.15's
# kriging, MFK and MFCK on those runs.
PAIRS = {
    "forrester": (forrester, lambda x: forrester(x) / 2 + 10 * x - 10, UNIT, 5, 12, 0.00984),
    "perdikaris": (
        lambda x: (x - 2**0.5) * sin(8 * pi * x) ** 2,
        lambda x: sin(8 * pi * x),
        *(UNIT, 14, 50, 0.928),
    ),
    "currin": (currin, blurred_currin, UNIT * 2, 10, 40, 0.0751),
    "hartmann": (
        hartmann(1, 1.2, 3, 3.2),
        hartmann(1.02, 1.18, 2.8, 3.4),
        UNIT * 3,
        15,
        90,
        0.0422,
    ),
    "park": (park, rough_park, UNIT * 4, 16, 80, 0.0112),
    "borehole": (well(2 * pi, 1), well(5, 1.5), PROBLEMS["borehole8d"].bounds, 16, 80, 0.00636),
}


def decay(steps):
    """u(2) for u' = -a u^2 + b sin(c t) and u(0) = 1, by Euler's method."""

    def final(a, b, c):
        u = np.ones_like(a)
        for t in np.arange(steps) * 2 / steps:
            u = u + (b * sin(6 * c * t) - a * u * u) * 2 / steps
        return u

    return final


UNSEEN = {
    "coarse steps": (decay(2000), decay(12), UNIT * 3, 15, 120, None),
    "shifted front": (
        lambda x, y: np.tanh(9 * (x - y * y)) + y,
        lambda x, y: np.tanh(7 * (x - y * y - 0.02)),
        *(UNIT * 2, 14, 100, None),
    ),
    "small angles": (
        lambda a, b, c, d: sin(a * cos(5 * b + c)) / (1 + d),
        lambda a, b, c, d: a * cos(5 * b + c),
        *(UNIT * 4, 20, 150, None),
    ),
    "useless": (
        lambda x, y, z: exp(x * y) / (1 + z),
        lambda x, y, z: sin(6 * x + 4 * y * z),
        *(UNIT * 3, 20, 80, None),
    ),
}


def compared(name, dear, cheap, test, rival):
    """Without a rival's error, the gain is over our own fit to the dear runs alone."""
    start = time.perf_counter()
    s = nl.fit(*dear, cheap=cheap)
    seconds = time.perf_counter() - start
    rival = rival or Result.of(name, nl.fit(*dear), *test).error
    return Result.of(name, s, *test, rival, seconds).shown()


def pair(name, dear, cheap, bounds, n, many, rival):
    dear, cheap = (Problem(lambda x, f=f: f(*x.T), bounds, ()) for f in (dear, cheap))
    design = qmc.Halton(len(bounds), seed=0) if rival else qmc.LatinHypercube(len(bounds), seed=1)
    x = dear.scaled(design.random(n))
    return compared(name, (x, dear.function(x)), cheap.runs(many), dear.test_set(), rival)


def simulator(dear, cheap, inputs, output, rival=None):
    folder = Path(__file__).parent / "simulators"
    sizes = {f"{dear}_train": 20, f"{cheap}_train": 200, f"{dear}_test": None}
    tables = [pd.read_csv(folder / f"{name}.csv")[:rows] for name, rows in sizes.items()]
    runs = [(table.to_numpy()[:, :inputs], table[output].to_numpy()) for table in tables]
    return compared(f"{dear} {output}", *runs, rival)


if __name__ == "__main__":
    if "--unseen" in sys.argv:
        summary([pair(name, *given) for name, given in UNSEEN.items()], "over the dear runs alone")
    else:
        results = [pair(name, *given) for name, given in PAIRS.items()]
        summary(results, "targets 3, and 0.5 for the least")
        print("With 20 dear and 200 cheap runs. Target: a gain of 1 over SMT's MFK.")
        simulator("foil", "foil_cheap", 5, "CL", 0.059)
        print("Target: a gain of 1 / 1.2 over the dear runs alone.")
        for output in ("compliance", "max_stress"):
            simulator("beam", "beam_coarse", 4, output)
