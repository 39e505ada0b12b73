"""Expansions that stand on another: many outputs from a few modes, and a quicker stand-in."""

from dataclasses import dataclass

import numpy as np

from .base import Expansion
from .lowered import Linear, Step
from .spectrum import LearnedSpectrum
from .structure import Structure


@dataclass(frozen=True, eq=False)
class Reduced(Expansion):
    """mean + the sum over r of coefficient_r(x) times mode_r."""

    coefficients: Expansion
    modes: np.ndarray  # (r, m)
    mean: np.ndarray  # (m,)

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.coefficients.values(x) @ self.modes + self.mean

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self.modes.T @ self.coefficients.gradient(x)

    def cost(self) -> float:
        return self.coefficients.cost() + self.modes.size

    def lowered(self, x: Step) -> Step:
        return Linear(self.coefficients.lowered(x), self.modes, self.mean)

    def structure(self) -> Structure:
        inner = self.coefficients.structure()
        separated = inner.separated and inner.separated.mapped(self.modes, self.mean)
        rounding = np.broadcast_to(inner.rounding, len(self.modes)) @ np.abs(self.modes)
        return Structure(inner.regularity, separated, rounding)

    def spectrum(self) -> LearnedSpectrum:
        return self.coefficients.spectrum()

    def variance(self, x: np.ndarray) -> np.ndarray:
        return self.coefficients.variance(x)


@dataclass(frozen=True, eq=False)
class Compressed(Expansion):
    """A cheap approximation of an expansion. Only the original knows where the runs were."""

    quick: Expansion
    original: Expansion

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.quick.values(x)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self.quick.gradient(x)

    def cost(self) -> float:
        return self.quick.cost()

    def lowered(self, x: Step) -> Step:
        return self.quick.lowered(x)

    def structure(self) -> Structure:
        return self.quick.structure()

    def spectrum(self) -> LearnedSpectrum:
        return self.quick.spectrum()

    def variance(self, x: np.ndarray) -> np.ndarray:
        return self.original.variance(x)
