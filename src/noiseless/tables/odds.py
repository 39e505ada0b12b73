"""How usual it is for inputs and results to look as they do: in their values, places and names.

The chances are round figures, set on generated tables like those of the tests. They need only rank
the splits, and tell a clear lead from a narrow one.
"""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from noiseless.tables.dependence import Dependence, Matrix
from noiseless.tables.spacing import Vector

T = TypeVar("T")
Traits = NDArray[np.intp]  # A `Spacing` or a `Dependence` for each column.


class _Design(NamedTuple):
    """A kind of design, with the chances of what is seen in each of its inputs."""

    share: float  # Of all tables.
    spacing: list[float]  # Even, uniform, normal, stepped, irregular.
    dependence: list[float]  # On the inputs before it: none, loose, close, exact.
    inherited: float = 0.0  # The chance that a result is spaced as the inputs are.
    most_rows: float = np.inf  # Beyond which its share fades away.


class _Simulator(NamedTuple):
    share: float
    closeness: list[float]  # Of a result that is seen to follow: loose, close, exact.
    unnoticed: float = 0.0  # The chance that one seems free, however many runs there are.


_FREE = [0.994, 0.004, 0.001, 0.001]
_DESIGNS = {
    "grid, hypercube": _Design(0.27, [0.98, 0.01, 0.005, 0.003, 0.002], _FREE),
    "short Sobol": _Design(0.11, [0.75, 0.23, 0.01, 0.005, 0.005], [0.85, 0.1, 0.04, 0.01], 0, 50),
    "random in ranges": _Design(0.20, [0.10, 0.85, 0.03, 0.015, 0.005], _FREE),
    "distributions": _Design(0.10, [0.10, 0.25, 0.55, 0.03, 0.07], _FREE, 0.2),
    "one at a time": _Design(0.04, [0.15, 0.05, 0.02, 0.77, 0.01], _FREE, 0.5),
    "correlated": _Design(0.07, [0.04, 0.12, 0.80, 0.01, 0.03], [0.25, 0.50, 0.24, 0.01], 0.4),
    "constrained": _Design(0.10, [0.15, 0.48, 0.12, 0.02, 0.23], [0.72, 0.265, 0.01, 0.005]),
    "deck": _Design(0.03, [0.55, 0.02, 0.01, 0.40, 0.02], [0.55, 0.20, 0.10, 0.15]),
    "collected": _Design(0.04, [0.05, 0.25, 0.10, 0.30, 0.30], [0.50, 0.45, 0.04, 0.01]),
    "optimiser's path": _Design(0.04, [0.01, 0.04, 0.08, 0.02, 0.85], [0.4, 0.37, 0.18, 0.05], 0.9),
}
# A result's own spacing, by the least number of rows: a few values fit almost any law.
_RESULT_SPACING = {
    0: [0.05, 0.62, 0.25, 0.04, 0.04],
    14: [0.02, 0.51, 0.26, 0.03, 0.18],
    30: [0.02, 0.30, 0.33, 0.04, 0.31],
    80: [0.01, 0.11, 0.34, 0.04, 0.50],
}
_PROPORTIONAL = 0.1  # The chance that a smooth result is a multiple of one input, and so spaced.
# The chance that a result seems free, by the least value of rows / sqrt(inputs).
_UNNOTICED = {0: 0.75, 8: 0.4, 13: 0.2, 20: 0.05, 40: 0.015, 80: 0.003}
_UNNOTICED_IN_A_SWEEP = 0.01  # Whoever varies just one input takes enough runs to see the curves.
_NEEDED = 0.3  # How much less often the next result needs a result than it needs an input.
_SIMULATORS = {
    "smooth": _Simulator(0.68, [0.04, 0.20, 0.76]),
    "rough": _Simulator(0.30, [0.30, 0.50, 0.20]),
    "wild": _Simulator(0.02, [0.60, 0.30, 0.10], 0.4),
}

