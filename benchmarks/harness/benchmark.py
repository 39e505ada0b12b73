"""What a benchmark is: groups of cases, each of which gives some named figures."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from math import inf

from .figure import Figure

NAMES = (
    *("real", "few_runs", "pieces", "textbook", "trust", "claims", "answers"),
    *("gradients", "multi_fidelity", "categories", "curves", "columns"),
    *("optima", "batches", "fronts", "robust", "aerofoil"),
    *("calibration", "reliability", "systems", "sensitivity"),
    *("tolerance", "cheap_campaigns", "forecasts", "designs", "worst_case"),
    *("prediction", "speed", "interfaces", "sweep", "scale", "solvers"),
)


@dataclass(frozen=True)
class Group:
    """Cases that are summarised together.

    A case is a function that returns figures by name, or such figures for each of several outputs.
    `summarise` makes more figures from a data frame of those. `targets` gives the least and the
    most that a figure should be, in any row of the group that has it.
    """

    cases: dict[str, Callable]
    summarise: Callable | None = None
    targets: dict[str, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Benchmark:
    groups: dict[str, Group]
    figures: dict[str, Figure]
    smallest: str  # the case of a smoke test
    seeds: range | None = None  # if there are any, every case takes them as its argument
    is_quick: bool = False
    is_timed: bool = False  # its cases need the machine to themselves
    needs: str | None = None  # a package without which it is skipped

    @property
    def cases(self):
        """The group of each case."""
        return {case: name for name, group in self.groups.items() for case in group.cases}

    def measure(self, case, seeds=None):
        """Runs one case in this process, and gives the figures of each of its rows, if any."""
        run = self.groups[self.cases[case]].cases[case]
        found = run() if self.seeds is None else run(seeds or self.seeds)
        if all(isinstance(figures, dict) for figures in found.values()):
            return {f"{case} {output}": figures for output, figures in found.items()}
        return {case: found}


def at_least(bound):
    return bound, inf


def at_most(bound):
    return -inf, bound


def load(name):
    return import_module(f"benchmarks.{name}").BENCHMARK
