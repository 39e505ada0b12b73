"""Piecewise polynomials of one input, such as time."""

from dataclasses import dataclass
from math import factorial
from typing import Self

import numpy as np

from ..compute.expression import Expression, maximum
from ..kernels.structure import HAIR, root
from .lowered import Segments, Step, applied

_LEAST_RATIO = 0.5  # a logarithmic coordinate stops here, short of its pole
_FARTHEST = 1e15  # keeps the highest power finite


@dataclass(frozen=True)
class Coordinate:
    """u = (t - origin) / unit, or the logarithm of that, or a `root` of it."""

    origin: float
    unit: float
    log: bool = False
    power: float = 1.0

    def __call__(self, t: np.ndarray) -> np.ndarray:
        u = np.clip((t - self.origin) / self.unit, -_FARTHEST, _FARTHEST)
        return np.log(np.maximum(u, _LEAST_RATIO)) if self.log else u * self._chord(u)

    def _chord(self, u: np.ndarray) -> np.ndarray | float:
        return np.maximum(np.abs(u), HAIR) ** (self.power - 1) if self.power != 1 else 1.0

    def slope(self, t: np.ndarray) -> np.ndarray:
        u = (t - self.origin) / self.unit
        if not self.log:
            return np.where(np.abs(u) > HAIR, self.power, 1) * self._chord(u) / self.unit
        return (u > _LEAST_RATIO) / np.maximum(u, _LEAST_RATIO) / self.unit

    def formula(self, t: Expression) -> Expression:
        u = (t - self.origin) / self.unit
        return maximum(u, _LEAST_RATIO).log() if self.log else root(u, self.power)


@dataclass(frozen=True, eq=False)
class Spline:
    """m functions that are polynomials of odd degree in a coordinate, between knots.

    The first and last pieces go on for ever.
    """

    coordinate: Coordinate
    knots: np.ndarray  # (c + 1,): rising values of the coordinate
    pieces: np.ndarray  # (c, degree + 1, m): of rising powers of the distance from the left knot

    @classmethod
    def through(cls, t: np.ndarray, values: np.ndarray, degree: int, on: Coordinate) -> Self:
        """The not-a-knot interpolant of (len(t), m) values, of lower degree if they are few."""
        from scipy.interpolate import make_interp_spline  # slow to import

        knots, degree = on(t), min(degree, len(t) - 1 - len(t) % 2)
        spline = make_interp_spline(knots, values - values[0], degree)
        rises = [spline(knots[:-1], k) / factorial(k) for k in range(1, degree + 1)]
        return cls(on, knots, np.stack([values[:-1], *rises], axis=1))

    @property
    def degree(self) -> int:
        return self.pieces.shape[1] - 1

    @property
    def words(self) -> str:
        on = self.coordinate
        scale = f" in it to the power {on.power:.3g}" if on.power != 1 else ""
        return f"a spline of degree {self.degree}{' in a logarithm of it' if on.log else scale}"

    def place(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's piece, and its distance from that piece's left knot."""
        u = self.coordinate(t)
        piece = np.searchsorted(self.knots[1:-1], u, side="right")
        return piece, u - self.knots[piece]

    def values(self, t: np.ndarray) -> np.ndarray:
        """Shape (k, m)."""
        piece, u = self.place(t)
        total = self.pieces[piece, -1]
        for power in reversed(range(self.degree)):
            total = total * u[:, None] + self.pieces[piece, power]
        return total

    def each(self, t: np.ndarray, functions: np.ndarray) -> np.ndarray:
        """One of the functions at each point."""
        piece, u = self.place(t)
        return np.polynomial.polynomial.polyval(u, self.pieces[piece, :, functions].T, tensor=False)

    def slopes(self, t: np.ndarray) -> np.ndarray:
        piece, u = self.place(t)
        total = self.degree * self.pieces[piece, -1]
        for power in reversed(range(1, self.degree)):
            total = total * u[:, None] + power * self.pieces[piece, power]
        return total * self.coordinate.slope(t)[:, None]

    def lowered(self, t: Step) -> Step:
        """Horner's rule in u^2, whose coefficients are line segments."""
        at, starts = applied(self.coordinate.formula, t), self.knots[:-1]
        ones = np.ones((len(starts), 1))
        lines = [
            Segments(at, starts, self.pieces[:, power], self.pieces[:, power + 1])
            for power in range(0, self.degree, 2)
        ]

        def horner(u: Expression, *coefficients: Expression) -> Expression:
            total = coefficients[-1]
            for coefficient in coefficients[-2::-1]:
                total = total * (u * u) + coefficient
            return total

        if len(lines) == 1:
            return lines[0]
        return applied(horner, Segments(at, starts, 0 * ones, ones), *lines)
