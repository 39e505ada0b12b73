"""Calibration of a battery model to noisy discharge curves, and of simulators by campaigns.

    python benchmarks/calibration.py [--curves 20] [--seeds 3]

The model is the default fit to 100 runs of PyBaMM: four inputs, and the voltage at 41 times. Each
test curve gets 1 mV of normal noise, and then 0.01 mV, which is less than the model's own error.
A fit is the RMS gap between a noisy curve and the prediction at the likeliest inputs. Times are CPU
seconds.

A campaign's posterior is held against that of the simulator itself, found by quadrature. Its shift
is the largest gap between their means, in standard deviations.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

import noiseless as nl

TABLES = Path(__file__).parent / "simulators"
CELL = nl.Box(
    {"Dn": (5e-15, 1e-13), "Dp": (2e-15, 2e-14), "R": (0, 0.02), "eps": (0.62, 0.75)},
    log=["Dn", "Dp"],
)


def battery(curves):
    train, test = (pd.read_csv(TABLES / f"battery_curve_{part}.csv") for part in ("train", "test"))
    s = nl.fit(train.iloc[:, :4], train.iloc[:, 4:], domain=CELL)
    truths, voltages = test.values[:curves, :4], test.values[:curves, 4:]
    columns = [figures(s, truths, voltages, noise) for noise in (1e-3, 1e-5)]
    targets = {
        "Fits within 1.3 mV": "19 of 20",
        "Worst fit, mV": "",
        "True inputs in their 95% intervals": "85%",
        "Seconds, median and most": "seconds",
        "Converged": "",
        "Said to fit": "",
    }
    print("| Battery | 1 mV | Target | 0.01 mV |\n|---|---|---|---|")
    for (name, target), usual, precise in zip(targets.items(), *columns, strict=True):
        print(f"| {name} | {usual} | {target} | {precise} |")
    print(flush=True)


def figures(s, truths, voltages, noise):
    rng, rows = np.random.default_rng(0), []
    for truth, curve in zip(truths, voltages, strict=True):
        measured, start = rng.normal(curve, noise), time.process_time()
        post = s.calibrate(measured, noise)
        seconds, (low, high) = time.process_time() - start, post.interval()
        gap = np.sqrt(np.mean((s(post.x) - measured) ** 2))
        held = np.mean((low <= truth) & (truth <= high))
        rows.append([gap, held, seconds, post.convergence.converged, post.fits])
    gaps, held, seconds, converged, fits = np.array(rows).T
    return [
        f"{np.sum(gaps <= 1.3e-3)} of {len(rows)}",
        f"{gaps.max() * 1e3:.2f}",
        f"{held.mean():.0%}",
        f"{np.median(seconds):.1f}, {seconds.max():.1f}",
        f"{converged.sum():.0f}",
        f"{fits.sum():.0f}",
    ]


def decay(x):
    t = np.linspace(0.5, 6, 8)
    return np.exp(-x[..., :1] * t) * np.cos(x[..., 1:] * t)


def spill(x):
    """Bliznyuk and others' two spills of a pollutant, with the mass and the diffusivity unknown."""
    mass, rate = x[..., :1], x[..., 1:]
    s, t = np.reshape(np.meshgrid([0, 1, 2.5], [45, 60]), (2, -1))
    return sum(
        mass / np.sqrt(rate * age) * np.exp(-(gap**2) / (4 * rate * age))
        for gap, age in ((s, t), (s - 1.505, t - 30.1525))
    )


def himmelblau(x):
    """Its two terms, which vanish together at four points."""
    a, b = x[..., 0], x[..., 1]
    return np.stack([a * a + b - 11, a + b * b - 7], axis=-1)


SIMULATORS = [  # with their ranges, true inputs and noise
    (decay, [(0.05, 1), (0.5, 2.5)], [0.3, 1.7], 0.01),
    (spill, [(7, 13), (0.02, 0.12)], [10, 0.07], 0.05),
    (himmelblau, [(-5, 5), (-5, 5)], [3, 2], 0.3),
]


def campaigns(seeds):
    print("| Campaign | Runs | Confirmed | Shift | Width / true | Seconds a run |")
    print("|---" * 6 + "|")
    for f, bounds, truth, sigma in SIMULATORS:
        grid = np.reshape(np.meshgrid(*(np.linspace(*ends, 1000) for ends in bounds)), (2, -1)).T
        values, rows = f(grid), []
        for seed in range(seeds):
            measured = np.random.default_rng(seed).normal(f(np.array(truth)), sigma)
            weights = softmax(-np.sum((values - measured) ** 2, axis=1) / (2 * sigma**2))
            mean, start = weights @ grid, time.process_time()
            std = np.sqrt(weights @ (grid - mean) ** 2)
            post = nl.calibrate(f, bounds, measured, sigma, seed=seed)
            shift = np.max(np.abs(post.samples.mean(axis=0) - mean) / std)
            seconds = (time.process_time() - start) / post.runs
            rows.append(
                [post.runs, post.converged, shift, seconds, *post.samples.std(axis=0) / std]
            )
        runs, confirmed, shifts, seconds, *widths = np.array(rows).T
        print(
            f"| {f.__name__} | {np.median(runs):.0f} | {confirmed.sum():.0f} of {seeds} "
            f"| {shifts.max():.2f} (target 0.2) | {np.min(widths):.2f} to {np.max(widths):.2f} "
            f"| {seconds.max():.2f} (target 1) |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--curves", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.curves:
        battery(arguments.curves)
    if arguments.seeds:
        campaigns(arguments.seeds)
