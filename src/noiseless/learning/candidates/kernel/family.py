"""The families of kernels that the search chooses among, and their parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from propcache.api import cached_property

from ....compute.expression import Expression, if_positive
from ....kernels import (
    Gaussian,
    InverseQuadratic,
    Kernel,
    Linear,
    Matern,
    Projected,
    Sum,
    Tensor,
    Warp,
    Warped,
    Weighted,
)
from ....kernels.charts import Chart, Charted, Levels
from ....kernels.structure import Growing

# From rough to smooth. A new profile needs only its place here.
PROFILES: dict[str, Callable[[Any], Kernel]] = {
    "Matérn 1/2": partial(Matern, 0.5),
    "Matérn 3/2": partial(Matern, 1.5),
    "Matérn 5/2": partial(Matern, 2.5),
    "Matérn 7/2": partial(Matern, 3.5),
    "inverse quadratic": InverseQuadratic,
    "Gaussian": Gaussian,
}

_ENDLESS = 2.0**100
LEAST_BEND = 2.0**-8  # a warp divides by its bend
_UNPLACED = 0.5  # about the distance between two levels, where all span a unit

Parameters = dict[tuple[str, int], np.ndarray]  # by kind, and the term or input that they are for


class Hyperprior(NamedTuple):
    """A weak normal prior on one kind of parameter, and a natural step in it."""

    mean: float
    spread: float
    step: float


PRIORS = {
    "ridge": Hyperprior(-20, 40, 4),  # log, relative to the first term
    "slope ridge": Hyperprior(-20, 40, 4),  # the same, for the slopes in one input
    "trend": Hyperprior(0, 10, 2),  # log of its variance, relative to the first term
    "bend": Hyperprior(0, 1, 0.7),
    "root": Hyperprior(0, 1.2, 0.5),  # log odds, of the power of an input
    "length": Hyperprior(0, 2, 0.7),  # log, relative to the input's range
    "weight": Hyperprior(-1, 4, 2),  # log odds
    "amplitude": Hyperprior(0, 10, 2),  # log, relative to the first term
    "direction": Hyperprior(0, 2, 0.5),
    "growth": Hyperprior(0, 1.5, 0.5),  # of the log amplitude, across an input's range
    "place": Hyperprior(0, 0.3, 0.1),  # of a level, about its guess; the levels span about a unit
    "apart": Hyperprior(-2, 4, 1),  # log, of the distance between levels that places leave out
}


@dataclass(frozen=True)
class Term:
    """A radial kernel of one profile, or a weighted tensor product with a profile for each input.

    A radial term may also vary along some oblique `directions`.
    """

    profiles: tuple[str, ...]
    tensor: bool = False
    directions: int = 0


@dataclass(frozen=True)
class Latent:
    """The levels of one input have learned places in `rank` coordinates.

    A level with too few runs to test a place is left in the middle, and as far from the others as
    they are from each other. Only the prior knows the guess: were it centred on zero, the places
    and their length scale would shrink together without end.
    """

    input: int
    rank: int
    placed: tuple[bool, ...]  # for each level
    guess: np.ndarray = field(compare=False)  # (rank, placed levels)

    def chart(self, places: np.ndarray, apart: Any) -> Levels:
        rows = np.full((self.rank, len(self.placed)), 0.0, object)
        rows[:, self.placed] = places.reshape(self.rank, -1)
        if not all(self.placed):
            apart = tuple(apart if placed else apart + _UNPLACED for placed in self.placed)
        return Levels(len(self.placed), tuple(map(tuple, rows.tolist())), apart)


@dataclass(frozen=True)
class Family:
    """A sum of terms, on inputs that are scaled to the unit cube and perhaps warped."""

    dim: int
    terms: tuple[Term, ...]
    warped: bool = False
    scale: tuple[float, ...] = ()  # fixed bends, to which any that are learned add
    roots: tuple[int, ...] = ()  # the inputs that are raised to a learned power
    gradient_ridges: int = 0  # how many inputs' slopes have a ridge of their own
    trend: bool = False  # whether there are linear terms: one for the last input, one for the rest
    affine: bool = False  # whether the terms are straight lines in the last input
    growing: bool = False  # whether the amplitude varies
    charts: tuple[Chart, ...] = ()  # unless all are straight
    latents: tuple[Latent, ...] = ()

    @cached_property
    def straight(self) -> np.ndarray:
        """Which inputs are plain numbers. The rest have no use for a warp or a direction."""
        return np.array([chart.is_straight for chart in self.charts] or [True] * self.dim)

    @cached_property
    def layout(self) -> dict[tuple[str, int], int]:
        """How many parameters there are of each kind. The ridges come first."""
        sizes = {("ridge", 0): 1, ("slope ridge", 0): self.gradient_ridges}
        sizes |= {("bend", 0): self.dim * self.warped, ("trend", 0): 2 * self.trend}
        sizes |= {("growth", 0): self.dim * self.growing} | {("root", k): 1 for k in self.roots}
        for k, term in enumerate(self.terms):
            sizes["amplitude", k] = int(k > 0)
            sizes["length", k] = self.dim
            sizes["weight", k] = self.dim * term.tensor
            sizes["direction", k] = self.dim * term.directions
            sizes["apart", k] = len(self.latents)
        sizes |= {("place", latent.input): latent.guess.size for latent in self.latents}
        return {key: size for key, size in sizes.items() if size}

    @cached_property
    def prior(self) -> np.ndarray:
        """Rows of means, spreads and steps, with a column for each parameter."""
        prior = np.repeat([PRIORS[kind] for kind, _ in self.layout], [*self.layout.values()], 0).T
        for latent in self.latents:
            self.unpack(prior[0])["place", latent.input][:] = latent.guess.ravel()
        return prior

    def pack(self, parameters: Parameters) -> np.ndarray:
        return np.concatenate([np.broadcast_to(parameters[k], n) for k, n in self.layout.items()])

    def unpack(self, theta: np.ndarray) -> Parameters:
        ends = np.cumsum([*self.layout.values()])
        return dict(zip(self.layout, np.split(theta, ends[:-1]), strict=True))

    def kernel(self, theta: np.ndarray, low: Sequence[float], high: Sequence[float]) -> Warped:
        """The member for these parameters, numbers or symbols, on inputs with these ranges."""
        p = self.unpack(theta)
        parts = [self._term(p, k) for k in range(len(self.terms))]
        if self.trend:
            rest, last = np.exp(p["trend", 0]).tolist()
            slopes = (*[rest / (self.dim - 1)] * (self.dim - 1), last)
            parts.append(Linear(tuple(map(_only_if, self.straight, slopes))))
        fixed = self.scale or (0.0,) * self.dim
        bends = map(off_zero, p["bend", 0] + np.array(fixed)) if self.warped else fixed
        warp = learned_warp if self.warped else Warp
        warps = list(map(warp, low, high, map(_only_if, self.straight, bends)))
        for k in self.roots:
            warps[k] = replace(warps[k], power=(1 / (1 + np.exp(-p["root", k]))).item())
        kernel = Sum(tuple(parts)) if len(parts) > 1 else parts[0]
        if self.growing:
            rates = map(_only_if, self.straight, p["growth", 0].tolist())
            kernel = kernel * Tensor(tuple(map(Growing, rates)))
        return Warped(kernel, tuple(warps))

    def _term(self, p: Parameters, k: int) -> Kernel:
        term, lengths = self.terms[k], np.exp(p["length", k]).tolist()
        kernel: Kernel
        if self.affine:  # the first two terms of the series of any profile
            line = 1 + Linear((*[0.0] * (self.dim - 1), lengths[-1] ** -2))
            lengths[-1] = _ENDLESS
        if term.tensor:
            weights = (1 / (1 + np.exp(-p["weight", k]))).tolist()
            factors = [
                PROFILES[name](length) for name, length in zip(term.profiles, lengths, strict=True)
            ]
            kernel = Tensor(tuple(map(Weighted, factors, weights)))
        else:
            kernel = PROFILES[term.profiles[0]](lengths + [1.0] * term.directions)
        if term.directions:
            rows = p["direction", k].reshape(-1, self.dim).tolist()
            directions = tuple(tuple(map(_only_if, self.straight, row)) for row in rows)
            kernel = Projected(kernel, directions)
        if self.charts:
            kernel = Charted(kernel, self.charts_of(p, k))
        kernel = kernel * line if self.affine else kernel
        return kernel * np.exp(p["amplitude", k]).item() if k else kernel

    def charts_of(self, p: Parameters, term: int) -> tuple[Chart, ...]:
        """The terms share the places, but each has its own distance between levels."""
        charts = list(self.charts)
        for k, latent in enumerate(self.latents):
            apart = np.exp(p["apart", term]).tolist()[k]
            charts[latent.input] = latent.chart(p["place", latent.input], apart)
        return tuple(charts)


def learned_warp(low: float, high: float, bend: Any) -> Warp:
    """Its pole is a guess, and may lie among the inputs of new points. So it turns off early."""
    return Warp(low, high, bend, turn=0.5)


def _only_if(is_wanted: bool, value: Any) -> Any:
    return value if is_wanted else 0.0


def off_zero(bend: Any) -> Any:
    if isinstance(bend, Expression):
        return bend + if_positive(bend, LEAST_BEND, -LEAST_BEND)
    return float(bend + (LEAST_BEND if bend > 0 else -LEAST_BEND))