# The odds of a layout, against that of inputs and then results.
_RESULTS_FIRST = 0.045
_MIXED, _EACH_FURTHER_BLOCK = 0.01, 0.3
_INPUT_COUNT = {0: 0.02, 1: 0.4, 2: 1.0}  # By how many are numbers, rather than categories.
_FAMILY_DIVIDED = 0.1  # Names such as y1 and y2 on both sides.
_NAME_BELIED = 0.1  # A name such as x1 among the results, or y1 among the inputs.
_INPUT_NAMES = {"x", "in", "input", "param", "parameter", "var"}
_RESULT_NAMES = {"y", "out", "output", "result", "response", "obj", "objective", "target", "qoi"}
_ALL_RESULTS_KNOWN = 6.0  # Whoever names some results has usually named them all.


def chance_unnoticed(rows: int, inputs: int) -> float:
    """The chance that a result of so many inputs seems free of them."""
    return _by_size(_UNNOTICED, rows / inputs**0.5) if inputs > 1 else _UNNOTICED_IN_A_SWEEP


def log_prior(results: frozenset[int], families: Mapping[int, str], unnamed: int) -> float:
    """The log odds of a split before any value is seen. `families` has every column, in order."""
    counts = _by_size(_INPUT_COUNT, len(families.keys() - results))
    counts *= 1 / unnamed if unnamed else _ALL_RESULTS_KNOWN  # Few results are commoner than many.
    return float(np.log(counts * _layout_odds(results, families) * _name_odds(results, families)))


def log_chance_of_design(spacings: Traits, ties: Traits, first: int, cut: int, rows: int) -> float:
    """That of the spacings, and of the ties before the cut, in a design of any kind."""
    share, spacing, tie, inherited, most_rows = map(np.array, zip(*_DESIGNS.values(), strict=True))
    share *= np.minimum(most_rows / rows, 1) ** 2
    own, designed = np.array(_by_size(_RESULT_SPACING, rows))[spacings], spacing[:, spacings]
    inherited = np.maximum(inherited[:, None], _PROPORTIONAL * (ties == Dependence.EXACT))
    as_result = own + inherited * (designed - own)
    each = share, designed[:, :cut], tie[:, ties[first:cut]], as_result[:, cut:]
    return _in_any_case(np.column_stack(each))


def log_chance_of_results(ties: Traits, unnoticed: Vector, is_needed: list[bool]) -> float:
    """That the results of a simulator of any kind follow just so closely."""
    share, closeness, least = map(np.array, zip(*_SIMULATORS.values(), strict=True))
    missed = np.maximum(unnoticed, least[:, None])
    each = np.where(ties == Dependence.NONE, missed, (1 - missed) * closeness[:, ties - 1])
    return _in_any_case(np.column_stack([share * (_NEEDED if any(is_needed[:1]) else 1), each]))


def _in_any_case(chances: Matrix) -> float:
    """The logarithm of the sum of the rows' products, which are too small to form."""
    return float(np.logaddexp.reduce(np.log(chances).sum(axis=1)))


def _by_size(chances: Mapping[int, T], size: float) -> T:
    return chances[max(least for least in chances if least <= size)]


def _layout_odds(results: frozenset[int], columns: Iterable[int]) -> float:
    blocks = [is_result for is_result, _ in groupby(column in results for column in columns)]
    if len(blocks) > 2:
        return _MIXED * _EACH_FURTHER_BLOCK ** (len(blocks) - 3)
    return _RESULTS_FIRST if blocks == [True, False] else 1.0


def _name_odds(results: frozenset[int], families: Mapping[int, str]) -> float:
    of_results = {families[column] for column in families.keys() & results}
    of_inputs = {families[column] for column in families.keys() - results}
    belied = len(of_results & _INPUT_NAMES) + len(of_inputs & _RESULT_NAMES)
    if of_results & _RESULT_NAMES:  # Whoever calls one result y calls the others so too.
        belied += bool(of_results - _RESULT_NAMES)
    return (_FAMILY_DIVIDED if of_inputs & of_results else 1.0) * _NAME_BELIED**belied
