"""The paper's open question: how many random features keep the noiseless rate?

For each n, m features are enough once the median error of the fit with their kernel is at most
twice that of the fit with the exact one, on the same points.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import noiseless as nl

from ..data.quadrature import gauss
from .common import SERIES, THEORY, UNIT, Finding, Numbers, panels, slope

TITLE = "Random features"

_ENOUGH = 2
_GRID = (np.arange(4096) + 0.5) / 4096
_RIDGE = 1e-9  # runs between the same two steps coincide for the fit, so it cannot interpolate
_GAUSSIAN = nl.kernels.Gaussian(0.1)
_NODES, _WEIGHTS = gauss(96)


def _with_steps(frequency: float, x: np.ndarray, m: int | None, rng: np.random.Generator) -> float:
    """The kernel of m steps 1[w <= x] is the Brownian kernel of their empirical distribution."""
    points, n = np.concatenate([x, _GRID]), len(x)
    values = np.sin(frequency * points)
    if m is not None:
        order = np.argsort(points)
        counts = rng.multinomial(m, np.diff(points[order], prepend=0, append=1))
        points[order] = np.cumsum(counts)[:-1] / m
    kernel = nl.kernels.Brownian()
    fit = nl.fit(points[:n], values[:n], kernel=kernel, ridge=_RIDGE, duplicates="average")
    return float(np.mean((fit(points[n:]) - values[n:]) ** 2))


def _with_waves(x: np.ndarray, m: int | None, rng: np.random.Generator) -> float:
    """The target is three of the Gaussian kernel's own bumps, and so in its native space."""
    y, truth = (_GAUSSIAN(points, [0.3, 0.55, 0.7]) @ [1, -1, 1] for points in (x, _NODES))
    if m is None:
        fitted = nl.fit(x, y, kernel=_GAUSSIAN)(_NODES)
    else:
        features = nl.theory.FeatureMap.fourier(_GAUSSIAN, UNIT, m, int(rng.integers(2**32)))
        fitted = features(_NODES) @ np.linalg.lstsq(features(x), y, rcond=1e-15)[0]
    return float(_WEIGHTS @ (fitted - truth) ** 2)


class _Case(NamedTuple):
    error: Callable[[np.ndarray, int | None, np.random.Generator], float]  # None: the exact kernel
    label: str
    sizes: list[int]
    counts: np.ndarray  # of features, to try in turn


_SIZES, _COUNTS = [8, 16, 32, 64, 128], np.geomspace(8, 2**24, 43).round()
_CASES = {
    "steps, f3": _Case(partial(_with_steps, 2 * np.pi), r"$\sin 2\pi x$", _SIZES, _COUNTS),
    "steps, f4": _Case(partial(_with_steps, 1.5 * np.pi), r"$\sin 1.5\pi x$", _SIZES, _COUNTS),
    "waves": _Case(_with_waves, "three bumps", [8, 12, 16, 20, 24], 2 ** np.arange(3, 14)),
}


def _search(case: _Case, designs: np.ndarray, rng: np.random.Generator) -> Numbers:
    def error(m: int | None) -> float:
        return float(np.median([case.error(x, m, rng) for x in designs]))

    exact, errors, needed = error(None), dict[int, float](), None
    for m in map(int, case.counts):
        errors[m] = error(m)
        if errors[m] <= _ENOUGH * exact:
            needed = m
            break
    return {"exact": exact, "m": [*errors], "error": [*errors.values()], "needed": needed}


def measure(rng: np.random.Generator, quick: bool) -> Numbers:
    trials, numbers = 3 if quick else 41, {}
    for name, case in _CASES.items():
        sizes = case.sizes[:2] if quick else case.sizes
        searches = [_search(case, rng.random((trials, n)), rng) for n in sizes]
        numbers[name] = {"n": sizes, "trials": trials, "searches": searches}
    return numbers


def findings(numbers: Numbers) -> list[Finding]:
    rows = []
    for name, case in numbers.items():
        n, searches = case["n"], case["searches"]
        needed = [search["needed"] for search in searches]
        counts = ", ".join(str(each["needed"] or f"over {each['m'][-1]}") for each in searches)
        law = f"; about n^{slope(n, needed):.1f}" if all(needed) else ""
        rows.append(Finding(f"{name}: features for n = {str(n)[1:-1]}", "open", counts + law))
    return rows


def _errors_against_features(ax: Axes, case: Numbers, title: str) -> None:
    for n, search, style in zip(case["n"][::2], case["searches"][::2], SERIES, strict=False):
        ax.loglog(search["m"], search["error"], label=f"$n = {n}$", **style)
        ax.axhline(search["exact"], **THEORY | {"color": style["color"]})
    ax.plot([], [], label="exact kernel", **THEORY)
    low, high = ax.get_ylim()
    ax.set(title=title, xlabel="features $m$", ylim=(low, high * (high / low) ** 0.2))
    ax.legend(loc="upper right", ncols=2, columnspacing=1)


def draw(numbers: Numbers) -> Figure:
    figure, (waves, steps, needs) = panels(1, 3, width=3.1)
    _errors_against_features(waves, numbers["waves"], "Waves for the Gaussian kernel")
    _errors_against_features(steps, numbers["steps, f4"], "Steps for the Brownian kernel")
    waves.set_ylabel("median squared error")
    for name, style in zip(("steps, f3", "steps, f4"), SERIES, strict=False):
        n, m = numbers[name]["n"], [each["needed"] for each in numbers[name]["searches"]]
        needs.loglog(n, m, label=rf"{_CASES[name].label}: $n^{{{slope(n, m):.1f}}}$", **style)
    needs.loglog(n, n, label="$m = n$", **THEORY)
    needs.set_xticks(n, map(str, n))
    needs.set(title="Steps needed", xlabel="random runs $n$", ylabel="features $m$")
    needs.legend(loc="upper left")
    return figure
