"""Does `approximate` keep its promise, at what cost, and do the forecasts come true?

python benchmarks/run_to_tolerance.py [targets] [others] [floors] [forecasts] [--seeds N]
"""

import argparse
import time
from functools import partial

import numpy as np
from problems import PROBLEMS, UNSEEN

import noiseless as nl

ALL = {**PROBLEMS, **UNSEEN}
TARGETS = {  # the tolerance, and the most runs that it should take
    "runge1d": (1e-12, 150),
    "branin2d": (1e-10, 150),
    "franke2d": (1e-5, 450),
    "otl_circuit6d": (1e-4, 280),
    "borehole8d": (1e-4, 350),
}
OTHERS = {
    "genz_kink2d": 1e-2,
    "ishigami3d": 1e-6,
    "pendulum3d": 1e-3,
    "hartmann6d": 0.3,
    "piston7d": 3e-3,
    "robot_arm8d": 0.3,
    "wing_weight10d": 3e-4,
    "ridge6d": 1e-3,
    "crease3d": 4e-2,
    "few_active20d": 1e-3,
    "van_der_pol3d": 1e-3,
    "spill4d": 1e-3,
    "rounded2d": 3e-4,
}


def true_error(surrogate, x, y):
    return np.sqrt(np.mean((surrogate(x) - y) ** 2)) / y.std()


def campaigns(tolerances, seeds):
    """A line for each problem. The live forecast is the one shown at half of the final runs."""
    ratios, foreseen = [], []
    print(f"{'':16}{'tol':>8}{'runs':>12}{'converged':>11}{'worst error/tol':>17}{'s/run':>7}")
    for name, tol in tolerances.items():
        problem, test, results = ALL[name], ALL[name].test_set(2000), []
        for seed in seeds:
            statuses, start = [], time.process_time()
            s = nl.approximate(
                problem.function, problem.bounds, tol, seed=seed, progress=statuses.append
            )
            overhead = (time.process_time() - start) / s.report.runs
            results.append(
                (s.report.runs, s.report.converged, true_error(s, *test) / tol, overhead)
            )
            early = next(each for each in statuses if each.succeeded >= s.report.runs / 2).forecast
            if s.report.converged and early.reachable and early.errors[-1] > tol:
                foreseen.append(early.low <= s.report.runs <= early.high)
        runs, converged, ratio, overhead = np.transpose(results)
        ratios += ratio[converged == 1].tolist()
        print(
            f"{name:16}{tol:8.0e}{f'{runs.min():.0f} to {runs.max():.0f}':>12}"
            f"{f'{converged.sum():.0f} of {len(seeds)}':>11}"
            f"{ratio.max():17.2f}{overhead.mean():7.2f}",
            flush=True,
        )
    print(
        f"Of {len(ratios)} that converged, {np.sum(np.less(ratios, 1))} were within tol; the worst "
        f"was {max(ratios):.2f} tol. {sum(foreseen)} of {len(foreseen)} live forecasts held."
    )


def targets(seeds):
    campaigns({name: tol for name, (tol, _) in TARGETS.items()}, seeds)
    print("Runs allowed:", ", ".join(f"{name} {most}" for name, (_, most) in TARGETS.items()))


def others(seeds):
    campaigns(OTHERS, seeds)


def scattered(function, rms, point):
    return function(point) + rms * np.sqrt(2) * np.sin(1e9 * np.sum(point))


def floors(seeds):
    """Outputs with scatter of a known size, and a tolerance far below it."""
    for name, size in (("runge1d", 1e-8), ("branin2d", 1e-6), ("otl_circuit6d", 1e-3)):
        problem, (x, y) = ALL[name], ALL[name].test_set(2000)
        f = partial(scattered, problem.function, size * y.std())
        for seed in seeds:
            report = (s := nl.approximate(f, problem.bounds, 1e-13, seed=seed)).report
            print(
                f"{name:16}scatter {size:.0e}: {report.runs} runs, error {report.error:.1e} "
                f"({true_error(s, x, y):.1e} from the clean function). {report.notes[0]}",
                flush=True,
            )


def forecasts(seeds):
    """From n Halton runs, the runs needed for the error that 2.5 n of them then give."""
    held, factors = [], []
    for name, problem in ALL.items():
        n = max(40, 12 * len(problem.bounds)) if len(problem.bounds) < 20 else 100
        for seed in seeds:
            x, y = problem.runs(actual := int(2.5 * n), seed)
            s, tol = nl.fit(x[:n], y[:n]), nl.fit(x, y).report.error
            forecast = s.forecast(tol)
            print(f"{name:16}{n:4} -> {actual:4}  {forecast}", flush=True)
            if forecast.reachable is not None and tol < s.report.error:
                held.append(forecast.low <= actual <= forecast.high)
                factors.append(max(forecast.likely / actual, actual / forecast.likely))
    print(
        f"{sum(held)} of {len(held)} ranges held; the likely figure was off by a median factor of "
        f"{np.median(factors):.2f}."
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (targets, others, floors, forecasts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts], help=", ".join(parts))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](range(arguments.seeds))
