"""Figure 1 of the paper: learning curves of the Brownian kernel for four targets."""

from functools import cache

import numpy as np
from matplotlib.figure import Figure
from scipy import fft
from scipy.interpolate import CubicSpline

import noiseless as nl

from .common import SERIES, THEORY, UNIT, Finding, Numbers, panels, slope

TITLE = "Figure 1: rates of the Brownian kernel"

SIZES = [*range(1, 101, 10), *range(101, 1002, 100)]
RIDGE_FACTORS = [0, 0.01, 0.1, 1]  # lambda = c / n^2
PREDICTED = {"f1": -1.5, "f2": -2.0, "f3": -3.0, "f4": -4.0}
_LABELS = {
    "f1": r"$f_1 = \Sigma_j\, \mu_j^{5/8} e_j$,  $s < 3/4$",
    "f2": r"$f_2 = \Sigma_j\, \mu_j^{3/4} e_j$,  $s < 1$",
    "f3": r"$f_3 = \sin 2\pi x$,  $s < 3/2$",
    "f4": r"$f_4 = \sin \frac{3}{2}\pi x$,  every $s$",
}
_MODES = 10_000  # in the paper's sums for f1 and f2
_GRID = 2**18  # fifty points to the shortest wave


class Targets:
    """The four functions f, their squared norms, and T f, with which errors integrate exactly."""

    def __init__(self) -> None:
        mu = nl.spectrum(nl.kernels.Brownian(), UNIT).eigenvalues(_MODES)
        series = np.column_stack([mu ** (5 / 8), mu ** (3 / 4)])
        self.squared_norms = np.array([*np.sum(series**2, axis=0), 0.5, 0.5])
        # A sine transform sums the series on a grid, and a spline carries them off it.
        sums = fft.dst(np.hstack([series, mu[:, None] * series]), 2, _GRID, axis=0) / np.sqrt(2)
        self._spline = CubicSpline(np.linspace(0, 1, _GRID + 1), np.vstack([np.zeros(4), sums]))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        waves = np.sin(np.outer(x, [2 * np.pi, 1.5 * np.pi]))
        return np.hstack([self._spline(x)[:, :2], waves])

    def smoothed(self, x: np.ndarray) -> np.ndarray:
        """T f, the solution of -u'' = f with u(0) = u'(1) = 0."""
        w = np.array([2 * np.pi, 1.5 * np.pi])
        waves = np.sin(np.outer(x, w)) / w**2 - np.outer(x, [1 / w[0], 0])
        return np.hstack([self._spline(x)[:, 2:], waves])

    def errors(self, x: np.ndarray, ridges: list[float]) -> np.ndarray:
        """The squared error of the fit on x, at [ridge, target].

        The fit g is linear between the knots, so |g|^2 is a finite sum. So is <f, g>, which
        integration by parts turns into the integral of g' (T f)'.
        """
        knots, y = np.unique([0, *x, 1]), self(x)
        gaps, rises = np.diff(knots)[:, None], np.diff(self.smoothed(knots), axis=0)
        errors = []
        for ridge in ridges:
            g = nl.fit(x, y, kernel=nl.kernels.Brownian(), ridge=ridge)(knots)
            left, right = g[:-1], g[1:]
            square = gaps * (left**2 + left * right + right**2) / 3
            errors.append(np.sum(square - 2 * (right - left) / gaps * rises, axis=0))
        return self.squared_norms + errors


targets = cache(Targets)


def measure(rng: np.random.Generator, quick: bool) -> Numbers:
    trials, sizes = (4, [1, 11, 31, 101, 301]) if quick else (100, SIZES)
    means = np.empty((len(sizes), len(RIDGE_FACTORS), len(PREDICTED)))
    for row, n in zip(means, sizes, strict=True):
        ridges = [c / n**2 for c in RIDGE_FACTORS]
        row[:] = np.mean([targets().errors(x, ridges) for x in rng.random((trials, n))], axis=0)
    curves = [
        {
            "target": target,
            "c": c,
            "mean_error": means[:, i, j].tolist(),
            "slope": slope(sizes[1:], means[1:, i, j]),  # n = 1 is far from the asymptote
            "predicted_slope": PREDICTED[target],
        }
        for j, target in enumerate(PREDICTED)
        for i, c in enumerate(RIDGE_FACTORS)
    ]
    return {"n": sizes, "trials": trials, "curves": curves}


def _curves(numbers: Numbers, target: str) -> list[Numbers]:
    return [curve for curve in numbers["curves"] if curve["target"] == target]


def findings(numbers: Numbers) -> list[Finding]:
    return [
        Finding(
            f"{target}: slope over n >= 11, for c = 0, 0.01, 0.1, 1",
            f"{predicted:g}",
            ", ".join(f"{curve['slope']:.2f}" for curve in _curves(numbers, target)),
        )
        for target, predicted in PREDICTED.items()
    ]


def draw(numbers: Numbers) -> Figure:
    (figure, axes), n = panels(2, 2), np.array(numbers["n"], float)
    for ax, (target, predicted) in zip(axes, PREDICTED.items(), strict=True):
        curves = _curves(numbers, target)
        for curve, style in zip(curves, SERIES, strict=True):
            label = f"$c = {curve['c']:g}$, slope ${curve['slope']:.2f}$"
            face = {"ms": 2.5, "zorder": 3} if curve["c"] == 0 else {"ms": 4.5, "mfc": "white"}
            ax.loglog(n, curve["mean_error"], label=label, **style, **face)
        line = curves[0]["mean_error"][-1] / 4 * (n[1:] / n[-1]) ** predicted
        ax.loglog(n[1:], line, label=f"theory, slope ${predicted:g}$", **THEORY)
        ax.set(title=_LABELS[target], xlabel="runs $n$", ylabel="mean squared error")
        ax.legend(title=r"$\lambda = c / n^2$", loc="lower left", alignment="left")
    return figure
