"""Many runs and many outputs, timed side by side with SciPy and scikit-learn."""

import re
from functools import partial
from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.linalg import solve_banded
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import noiseless as nl

from .harness import figure
from .harness.benchmark import Benchmark, Group
from .harness.figure import Figure
from .harness.timing import timed
from .problems import PROBLEMS
from .scoring import relative_error


def peak_gigabytes():
    """Of this process, on Linux."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6


def timings(fit, x, y, new, true):
    model, fitting = timed(fit, x, y)
    model(new[:9])
    predicted, predicting = timed(model, new)
    error = relative_error(predicted, true)
    return model, {"error": error, "fit_seconds": fitting, "predict_seconds": predicting}


def ours(data):
    x, y, new, true = data()
    s, figures = timings(nl.fit, x, y, new, true)
    variance = np.var(true, axis=0)
    estimate = np.sqrt(np.mean(s.report.error**2 * variance) / np.mean(variance))
    return figures | {"estimate": estimate, "memory": peak_gigabytes()}


def theirs(fit, data):
    return timings(fit, *data())[1]


def textbook(name, n, predictions):
    return lambda: (*PROBLEMS[name].runs(n), *PROBLEMS[name].test_set(predictions))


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


TRANSPORT_LOW, TRANSPORT_HIGH = np.array([[0.2, 0.01, 0.5, 0.2], [1, 0.1, 5, 0.5]])


def field(columns=slice(None)):
    u = qmc.Halton(4, seed=0).random(200), np.random.default_rng(1).random((300, 4))
    x, new = (qmc.scale(part, TRANSPORT_LOW, TRANSPORT_HIGH) for part in u)
    y, true = (np.array([transport(*point) for point in part]) for part in (x, new))
    return x, y[:, columns], new, true[:, columns]


def quintic(x, y):
    return RBFInterpolator(x, y, neighbors=50, kernel="quintic")


def nystroem(x, y):
    low, high = np.transpose(PROBLEMS["borehole8d"].bounds)
    scale = (high - low) * [1.16, 2.79, 1000, 5.34, 25.1, 5.2, 2.16, 9.75]  # tuned beforehand
    features = Nystroem(gamma=0.5, n_components=1000, random_state=0)
    model = make_pipeline(features, Ridge(1e-10)).fit((x - low) / scale, y)
    return lambda points: model.predict((points - low) / scale)


def shared_process(x, y):
    """Tuned on every 49th output, since its gradient takes n^2 memory for each one."""

    def unit(points):
        return (points - TRANSPORT_LOW) / (TRANSPORT_HIGH - TRANSPORT_LOW)

    kernel = kernels.ConstantKernel() * kernels.RBF(np.full(4, 0.5), (1e-2, 1e3))
    tuned = GaussianProcessRegressor(kernel, normalize_y=True).fit(unit(x), y[:, 7::49])
    shared = GaussianProcessRegressor(tuned.kernel_, normalize_y=True, optimizer=None)
    shared.fit(unit(x), y)
    return lambda points: shared.predict(unit(points))


MILLION, BOREHOLE = textbook("franke2d", 10**6, 10**6), textbook("borehole8d", 50_000, 20_000)
MANY_RUNS = {
    "franke2d 100,000": partial(ours, textbook("franke2d", 10**5, 10**5)),
    "franke2d 1,000,000": partial(ours, MILLION),
    "franke2d 1,000,000: SciPy quintic, 50 neighbours": partial(theirs, quintic, MILLION),
    "borehole8d 50,000": partial(ours, BOREHOLE),
    "borehole8d 50,000: scikit-learn Nystroem, tuned": partial(theirs, nystroem, BOREHOLE),
}
MANY_OUTPUTS = {
    "one output": partial(ours, partial(field, 5050)),
    "10,000 outputs": partial(ours, field),
    "10,000 outputs: scikit-learn GP, shared kernel": partial(theirs, shared_process, field),
}
BENCHMARK = Benchmark(
    {"many runs": Group(MANY_RUNS), "many outputs": Group(MANY_OUTPUTS)},
    {
        "error": figure.error("Error", factor=2),
        "estimate": figure.error("Estimate", factor=2),
        "fit_seconds": figure.seconds("Fit, s"),
        "predict_seconds": Figure("Predict, s", "{:.2f}", "lower", 1.6, 0.05),
        "memory": Figure("Peak memory, GB", better="lower", factor=1.25),
    },
    smallest="one output",
    is_timed=True,
)
