"""Many runs and many outputs, side by side with SciPy and scikit-learn.

Each of our fits runs in a process of its own, so that its peak memory can be read (on Linux).
"""

import re
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from problems import PROBLEMS, UNSEEN
from scipy.interpolate import RBFInterpolator
from scipy.linalg import solve_banded
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from timing import header, row, timed

import noiseless as nl


def error(predicted, true):
    return np.sqrt(np.mean((predicted - true) ** 2) / np.mean(np.var(true, axis=0)))


def data(name, n, predictions):
    problem = (PROBLEMS | UNSEEN)[name]
    return *problem.runs(n), *problem.test_set(predictions)


def _fit_and_predict(name, n, predictions):
    x, y, new, true = data(name, n, predictions)
    s, fitting = timed(lambda: nl.fit(x, y))
    s(new[:9])
    predicted, predicting = timed(lambda: s(new))
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6
    solver = s.report.solver.partition(":")[0]
    figures = f"{error(predicted, true):.1e}", f"{s.report.error:.1e}"
    return *figures, f"{fitting:.1f} s", f"{predicting:.2f} s", f"{peak:.2f} GB", solver


def ours(name, n, predictions=20_000):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        row(name, f"{n:,}", *pool.submit(_fit_and_predict, name, n, predictions).result())


def theirs(name, label, fit, x, y, new, true):
    model, fitting = timed(lambda: fit(x, y))
    predicted, predicting = timed(lambda: model(new))
    times = f"{fitting:.1f} s", f"{predicting:.2f} s"
    row(name, f"{len(x):,}", f"{error(predicted, true):.1e}", "", *times, "", label)


def million():
    def quintic(x, y):
        return RBFInterpolator(x, y, neighbors=50, kernel="quintic")

    ours("franke2d", 10**5, 10**5)
    ours("franke2d", 10**6, 10**6)
    theirs("franke2d", "SciPy quintic, 50 neighbours", quintic, *data("franke2d", 10**6, 10**6))


def borehole():
    low, high = np.transpose(PROBLEMS["borehole8d"].bounds)
    scale = (high - low) * [1.16, 2.79, 1000, 5.34, 25.1, 5.2, 2.16, 9.75]  # tuned beforehand

    def nystroem(x, y):
        features = Nystroem(gamma=0.5, n_components=1000, random_state=0)
        model = make_pipeline(features, Ridge(1e-10)).fit((x - low) / scale, y)
        return lambda points: model.predict((points - low) / scale)

    ours("borehole8d", 50_000)
    theirs(
        "borehole8d", "scikit-learn Nystroem, tuned", nystroem, *data("borehole8d", 50_000, 20_000)
    )


def growth():
    for name, sizes in [
        ("crease3d", (3000, 3300, 20_000, 100_000)),
        ("franke2d", (3000, 3300, 20_000)),
    ]:
        for n in sizes:
            ours(name, n)


def transport(speed, diffusion, decay, place, cells=100, steps=100):
    """u_t + speed u_x = diffusion u_xx - decay u^2 + a source, at every cell and time step."""
    x, h, dt = np.linspace(0, 1, cells), 1 / (cells - 1), 1 / steps
    drift, spread = dt * speed / (2 * h), dt * diffusion / h**2
    bands = np.outer([drift - spread, 1 + 2 * spread, -drift - spread], np.ones(cells))
    bands[2, -2] = -2 * spread  # no flux through the outlet
    source, states = np.exp(-(((x - place) / 0.15) ** 2)), [np.zeros(cells)]
    for _ in range(steps):
        states.append(
            solve_banded((1, 1), bands, states[-1] + dt * (source - decay * states[-1] ** 2))
        )
    return np.ravel(states[1:])


def field():
    u = qmc.Halton(4, seed=0).random(200), np.random.default_rng(1).random((300, 4))
    x, new = (qmc.scale(part, [0.2, 0.01, 0.5, 0.2], [1, 0.1, 5, 0.5]) for part in u)
    y, true = (np.array([transport(*point) for point in part]) for part in (x, new))
    nl.fit(x[:60], y[:60, 5050])  # loads the compiled loops
    for label, columns in [("one output", 5050), ("10,000 outputs", slice(None))]:
        s, fitting = timed(lambda columns=columns: nl.fit(x, y[:, columns]))
        predicted, predicting = timed(lambda s=s: s(new))
        variance = np.var(true[:, columns], axis=0)
        estimate = np.sqrt(np.mean(s.report.error**2 * variance) / np.mean(variance))
        figures = f"{error(predicted, true[:, columns]):.1e}", f"{estimate:.1e}"
        row("transport", 200, *figures, f"{fitting:.1f} s", f"{predicting:.2f} s", "", label)

    def process(points, values):
        """Tuned on every 49th output, since its gradient takes n^2 memory for each one."""
        kernel = kernels.ConstantKernel() * kernels.RBF(np.full(4, 0.5), (1e-2, 1e3))
        tuned = GaussianProcessRegressor(kernel, normalize_y=True).fit(points, values[:, 7::49])
        shared = GaussianProcessRegressor(tuned.kernel_, normalize_y=True, optimizer=None)
        return shared.fit(points, values).predict

    theirs("transport", "scikit-learn GP with a shared kernel", process, u[0], y, u[1], true)


if __name__ == "__main__":
    header("Problem", "Runs", "Error", "Estimate", "Fit", "Predict", "Memory", "Solver")
    for benchmark in (million, borehole, field, growth):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            benchmark()
