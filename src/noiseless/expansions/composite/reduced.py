"""Expansions that stand on another: many outputs from a few modes, and a quicker stand-in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...compute.doubledouble import Precision
from ...kernels import Warp
from ...wording import counted
from ..base import Expansion, Misfit
from ..covariance import Covariance
from ..lowered import Affine, Step
from ..spectrum import LearnedSpectrum
from ..structure import Structure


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

    def column(self, k: int) -> Expansion:
        return replace(self, modes=self.modes[:, [k]], mean=self.mean[[k]])

    def cost(self) -> float:
        return self.coefficients.cost() + self.modes.size

    def lowered(self, x: Step) -> Step:
        return Affine(self.coefficients.lowered(x), self.modes, self.mean)

    def structure(self) -> Structure:
        inner = self.coefficients.structure()
        separated = inner.separated and inner.separated.mapped(self.modes, self.mean)
        rounding = np.broadcast_to(inner.rounding, len(self.modes)) @ np.abs(self.modes)
        return Structure(inner.regularity, separated, rounding)

    def spectrum(self) -> LearnedSpectrum:
        return self.coefficients.spectrum()

    def variance(self, x: np.ndarray) -> np.ndarray:
        return self.coefficients.variance(x)

    def lowered_variance(self, x: Step) -> Step:
        return self.coefficients.lowered_variance(x)

    def covariance(self, x: np.ndarray) -> Covariance:
        return self.coefficients.covariance(x)

    @property
    def precision(self) -> Precision:
        return self.coefficients.precision

    def thinned(self, misfit: Misfit, rng: np.random.Generator) -> Iterator[Expansion]:
        """Fewer modes, and then cheaper coefficients for them."""
        for rank in np.unique(np.geomspace(1, len(self.modes), 20).round().astype(int)):
            fewer = replace(
                self, coefficients=self.coefficients.first(rank), modes=self.modes[:rank]
            )
            if misfit(fewer) < 0.7:
                break
        yield fewer
        cheaper = fewer.coefficients.thinned(lambda e: misfit(replace(fewer, coefficients=e)), rng)
        yield from (replace(fewer, coefficients=each) for each in cheaper)

    def size_in_words(self) -> str:
        return f"{counted(len(self.modes), 'mode')} on {self.coefficients.size_in_words()}"


@dataclass(frozen=True, eq=False)
class Compressed(Expansion):
    """A cheap approximation of an expansion. Only the original knows where the runs were."""

    quick: Expansion
    original: Expansion

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.quick.values(x)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self.quick.gradient(x)

    def column(self, k: int) -> Expansion:
        return replace(self, quick=self.quick.column(k))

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

    def lowered_variance(self, x: Step) -> Step:
        return self.original.lowered_variance(x)

    def covariance(self, x: np.ndarray) -> Covariance:
        return self.original.covariance(x)

    @property
    def uncompressed(self) -> Expansion:
        return self.original

    def thinned(self, misfit: Misfit, rng: np.random.Generator) -> Iterator[Expansion]:
        return self.quick.thinned(misfit, rng)

    def input_warps(self) -> tuple[Warp, ...]:
        return self.quick.input_warps()
