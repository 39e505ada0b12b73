"""Calibration of a battery model to noisy discharge curves, and of simulators by campaigns.

The model is the default fit to 100 runs of PyBaMM: four inputs, and the voltage at 41 times. Each
test curve gets 1 mV of normal noise, and then 0.01 mV, which is less than the model's own error.
A misfit is the RMS gap between a noisy curve and the prediction at the likeliest inputs.

A campaign's posterior is held against that of the simulator itself, found by quadrature. Its shift
is the largest gap between their means, in standard deviations.
"""

from functools import partial

import numpy as np
from scipy.special import softmax

import noiseless as nl

from .harness import figure
from .harness.benchmark import Benchmark, Group, at_least, at_most
from .harness.figure import Figure
from .harness.timing import timed
from .problems import plume
from .scoring import coverage, rms
from .simulations import battery_curves

CURVES = 20
CELL = nl.Box(
    {"Dn": (5e-15, 1e-13), "Dp": (2e-15, 2e-14), "R": (0, 0.02), "eps": (0.62, 0.75)},
    log=["Dn", "Dp"],
)


def battery(noise, seeds):
    runs, test = battery_curves()
    s, rng, rows = nl.fit(*runs, domain=CELL), np.random.default_rng(seeds[0]), []
    for truth, curve in zip(*(part.values[:CURVES] for part in test), strict=True):
        measured = rng.normal(curve, noise)
        post, seconds = timed(s.calibrate, measured, noise)
        misfit, held = rms(s(post.x) - measured), coverage(post.interval(), truth)
        rows.append([misfit, held, seconds, post.convergence.converged, post.fits])
    misfits, held, seconds, converged, fits = np.transpose(rows)
    return {
        "misfit": misfits.max() * 1e3,
        "held": held.mean(),
        "converged": converged.mean(),
        "said_to_fit": fits.mean(),
        "median_seconds": np.median(seconds),
        "most_seconds": seconds.max(),
    }


def decay(x):
    t = np.linspace(0.5, 6, 8)
    return np.exp(-x[..., :1] * t) * np.cos(x[..., 1:] * t)


def spill(x):
    """Bliznyuk and others' two spills of a pollutant, with the mass and the diffusivity unknown."""
    mass, rate = x[..., :1], x[..., 1:]
    s, t = np.reshape(np.meshgrid([0, 1, 2.5], [45, 60]), (2, -1))
    return plume(mass, rate, s, t) + plume(mass, rate, s - 1.505, t - 30.1525)


def himmelblau(x):
    """Its two terms, which vanish together at four points."""
    a, b = x[..., 0], x[..., 1]
    return np.stack([a * a + b - 11, a + b * b - 7], axis=-1)


SIMULATORS = [  # with their ranges, true inputs and noise
    (decay, [(0.05, 1), (0.5, 2.5)], [0.3, 1.7], 0.01),
    (spill, [(7, 13), (0.02, 0.12)], [10, 0.07], 0.05),
    (himmelblau, [(-5, 5), (-5, 5)], [3, 2], 0.3),
]


def campaigns(f, bounds, truth, sigma, seeds):
    grid = np.reshape(np.meshgrid(*(np.linspace(*ends, 1000) for ends in bounds)), (2, -1)).T
    values, rows = f(grid), []
    for seed in seeds:
        measured = np.random.default_rng(seed).normal(f(np.array(truth)), sigma)
        weights = softmax(-np.sum((values - measured) ** 2, axis=1) / (2 * sigma**2))
        mean = weights @ grid
        std = np.sqrt(weights @ (grid - mean) ** 2)
        post, seconds = timed(nl.calibrate, f, bounds, measured, sigma, seed=seed)
        shift = np.max(np.abs(post.samples.mean(axis=0) - mean) / std)
        stretch = np.max(np.abs(post.samples.std(axis=0) / std - 1))
        rows.append([post.runs, post.converged, shift, stretch, seconds / post.runs])
    runs, converged, shifts, stretches, seconds = np.transpose(rows)
    return {
        "runs": np.median(runs),
        "converged": converged.mean(),
        "shift": shifts.max(),
        "stretch": stretches.max(),
        "run_seconds": seconds.max(),
    }


BENCHMARK = Benchmark(
    {
        "battery": Group(
            {"1 mV": partial(battery, 1e-3), "0.01 mV": partial(battery, 1e-5)},
            targets={"misfit": at_most(1.3), "held": at_least(0.85)},
        ),
        "campaigns": Group(
            {each[0].__name__: partial(campaigns, *each) for each in SIMULATORS},
            targets={"shift": at_most(0.2), "run_seconds": at_most(1)},
        ),
    },
    {
        "misfit": Figure("Worst misfit, mV", better="lower", factor=1.2),
        "held": figure.share("True inputs in their 95% intervals", "higher"),
        "converged": figure.share("Converged", "higher", 0.1),
        "said_to_fit": figure.share("Said to fit", "higher", 0.1),
        "median_seconds": figure.seconds("CPU-seconds, median"),
        "most_seconds": Figure("At most", "{:.1f}", "lower", 2),
        "runs": figure.runs("Runs"),
        "shift": Figure("Shift of the mean", better="lower", margin=0.05),
        "stretch": figure.share("Width off by", "lower"),
        "run_seconds": figure.seconds("CPU-seconds a run", "{:.2f}"),
    },
    smallest="spill",
    seeds=range(3),
)
