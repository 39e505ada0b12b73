"""Inputs that apply at some levels only, as the height of a fin does not to a plain tube.

Where such an input does not apply, runs and points alike are given one stand-in value. Every model
then learns from whole rows, and is exactly constant in that input at those levels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..compute.expression import Expression, as_expression, if_positive
from ..wording import counted, listed
from .inputs import REAL, Input

_COINCIDENCE = 0.05  # the chance of stray blanks filling a level, below which they were meant


@dataclass(frozen=True)
class Condition:
    """`input` does not apply where `switch` is at one of the `levels`."""

    input: int
    switch: int
    levels: tuple[int, ...]  # codes
    stand_in: float

    def is_idle(self, x: np.ndarray) -> np.ndarray:
        return (np.abs(x[..., self.switch, None] - self.levels) < 0.5).any(axis=-1)

    def formula(self, value: Expression, switch: Expression) -> Expression:
        """The value, or its stand-in."""
        for level in self.levels:
            value = if_positive(0.5 - abs(switch - level), as_expression(self.stand_in), value)
        return value

    def note(self, x: np.ndarray, names: Sequence[str], kinds: Sequence[Input]) -> str:
        name, levels = names[self.input], listed(map(kinds[self.switch].spelled, self.levels), 6)
        return (
            f"{name} is blank wherever {names[self.switch]} = {levels} "
            f"({counted(self.is_idle(x).sum(), 'run')}), so it is taken not to apply there. At "
            f"such points any value of it, or none, counts as "
            f"{kinds[self.input].spelled(self.stand_in)}."
        )


Conditions = tuple[Condition, ...]


def idle(x: np.ndarray, conditions: Conditions) -> np.ndarray:
    """Whether each entry of the points is of an input that does not apply there."""
    found = np.zeros(x.shape, bool)
    for each in conditions:
        found[..., each.input] |= each.is_idle(x)
    return found


def filled(x: np.ndarray, conditions: Conditions) -> np.ndarray:
    """The points with stand-ins for the inputs that do not apply."""
    result = x.copy() if conditions else x
    for each in conditions:
        result[..., each.input] = np.where(each.is_idle(x), each.stand_in, result[..., each.input])
    return result


def blanked(x: np.ndarray, conditions: Conditions) -> np.ndarray:
    """The points with NaN for them, as users write it."""
    return np.where(idle(x, conditions), np.nan, x)


def filled_formulas(x: np.ndarray, conditions: Conditions) -> np.ndarray:
    """`filled`, of one point of symbols."""
    result = x.copy()
    for each in conditions:
        result[each.input] = each.formula(result[each.input], x[each.switch])
    return result


def among(conditions: Conditions, inputs: np.ndarray) -> Conditions:
    """Those that concern only these inputs, by their positions there."""
    place = {k: position for position, k in enumerate(inputs.tolist())}
    return tuple(
        replace(each, input=place[each.input], switch=place[each.switch])
        for each in conditions
        if each.input in place and each.switch in place
    )


def conditions_in(x: np.ndarray, kinds: Sequence[Input]) -> Conditions:
    """Those that the blanks in a table of runs show."""
    blank = np.isnan(x)
    partly_blank = np.flatnonzero(blank.any(axis=0) & np.isfinite(x).any(axis=0)).tolist()
    if not partly_blank:
        return ()
    switches = [j for j, kind in enumerate(kinds) if _has_levels(x[:, j], kind)]
    found: list[Condition] = []
    for k in partly_blank:
        stand_in, unexplained = _typical(x[:, k], kinds[k]), blank[:, k].copy()
        options = [
            Condition(k, j, _blank_levels(x[:, j], blank[:, k]), stand_in)
            for j in switches
            if j != k and not _is_idle_where_given(x, j, k, switches)
        ]
        strays = blank[~idle(x, tuple(options))[:, k], k]
        # The widest first, since another may only repeat a part of it.
        for each in sorted(options, key=lambda each: -each.is_idle(x).sum()):
            covered = each.is_idle(x)
            if _is_meant(unexplained[covered].sum(), strays):
                found.append(each)
                unexplained &= ~covered
    return tuple(found)


def _has_levels(column: np.ndarray, kind: Input) -> bool:
    is_flag = kind == REAL and np.isin(column[~np.isnan(column)], (0, 1)).all()
    return bool(kind.levels or kind.is_whole or is_flag)


def _blank_levels(codes: np.ndarray, blank: np.ndarray) -> tuple[int, ...]:
    """Those at which every run is blank."""
    levels = np.setdiff1d(codes[blank & np.isfinite(codes)], codes[~blank])
    return tuple(map(int, levels))


def _is_idle_where_given(x: np.ndarray, j: int, k: int, switches: list[int]) -> bool:
    """Whether input j may not apply in runs that have input k, and so cannot be its switch."""
    blank = np.isnan(x[:, j])
    return any(
        np.isfinite(x[np.isin(x[:, i], _blank_levels(x[:, i], blank)), k]).any() for i in switches
    )


def _is_meant(count: int, strays: np.ndarray) -> bool:
    """Whether so many blanks together are unlikely, at the rate that the other runs suggest."""
    rate = (strays.sum() + 1) / (len(strays) + 2)  # Laplace's rule of succession
    return bool(rate**count < _COINCIDENCE)


def _typical(column: np.ndarray, kind: Input) -> float:
    """A value that was run, so that it is valid and widens no range."""
    values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    return float(values[counts.argmax() if kind.levels else len(values) // 2])
