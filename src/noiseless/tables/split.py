"""Which columns are a design's, and which are its results, judged from their values.

A design's columns are free of one another and tend to be evenly spaced, while results follow from
them. Dependence alone has no direction: if y = a + b, then b = y - a. So the columns are read in a
few orders, each column is tested against those before it, and every cut of every order is weighed
by Bayes' rule: how usual is it that inputs look like those before the cut, and results like those
after?
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from noiseless.tables import odds
from noiseless.tables.dependence import Dependence, Matrix, dependence
from noiseless.tables.evidence import Evidence
from noiseless.tables.spacing import Vector

_MOST_SPLITS = 4


class Split(NamedTuple):
    results: frozenset[int]
    chance: float


def likely_splits(
    evidence: Evidence, inputs: Collection[int], results: Collection[int]
) -> list[Split]:
    """Given some columns of each kind, the likeliest first. There are none if all are given."""
    weights: dict[frozenset[int], float] = {}
    for found, weight in _weighed_splits(evidence, inputs, results):
        weights.setdefault(found, weight)  # The best of several readings would flatter it.
    if not weights:
        return []
    chances = dict(zip(weights, softmax(list(weights.values())), strict=True))
    splits = []
    for found in sorted(chances, key=chances.__getitem__, reverse=True)[:_MOST_SPLITS]:
        ways = dict.fromkeys(_with_unseen(found, evidence, inputs))
        in_words = _text_results(found, evidence, inputs)
        splits += [Split(way | in_words, chances[found] / len(ways)) for way in ways]
    return splits[:_MOST_SPLITS]


def _weighed_splits(
    evidence: Evidence, inputs: Collection[int], results: Collection[int]
) -> Iterator[tuple[frozenset[int], float]]:
    """Sets of results, each with the logarithm of its weight."""
    scaled, spacing = evidence.scaled, evidence.spacing
    undecided = [column for column in scaled if column not in inputs and column not in results]
    given = [*evidence.categories.values(), *(scaled[k][:, None] for k in inputs if k in scaled)]
    first = 0 if given else 1  # With nothing before it, the first column can only be an input.
    orders = undecided, undecided[::-1], sorted(undecided, key=spacing.__getitem__)
    for order in dict.fromkeys(map(tuple, orders if undecided else ())):
        ties, unnoticed, is_needed = _read([scaled[column] for column in order], given)
        spacings = np.array([spacing[column] for column in order])
        for cut in range(first, len(order) + 1 if results else len(order)):
            found = frozenset([*order[cut:], *results])
            prior = odds.log_prior(found, evidence.families, unnamed=len(order) - cut)
            design = odds.log_chance_of_design(spacings, ties, first, cut, evidence.rows)
            following = odds.log_chance_of_results(ties[cut:], unnoticed[cut:], is_needed[cut:])
            yield found, prior + design + following


def _read(
    columns: Sequence[Vector], given: Sequence[Matrix]
) -> tuple[odds.Traits, Vector, list[bool]]:
    """Of each column: its dependence on those before, the chance of missing one that is there, and
    whether it hardly follows but is needed for the next to follow closely.
    """
    before = [np.empty((len(columns[0]), 0)), *given]
    ties: list[Dependence] = []
    chances, is_needed = [], [False] * len(columns)
    for k, column in enumerate(columns):
        tie, rows = dependence(column, np.hstack(before))
        if k and ties[-1] < Dependence.CLOSE <= tie:
            is_needed[k - 1] = dependence(column, np.hstack(before[:-1]))[0] < tie
        ties.append(tie)
        chances.append(odds.chance_unnoticed(rows, inputs=len(before) - 1))
        # What little a result adds to its inputs could only give away an input that comes later.
        if tie is not Dependence.EXACT:
            before.append(column[:, None])
    return np.array(ties), np.array(chances), is_needed


def _with_unseen(
    found: frozenset[int], evidence: Evidence, inputs: Collection[int]
) -> Iterator[frozenset[int]]:
    """A column that was not looked at goes with its neighbours, or with each if they differ."""
    seen = list(evidence.scaled)
    unseen = [column for column in evidence.unseen if column not in inputs]
    for side in (-1, 0):
        beside = np.take(seen, np.searchsorted(seen, unseen) + side, mode="clip")
        yield found | {k for k, other in zip(unseen, beside, strict=True) if other in found}


def _text_results(found: frozenset[int], evidence: Evidence, inputs: Collection[int]) -> set[int]:
    """Text that stands after a result and follows from the inputs is one too, as `stalled` is."""
    x = [values for column, values in evidence.scaled.items() if column not in found]
    return {
        column
        for column, levels in evidence.categories.items()
        if x and column > min(found) and column not in inputs
        if dependence(levels[:, 0], np.column_stack(x))[0] > Dependence.NONE
    }
