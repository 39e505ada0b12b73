"""The default fit against every installed rival, problem by problem.

The gain on a case is the best rival's error over ours, both floored at 1e-14, and capped at 100.
The score is the geometric mean of the gains.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from problems import PROBLEMS, UNSEEN
from rivals import RIVALS
from timing import header, row, timed

import noiseless as nl

FLOOR = 1e-14


def measure(predicted, reach, true):
    rmse = np.sqrt(np.mean((predicted - true) ** 2))
    result = {"error": float(np.nan_to_num(rmse / true.std(), nan=np.inf))}
    if reach is not None:
        low, high = reach
        result["coverage"] = float(np.mean((low <= true) & (true <= high)))
        result["width"] = float(np.median(high - low) / 2 / rmse)
    return result


def run_case(problem, n, seed, test_set, rivals):
    (x, y), (new, true), (low, high) = problem.runs(n, seed), test_set, np.transpose(problem.bounds)
    s, seconds = timed(lambda: nl.fit(x, y))
    ours = measure(s(new), s.interval(new), true) | {"seconds": seconds, "estimate": s.report.error}
    results = {"noiseless": ours}
    for name in rivals:
        try:
            model, seconds = timed(lambda name=name: RIVALS[name]((x - low) / (high - low), y))
            mean, std = model((new - low) / (high - low))
        except Exception as error:  # a rival that fails sits this case out
            print(f"{name} failed: {error!r:.80}")
            continue
        reach = None if std is None else (mean - 1.96 * std, mean + 1.96 * std)
        results[name] = measure(mean, reach, true) | {"seconds": seconds}
    return results


def summarise(cases):
    header("Problem", "Runs", "Error", "Estimate", "Coverage", "Best rival", "Its error", "Gain")
    gains, ratios = [], []
    for name, n, results in cases:
        ours, *rivals = results.items()
        ours, (rival, theirs) = ours[1], min(rivals, key=lambda pair: pair[1]["error"])
        error = max(ours["error"], FLOOR)
        gains.append(min(100, max(theirs["error"], FLOOR) / error))
        ratios.append(max(ours["estimate"], FLOOR) / error)
        figures = f"{ours['error']:.1e}", f"{ours['estimate']:.1e}", f"{ours['coverage']:.2f}"
        row(name, n, *figures, f"`{rival}`", f"{theirs['error']:.1e}", f"{gains[-1]:.3g}")

    def each(library, key):
        return [results[library][key] for _, _, results in cases if library in results]

    coverage, ratios = each("noiseless", "coverage"), np.array(ratios)
    print(f"\nScore {np.exp(np.mean(np.log(gains))):.2f}; worst gain {min(gains):.2f}")
    print(f"Coverage: median {np.median(coverage):.3f}, least {min(coverage):.2f}; ", end="")
    print(f"median half-width {np.median(each('noiseless', 'width')):.1f} times the RMSE")
    print(f"Estimate: at most {1 / ratios.min():.1f} times too low; ", end="")
    print(f"within 5 times in {np.sum((ratios > 0.2) & (ratios < 5))} of {len(ratios)} cases")
    seconds = (f"{library} {sum(each(library, 'seconds')):.0f} s" for library in cases[0][2])
    print("Total fit time:", ", ".join(seconds))


def plot(cases, path):
    import matplotlib.pyplot as plt

    shown = [
        "runge1d",
        "genz_kink2d",
        "ishigami3d",
        "hartmann6d",
        "otl_circuit6d",
        "wing_weight10d",
    ]
    libraries = {"sk": "scikit-learn", "scipy": "SciPy", "smt": "SMT", "ot": "OpenTURNS"}
    libraries |= {"libk": "libKriging", "egobox": "egobox", "noiseless": "noiseless"}
    figure, panels = plt.subplots(2, 3, figsize=(10, 5.8), layout="constrained")
    for axes, problem in zip(panels.flat, shown, strict=True):
        mine = sorted((n, results) for name, n, results in cases if name == problem)
        sizes = [n for n, _ in mine]
        for prefix, label in libraries.items():
            errors = [
                min(
                    (r["error"] for key, r in results.items() if key.startswith(prefix)),
                    default=np.nan,
                )
                for _, results in mine
            ]
            style = {"color": "black", "lw": 2.4} if label == "noiseless" else {"lw": 1.1, "ms": 3}
            axes.loglog(sizes, errors, "o-", label=label, **style)
        axes.set(title=problem, xticks=sizes, xticklabels=sizes)
        axes.xaxis.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    figure.supxlabel("runs", fontsize=11)
    figure.supylabel("RMSE / standard deviation of the output", fontsize=11)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=7, frameon=False
    )
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unseen", action="store_true", help="use the second set of problems")
    parser.add_argument("--seed", type=int, default=0, help="of the Halton designs")
    parser.add_argument("--rivals", nargs="+", default=list(RIVALS), choices=list(RIVALS))
    parser.add_argument("--json", type=Path, help="where to write every result")
    parser.add_argument("--plot", type=Path, help="where to draw error against runs")
    arguments = parser.parse_args()

    nl.fit(*PROBLEMS["franke2d"].runs(60))  # loads the compiled loops
    cases = []
    for name, problem in (UNSEEN if arguments.unseen else PROBLEMS).items():
        test_set = problem.test_set()
        for n in problem.sizes:
            cases.append(
                (name, n, run_case(problem, n, arguments.seed, test_set, arguments.rivals))
            )
    if arguments.json:
        arguments.json.write_text(json.dumps(cases))
    summarise(cases)
    if arguments.plot:
        plot(cases, arguments.plot)
