"""The one interface behind which solvers differ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..compute.doubledouble import Precision
from ..compute.expression import Untraceable
from ..kernels import Warp
from .covariance import Covariance
from .lowered import Step
from .lowered_variance import constants
from .spectrum import NO_SPECTRUM, LearnedSpectrum
from .structure import Structure


class Expansion:
    """m functions of d inputs in a common basis. Points are float64 rows, already checked."""

    def __getstate__(self) -> dict[str, Any]:
        """The fields alone. What is cached is large, and is soon made again."""
        return {name: vars(self)[name] for name in vars(type(self))["__dataclass_fields__"]}

    def values(self, x: np.ndarray) -> np.ndarray:
        """Shape (k, m)."""
        raise NotImplementedError

    def gradient(self, x: np.ndarray) -> np.ndarray:
        """Shape (k, m, d)."""
        raise NotImplementedError

    def variance(self, x: np.ndarray) -> np.ndarray:
        """Shape (k,): the expected squared error, up to one factor for each function."""
        raise NotImplementedError

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values and the variance, which may share work. These values serve error bars: their
        rounding need only be far below the error.
        """
        return self.values(x), self.variance(x)

    def straddle(self, x: np.ndarray, tail: float) -> tuple[Any, Any, np.ndarray]:
        """How far below and above the values the truth may be centred, with a chance above `tail`,
        and the variance about those centres. Most errors have one mode.
        """
        return 0.0, 0.0, self.variance(x)

    def branches(self, x: np.ndarray) -> np.ndarray | None:
        """(3, branches, k): the chance of each, its centre about the value, and its variance. It is
        None unless its one function may be any of several.
        """
        return None

    def covariance(self, x: np.ndarray) -> Covariance:
        """Of the error at the points, as far as it is known. It may leave out any of the variance,
        which is then taken to be correlated over the spacing of the runs.
        """
        return Covariance.of_features(np.zeros((len(x), 0)))

    def cost(self) -> float:
        """Roughly, the float64 operations of one prediction: work is budgeted without a clock."""
        raise NotImplementedError

    def lowered(self, x: Step) -> Step:
        """The m functions of the d columns of x, in the form that exporters read."""
        raise NotImplementedError

    def lowered_variance(self, x: Step) -> Step:
        """`variance` in that form. Without it, a report's page approximates the intervals."""
        raise Untraceable(f"a {type(self).__name__} has no lowered variance")

    def lowered_straddle(self, x: Step, tail: float) -> tuple[Step, Step, Step]:
        return (zero := constants(np.zeros(1), x)), zero, self.lowered_variance(x)

    def structure(self) -> Structure:
        """What means and Sobol indices can use of its form. They are right without it."""
        return Structure()

    def spectrum(self) -> LearnedSpectrum:
        return NO_SPECTRUM

    def column(self, k: int) -> "Expansion":
        """One of its functions, with the same variance, for a question that needs no other."""
        return _Column(self, k)

    # The rest serve compression, and an expansion that has no use for them can leave them.

    @property
    def precision(self) -> Precision:
        return Precision.FLOAT64

    @property
    def uncompressed(self) -> "Expansion":
        return self

    def first(self, count: int) -> "Expansion":
        """Of the first few of its functions."""
        raise NotImplementedError

    def thinned(self, misfit: "Misfit", rng: np.random.Generator) -> Iterator["Expansion"]:
        """Cheaper expansions of its own kind, made with a misfit of at most 1 in view."""
        return iter(())

    def input_warps(self) -> tuple[Warp, ...]:
        """Those in which it is smoothest, if it knows of any."""
        return ()

    def size_in_words(self) -> str:
        return f"{self.cost():,.0f} operations"


@dataclass(frozen=True, eq=False)
class _Column(Expansion):
    """Of an expansion that works out all its functions at once."""

    whole: Expansion
    k: int

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.whole.values(x)[:, [self.k]]

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self.whole.gradient(x)[:, [self.k]]

    def variance(self, x: np.ndarray) -> np.ndarray:
        return self.whole.variance(x)

    def covariance(self, x: np.ndarray) -> Covariance:
        return self.whole.covariance(x)

    def cost(self) -> float:
        return self.whole.cost()


Misfit = Callable[[Expansion], float]  # a stand-in's worst error over what is allowed


@dataclass(frozen=True)
class Solution:
    """An expansion, and the evidence on how good it is. Arrays over the runs are (n, m)."""

    expansion: Expansion
    solver: str
    precision: Precision
    residuals: np.ndarray  # data minus fit
    held_out: np.ndarray  # data minus the prediction of a fit that did not see that run
    held_out_variance: np.ndarray  # (n,): that fit's `variance` at that run
    amplitude: np.ndarray  # (m,): times the root of `variance`, the likeliest standard deviation
    freedom: float  # how many independent numbers the held-out residuals amount to
    jitter: float = 0.0  # added to the diagonal unasked, as a fraction of its mean
    optimism: np.ndarray | float = 1.0  # by which tuning on every run has shrunk `held_out`

    @property
    def misses(self) -> np.ndarray:
        """What the held-out residuals would be had tuning not seen those runs either."""
        return self.held_out * self.optimism

    def with_misses(self, misses: np.ndarray) -> "Solution":
        optimism = np.divide(misses, self.held_out, np.ones(misses.shape), where=self.held_out != 0)
        return replace(self, optimism=optimism)


def rms(values: np.ndarray) -> np.ndarray:
    """The root mean square down the first axis, safe from overflow and underflow."""
    with np.errstate(over="ignore", under="ignore"):
        quick = np.sqrt(np.einsum("i...,i...->...", values, values) / len(values))
    if np.all((quick > 1e-140) & (quick < 1e140)):
        return quick
    size = np.abs(values).max(axis=0)
    return size * np.sqrt(np.mean((values / np.where(size > 0, size, 1)) ** 2, axis=0))


def excess(whole: np.ndarray, part: np.ndarray) -> np.ndarray:
    """The root of whole^2 - part^2, or zero; safe from overflow and underflow."""
    return np.sqrt(np.maximum(whole - part, 0)) * np.sqrt(whole + part)


def binary_scale(values: np.ndarray) -> np.ndarray:
    """A power of two near the size of each column, by which dividing is exact."""
    return np.ldexp(1.0, np.frexp(np.abs(values).max(axis=0))[1] - 1)
