"""Outputs that were fitted together, in the user's units and with calibrated uncertainty."""

from dataclasses import dataclass

import numpy as np

from ..compute.expression import Expression, if_positive
from ..expansions.base import Expansion
from ..expansions.lowered import Step, applied, joined
from ..expansions.spectrum import NO_SPECTRUM, LearnedSpectrum
from ..expansions.structure import Structure

_LARGEST_EXPONENT = 700.0


@dataclass(frozen=True)
class Transform:
    """z = y if `unit` is 0, and z = log(y / unit) otherwise. A negative unit suits negative y."""

    unit: float = 0.0

    @property
    def name(self) -> str:
        return "log" if self.unit else "none"

    @property
    def words(self) -> str:
        return "; fitted to the logarithm of the output" if self.unit else ""

    @property
    def ceiling(self) -> float:
        """The logarithm at which `back` stops growing, short of overflow."""
        return _LARGEST_EXPONENT - max(float(np.log(abs(self.unit))), 0)

    def forward(self, y: np.ndarray) -> np.ndarray:
        return np.log(y / self.unit) if self.unit else y

    def back(self, z: np.ndarray) -> np.ndarray:
        return self.unit * np.exp(np.minimum(z, self.ceiling)) if self.unit else z

    def formula(self, z: Expression) -> Expression:
        """`back` of a symbol."""
        if not self.unit:
            return z
        return self.unit * if_positive(z - self.ceiling, self.ceiling, z).exp()

    def slope(self, z: np.ndarray) -> np.ndarray:
        """dy / dz."""
        return self.back(z) if self.unit else np.ones_like(z)


class Response:
    """m outputs as functions of points that are already checked. Results are (k, m)."""

    def values(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def gradient(self, x: np.ndarray) -> np.ndarray:
        """Shape (k, m, d)."""
        raise NotImplementedError

    def lowered(self, x: Step) -> Step:
        """The outputs as functions of the columns of x, in the form that exporters read."""
        raise NotImplementedError

    def cost(self) -> float:
        """As `Expansion.cost`. The default is a guess, which only sets how long analysis takes."""
        return 2e4

    def structure(self, x: np.ndarray) -> Structure:
        """What means and Sobol indices can use of its form, where x are typical points.

        They are right without it. A response that bends its expansion's inputs or outputs must
        not pass on what that makes untrue.
        """
        return Structure()

    def spectrum(self) -> LearnedSpectrum:
        return NO_SPECTRUM

    def std(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def interval(self, x: np.ndarray, deviations: float) -> tuple[np.ndarray, np.ndarray]:
        values, reach = self.values(x), deviations * self.std(x)
        return values - reach, values + reach


def tempered(variance: np.ndarray, usual: float) -> np.ndarray:
    """The root of the variance, but falling more slowly below its usual size.

    A learned kernel suits the response on the whole, and overstates how much better it does
    where runs are dense. The exponent is empirical.
    """
    return np.maximum(np.sqrt(variance), variance**0.38 * usual**0.12)


@dataclass(frozen=True, eq=False)
class Direct(Response):
    """An expansion of the outputs themselves, or of their logarithm."""

    expansion: Expansion
    transform: Transform
    amplitude: np.ndarray  # (m,): turns the root of the expansion's variance into a deviation
    floor: np.ndarray  # (m,): the deviation that remains everywhere, as from rounding
    noise: float = 0.0  # a learned ridge, which adds to the variance
    usual: float = 0.0  # a variance below which the deviation is `tempered`

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.transform.back(self.expansion.values(x))

    def gradient(self, x: np.ndarray) -> np.ndarray:
        slopes = self.expansion.gradient(x)
        return slopes * self.values(x)[:, :, None] if self.transform.unit else slopes

    def lowered(self, x: Step) -> Step:
        return applied(self.transform.formula, self.expansion.lowered(x))

    def cost(self) -> float:
        return self.expansion.cost()

    def structure(self, x: np.ndarray) -> Structure:
        inner = self.expansion.structure()
        if self.transform == Transform():
            return inner
        # A curved function of a sum of products is not one.
        slope = np.abs(self.transform.slope(self.expansion.values(x))).mean(axis=0)
        return Structure(inner.regularity, rounding=slope * inner.rounding)

    def spectrum(self) -> LearnedSpectrum:
        return self.expansion.spectrum()

    def spread(self, x: np.ndarray) -> np.ndarray:
        """The standard deviation before the transform is undone."""
        shape = tempered(self.expansion.variance(x) + self.noise, self.usual)
        return np.hypot(shape[:, None] * self.amplitude, self.floor)

    def std(self, x: np.ndarray) -> np.ndarray:
        return self.spread(x) * (np.abs(self.values(x)) if self.transform.unit else 1)

    def interval(self, x: np.ndarray, deviations: float) -> tuple[np.ndarray, np.ndarray]:
        z, reach = self.expansion.values(x), deviations * self.spread(x)
        a, b = self.transform.back(z - reach), self.transform.back(z + reach)
        return np.minimum(a, b), np.maximum(a, b)


@dataclass(frozen=True, eq=False)
class Stacked(Response):
    """Responses side by side, which see only the inputs listed in `active`."""

    parts: tuple[Response, ...]
    active: np.ndarray

    def seen(self, x: np.ndarray) -> np.ndarray:
        return x if len(self.active) == x.shape[1] else x[:, self.active]

    def values(self, x: np.ndarray) -> np.ndarray:
        x = self.seen(x)
        if len(self.parts) == 1:
            return self.parts[0].values(x)
        return np.hstack([part.values(x) for part in self.parts])

    def gradient(self, x: np.ndarray) -> np.ndarray:
        slopes = np.hstack([part.gradient(self.seen(x)) for part in self.parts])
        out = np.zeros((*slopes.shape[:2], x.shape[1]))
        out[:, :, self.active] = slopes
        return out

    def lowered(self, x: Step) -> Step:
        return joined(*(part.lowered(x[self.active]) for part in self.parts))

    def std(self, x: np.ndarray) -> np.ndarray:
        return np.hstack([part.std(self.seen(x)) for part in self.parts])

    def interval(self, x: np.ndarray, deviations: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = zip(
            *(part.interval(self.seen(x), deviations) for part in self.parts), strict=True
        )
        return np.hstack(low), np.hstack(high)
