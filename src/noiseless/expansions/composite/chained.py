"""Expansions that build on another's prediction: as one more input, or as a first guess."""

from dataclasses import dataclass

import numpy as np

from ...compute.doubledouble import Precision
from ..base import Expansion
from ..covariance import Covariance
from ..lowered import Affine, Step, applied, joined
from ..lowered_variance import rate
from ..spectrum import LearnedSpectrum


@dataclass(frozen=True, eq=False)
class Chained(Expansion):
    """outer(x, source(x)). The source's error passes through the slope of the outer function."""

    outer: Expansion
    source: Expansion  # of one function
    gain: float  # the source's amplitude over the outer function's

    def _extended(self, x: np.ndarray) -> np.ndarray:
        return np.hstack([x, self.source.values(x)])

    def _passed_on(self, extended: np.ndarray) -> np.ndarray:
        return self.gain * self.outer.gradient(extended)[:, 0, -1]

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.outer.values(self._extended(x))

    def gradient(self, x: np.ndarray) -> np.ndarray:
        slopes = self.outer.gradient(self._extended(x))
        return slopes[:, :, :-1] + slopes[:, :, -1:] * self.source.gradient(x)

    def variance(self, x: np.ndarray) -> np.ndarray:
        return self.moments(x)[1]

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        guess, inherited = self.source.moments(x)
        values, own = self.outer.moments(extended := np.hstack([x, guess]))
        return values, own + self._passed_on(extended) ** 2 * inherited

    def covariance(self, x: np.ndarray) -> Covariance:
        extended = self._extended(x)
        own = np.ones(len(x)), self.outer.covariance(extended)
        return Covariance.of_sum([own, (self._passed_on(extended), self.source.covariance(x))])

    def cost(self) -> float:
        return self.outer.cost() + self.source.cost()

    def lowered(self, x: Step) -> Step:
        return self.outer.lowered(joined(x, self.source.lowered(x)))

    def lowered_variance(self, x: Step) -> Step:
        guess = Affine(self.source.lowered(x), np.ones((1, 1)), np.zeros(1))  # a step of its own
        extended = joined(x, guess)
        return applied(
            lambda own, slope, passed: own + (self.gain * slope) ** 2 * passed,
            self.outer.lowered_variance(extended),
            rate(self.outer.lowered(extended), guess),
            self.source.lowered_variance(x),
        )

    def spectrum(self) -> LearnedSpectrum:
        return self.outer.spectrum()

    @property
    def precision(self) -> Precision:
        return self.outer.precision


@dataclass(frozen=True, eq=False)
class Corrected(Expansion):
    """factor times a source, plus a difference. Their variances are in the same units."""

    difference: Expansion
    source: Expansion
    factor: float

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.factor * self.source.values(x) + self.difference.values(x)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self.factor * self.source.gradient(x) + self.difference.gradient(x)

    def variance(self, x: np.ndarray) -> np.ndarray:
        return self.factor**2 * self.source.variance(x) + self.difference.variance(x)

    def covariance(self, x: np.ndarray) -> Covariance:
        ones = np.ones(len(x))
        parts = (ones, self.difference), (self.factor * ones, self.source)
        return Covariance.of_sum([(gain, part.covariance(x)) for gain, part in parts])

    def column(self, k: int) -> Expansion:
        return Corrected(self.difference.column(k), self.source.column(k), self.factor)

    def cost(self) -> float:
        return self.difference.cost() + self.source.cost()

    def lowered(self, x: Step) -> Step:
        steps = self.source.lowered(x), self.difference.lowered(x)
        return applied(lambda source, difference: self.factor * source + difference, *steps)

    def lowered_variance(self, x: Step) -> Step:
        steps = self.source.lowered_variance(x), self.difference.lowered_variance(x)
        return applied(lambda source, difference: self.factor**2 * source + difference, *steps)

    def spectrum(self) -> LearnedSpectrum:
        return self.difference.spectrum()

    @property
    def precision(self) -> Precision:
        return self.difference.precision
