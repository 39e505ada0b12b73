"""Linear constraints that leave too little of a box to be met by chance, as a blend's sum does.

Under one such constraint, even inputs are drawn in turn, each from its law given those before it.
That is Rosenblatt's map: it is continuous, and takes the cube onto exactly what is allowed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from propcache.api import cached_property

from ..data.inputs import Input, Uniform
from ..errors import InputError

_RARE = 2.0  # deviations of its left side, past which an inequality keeps under 2% of the box
_KNOTS = 4097
_ROUNDING = 1e-12
_SWEEPS = 200


class Plane(NamedTuple):
    """row @ x is `level` or, unless it is an equation, at most that."""

    row: np.ndarray
    level: float
    is_equation: bool


@dataclass(frozen=True, eq=False)
class BlendRule:
    """Its `members` share out what the plane's other inputs leave.

    Each is measured by what it adds to the plane's left side, from 0 to its width. An inequality
    has one more share, the last, which is what remains unused.
    """

    plane: Plane
    members: np.ndarray  # columns, the widest last
    ends: np.ndarray  # (2, members): where each adds least, and most
    most: float  # that there can be to share

    @classmethod
    def of(cls, plane: Plane, members: np.ndarray, ends: np.ndarray) -> Self:
        """`ends` are those of every input, (2, d)."""
        row, level, read = plane.row, plane.level, np.flatnonzero(plane.row)
        least, most = np.sort(row[read] * ends[:, read], axis=0).sum(axis=1)
        if plane.is_equation and level - least > most - level:  # sums keep their digits near 0
            return cls.of(Plane(-row, -level, True), members, ends)
        if level < least - _ROUNDING * np.abs(level):
            raise InputError("constraint: no point within the inputs' ranges meets it")
        members = members[np.argsort((abs(row) * np.ptp(ends, axis=0).clip(0, 1e300))[members])]
        own = np.where(row[members] > 0, ends[:, members], ends[::-1, members])
        width = float(row[members] @ (own[1] - own[0]))
        return cls(plane, members, own, float(np.clip(level - least, _ROUNDING * width, width)))

    @cached_property
    def _widths(self) -> np.ndarray:
        widths = self.plane.row[self.members] * (self.ends[1] - self.ends[0])
        return widths if self.plane.is_equation else np.append(widths, self.most)

    @cached_property
    def _rests(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each share but the last, the distribution function of the sum of those after it."""
        found = [(np.array([0, self._widths[-1]]), np.array([0.0, 1]))]
        for width in self._widths[-2:0:-1]:
            sums = np.linspace(0, min(found[-1][0][-1] + width, self.most), _KNOTS)
            density = np.interp(sums, *found[-1]) - np.interp(sums - width, *found[-1])
            below = np.append(0, np.cumsum(density[1:] + density[:-1]))
            found.append((sums, below / below[-1]))
        return found[::-1][: len(self._widths) - 1]

    def _whole(self, x: np.ndarray) -> np.ndarray:
        """What the other inputs leave to be shared."""
        row, others = self.plane.row, np.setdiff1d(np.flatnonzero(self.plane.row), self.members)
        return self.plane.level - x[:, others] @ row[others] - row[self.members] @ self.ends[0]

    def drawn(self, x: np.ndarray, u: np.ndarray) -> np.ndarray:
        """The points, with the members at these quantiles of their conditional laws."""
        left, shares = self._whole(x), []
        for k, width, (sums, below) in zip(self.members, self._widths, self._rests, strict=False):
            upper, lower = np.interp([left, left - width], sums, below)
            rest = np.interp(upper - u[:, k] * (upper - lower), below, sums)
            shares.append(np.clip(left - rest, 0, width))
            left = left - shares[-1]
        x, own = x.copy(), np.transpose([*shares, left][: len(self.members)])
        values = self.ends[0] + own / self.plane.row[self.members]
        x[:, self.members] = np.clip(values, *np.sort(self.ends, axis=0))
        return x

    def quantiles(self, x: np.ndarray) -> np.ndarray:
        """(k, members): the inverse of `drawn`. A member that has no choice is at one half."""
        shares = (x[:, self.members] - self.ends[0]) * self.plane.row[self.members]
        left, u = self._whole(x), np.full(shares.shape, 0.5)
        for k, (width, rest) in enumerate(zip(self._widths, self._rests, strict=False)):
            upper, lower, own = np.interp([left, left - width, left := left - shares[:, k]], *rest)
            np.divide(upper - own, upper - lower, u[:, k], where=upper > lower)
        return u.clip(0, 1)


