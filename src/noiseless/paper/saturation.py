"""Ridge regression gains nothing from smoothness beyond s = 2. Interpolation with k_s does."""

from collections.abc import Iterable

import numpy as np
from matplotlib.figure import Figure

import noiseless as nl

from ..data.quadrature import gauss
from .common import FLOOR, SERIES, THEORY, UNIT, Finding, Numbers, panels, slope

TITLE = "Saturation, and its removal"

_SMOOTHNESS = [0.75, 1, 1.5, 2, 2.5, 3, 4]
_POWERS = [1, 2, 3]


def _target(x: np.ndarray) -> np.ndarray:
    """The paper's f4: an eigenfunction, and so in H^s for every s."""
    return np.sin(1.5 * np.pi * x)


def measure(rng: np.random.Generator, quick: bool) -> Numbers:
    spectrum = nl.spectrum(nl.kernels.Brownian(), UNIT)
    sizes = [8, 16] if quick else [8, 16, 32, 64, 128]
    designs, (nodes, weights) = [np.arange(1, n + 1) / n for n in sizes], gauss(2048)

    def error(x: np.ndarray, power: float) -> float:
        fit = nl.fit(x, _target(x), kernel=spectrum.power_kernel(power))
        return float(weights @ (fit(nodes) - _target(nodes)) ** 2)

    worst = {
        name: [[method(x, s).high for x in designs] for s in _SMOOTHNESS]
        for name, method in (("k", spectrum.worst_case), ("k_s", spectrum.best_estimator))
    }
    return {
        "n": sizes,
        "s": _SMOOTHNESS,
        "worst_case": worst,
        "rate": {name: [-slope(sizes, row) for row in rows] for name, rows in worst.items()},
        "powers": _POWERS,
        "error_on_f4": [[error(x, power) for x in designs] for power in _POWERS],
    }


def findings(numbers: Numbers) -> list[Finding]:
    s, rate = np.array(numbers["s"]), numbers["rate"]
    on_target = [-slope(numbers["n"], errors) for errors in numbers["error_on_f4"]]
    rows = [
        (f"worst-case rate with k, s = {_listed(s, 'g')}", 2 * np.minimum(s, 2), rate["k"]),
        ("the same with k_s", 2 * s, rate["k_s"]),
        ("rate on f4 with k, k_2, k_3", 4 * np.array(numbers["powers"]), on_target),
    ]
    return [Finding(name, _listed(due, "g"), _listed(got, ".2f")) for name, due, got in rows]


def _listed(values: Iterable[float], form: str) -> str:
    return ", ".join(format(value, form) for value in values)


def draw(numbers: Numbers) -> Figure:
    (figure, (rates, curves)), s, n = panels(1, 2), np.array(numbers["s"]), numbers["n"]
    rates.plot(s, 2 * s, label="Theorem 3.4: $2s$", **FLOOR)
    rates.plot(s, 2 * np.minimum(s, 2), label=r"Theorem 3.3: $2 \min(s, 2)$", **THEORY)
    rates.plot(s, numbers["rate"]["k_s"], ls="", ms=7, label="fit with $k_s$", **SERIES[1])
    rates.plot(s, numbers["rate"]["k"], ls="", ms=4.5, label="fit with $k$", **SERIES[0])
    rates.set(title=r"Worst case $\sim n^{-r}$, Brownian kernel", xlabel="smoothness $s$")
    rates.set_ylabel("rate $r$")
    rates.legend()
    for power, errors, style in zip(
        numbers["powers"], numbers["error_on_f4"], SERIES, strict=False
    ):
        kernel = "k" if power == 1 else f"k_{power}"
        curves.loglog(n, errors, label=f"${kernel}$, slope ${slope(n, errors):.1f}$", **style)
    curves.set_xticks(n, map(str, n))
    curves.set(title=r"One smooth target, $\sin \frac{3}{2}\pi x$", ylabel="squared error")
    curves.set_xlabel("evenly spaced runs $n$")
    curves.legend(loc="lower left")
    return figure
