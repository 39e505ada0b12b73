"""How many runs does `minimize` take, beside other optimisers, and what does each run cost it?

python benchmarks/optimise.py [targets] [others] [overhead] [foil] [--seeds N] [--only NAME ...]

By default it runs the `targets` alone. `foil` needs NeuralFoil.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import cos, exp, pi, sin
from problems import branin2d
from scipy import optimize

import noiseless as nl


@dataclass(frozen=True)
class Problem:
    """`f` gives the objective, and then constraints that must be at most zero."""

    f: Callable
    bounds: list
    budget: int
    least: float
    egor: int | None = None  # the runs in which egobox 1.0 reaches a gap of 1e-3, or the budget


def wells(rates, centres):
    """Hartmann's functions."""

    def f(*x):
        squares = (np.array(x) - np.array(centres) / 1e4) ** 2
        return -exp(-np.sum(rates * squares, axis=1)) @ [1, 1.2, 3, 3.2]

    return f


def camel(x, y):
    return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + 4 * (y**2 - 1) * y**2


def g24(x, y):
    return -x - y, y - 2 * x**2 * (x - 2) ** 2 - 2, y - 4 * (x - 1) ** 2 * (x - 3) ** 2


def vessel(shell, head, radius, length):
    cost = radius * (0.6224 * shell * length + 1.7781 * head * radius + 19.84 * shell**2)
    cost += 3.1661 * shell**2 * length
    volume = pi * radius**2 * length + 4 / 3 * pi * radius**3
    return cost, 0.0193 * radius - shell, 0.00954 * radius - head, 1 - volume / 1296000


def goldstein_price(x, y):
    first = 19 - 14 * (x + y) + 3 * (x + y) ** 2
    second = 18 - 16 * (2 * x - 3 * y) + 3 * (2 * x - 3 * y) ** 2
    return (1 + (x + y + 1) ** 2 * first) * (30 + (2 * x - 3 * y) ** 2 * second)


def ackley(*x):
    x = np.array(x)
    return 20 + np.e - 20 * exp(-0.2 * np.sqrt(np.mean(x**2))) - exp(np.mean(cos(2 * pi * x)))


def spring(wire, coil, turns):
    shear = (4 * coil - wire) * coil / (12566 * (coil - wire) * wire**3) + 1 / (5108 * wire**2)
    sag, surge = coil**3 * turns / (71785 * wire**4), 140.45 * wire / (coil**2 * turns)
    return 100 * (turns + 2) * coil * wire**2, 1 - sag, shear - 1, 1 - surge, coil + wire - 1.5


def g6(x, y):
    inner, outer = (x - 5) ** 2 + (y - 5) ** 2, (x - 6) ** 2 + (y - 5) ** 2
    return (x - 10) ** 3 + (y - 20) ** 3, 100 - inner, outer - 82.81


def gramacy(x, y):
    return x + y, 1.5 - x - 2 * y - sin(2 * pi * (x**2 - 2 * y)) / 2, x**2 + y**2 - 1.5


def styblinski_tang(*x):
    return sum(t**4 - 16 * t**2 + 5 * t for t in x) / 2


# fmt: off
hartmann3 = wells(
    [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]])
hartmann6 = wells(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14],
     [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]],
    [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991],
     [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]])

TARGETS = {
    "branin2d": Problem(branin2d, [(-5, 10), (0, 15)], 50, 1.25 / pi, 27),
    "camel2d": Problem(camel, [(-3, 3), (-2, 2)], 60, -1.031628453489877, 39),
    "hartmann3d": Problem(hartmann3, [(0, 1)] * 3, 60, -3.862779787332663, 26),
    "rosenbrock4d": Problem(lambda *x: optimize.rosen(x), [(-2.048, 2.048)] * 4, 100, 0, 100),
    "hartmann6d": Problem(hartmann6, [(0, 1)] * 6, 150, -3.322368011415515, 58),
    "g24": Problem(g24, [(0, 3), (0, 4)], 30, -5.50801327159536, 17),
    "vessel4d": Problem(vessel, [(0.0625, 6.1875)] * 2 + [(10, 200)] * 2, 60, 5885.332773616, 25),
}
OTHERS = {
    "goldstein_price": Problem(goldstein_price, [(-2, 2)] * 2, 80, 3),
    "ackley2d": Problem(ackley, [(-3, 5)] * 2, 80, 0),
    "styblinski3d": Problem(styblinski_tang, [(-5, 5)] * 3, 80, -3 * 39.16616570377142),
    "spring3d": Problem(spring, [(0.05, 0.2), (0.25, 1.3), (2, 15)], 80, 1.2665232788),
    "g6": Problem(g6, [(13, 100), (0, 100)], 40, -6961.81387558),
    "gramacy2d": Problem(gramacy, [(0, 1)] * 2, 50, 0.599788052),
}
# fmt: on


