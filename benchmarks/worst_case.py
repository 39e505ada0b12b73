"""Times worst cases for 500 points in 3 inputs, and Figure 1 of the paper at its full size.

Run it on an idle machine:  python benchmarks/worst_case.py
"""

import time

import numpy as np

import noiseless as nl
from noiseless.kernels import Brownian, Gaussian, Matern
from noiseless.paper import rates

CUBE = nl.Box([(0, 1)] * 3)
CASES = [
    (Gaussian(0.3), CUBE, 1, 0),
    (Gaussian(1.0), CUBE, 1, 0),
    (Gaussian(1.0), nl.Normal([0] * 3, 1), 1, 0),
    (Matern(2.5, 0.3), CUBE, 1, 0),
    (Matern(2.5, 0.3), CUBE, 2, 1e-6),
    (Matern(1.5, 0.3), CUBE, 1, 0),
    (Matern(0.5, 0.3), CUBE, 1, 0),
    (Brownian(), CUBE, 1, 0),
    (Brownian(), CUBE, 2, 1e-6),
]
# How far a slope over n >= 11 may lie from theory, given the scatter of 100 trials.
SLOPE_TOLERANCE = {"f1": 0.13, "f2": 0.17, "f3": 0.30, "f4": 0.20}


def worst_cases() -> None:
    nl.spectrum(Gaussian(1.0), CUBE).worst_case(CUBE.sample(200))  # loads the compiled loops
    print("| Kernel | Domain | s | Ridge | Worst case | Width | Precision | Seconds |")
    print("|---" * 8 + "|")
    for kernel, domain, s, ridge in CASES:
        points, start = domain.sample(500), time.perf_counter()
        worst = nl.spectrum(kernel, domain).worst_case(points, s, ridge)
        print(
            f"| `{kernel}` | {type(domain).__name__} | {s} | {ridge:g} | {worst.high:.2e} "
            f"| {worst.width:.0e} | {worst.precision} | {time.perf_counter() - start:.1f} |"
        )


def figure_1() -> None:
    start = time.perf_counter()
    curves = rates.measure(np.random.default_rng(0), quick=False)["curves"]
    print(f"\nFigure 1 took {time.perf_counter() - start:.0f} s.")
    for target, allowed in SLOPE_TOLERANCE.items():
        own = [curve for curve in curves if curve["target"] == target]
        miss = max(abs(curve["slope"] - curve["predicted_slope"]) for curve in own)
        print(f"{target}: slopes within {miss:.2f} of theory, where {allowed:.2f} is allowed")


if __name__ == "__main__":
    worst_cases()
    figure_1()
