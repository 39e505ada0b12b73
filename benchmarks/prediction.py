"""How fast the default model predicts, side by side with scikit-learn's Gaussian process."""

from functools import partial

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import noiseless as nl

from .harness import figure
from .harness.benchmark import Benchmark, Group, at_least, at_most
from .harness.figure import Figure
from .harness.timing import best_in_a_row, timed
from .problems import PROBLEMS
from .scoring import geometric_mean
from .simulations import SETS, battery_curves

RUNS = {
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
    """There is a process for each output, unless they are one curve and `shared`.

    Their speed does not depend on their length scales, so those are not tuned.
    """
    s, span = nl.fit(x, y), np.ptp(x, axis=0)
    kernel = kernels.ConstantKernel() * kernels.RBF(span / 2)
    processes = [
        GaussianProcessRegressor(kernel, alpha=1e-6, optimizer=None, normalize_y=True).fit(x, part)
        for part in ([y] if shared else y.reshape(len(y), -1).T)
    ]
    many = new[np.random.default_rng(0).integers(len(new), size=20_000)]
    some, first = many[:4000], timed(s, many)[1]
    values = best_in_a_row(lambda: [each.predict(many) for each in processes])
    stds = best_in_a_row(lambda: [each.predict(some, return_std=True) for each in processes])
    ours = best_in_a_row(lambda: s(many))
    return {
        "values": values / ours,
        "std": stds / best_in_a_row(lambda: s.std(some)),
        "first_call": max(first - ours, 0),
        "jitter": jitter(s, new[:100], 1.5e-8 * span),
    }


def jitter(s, at, steps):
    """How far forward differences are from the gradient. Fast but rough values would show here."""
    rises = np.stack([(s(at + step) - s(at)).reshape(len(at), -1) for step in np.diag(steps)], -1)
    expected = s.gradient(at).reshape(rises.shape) * steps
    return np.sqrt(np.sum((rises - expected) ** 2, (0, 2)) / np.sum(expected**2, (0, 2))).max()


def function(problem, n):
    return against_processes(*problem.runs(n), problem.test_set(20_000)[0])


def simulator(simulation):
    train, test = simulation.tables()
    y = train[simulation.outputs].to_numpy()
    return against_processes(simulation.one_hot(train), y, simulation.one_hot(test))


def curves():
    (x, y), (new, _) = battery_curves()
    return against_processes(x.to_numpy(), y.to_numpy(), new.to_numpy(), shared=True)


def summary(cases):
    return {
        "mean_values": geometric_mean(cases["values"]),
        "least_values": cases["values"].min(),
        "mean_std": geometric_mean(cases["std"]),
        "least_std": cases["std"].min(),
        "first_call": cases.first_call.max(),
        "jitter": cases.jitter.max(),
    }


FUNCTIONS = {f"{name} {n}": partial(function, PROBLEMS[name], n) for name, n in RUNS.items()}
SIMULATORS = {name: partial(simulator, each) for name, each in SETS["first set"].items()}
SMOOTH = {"jitter": at_most(1e-3)}
FAST = {"mean_values": at_least(3), "least_values": at_least(0.5), "mean_std": at_least(1)}
QUICK = {"mean_values": at_least(2), "mean_std": at_least(1)}
BENCHMARK = Benchmark(
    {
        "textbook": Group(FUNCTIONS, summary, SMOOTH | FAST),
        "simulators": Group(SIMULATORS | {"battery_curve": curves}, summary, SMOOTH | QUICK),
    },
    {
        "values": figure.speedup("Values at 20,000 points"),
        "std": figure.speedup("`std` at 4,000"),
        "mean_values": Figure("Values, geometric mean", better="higher", factor=1.25),
        "least_values": figure.speedup("Values, least"),
        "mean_std": Figure("`std`, geometric mean", better="higher", factor=1.25),
        "least_std": figure.speedup("`std`, least"),
        "first_call": Figure("The first large call takes longer by, s", "{:.1f}", "lower", 2, 0.2),
        "jitter": Figure("Forward differences are off by", "{:.0e}", "lower", 5, 1e-6),
    },
    smallest="runge1d 50",
    is_timed=True,
)
