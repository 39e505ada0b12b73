"""Sobol indices from a surrogate against their closed forms.

Run:  python benchmarks/sensitivity.py
"""

import time

import numpy as np
from problems import PROBLEMS, Problem

import noiseless as nl


def ishigami():
    first = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
    jointly = 0.01 * np.pi**8 * (1 / 18 - 1 / 50)  # of the first and third inputs
    variance = first.sum() + jointly
    total = first + jointly * np.array([1, 0, 1])
    return PROBLEMS["ishigami3d"], first / variance, total / variance


def product(factor, scatter):
    """A product of factors of one input, with variances `scatter` times their squared means."""
    problem = Problem(lambda x: np.prod(factor(x), axis=1), [(0, 1)] * len(scatter), ())
    whole = np.prod(1 + scatter)
    return problem, scatter / (whole - 1), scatter / (1 + scatter) * whole / (whole - 1)


def sobol_g(a):
    return product(lambda x: (np.abs(4 * x - 2) + a) / (1 + a), 1 / (3 * (1 + a) ** 2))


def waves(heights):
    return product(lambda x: 1 + heights * np.cos(np.pi * x), heights**2 / 2)


CASES = [
    ("Ishigami", ishigami(), 150, 5),
    ("Product of cosines", waves(1.5 / np.arange(1, 9) ** 2), 200, 2),
    ("Sobol's g, with kinks", sobol_g(np.array([0.0, 1, 4.5, 9, 99, 99])), 200, 2),
]


def main():
    print("| Function | Inputs | Runs | Seed | Largest error | Stated: integration ", end="")
    print("| 2 model_error | Method | CPU seconds |\n" + "|---" * 9 + "|")
    for name, (problem, first, total), runs, seeds in CASES:
        for seed in range(seeds):
            s = nl.fit(*problem.runs(runs, seed), domain=problem.bounds)
            start, result = time.process_time(), s.sobol()
            error = np.abs([result.first - first, result.total - total]).max()
            print(
                f"| {name} | {len(first)} | {runs} | {seed} | {error:.0e} "
                f"| {result.of_surrogate.error:.0e} | {2 * result.model_error:.0e} "
                f"| {result.method} | {time.process_time() - start:.2f} |"
            )


if __name__ == "__main__":
    main()
