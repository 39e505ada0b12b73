"""The paper's open question: how many random features keep the noiseless rate?

For each n, m features are enough once the median error of the fit with their kernel is at most
twice that of the fit with the exact one, on the same points.
"""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

import noiseless as nl

from .common import SERIES, THEORY, UNIT, Finding, Numbers, panels, slope

TITLE = "Random features"

_GRID = (np.arange(4096) + 0.5) / 4096
_GAUSSIAN = nl.kernels.Gaussian(0.1)
_RIDGE = 1e-9  # runs between the same two steps coincide for the fit, so it cannot interpolate
_ENOUGH = 2


def _f3(x: np.ndarray) -> np.ndarray:
    return np.sin(2 * np.pi * x)


def _f4(x: np.ndarray) -> np.ndarray:
    return np.sin(1.5 * np.pi * x)


def _bumps(x: np.ndarray) -> np.ndarray:
    """In the Gaussian kernel's native space, and with detail on its scale."""
    return _GAUSSIAN(x, [0.3, 0.55, 0.7]) @ [1, -1, 1]


Target = Callable[[np.ndarray], np.ndarray]


def _with_steps(x: np.ndarray, f: Target, m: int | None, rng: np.random.Generator) -> np.ndarray:
    """The kernel of m steps 1[w <= x] is the Brownian kernel of their empirical distribution."""
    points = np.concatenate([x, _GRID])
    if m is not None:
        order = np.argsort(points)
        points[order] = np.cumsum(rng.multinomial(m, np.diff([0, *points[order], 1])))[:-1] / m
    kernel, n = nl.kernels.Brownian(), len(x)
    return nl.fit(points[:n], f(x), kernel=kernel, ridge=_RIDGE, duplicates="average")(points[n:])


def _with_waves(x: np.ndarray, f: Target, m: int | None, rng: np.random.Generator) -> np.ndarray:
    if m is None:
        return nl.fit(x, f(x), kernel=_GAUSSIAN)(_GRID)
    features = nl.theory.FeatureMap.fourier(_GAUSSIAN, UNIT, m, int(rng.integers(2**32)))
    return features(_GRID) @ np.linalg.lstsq(features(x), f(x), rcond=1e-15)[0]


# The fit, the target, the sizes, and the numbers of features to try in turn.
_STEPS, _WAVES = np.geomspace(8, 2**24, 43).round(), np.geomspace(4, 1024, 25).round()
_CASES = {
    "steps, f3": (_with_steps, _f3, [8, 16, 32, 64, 128], _STEPS),
    "steps, f4": (_with_steps, _f4, [8, 16, 32, 64, 128], _STEPS),
    "waves, bumps": (_with_waves, _bumps, [8, 12, 16, 24, 32], _WAVES),
}
_LABELS = {
    "steps, f3": r"Brownian, $\sin 2\pi x$",
    "steps, f4": r"Brownian, $\sin \frac{3}{2}\pi x$",
    "waves, bumps": "Gaussian, three bumps",
}


def _search(name: str, designs: np.ndarray, rng: np.random.Generator) -> Numbers:
    fit, f, _, counts = _CASES[name]

    def error(m: int | None) -> float:
        return float(np.median([np.mean((fit(x, f, m, rng) - f(_GRID)) ** 2) for x in designs]))

    exact, errors = error(None), dict[int, float]()
    for m in map(int, counts):
        errors[m] = error(m)
        if errors[m] <= _ENOUGH * exact:
            break
    needed = m if errors[m] <= _ENOUGH * exact else None
    return {"exact": exact, "m": [*errors], "error": [*errors.values()], "needed": needed}


def measure(rng: np.random.Generator, quick: bool) -> Numbers:
    trials, numbers = 3 if quick else 31, {}
    for name, (_, _, sizes, _) in _CASES.items():
        sizes = sizes[:2] if quick else sizes
        numbers[name] = {
            "n": sizes,
            "runs": [_search(name, rng.random((trials, n)), rng) for n in sizes],
        }
    return numbers


def _needed(case: Numbers) -> tuple[list[int], list[int]]:
    """The sizes for which enough features were found, and how many those were."""
    found = [(n, r["needed"]) for n, r in zip(case["n"], case["runs"], strict=True) if r["needed"]]
    return [n for n, _ in found], [m for _, m in found]


def findings(numbers: Numbers) -> list[Finding]:
    rows = []
    for name, case in numbers.items():
        counts = ", ".join(str(run["needed"] or f"over {run['m'][-1]}") for run in case["runs"])
        n, m = _needed(case)
        law = f"; about n^{slope(n, m):.1f}" if len(n) > 1 else ""
        sizes = ", ".join(map(str, case["n"]))
        rows.append(Finding(f"{name}: features for n = {sizes}", "open", counts + law))
    return rows


def draw(numbers: Numbers) -> Figure:
    (figure, (curves, needs)), shown = panels(1, 2), numbers["steps, f4"]
    for n, run, style in zip(shown["n"][::2], shown["runs"][::2], SERIES, strict=False):
        curves.loglog(run["m"], run["error"], label=f"$n = {n}$", markevery=2, **style)
        curves.axhline(run["exact"], **THEORY | {"color": style["color"]})
    curves.plot([], [], label="exact kernel", **THEORY)
    curves.set(title=_LABELS["steps, f4"], xlabel="features $m$", ylabel="median squared error")
    curves.set_ylim(top=10)
    curves.legend(loc="upper right", ncols=2)
    for (name, case), style in zip(numbers.items(), SERIES, strict=False):
        n, m = _needed(case)
        law = rf": $m \sim n^{{{slope(n, m):.1f}}}$" if len(n) > 1 else ""
        needs.loglog(n, m, label=_LABELS[name] + law, **style)
    needs.loglog(shown["n"], shown["n"], label="$m = n$", **THEORY)
    needs.set_xticks(shown["n"], map(str, shown["n"]))
    needs.set(title="Features for twice the exact error", xlabel="random runs $n$", ylabel="$m$")
    needs.set_ylim(top=30 * needs.get_ylim()[1])
    needs.legend(loc="upper left")
    return figure