def gaps(results, least):
    """After each run, how far the best that met its constraints lies above the optimum."""
    y = np.reshape(results, (len(results), -1))
    best = np.minimum.accumulate(np.where((y[:, 1:] <= 0).all(axis=1), y[:, 0], np.inf))
    return np.maximum(best - least, 0) / max(1, abs(least))


def runs_to(gap, history, budget):
    return int(np.argmax(history <= gap)) + 1 if history[-1] <= gap else budget


def campaign(problem, seed):
    """The default call: its gaps, and its processor time for each run."""
    results, start = [], time.process_time()

    def f(x):
        results.append(problem.f(*x))
        return results[-1]

    constraints = np.size(problem.f(*np.mean(problem.bounds, axis=1))) - 1
    best = nl.minimize(f, problem.bounds, problem.budget, constraints=constraints, seed=seed)
    return gaps(results, problem.least), best.converged, (time.process_time() - start) / best.runs


def compare(problems, seeds):
    print("Medians over the seeds. The gap should be at most 1e-6.")
    print(f"{'':16} budget   gap    worst  to 1e-3  Egor  to 1e-6  runs  converged  s/run")
    ratios = []
    for name, problem in problems.items():
        histories, converged, seconds = zip(*(campaign(problem, s) for s in seeds), strict=True)
        ends = [history[-1] for history in histories]
        rough, fine = (
            np.median([runs_to(gap, history, problem.budget) for history in histories])
            for gap in (1e-3, 1e-6)
        )
        ratios += [rough / problem.egor] if problem.egor else []
        print(
            f"{name:16}{problem.budget:7}{np.median(ends):8.0e}{max(ends):7.0e}{rough:9g}"
            f"{problem.egor or '':>6}{fine:9g}{np.median(list(map(len, histories))):6g}"
            f"{sum(converged):6} of {len(seeds)}{np.mean(seconds):7.2f}",
            flush=True,
        )
    if ratios:
        print(f"Runs to 1e-3 over Egor's: {exp(np.log(ratios).mean()):.2f} (target 0.8)")


def overhead():
    """On a problem that is too rugged to end early, with a constraint."""
    problem = Problem(lambda *x: (ackley(*x), sum(x) + 1), [(-3, 5)] * 10, 200, 0)
    history, _, seconds = campaign(problem, 0)
    print(f"{len(history)} runs of 10 inputs and 2 outputs: {seconds:.2f} s a run (target 1)")


def foil(seeds):
    """The best CL / CD of a NACA section with CM >= -0.08, against SLSQP from as many starts."""
    import aerosandbox
    import neuralfoil
    from aerosandbox.geometry.airfoil.airfoil_families import get_NACA_coordinates

    box = nl.Box([(0, 0.06), (0.25, 0.6), (0.08, 0.18), (-2, 14), (2e5, 5e6)], log=[4])

    def f(x):
        camber, place, thickness, alpha, reynolds = x
        shape = get_NACA_coordinates(
            max_camber=camber, camber_loc=place, thickness=thickness, n_points_per_side=60
        )
        section = aerosandbox.Airfoil(coordinates=shape)
        aero = neuralfoil.get_aero_from_airfoil(section, alpha, reynolds, model_size="xlarge")
        results[tuple(x)] = -aero["CL"][0] / aero["CD"][0], -0.08 - aero["CM"][0]
        return results[tuple(x)]

    def scaled(u):
        """SLSQP gets inputs and outputs of order one, pays once a point, and may miss by 1e-6."""
        x = box.from_unit(u[None])[0]
        return np.array(results.get(tuple(x)) or f(x)) * [0.01, -10]

    found, budget = {"noiseless": [], "SLSQP": []}, 70
    for seed in seeds:
        results = {}
        nl.minimize(f, box, budget, constraints=1, seed=seed)
        found["noiseless"].append(np.array([*results.values()]))
        results = {}
        start = np.random.default_rng(seed).random(5)
        limit = {"type": "ineq", "fun": lambda u: scaled(u)[1]}
        optimize.minimize(lambda u: scaled(u)[0], start, bounds=[(0, 1)] * 5, constraints=limit)
        found["SLSQP"].append(np.array([*results.values()]) - [0, 1e-6])
    least = min(y[y[:, 1] <= 0, 0].min() for each in found.values() for y in each)
    print(f"The best CL / CD is {-least:.2f}. Median runs to come within a gap of it:")
    for gap in (1e-1, 3e-2, 1e-2, 1e-3):
        ours, theirs = (
            np.median([runs_to(gap, gaps(y, least), budget) for y in each])
            for each in found.values()
        )
        print(f"{gap:7g}: {ours:g} against SLSQP's {theirs:g}, {ours / theirs:.2f} (target 0.5)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["targets"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[*TARGETS, *OTHERS], help="these problems")
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)

    def chosen(problems):
        return {name: problems[name] for name in problems if name in arguments.only}

    parts = {
        "targets": lambda: compare(chosen(TARGETS), seeds),
        "others": lambda: compare(chosen(OTHERS), seeds),
        "overhead": overhead,
        "foil": lambda: foil(seeds),
    }
    for part in arguments.parts:
        parts[part]()
