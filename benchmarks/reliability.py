"""Failure probabilities: what `failure_probability` delivers, and how often bounds hold the truth.

python benchmarks/reliability.py [--seeds N] [--all | problem ...]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import integrate, special, stats

import noiseless as nl

TOL = 0.05


class Problem(NamedTuple):
    g: Callable[..., float]  # of the inputs, in order
    inputs: list[Any]
    truth: float
    target: int | None = None  # runs
    rival: str = ""  # runs and relative error of OpenTURNS 1.28, active learning with U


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
TARGETS = {
    "four_branch": Problem(four_branch, [N] * 2, 4.45733e-3, 70, "48, 1.8%"),
    "rastrigin": Problem(rastrigin, [N] * 2, 7.29793e-2, 120, "112, 89%"),
    "oscillator": Problem(oscillator, [stats.norm(*e) for e in SPRINGS], 2.8628e-2, 50, "95, 0.1%"),
    "two_masses": Problem(
        two_masses,
        [lognormal(*each) for each in (*MASSES, (27.5, 2.75), (100, 10))],
        3.7824e-7,
        200,
        "140, 53%",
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


def run(problem: Problem, seed: int) -> tuple[Any, float]:
    """The result, and the CPU seconds for each run."""
    domain = {f"x{k}": law for k, law in enumerate(problem.inputs)}
    start = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", nl.AccuracyWarning)
        risk = nl.failure_probability(lambda x: problem.g(*x), domain, TOL, 200, seed=seed)
    return risk, (time.process_time() - start) / risk.runs


def main() -> None:
    problems = TARGETS | OTHERS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(problems)}")
    parser.add_argument("--all", action="store_true", help="not only the four with targets")
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    print(f"Targets: error within {TOL:.0%}, truth inside the bounds, under 1 s a run.")
    print(
        f"{'problem':15}{'truth':>9}{'seed':>5}{'runs':>5}{'target':>7}{'error':>8}"
        f"{'bounds / truth':>16}{'inside':>7}{'stopped':>8}{'s / run':>8}  OpenTURNS 1.28"
    )
    for name in arguments.names or (problems if arguments.all else TARGETS):
        problem = problems[name]
        for seed in range(arguments.seeds):
            risk, seconds = run(problem, seed)
            value, low, high = np.array([risk.value, risk.low, risk.high]) / problem.truth
            print(
                f"{name:15}{problem.truth:9.2e}{seed:5}{risk.runs:5}{problem.target or '':>7}"
                f"{value - 1:8.1%}{low:9.3f}{high:7.3f}{'yes' if low <= 1 <= high else 'NO':>7}"
                f"{'yes' if risk.converged else 'NO':>8}{seconds:8.2f}  {problem.rival}",
                flush=True,
            )


if __name__ == "__main__":
    main()
