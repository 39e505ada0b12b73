"""What `failure_probability` delivers, and whether its bounds hold the truth."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import integrate, special, stats

import noiseless as nl

from . import rivals
from .harness import figure
from .harness.benchmark import Benchmark, Group, at_least, at_most
from .harness.figure import Figure
from .harness.timing import timed

TOL = 0.05
MOST_RUNS = {"four_branch": 70, "rastrigin": 120, "oscillator": 50, "two_masses": 200}  # targets


class Problem(NamedTuple):
    g: Callable[..., float]  # of the inputs, in order
    inputs: list[Any]
    truth: float


def lognormal(mean: float, std: float) -> Any:
    variance = np.log1p((std / mean) ** 2)
    return stats.lognorm(np.sqrt(variance), scale=mean * np.exp(-variance / 2))


def four_branch(x, y):
    return min(3 + 0.1 * (x - y) ** 2 - abs(x + y) / 2**0.5, 6 / 2**0.5 - abs(x - y))


def rastrigin(*x):
    return 10 - sum(each**2 - 5 * np.cos(2 * np.pi * each) for each in x)


def oscillator(mass, first, second, yielding, duration, force):
    frequency = np.sqrt((first + second) / mass)
    return 3 * yielding - abs(2 * force / (first + second) * np.sin(frequency * duration / 2))


def two_masses(m1, m2, k1, k2, z1, z2, capacity, intensity):
    w1, w2 = np.sqrt(k1 / m1), np.sqrt(k2 / m2)
    w, z = (w1 + w2) / 2, (z1 + z2) / 2
    coupling = z * z2 / (z1 * z2 * (4 * z**2 + ((w1 - w2) / w) ** 2) + m2 / m1 * z**2)
    transfer = (z1 * w1**3 + z2 * w2**3) * w1 / (4 * z * w**4)
    return capacity - 3 * k2 * np.sqrt(np.pi * intensity / (4 * z2 * w2**3) * coupling * transfer)


def over(law: Any, chance: Callable[[float], float]) -> float:
    """The mean of a conditional probability, by quadrature."""
    edges = np.r_[law.ppf(10.0 ** -np.arange(15, 0, -2)), law.isf(10.0 ** -np.arange(1, 16, 2))]
    return sum(
        integrate.quad(lambda t: law.pdf(t) * chance(t), a, b, epsabs=0, epsrel=1e-7, limit=200)[0]
        for a, b in pairwise(edges)
    )


N = stats.norm()
MASSES = [(1.5, 0.15), (0.01, 0.001), (1, 0.2), (0.01, 0.002), (0.05, 0.02), (0.02, 0.01)]
SPRINGS = [(1, 0.05), (1, 0.1), (0.1, 0.01), (0.5, 0.05), (1, 0.2), (1, 0.2)]

# The published four, with probabilities from quadrature or long importance sampling.
PUBLISHED = {
    "four_branch": Problem(four_branch, [N] * 2, 4.45733e-3),
    "rastrigin": Problem(rastrigin, [N] * 2, 7.29793e-2),
    "oscillator": Problem(oscillator, [stats.norm(*e) for e in SPRINGS], 2.8628e-2),
    "two_masses": Problem(
        two_masses,
        [lognormal(*each) for each in (*MASSES, (27.5, 2.75), (100, 10))],
        3.7824e-7,
    ),
}

# Others, whose probabilities are closed forms or integrals in one variable.
OTHERS = {
    "parabola": Problem(
        lambda x, y: np.tanh((5 - y - 0.5 * (x - 0.1) ** 2) / 6),
        [N] * 2,
        over(N, lambda x: N.sf(5 - 0.5 * (x - 0.1) ** 2)),
    ),
    "hyperbola": Problem(
        lambda x, y: np.arcsinh(15 - abs(x * y)),
        [N] * 2,
        over(N, lambda x: 2 * N.sf(15 / max(abs(x), 1e-9))),
    ),
    "hidden_branch": Problem(  # the nearer region lies behind the steeper slope
        lambda x, y: min((5 - x) / 5, 2 * (4 + y)),
        [N] * 2,
        1 - N.cdf(5) * N.cdf(4),
    ),
    "wavy": Problem(
        lambda x, y: 3.5 + np.sin(2 * x) - y,
        [N] * 2,
        over(N, lambda x: N.sf(3.5 + np.sin(2 * x))),
    ),
    "weibull_gumbel": Problem(
        lambda strength, load: 1 - (load / strength) ** 1.5,
        [stats.weibull_min(12, scale=400), stats.gumbel_r(100, 12)],
        over(stats.gumbel_r(100, 12), stats.weibull_min(12, scale=400).cdf),
    ),
    "beam": Problem(  # the deflection P L^3 / (E b h^3), which is lognormal too
        lambda p, length, e, b, h: 4 - p * length**3 / (e * b * h**3),
        [stats.lognorm(s) for s in (0.2, 0.02, 0.08, 0.04, 0.04)],
        N.sf(np.log(4) / np.linalg.norm([0.2, 0.06, 0.08, 0.04, 0.12])),
    ),
    "three_modes": Problem(
        lambda a, b, c, d: min(3.6 - (a + b) / 2**0.5, 3.8 + c, 3.7 - d),
        [N] * 4,
        1 - N.cdf(3.6) * N.cdf(3.8) * N.cdf(3.7),
    ),
    "box_corner": Problem(
        lambda *x: np.log((0.2 + sum(x)) / 0.5),
        [stats.uniform()] * 4,
        0.3**4 / special.factorial(4),
    ),
    "gamma_sum": Problem(
        lambda *x: np.sqrt(60) - np.sqrt(sum(x)), [stats.gamma(3)] * 10, stats.gamma(30).sf(60)
    ),
}


def figures_of(risks, seconds, truth):
    return {
        "probability": truth,
        "runs": np.median([risk.runs for risk in risks]),
        "off_by": max(abs(risk.value / truth - 1) for risk in risks),
        "width": max((risk.high - risk.low) / truth for risk in risks),
        "held": np.mean([risk.low <= truth <= risk.high for risk in risks]),
        "stopped": np.mean([risk.converged for risk in risks]),
        "run_seconds": sum(seconds) / sum(risk.runs for risk in risks),
    }


def measure(name, problem, seeds):
    domain = {f"x{k}": law for k, law in enumerate(problem.inputs)}
    campaign = partial(nl.failure_probability, lambda x: problem.g(*x), domain, TOL, 200)
    risks, seconds = zip(*(timed(campaign, seed=seed) for seed in seeds), strict=True)
    figures = figures_of(risks, seconds, problem.truth)
    if name in PUBLISHED:
        figures["runs_over_target"] = figures["runs"] / MOST_RUNS[name]
        for each in ("runs", "off_by"):
            figures[f"rival_{each}"] = rivals.recorded("reliability", name, each)["ot_active_u"]
    return figures


def summary(cases):
    return {
        "count": len(cases),
        "most_runs": cases.runs.max(),
        "worst_off_by": cases.off_by.max(),
        "held": cases.held.mean(),
        "stopped": cases.stopped.mean(),
    }


def group(problems):
    targets = {"off_by": at_most(TOL), "held": at_least(1)}
    targets |= {"runs_over_target": at_most(1), "run_seconds": at_most(1)}
    cases = {name: partial(measure, name, problem) for name, problem in problems.items()}
    return Group(cases, summary, targets)


BENCHMARK = Benchmark(
    {"published": group(PUBLISHED), "others": group(OTHERS)},
    {
        "probability": Figure("Probability", "{:.1e}", factor=1.02),
        "runs": figure.runs("Runs"),
        "runs_over_target": Figure("Runs over their target", better="lower", factor=1.3),
        "off_by": Figure("Off by", "{:.1%}", "lower", margin=0.015),
        "width": Figure("Width of the bounds", "{:.0%}", "lower", 1.5, 0.03),
        "held": figure.share("Bounds hold the truth", "higher", 0),
        "stopped": figure.share("Stopped by itself", "higher", 0),
        "run_seconds": figure.seconds("CPU-seconds a run", "{:.2f}"),
        "rival_runs": figure.setting("OpenTURNS: runs"),
        "rival_off_by": Figure("OpenTURNS: off by", "{:.1%}", margin=0.005),
        "count": figure.setting("Problems"),
        "most_runs": figure.runs("Most runs"),
        "worst_off_by": Figure("At worst off by", "{:.1%}", "lower", margin=0.015),
    },
    smallest="weibull_gumbel",
    seeds=range(1),
)
