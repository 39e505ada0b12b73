"""Speed and smoothness, side by side with SciPy, scikit-learn and LAPACK.

    python benchmarks/speed.py [default_models] [simulators] [prediction] [likelihood] ...

With no name, all run but `simulators`, which fits every table and takes as long as real.py.
"""

import json
import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from problems import PROBLEMS
from real import TABLES, columns
from scipy.interpolate import RBFInterpolator
from scipy.linalg import lapack
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from timing import best_in_a_row, best_times, header, row, timed

import noiseless as nl
from noiseless.compute import linalg
from noiseless.compute.doubledouble import Precision
from noiseless.compute.threads import serial_blas
from noiseless.data.observations import Observations
from noiseless.learning.candidates.kernel.family import Family, Term
from noiseless.learning.candidates.kernel.likelihood import Likelihood

rng = np.random.default_rng(0)
LENGTH = 0.4
CASES = {
    "runge1d": 50,
    "franke2d": 500,
    "genz_kink2d": 100,
    "ishigami3d": 150,
    "hartmann6d": 300,
    "otl_circuit6d": 300,
    "piston7d": 350,
    "borehole8d": 120,
    "wing_weight10d": 400,
}


def against_processes(x, y, new, shared=False):
    """How many times as fast the default model is as scikit-learn's Gaussian processes, in values
    and in `std`; its first large call; and how far forward differences are from its gradient.

    There is a process for each output, unless they are one curve and `shared`. Their speed does not
    depend on their length scales, so those are not tuned.
    """
    s, span = nl.fit(x, y), np.ptp(x, axis=0)
    kernel = kernels.ConstantKernel() * kernels.RBF(span / 2)
    processes = [
        GaussianProcessRegressor(kernel, alpha=1e-6, optimizer=None, normalize_y=True).fit(x, part)
        for part in ([y] if shared else y.reshape(len(y), -1).T)
    ]
    many = new[rng.integers(len(new), size=20_000)]
    some, first = many[:4000], timed(lambda: s(many))[1]
    values = best_in_a_row(lambda: [each.predict(many) for each in processes])
    stds = best_in_a_row(lambda: [each.predict(some, return_std=True) for each in processes])
    ours = best_in_a_row(lambda: s(many)), best_in_a_row(lambda: s.std(some))

    at, steps = new[:100], 1.5e-8 * span
    rises = np.stack([(s(at + step) - s(at)).reshape(100, -1) for step in np.diag(steps)], -1)
    expected = s.gradient(at).reshape(rises.shape) * steps
    jitter = np.sqrt(np.sum((rises - expected) ** 2, (0, 2)) / np.sum(expected**2, (0, 2))).max()
    return values / ours[0], stds / ours[1], ours[0], first, jitter


def compare(cases):
    print("\nTimes as fast as scikit-learn, at 20,000 points and for `std` at 4,000.\n")
    header("Case", "Values", "`std`", "Our values", "The first time", "Differences are off by")
    results = []
    for name, *data in cases:
        results.append(found := against_processes(*data))
        times = (f"{seconds * 1e3:.0f} ms" for seconds in found[2:4])
        row(name, f"{found[0]:.2f}", f"{found[1]:.2f}", *times, f"{found[4]:.0e}")
    values, stds, _, _, jitter = np.transpose(results)
    print(f"\nDifferences are off by at most {jitter.max():.0e} (target 1e-3)")
    return np.exp(np.log(values).mean()), values.min(), np.exp(np.log(stds).mean())


def default_models():
    values, least, stds = compare(
        (f"{name} {n}", *PROBLEMS[name].runs(n), PROBLEMS[name].test_set(20_000)[0])
        for name, n in CASES.items()
    )
    print(f"Values: geometric mean {values:.2f} (target 3), least {least:.2f} (target 0.5)")
    print(f"`std`: geometric mean {stds:.2f} (target 1)")


def tables():
    for name, problem in json.loads((TABLES / "problems.json").read_text()).items():
        train, test = (pd.read_csv(TABLES / f"{name}_{part}.csv") for part in ("train", "test"))
        x, new = (columns(table, problem["inputs"], True)[0].to_numpy() for table in (train, test))
        yield name, x, train[problem["outputs"]].to_numpy(), new
    train, test = (pd.read_csv(TABLES / f"battery_curve_{p}.csv").values for p in ("train", "test"))
    yield "battery_curve", train[:, :4], train[:, 4:], test[:, :4], True


def simulators():
    values, least, stds = compare(tables())
    print(f"Values: geometric mean {values:.2f}, least {least:.2f}; `std`: {stds:.2f}")


def three_ways(n, dim):
    """The same Gaussian interpolant from us, SciPy and scikit-learn."""
    x = rng.random((n, dim))
    y = np.sin(x.sum(axis=1))
    ours = nl.fit(x, y, kernel=nl.kernels.Gaussian(LENGTH))
    scipy = RBFInterpolator(x, y, kernel="gaussian", epsilon=0.5**0.5 / LENGTH, degree=-1)
    ridge = KernelRidge(alpha=0, kernel="rbf", gamma=0.5 / LENGTH**2).fit(x, y)
    check = rng.random((9, dim))
    assert ours.report.precision == "float64"
    assert np.allclose(ours(check), [scipy(check), ridge.predict(check)], 0, 1e-9)
    return ours, scipy, ridge.predict


