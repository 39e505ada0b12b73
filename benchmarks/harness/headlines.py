"""The README's figures, from the recorded results."""

from textwrap import fill

from ..answers import CLAIMS
from . import markdown
from .benchmark import load
from .results import SUMMARY

SETS = {
    "Real simulators, first set": ("real", "first set"),
    "Real simulators, second set": ("real", "second set"),
    "Real simulators, third set": ("real", "third set"),
    "Real simulators, 8 runs an input": ("few_runs", "few runs"),
    "Textbook functions": ("textbook", "first set"),
}
COLUMNS = "count", "score", "losses", "least_gain", "too_low", "least_coverage"
TITLES = "Cases", "Times less error", "Losses", "Least gain", "Error / estimate, at worst"


def accuracy(recorded):
    rows = []
    for title, (name, group) in SETS.items():
        figures = recorded[name].rows[group, SUMMARY]
        rows.append([title, *(markdown.cell(load(name), figures, each) for each in COLUMNS)])
    return markdown.table(["Set", *TITLES, "Least coverage of 95% intervals"], rows)


def bullets(recorded):
    trials = [each["true"] for each in recorded["claims"].rows.values() if "true" in each]
    functions, simulators = (
        recorded["prediction"].rows[group, SUMMARY] for group in ("textbook", "simulators")
    )
    amplifier, others = (
        min(recorded["answers"].rows[group, SUMMARY][f"all_{claim}"] for claim in CLAIMS)
        for group in load("answers").groups
    )
    fits = recorded["speed"].rows["default fit", "The first set of textbook cases"]
    million = recorded["scale"].rows["many runs", "franke2d 1,000,000"]
    texts = [
        f'**Claims.** In {len(trials)} families of trials, "converged", 95% bounds and estimates '
        f"are checked against the truth. In the worst they are true {min(trials):.0%} of the time. "
        f"On real simulators with 8 runs an input, each kind of answer is true at least "
        f"{others:.0%} of the time, except on one with a cliff ({amplifier:.0%}).",
        "**Speed.** Against scikit-learn's Gaussian process, the default model's values take "
        f"{1 / functions['mean_values']:.1f} times as long on textbook functions, and "
        f"{1 / simulators['mean_values']:.1f} times on simulators. Its `std` takes "
        f"{1 / functions['mean_std']:.1f} and {1 / simulators['mean_std']:.1f} times as long, and "
        f"its textbook fits {1 / fits['speedup']:.1f} times.",
        f"**Scale.** A million runs in two inputs are fitted to {million['error']:.0e} in "
        f"{million['fit_seconds']:.0f} s.",
    ]
    return "\n".join(fill(text, 100, initial_indent="- ", subsequent_indent="  ") for text in texts)


def headlines(recorded):
    return f"{accuracy(recorded)}\n\n{bullets(recorded)}"
