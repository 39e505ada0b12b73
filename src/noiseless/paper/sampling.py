"""What the optimal density buys, and whether a ridge is needed when s < 1."""

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import brentq

import noiseless as nl

from .common import FLOOR, SERIES, UNIT, Finding, Numbers, panels

TITLE = "Sampling, and the ridge for s < 1"

_LABELS = {
    "rho": r"drawn from $\rho$",
    "p* at lambda_n": r"$p^*$ at $\lambda_n$",
    "p* at N = n/2": r"$p^*$ at $N = n/2$",
    "no ridge": r"$\lambda = 0$",
    "ridge": r"$\lambda = \mu_{n/2+1}$",
}
_ROUGH = {"Poisson": (nl.kernels.Poisson(0.5), 0.5), "Brownian": (nl.kernels.Brownian(), 0.75)}
_TITLES = {
    "Gaussian": r"Gaussian kernel, normal $\rho$, $s = 1$",
    "Poisson": "Poisson kernel, $r = 1/2$, $s = 1/2$",
    "Brownian": "Brownian kernel, $s = 3/4$",
}


def _ridge_with_freedom(spectrum: nl.theory.Spectrum, freedom: float) -> float:
    return np.exp(brentq(lambda log_ridge: spectrum.dof(np.exp(log_ridge)) - freedom, -200, 10))


def _densities(rng: np.random.Generator, sizes: list[int], trials: int) -> Numbers:
    spectrum = nl.spectrum(nl.kernels.Gaussian(1), nl.Normal(0, 1))
    medians: dict[str, list[float]] = {}
    for n in sizes:
        sources: dict[str, nl.theory.OptimalDensity | nl.Normal] = {
            "rho": nl.Normal(0, 1),
            "p* at lambda_n": spectrum.optimal_density(spectrum.safe_ridge(n, density="optimal")),
            "p* at N = n/2": spectrum.optimal_density(_ridge_with_freedom(spectrum, n / 2)),
        }
        for name, source in sources.items():
            worst = [spectrum.worst_case(source.sample(n, rng)).high for _ in range(trials)]
            medians.setdefault(name, []).append(float(np.median(worst)))
    return {"n": sizes, "median": medians, "floor": [spectrum.lower_bound(n) for n in sizes]}


def _ridges(rng: np.random.Generator, name: str, sizes: list[int], trials: int) -> Numbers:
    (kernel, s), medians = _ROUGH[name], dict[str, list[float]]()
    spectrum = nl.spectrum(kernel, UNIT)
    for n in sizes:
        designs = rng.random((trials, n))
        for key, ridge in (("no ridge", 0), ("ridge", spectrum.eigenvalues(n // 2 + 1)[-1])):
            # The lower end, since the claim is that the error without a ridge is large.
            worst = [spectrum.worst_case(x, s, ridge, tol=0.02).low for x in designs]
            medians.setdefault(key, []).append(float(np.median(worst)))
    return {"n": sizes, "median": medians, "floor": [spectrum.lower_bound(n, s) for n in sizes]}


def measure(rng: np.random.Generator, quick: bool) -> Numbers:
    # Beyond these sizes, typical random points need more than double-double to be analysed.
    trials, count = (3, 2) if quick else (51, None)
    rough = {name: _ridges(rng, name, [10, 20, 40, 60, 80][:count], trials) for name in _ROUGH}
    return {"Gaussian": _densities(rng, [5, 10, 15, 20, 25][:count], trials), **rough}


def findings(numbers: Numbers) -> list[Finding]:
    return [
        Finding(
            f"{name}, n = {case['n'][-1]}: median worst case; {'; '.join(case['median'])}",
            f"{case['floor'][-1]:.1e} or more"
            + ("; conjectured alike" if name in _ROUGH else "; p* is better"),
            "; ".join(f"{errors[-1]:.1e}" for errors in case["median"].values()),
        )
        for name, case in numbers.items()
    ]


def draw(numbers: Numbers) -> Figure:
    figure, axes = panels(1, 3, width=3.1)
    for ax, (name, case) in zip(axes, numbers.items(), strict=True):
        for (key, errors), style in zip(case["median"].items(), SERIES, strict=False):
            ax.semilogy(case["n"], errors, label=_LABELS[key], **style)
        ax.semilogy(case["n"], case["floor"], label="Theorem 3.4", **FLOOR)
        ax.set(title=_TITLES[name], xlabel="random runs $n$")
        ax.legend(loc="lower left")
    axes[0].set_ylabel("median worst squared error")
    return figure
