"""The exact worst case, between the bounds of Theorems 3.3 and 3.4, at s = 1."""

import numpy as np
from matplotlib.figure import Figure

import noiseless as nl

from .common import FLOOR, SERIES, THEORY, UNIT, Finding, Numbers, panels

TITLE = "The bounds and the exact worst case"

_DELTA = 0.05
_CASES = {
    "Brownian kernel": (nl.kernels.Brownian(), [10, 20, 50, 100, 200, 500, 1000]),
    "Poisson kernel, r = 0.8": (nl.kernels.Poisson(0.8), [10, 20, 50, 100, 150, 200, 250]),
}
_RIDGES = {"safe": r"worst case, $\lambda = \lambda_n$", "zero": r"worst case, $\lambda = 0$"}


def measure(rng: np.random.Generator, quick: bool) -> Numbers:
    trials, numbers = 2 if quick else 20, {}
    for name, (kernel, sizes) in _CASES.items():
        spectrum, sizes = nl.spectrum(kernel, UNIT), sizes[:3] if quick else sizes
        worst: dict[str, list[list[float]]] = {"safe": [], "zero": []}
        for n in sizes:
            designs = rng.random((trials, n))
            for key, ridge in (("safe", spectrum.safe_ridge(n, _DELTA)), ("zero", 0)):
                # The upper end, so that the theorem is never credited with what it did not do.
                worst[key].append(
                    [spectrum.worst_case(x, 1, ridge, tol=0.05).high for x in designs]
                )
        numbers[name] = {
            "n": sizes,
            "delta": _DELTA,
            "lower_bound": [spectrum.lower_bound(n) for n in sizes],
            "upper_bound": [spectrum.upper_bound(n, _DELTA) for n in sizes],
            "worst_case": worst,
        }
    return numbers


def findings(numbers: Numbers) -> list[Finding]:
    rows = []
    for name, case in numbers.items():
        worst, n = np.array([*case["worst_case"].values()]), case["n"][-1]
        held = np.sum(worst.max(axis=0) <= np.array(case["upper_bound"])[:, None])
        above = np.sum(worst.min(axis=0) >= np.array(case["lower_bound"])[:, None])
        safe, zero = case["upper_bound"][-1] / np.median(worst[:, -1], axis=1)
        total = worst[0].size
        rows += [
            Finding(f"{name}: Theorem 3.3 held", "95% of designs or more", f"{held} of {total}"),
            Finding(f"{name}: Theorem 3.4 held", "always", f"{above} of {total}"),
            Finding(
                f"{name}: upper bound / worst case at n = {n}, for lambda_n and for 0",
                "1 or more",
                f"{safe:.2g}, {zero:.2g}",
            ),
        ]
    return rows


def draw(numbers: Numbers) -> Figure:
    figure, axes = panels(1, 2)
    for ax, (name, case) in zip(axes, numbers.items(), strict=True):
        n = case["n"]
        ax.loglog(n, case["upper_bound"], label=r"Theorem 3.3: $16 \lambda_n$", **THEORY)
        for (key, label), style in zip(_RIDGES.items(), SERIES[1::-1], strict=True):
            least, median, most = np.quantile(case["worst_case"][key], [0, 0.5, 1], axis=1)
            ax.loglog(n, median, label=label, **style)
            ax.fill_between(n, least, most, color=style["color"], alpha=0.2, linewidth=0)
        ax.loglog(n, case["lower_bound"], label=r"Theorem 3.4: $\mu_{n+1}$", **FLOOR)
        ax.set(title=name, xlabel="random runs $n$", ylabel="squared error on the unit ball")
    axes[1].legend(loc="lower left")
    return figure
