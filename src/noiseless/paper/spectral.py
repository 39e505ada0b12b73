"""Spectral accuracy, which the paper proves, and the nugget that usually hides it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import noiseless as nl

from .common import SERIES, Finding, Numbers, panels

TITLE = "Spectral accuracy"


class _Problem(NamedTuple):
    label: str
    function: Callable[[np.ndarray], np.ndarray]
    dim: int
    lengthscale: float
    sizes: list[int]


_PROBLEMS = {
    "one input": _Problem(
        r"$\sin 9x + e^{-x}$",
        lambda x: np.sin(9 * x[:, 0]) + np.exp(-x[:, 0]),
        *(1, 0.3, [*range(4, 41, 3)]),
    ),
    "two inputs": _Problem(
        r"$\sin 3x_1 + x_2^2$",
        lambda x: np.sin(3 * x[:, 0]) + x[:, 1] ** 2,
        *(2, 1.0, [k * k for k in range(4, 23, 2)]),
    ),
}
_NUGGETS = {"noiseless": 0.0, "float64, nugget 1e-14": 1e-14, "float64, nugget 1e-10": 1e-10}


def _predict(
    kernel: nl.kernels.Kernel, x: np.ndarray, y: np.ndarray, nugget: float, test: np.ndarray
) -> np.ndarray:
    """With a nugget, the usual float64 solve. Without, a fit in the precision that it needs."""
    if not nugget:
        return nl.fit(x, y, kernel=kernel)(test)
    return kernel(test, x) @ np.linalg.solve(kernel(x) + nugget * np.eye(len(x)), y)


def measure(rng: np.random.Generator, quick: bool) -> Numbers:
    trials, numbers = 1 if quick else 11, {}
    for name, (_, f, dim, lengthscale, sizes) in _PROBLEMS.items():
        kernel, box = nl.kernels.Gaussian(lengthscale), nl.Box([(0, 1)] * dim)
        density, test = nl.spectrum(kernel, box).optimal_density(1e-22), box.sobol(2048)
        sizes = sizes[::3] if quick else sizes
        errors = np.empty((len(_NUGGETS), len(sizes), trials))
        for i, trial in np.ndindex(len(sizes), trials):
            x = density.sample(sizes[i], rng)
            for k, nugget in enumerate(_NUGGETS.values()):
                misses = _predict(kernel, x, f(x), nugget, test) - f(test)
                errors[k, i, trial] = np.sqrt(np.mean(misses**2))
        medians = dict(zip(_NUGGETS, np.median(errors, axis=2).tolist(), strict=True))
        numbers[name] = {"n": sizes, "trials": trials, "median_rms_error": medians}
    return numbers


def findings(numbers: Numbers) -> list[Finding]:
    return [
        Finding(
            f"{name}: RMS error at n = {case['n'][-1]}; {method}",
            "stalls" if _NUGGETS[method] else "falls to rounding",
            f"{errors[-1]:.1e}",
        )
        for name, case in numbers.items()
        for method, errors in case["median_rms_error"].items()
    ]


def draw(numbers: Numbers) -> Figure:
    figure, axes = panels(1, 2)
    for ax, (name, case) in zip(axes, numbers.items(), strict=True):
        problem = _PROBLEMS[name]
        for (method, errors), style in zip(case["median_rms_error"].items(), SERIES, strict=False):
            ax.semilogy(case["n"], errors, label=method, **style)
        title = rf"{problem.label},  Gaussian kernel, $\ell = {problem.lengthscale:g}$"
        ax.set(title=title, xlabel="runs $n$, drawn from $p^*$", ylabel="median RMS error")
        ax.set_ylim(1e-17, 10)
    axes[1].legend(loc="upper right")
    return figure
