"""An output to be made least or greatest, while others keep within limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from propcache.api import cached_property
from scipy.special import log_ndtr, logsumexp

from ...arguments import limits, position_of
from ...errors import InputError
from ...model.fitted import Fitted
from ...model.posterior import Stacked
from ...wording import listed
from ..output import compared_with
from ..plateau import Plateau, plateau_at


@dataclass(frozen=True)
class Limit:
    """One end of an output's allowed range: `sign` * (output - `level`) must be at most zero."""

    column: int
    sign: int
    level: float

    @property
    def threshold(self) -> float:
        """It is met at its level, so a lower one is broken only at or below the next float."""
        return self.level if self.sign > 0 else float(np.nextafter(self.level, -np.inf))

    def plateau(self, fitted: Fitted) -> Plateau | None:
        return plateau_at(self.threshold, fitted, self.column)


@dataclass(frozen=True)
class ConstrainedObjective:
    """The least of `sign` times an output. Methods take the values of all the outputs, (k, m)."""

    column: int
    sign: int
    limits: tuple[Limit, ...] = ()

    @classmethod
    def of(cls, outputs: Sequence[str], objective: Any, sign: int, subject_to: Any) -> Self:
        found = [
            Limit(position_of(name, outputs, "subject_to"), side, level)
            for name, ends in ranges_of(subject_to).items()
            for side, level in zip((-1, 1), ends, strict=True)
            if np.isfinite(level)
        ]
        return cls(position_of(objective, outputs, "the objective"), sign, tuple(found))

    @property
    def outputs(self) -> list[int]:
        """Those that it needs."""
        return list(dict.fromkeys([self.column, *self.columns.tolist()]))

    def limited(self, limit: Limit) -> Self:
        return replace(self, limits=(*self.limits, limit))

    @cached_property
    def columns(self) -> np.ndarray:
        """The output that each limit is on."""
        return np.array([each.column for each in self.limits], int)

    @cached_property
    def signs(self) -> np.ndarray:
        return np.array([each.sign for each in self.limits], float)

    def cost(self, y: np.ndarray) -> np.ndarray:
        return self.sign * y[:, self.column]

    def excess(self, y: np.ndarray) -> np.ndarray:
        """By how much each limit is passed, (k, limits); negative where it holds."""
        return self.signs * (y[:, self.columns] - [each.level for each in self.limits])

    def violation(self, y: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """The sum of those that are positive, each in units of its output's scale."""
        return np.sum(np.maximum(self.excess(y), 0) / scale[self.columns], axis=1)

    def ranked(self, y: np.ndarray, scale: np.ndarray, among: Any = True) -> np.ndarray:
        """The rows within the limits, the best first, and then the rest, the nearest first."""
        order = np.lexsort([self.cost(y), self.violation(y, scale)])
        return order[np.broadcast_to(among, len(y))[order]]

    def log_chances(self, fitted: Fitted, x: np.ndarray) -> np.ndarray:
        """That each limit holds at these points, (k, limits), given the model's error."""
        found = np.empty((len(x), len(self.limits)))
        for k, limit in enumerate(self.limits):
            output = compared_with(limit.threshold, fitted, limit.column)
            is_open = np.isfinite(output.threshold(limit.threshold))  # no bound settles it
            if is_open and (branches := output.part.branches(fitted.response.seen(x))):
                room = limit.sign * (limit.threshold - branches.values)
                with np.errstate(all="ignore"):  # as for `score_of`
                    scores = np.nan_to_num(room / branches.std, nan=np.inf).clip(-1e100, 1e100)
                found[:, k] = logsumexp(log_ndtr(scores), axis=0, b=branches.chances)
            else:
                found[:, k] = log_ndtr(limit.sign * output.score_of(limit.threshold, x))
        return found


def problems_of(
    outputs: Sequence[str], aims: Sequence[tuple[Any, int]], subject_to: Any, noise: Any
) -> list[ConstrainedObjective]:
    """One for each aim, which is an output and the sign with which it is made least."""
    problems = [ConstrainedObjective.of(outputs, *aim, subject_to) for aim in aims]
    if not 0 < len({each.column for each in problems}) == len(problems) <= 3:
        named = listed(name for name, _ in aims) or "none"
        raise InputError(
            f"give one objective, or for a front two different ones or three, not {named}"
        )
    if noise is not None and problems[1:]:
        raise InputError("noise goes with one objective; put a limit on the other in subject_to")
    return problems


def compacted(
    problems: Sequence[ConstrainedObjective],
) -> tuple[list[int], list[ConstrainedObjective]]:
    """The outputs that they need, and the same problems on those alone."""
    needed = list(dict.fromkeys(k for each in problems for k in each.outputs))
    moved = tuple(replace(each, column=needed.index(each.column)) for each in problems[0].limits)
    return needed, [replace(e, column=needed.index(e.column), limits=moved) for e in problems]


def as_searched(
    fitted: Fitted, problems: Sequence[ConstrainedObjective]
) -> tuple[Stacked, np.ndarray, list[ConstrainedObjective]]:
    """A response, the scale of its outputs, and the same problems on it.

    A limit on a plateau has no slope to follow there, so it is put on a further output that has.
    """
    parts, scale, limits = [*fitted.response.parts], fitted.deviations, []
    for limit in problems[0].limits:
        if plateau := limit.plateau(fitted):
            parts.append(plateau.margin)
            scale, limit = np.append(scale, scale[limit.column]), replace(limit, column=len(scale))
        limits.append(limit)
    response = replace(fitted.response, parts=tuple(parts))
    return response, scale, [replace(each, limits=tuple(limits)) for each in problems]


def costs_of(problems: Sequence[ConstrainedObjective], y: np.ndarray) -> np.ndarray:
    return np.column_stack([each.cost(y) for each in problems])


def ranges_of(subject_to: Any) -> dict[Any, tuple[float, float]]:
    if not isinstance(subject_to, Mapping | None):
        raise InputError(
            f"subject_to must be a dict such as {{'lift': (1.0, None)}}, not {subject_to!r}"
        )
    return {key: limits(ends, f"subject_to: {key}") for key, ends in (subject_to or {}).items()}
