"""The tuned path, side by side with SciPy, scikit-learn and LAPACK."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.linalg import lapack
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from timing import best_times, header, row, timed

import noiseless as nl
from noiseless.compute import linalg
from noiseless.compute.doubledouble import Precision
from noiseless.learning.kernel.family import Family, Term
from noiseless.learning.kernel.likelihood import Likelihood

rng = np.random.default_rng(0)
LENGTH = 0.4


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
    ours, *theirs = best_times(*(lambda m=m: m(points) for m in models), rounds=3)
    rivals = "SciPy {:.2f} s, scikit-learn {:.2f} s".format(*theirs)
    row("100,000 predictions", f"{ours:.2f} s", rivals, f"{min(theirs) / ours:.1f} times as fast")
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
    ours, theirs = best_times(
        lambda: Likelihood.at(family, theta, x, y).slope(),
        lambda: process.log_marginal_likelihood(kernel.theta, eval_gradient=True),
        calls=5,
    )
    times = f"{ours * 1e3:.0f} ms", f"scikit-learn {theirs * 1e3:.0f} ms"
    row("Likelihood and gradient", *times, f"{theirs / ours:.1f} times as fast")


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
        row("First ever `fit`, and a later one", f"{first:.0f} s and {later:.1f} s", "", "")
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