def blends_of(planes: Sequence[Plane], inputs: Sequence[Input]) -> tuple[BlendRule, ...]:
    """In the order in which they are drawn. Whatever else the planes say is met by rejection."""
    ends = np.transpose([each.ends for each in inputs])
    is_even = np.array([type(each) is Uniform for each in inputs])
    equations = [each for each in planes if each.is_equation and each.row[is_even].any()]
    found = [*_of_equations(equations, is_even, ends)][::-1]
    free = is_even & ~np.any([~is_even, *(each.row != 0 for each in equations)], axis=0)
    is_pinned, even_ends = ends[0] == ends[1], np.where(free | (ends[0] == ends[1]), ends, 0)

    def depth(plane: Plane) -> float:
        spread = np.linalg.norm(plane.row * np.ptp(even_ends, axis=0)) / 12**0.5
        return float((plane.row @ even_ends.mean(axis=0) - plane.level) / (spread or np.inf))

    for plane in sorted((each for each in planes if not each.is_equation), key=depth)[::-1]:
        members = np.flatnonzero((plane.row != 0) & ~is_pinned)
        if free[members].all() and len(members) > 1 and depth(plane) > _RARE:
            found.append(BlendRule.of(plane, members, ends))
            free[members] = False
    return tuple(found)


def _of_equations(
    planes: list[Plane], is_even: np.ndarray, ends: np.ndarray
) -> Iterator[BlendRule]:
    """By elimination. One that shares inputs with a later one is solved for a single member."""
    widths = np.ptp(np.where(is_even, ends, 0), axis=0)
    # The plainest sum comes last, since that is the one which confines the inputs most.
    planes = sorted(planes, key=lambda each: (np.count_nonzero(each.row), -len(set(each.row))))
    while planes:
        (row, level, _), *planes = planes
        if not len(members := np.flatnonzero(sizes := np.abs(row) * widths)):
            continue
        if any(each.row[members].any() for each in planes):
            members = np.array([pivot := sizes.argmax()])
            for k, (other, own, _) in enumerate(planes):
                factor = other[pivot] / row[pivot]
                rest = other - factor * row
                rest[np.abs(rest) < _ROUNDING * np.abs(other)] = 0
                planes[k] = Plane(rest, own - factor * level, True)
        yield BlendRule.of(Plane(row, level, True), members, ends)


def nearest_in(blends: Sequence[BlendRule], inputs: Sequence[Input], x: np.ndarray) -> np.ndarray:
    """The nearest points within the ranges and these planes, by Hildreth's ascent on the dual."""
    blends = sorted(blends, key=lambda each: not each.plane.is_equation)
    rows, levels, is_equation = map(np.array, zip(*(each.plane for each in blends), strict=True))
    moving = np.logical_and(rows.any(axis=0), [type(each) is Uniform for each in inputs])
    low, high = np.transpose([each.ends for each in inputs])[:, moving]
    sides = levels[:, None] - rows @ np.where(moving, 0, x).T - (rows[:, moving] @ low)[:, None]
    # Inequalities share no input with the rest, so orthogonal rows keep them, up to a sign.
    normals, triangle = np.linalg.qr((rows[:, moving] * (high - low)).T)
    signs = np.sign(triangle.diagonal())[:, None]
    normals, sides = signs * normals.T, signs * np.linalg.solve(triangle.T, sides)
    t = (x[:, moving] - low) / (high - low)
    for normal, side in zip(normals[~is_equation], sides[~is_equation], strict=True):
        t = t + np.minimum(_step(t, normal, side - _ROUNDING), 0) * normal
    for _ in range(_SWEEPS):
        if np.all(np.abs(normals @ t.clip(0, 1).T - sides)[is_equation] < _ROUNDING / 100):
            break
        for normal, side in zip(normals[is_equation], sides[is_equation], strict=True):
            t = t + _step(t, normal, side) * normal
        if is_equation.sum() == 1:
            break
    x = x.copy()
    x[:, moving] = np.clip(low + t * (high - low), low, high)
    return x


def _step(t: np.ndarray, normal: np.ndarray, side: np.ndarray) -> np.ndarray:
    """(k, 1): the s at which normal @ clip(t + s normal) is the side. That is a broken line."""
    t, normal = t[:, (read := np.abs(normal) > _ROUNDING)], normal[read]
    knots = np.sort(np.hstack([-t / normal, (1 - t) / normal]), axis=1)
    heights = np.clip(t[:, None] + knots[..., None] * normal, 0, 1) @ normal - side[:, None]
    after = np.sum(heights < 0, axis=1, keepdims=True).clip(1, knots.shape[1] - 1)
    (a, b), (f, g) = (
        [np.take_along_axis(each, after - k, axis=1) for k in (1, 0)] for each in (knots, heights)
    )
    return a + (b - a) * np.clip(-f / np.maximum(g - f, 1e-300), 0, 1)
