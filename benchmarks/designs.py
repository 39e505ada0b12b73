"""How good are the designs?

    python benchmarks/designs.py [floor] [fit]

floor: each method's exact worst-case squared error, over the floor of Theorem 3.4.
fit:   with no kernel given, the default fit's error on Sobol points over its error on each design.
"""

import sys
import time

import numpy as np
from problems import PROBLEMS, UNSEEN

import noiseless as nl

METHODS = ("random", "sobol", "leverage", "rpcholesky", "greedy", "auto")
CASES = {
    "Gaussian 0.3, interval, 12": (nl.kernels.Gaussian(0.3), nl.Box([(0, 1)]), 12),
    "Gaussian 1, normal, 20": (nl.kernels.Gaussian(1.0), nl.Normal(), 20),
    "Matérn 5/2 0.3, square, 100": (nl.kernels.Matern(2.5, 0.3), nl.Box([(0, 1)] * 2), 100),
}
SEEDS = range(3)


def floor():
    print(
        f"{'median of 3 seeds':30}" + "".join(f"{method:>12}" for method in METHODS) + "  seconds"
    )
    for name, (kernel, domain, n) in CASES.items():
        spectrum, ratios = nl.spectrum(kernel, domain), []
        for method in METHODS:
            start = time.process_time()
            designs = [nl.design(domain, n, kernel, seed, method=method) for seed in SEEDS]
            seconds = (time.process_time() - start) / len(SEEDS)
            worst = [spectrum.worst_case(design.points, tol=1e-2).high for design in designs]
            ratios.append(np.median(worst) / spectrum.lower_bound(n))
        print(f"{name:30}" + "".join(f"{r:12.3g}" for r in ratios) + f"{seconds:9.1f}", flush=True)


def fit():
    methods, gains = ("sobol", "rpcholesky", "greedy", "exchange"), []
    print(f"{'':18}{'runs':>6}{'sobol error':>12}" + "".join(f"{m:>12}" for m in methods[1:]))
    for name, problem in {**PROBLEMS, **UNSEEN}.items():
        (x, y), n, errors = problem.test_set(1000), problem.sizes[0], []
        for method in methods:
            points = nl.design(problem.bounds, n, method=method).points
            misses = nl.fit(points, problem.function(points))(x) - y
            errors.append(max(np.sqrt(np.mean(misses**2)) / y.std(), 1e-14))
        gains.append(errors[0] / np.array(errors[1:]))
        print(f"{name:18}{n:6}{errors[0]:12.1e}" + "".join(f"{g:12.2f}" for g in gains[-1]))
    summaries = {"median": np.median(gains, 0), "geometric mean": np.exp(np.log(gains).mean(0))}
    for label, summary in summaries.items():
        print(f"{label:36}" + "".join(f"{gain:12.2f}" for gain in summary))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("floor", "fit"):
        {"floor": floor, "fit": fit}[part]()
