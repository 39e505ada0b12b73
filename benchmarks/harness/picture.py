"""The README's picture: error against runs on textbook functions, from the recorded results."""

from matplotlib.figure import Figure

from .. import rivals
from ..problems import PROBLEMS
from .results import ROOT

PATH = ROOT / "docs" / "images" / "accuracy.png"
SHOWN = "runge1d", "genz_kink2d", "ishigami3d", "hartmann6d", "otl_circuit6d", "wing_weight10d"
LIBRARIES = {
    "sk": "scikit-learn",
    "scipy": "SciPy",
    "smt": "SMT",
    "ot": "OpenTURNS",
    "libk": "libKriging",
    "egobox": "egobox",
}


def least_error(prefix, case):
    """That of a library's best set-up."""
    errors = rivals.recorded("textbook", case)
    return min(error for rival, error in errors.items() if rival.startswith(prefix))


def draw(recorded):
    figure = Figure(figsize=(10, 5.8), layout="constrained")
    for axes, problem in zip(figure.subplots(2, 3).flat, SHOWN, strict=True):
        sizes = PROBLEMS[problem].sizes
        cases = [f"{problem} {n}" for n in sizes]
        for prefix, label in LIBRARIES.items():
            errors = [least_error(prefix, case) for case in cases]
            axes.loglog(sizes, errors, "o-", label=label, lw=1.1, ms=3)
        ours = [recorded["textbook"].rows["first set", case]["error"] for case in cases]
        axes.loglog(sizes, ours, "o-", label="noiseless", color="black", lw=2.4)
        axes.set(title=problem, xticks=sizes, xticklabels=sizes)
        axes.xaxis.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    figure.supxlabel("runs", fontsize=11)
    figure.supylabel("RMSE / standard deviation of the output", fontsize=11)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=7, frameon=False
    )
    figure.savefig(PATH, dpi=110)
