"""The time of fits, of a given kernel's predictions and of commands, beside any rival's."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.stats import qmc
from sklearn.kernel_ridge import KernelRidge

import noiseless as nl

from . import textbook
from .harness import figure
from .harness.benchmark import Benchmark, Group, at_most
from .harness.figure import Figure
from .harness.results import ROOT
from .harness.timing import best_in_a_row, best_times, peak_memory, timed
from .libraries import RIVALS
from .scoring import rms

LENGTH = 0.4


def side_by_side(ours, **theirs):
    """Each one's seconds, and how many times as fast we are as the faster rival."""
    times = {f"{rival}_time": seconds for rival, seconds in theirs.items()}
    return {"time": ours, **times, "speedup": min(theirs.values()) / ours}


def default_fits():
    ours = theirs = 0
    for problem, n in textbook.SETS["first set"].values():
        x, y = problem.runs(n)
        ours += timed(nl.fit, x, y)[1]
        theirs += timed(RIVALS["sk_gpr_rbf"], problem.in_unit_cube(x), y)[1]
    return side_by_side(ours, sklearn=theirs)


def random_points(n, seed=1):
    return np.random.default_rng(seed).random((n, 6))


def random_runs(n):
    x = random_points(n, seed=0)
    return x, np.sin(x.sum(axis=1))


def scipy_gaussian(x, y):
    return RBFInterpolator(x, y, kernel="gaussian", epsilon=0.5**0.5 / LENGTH, degree=-1)


def three_ways(n):
    """The same Gaussian interpolant from us, SciPy and scikit-learn."""
    (x, y), check = random_runs(n), random_points(9)
    ours, scipy = nl.fit(x, y, kernel=nl.kernels.Gaussian(LENGTH)), scipy_gaussian(x, y)
    ridge = KernelRidge(alpha=0, kernel="rbf", gamma=0.5 / LENGTH**2).fit(x, y)
    assert ours.report.precision == "float64"
    assert np.allclose(ours(check), [scipy(check), ridge.predict(check)], 0, 1e-9)
    return ours, scipy, ridge.predict


def many_points():
    points = random_points(100_000)
    ours, scipy, sklearn = (best_in_a_row(partial(model, points)) for model in three_ways(2000))
    return side_by_side(ours, scipy=scipy, sklearn=sklearn)


def one_point():
    jobs = [partial(model, random_points(1)) for model in three_ways(200)[:2]]
    ours, scipy = best_times(*jobs, calls=5000)
    return side_by_side(ours, scipy=scipy)


def wide_fit():
    """What the extra digits cost: SciPy solves the same system in float64."""
    runs, kernel = random_runs(2000), nl.kernels.Gaussian(LENGTH)
    ours, scipy = best_times(
        partial(nl.fit, *runs, kernel, precision="double-double"), partial(scipy_gaussian, *runs)
    )
    return side_by_side(ours, scipy=scipy)


def memory():
    s, points = three_ways(2000)[0], random_points(2_000_000)
    s(points[:100_000])  # loads the compiled loops
    return {"memory": peak_memory(lambda: s(points)) - points[:, 0].nbytes / 1e6}


def digits():
    x, new = qmc.Halton(2, scramble=False).random(301)[1:], random_points(4000)[:, :2]
    y, true = (np.sin(3 * p[:, 0]) + p[:, 1] ** 2 for p in (x, new))
    options = {"kernel": "gaussian", "epsilon": 0.5**0.5}
    models = [nl.fit(x, y, kernel=nl.kernels.Gaussian(1))]
    models += [RBFInterpolator(x, y, smoothing=10.0**-k, **options) for k in range(8, 16)]
    ours, *theirs = (rms(model(new) - true) for model in models)
    return {"error": ours, "scipy_error": min(theirs)}


def commands():
    """With empty caches, as on a new machine."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPYCACHEPREFIX": folder}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def command(*words):
            line = [sys.executable, "-m", "noiseless", *words]
            subprocess.run(line, cwd=ROOT, env=environment, check=True, capture_output=True)

        model = Path(folder) / "fin.npz"
        fit = "fit", "examples/runs.csv", "--outputs", "heat_flow,tip_temperature", "-o", model
        times = {"fit, the first ever": timed(command, *fit)[1], "fit": timed(command, *fit)[1]}
        times["predict"], times["--help"] = best_times(
            partial(command, "predict", model, "examples/points.csv"), partial(command, "--help")
        )
    return {name: {"time": seconds} for name, seconds in times.items()}


def duration(seconds):
    unit, size = next(
        (each for each in (("s", 1), ("ms", 1e-3)) if seconds >= each[1]), ("µs", 1e-6)
    )
    return f"{seconds / size:.3g} {unit}"


KERNEL = {
    "100,000 predictions from 2,000 centres": many_points,
    "One point from 200 centres": one_point,
    "A fit of 2,000 runs, ours in double-double": wide_fit,
    "2 million predictions": memory,
    "300 runs in 2 inputs": digits,
}
BENCHMARK = Benchmark(
    {
        "default fit": Group({"The first set of textbook cases": default_fits}),
        "given kernel": Group(KERNEL),
        "commands": Group({"noiseless": commands}, targets={"time": at_most(15)}),
    },
    {
        "time": figure.seconds("noiseless", duration),
        "scipy_time": Figure("SciPy", duration, factor=1.6),
        "sklearn_time": Figure("scikit-learn", duration, factor=1.6),
        "speedup": Figure("Times as fast", better="higher", factor=1.4),
        "memory": Figure("Memory beyond the result, MB", "{:.1f}", "lower", 1.5),
        "error": figure.error("RMSE", factor=3),
        "scipy_error": Figure("SciPy's, at its best smoothing", "{:.1e}", factor=3),
    },
    smallest="One point from 200 centres",
    is_timed=True,
)
