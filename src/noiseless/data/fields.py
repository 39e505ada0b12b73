"""What the outputs of a wide table are to each other: a curve, a field, or unrelated numbers."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

MOST_SEPARATE = 32  # points of a curve that are fitted one by one; more are a field
MOST_UNRELATED = 100  # outputs of any kind; more would take too long, and are a field too
FEWEST_RUNS = 3  # that an output must have, to share a field with outputs that have more

_FEWEST_POINTS = 4
_SAMPLED = 1000  # runs, and pairs of neighbouring outputs
_ALIKE = 0.5  # unrelated outputs give 1, and those of one size with a correlation of 0.75 give this
_NUMBER = re.compile(r"((?:(?<![^\W_])-)?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")
_LABEL = re.compile(r"([^\W_]+)\s*=\s*$")


class Abscissa(NamedTuple):
    """Where each output lies along a curve."""

    name: str  # as in "t=10"; empty if the outputs' names give none
    values: np.ndarray  # (m,): the number in each output's name, or else its position from 1


def abscissa_of(outputs: Sequence[str], y: np.ndarray) -> Abscissa | None:
    """None unless the outputs are one curve: named alike, and each close to its neighbours."""
    if len(outputs) < _FEWEST_POINTS or len(set(map(_stem, outputs))) > 1 or not _is_smooth(y):
        return None
    numbers = np.array([_NUMBER.findall(name) for name in outputs], float)
    if len(varying := np.flatnonzero((numbers != numbers[0]).any(axis=0))) == 1:
        values, before = numbers[:, varying[0]], _NUMBER.split(outputs[0])[: 2 * varying[0] + 1]
        if abs(np.sign(np.diff(values)).sum()) == len(values) - 1:
            label = _LABEL.search("".join(before))
            return Abscissa(label[1] if label else "", values)
    return Abscissa("", np.arange(1.0, len(outputs) + 1))


def fields_among(
    outputs: Sequence[str], y: np.ndarray, options: Callable[[int], object]
) -> Iterator[slice]:
    """The stretches of outputs that share a model. They must share their `options` too."""
    if len(outputs) <= MOST_SEPARATE:
        return
    counts = np.minimum(np.isfinite(y).sum(axis=0), FEWEST_RUNS).tolist()
    varies = np.fmax.reduce(y) > np.fmin.reduce(y)
    for alike in stretches(range(len(outputs)), lambda k: (options(k), counts[k])):
        for block, has_one_name in _blocks(outputs, alike):
            is_curve = has_one_name and _is_smooth(y[:, block])
            if varies[block].any() and (is_curve or block.stop - block.start > MOST_UNRELATED):
                yield block


def stretches(outputs: range, key: Callable[[int], object]) -> Iterator[range]:
    for _, group in groupby(outputs, key):
        members = list(group)
        yield range(members[0], members[-1] + 1)


def _blocks(outputs: Sequence[str], among: range) -> Iterator[tuple[slice, bool]]:
    """Long stretches of names that differ only in their numbers, and what lies between them."""
    start = among.start
    for family in stretches(among, lambda k: _stem(outputs[k])):
        if len(family) > MOST_SEPARATE:
            yield slice(start, family.start), False
            yield slice(family.start, start := family.stop), True
    yield slice(start, among.stop), False


def _stem(name: str) -> str:
    return _NUMBER.sub("0", name)


@np.errstate(all="ignore")  # an output may be constant, or missing
def _is_smooth(y: np.ndarray) -> bool:
    """Whether most outputs change from run to run as their neighbours do, and by as much."""
    first = np.arange(y.shape[1] - 1)[:: 1 + y.shape[1] // _SAMPLED]
    pairs = y[:: 1 + len(y) // _SAMPLED][:, [first, first + 1]]
    known = np.isfinite(pairs).all(axis=1, keepdims=True)
    pairs = np.where(known, pairs, 0)
    pairs /= np.abs(pairs).max(axis=(0, 1))
    a, b = np.moveaxis(known * (pairs - pairs.sum(axis=0) / known.sum(axis=0)), 1, 0)
    gaps = np.sqrt(np.sum((a - b) ** 2, axis=0) / np.sum(a**2 + b**2, axis=0))
    return bool(np.sum(gaps < _ALIKE) > np.sum(gaps >= _ALIKE))