def prediction():
    models, points = three_ways(2000, 6), rng.random((100_000, 6))
    ours, *theirs = (best_in_a_row(lambda m=m: m(points)) for m in models)
    rivals = "SciPy {:.2f} s, scikit-learn {:.2f} s".format(*theirs)
    ratio = f"{min(theirs) / ours:.1f} times as fast (target 6)"
    row("100,000 predictions from 2,000 centres", f"{ours:.2f} s", rivals, ratio)
    extra = []
    for count in (500_000, 2_000_000):
        points = rng.random((count, 6))
        tracemalloc.start()
        size = models[0](points).nbytes
        extra.append((tracemalloc.get_traced_memory()[1] - size) / 1e6)
        tracemalloc.stop()
    row(
        "Memory beyond the result, 0.5 and 2 million points",
        "{:.1f} and {:.1f} MB".format(*extra),
        "",
        "",
    )


def one_point():
    (ours, scipy, _), point = three_ways(200, 6), rng.random((1, 6))
    ours, scipy = best_times(lambda: ours(point), lambda: scipy(point), calls=5000)
    row(
        "One point",
        f"{ours * 1e6:.1f} µs",
        f"SciPy {scipy * 1e6:.1f} µs",
        f"{scipy / ours:.1f} times as fast",
    )


def likelihood():
    x = rng.random((1000, 8))
    y, family = np.sin(x.sum(axis=1)), Family(8, (Term(("Gaussian",)),))
    kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(8))
    process = GaussianProcessRegressor(kernel, alpha=1e-8, optimizer=None).fit(x, y)
    theta = np.log([1e-8, *np.ones(8)])
    with serial_blas():  # as in the search
        ours = best_in_a_row(
            lambda: Likelihood.at(family, theta, Observations(x, y[:, None])).slope()
        )
    theirs = best_in_a_row(lambda: process.log_marginal_likelihood(kernel.theta, True))
    times = f"{ours * 1e3:.0f} ms", f"scikit-learn {theirs * 1e3:.0f} ms"
    row("Likelihood and gradient", *times, f"{theirs / ours:.1f} times as fast (target 5)")


def cholesky():
    x = rng.random((2000, 6))
    wide = nl.kernels.Gaussian(LENGTH).on(6).matrix(x, x, Precision.DOUBLE_DOUBLE)
    ours, theirs = best_times(
        lambda: linalg.cholesky(wide.copy()), lambda: lapack.dpotrf(wide.hi.T)
    )
    times = f"{ours * 1e3:.0f} ms", f"LAPACK in float64 {theirs * 1e3:.0f} ms"
    row("Double-double Cholesky", *times, f"{ours / theirs:.1f} times as long")


def accuracy():
    x, new = qmc.Halton(2, scramble=False).random(301)[1:], rng.random((4000, 2))
    y, true = (np.sin(3 * p[:, 0]) + p[:, 1] ** 2 for p in (x, new))
    options = {"kernel": "gaussian", "epsilon": 0.5**0.5}
    models = [nl.fit(x, y, kernel=nl.kernels.Gaussian(1))]
    models += [RBFInterpolator(x, y, smoothing=10.0**-k, **options) for k in range(8, 16)]
    ours, *theirs = (np.sqrt(np.mean((model(new) - true) ** 2)) for model in models)
    row("RMSE from 300 runs", f"{ours:.0e}", f"SciPy at its best smoothing {min(theirs):.0e}", "")


def start_up():
    examples = Path(__file__).parents[1] / "examples"
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPYCACHEPREFIX": folder}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def command(*words):
            line = [sys.executable, "-m", "noiseless", *words]
            subprocess.run(line, cwd=folder, env=environment, check=True, capture_output=True)

        fit = "fit", examples / "runs.csv", "--outputs", "heat_flow,tip_temperature", "-o", "m.npz"
        first, later = (timed(lambda: command(*fit))[1] for _ in range(2))
        row(
            "First ever `fit`, and a later one",
            f"{first:.0f} s and {later:.1f} s",
            "",
            "target 15 s",
        )
        jobs = (
            lambda: command("predict", "m.npz", examples / "points.csv"),
            lambda: command("--help"),
        )
        row(
            "`predict` of a small table, and `--help`",
            "{:.1f} s and {:.2f} s".format(*best_times(*jobs)),
            "",
            "",
        )


if __name__ == "__main__":
    header("Work", "noiseless", "Rival", "Ratio")
    for benchmark in (prediction, one_point, likelihood, cholesky, accuracy, start_up):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            benchmark()
    if "default_models" in sys.argv or len(sys.argv) == 1:
        default_models()
    if "simulators" in sys.argv:
        simulators()
