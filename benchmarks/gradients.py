"""What gradients buy, against the best of SMT's and GPy's gradient-enhanced models.

python benchmarks/gradients.py            seven standard problems
python benchmarks/gradients.py --unseen   others, against our own fit to the values alone
python benchmarks/gradients.py --large    the time for 200 runs with 10 inputs
"""

import sys
import time

import numpy as np
from problems import PROBLEMS, UNSEEN
from scoring import Result, summary

import noiseless as nl

# Runs, and the least error on them of SMT 2.15's GEKPLS and GENN and of GPy's direct kriging.
RIVALS = {
    "runge1d": (10, 0.00851),
    "franke2d": (20, 0.0622),
    "ishigami3d": (30, 0.283),
    "hartmann6d": (60, 0.412),
    "borehole8d": (40, 0.0018),
    "robot_arm8d": (60, 0.596),
    "wing_weight10d": (50, 0.00104),
}
OTHERS = {
    "branin2d": 12,
    "pendulum3d": 30,
    "crease3d": 30,
    "van_der_pol3d": 20,
    "spill4d": 20,
    "ridge6d": 20,
    "piston7d": 30,
}
STENCIL = {1: 4 / 5, 2: -1 / 5, 3: 4 / 105, 4: -1 / 280}  # central differences of order eight


def gradients_of(problem, x):
    steps = np.diag(5e-4 * np.ptp(problem.bounds, axis=1))
    rises = [
        sum(
            w * (problem.function(x + k * h) - problem.function(x - k * h))
            for k, w in STENCIL.items()
        )
        for h in steps
    ]
    return np.transpose(rises) / steps.diagonal()


def measured(name, n, rival=None):
    problem = (PROBLEMS | UNSEEN)[name]
    (x, y), test = (
        problem.runs(n),
        problem.test_set(1000 if "pend" in name or "van" in name else 4000),
    )
    slopes, start = gradients_of(problem, x), time.perf_counter()
    s = nl.fit(x, y, gradients=slopes)
    seconds = time.perf_counter() - start
    rival = rival or Result.of(name, nl.fit(x, y), *test).error
    return Result.of(f"{name}, {n} runs", s, *test, rival, seconds).shown()


if __name__ == "__main__":
    if "--large" in sys.argv:
        print("The target is under 60 s. The gain is over the values alone.")
        measured("wing_weight10d", 200)
    elif "--unseen" in sys.argv:
        summary([measured(name, n) for name, n in OTHERS.items()], "over the values alone")
    else:
        results = [measured(name, *given) for name, given in RIVALS.items()]
        summary(results, "targets 4, and 0.7 for the least")
