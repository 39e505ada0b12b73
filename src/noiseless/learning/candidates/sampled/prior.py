"""A law over kernels and output warps, as a function of a standard normal vector u.

Choices are thresholds on u too. So the same code makes one kernel from numbers, or the formulas of
every kernel from symbols.
"""

from dataclasses import dataclass
from math import prod
from statistics import NormalDist
from typing import Any

import numpy as np
from propcache.api import cached_property

from ....compute.expression import Expression, as_expression, if_positive
from ....kernels import Warp, Weighted
from ....region.scaling import Scaling
from ..kernel.family import PROFILES, learned_warp, off_zero

# These and the sizes in `Draw` are empirical. The few-run score hardly depends on them.
CHANCES = {
    "product": 0.4,
    "logarithms": 0.5,
    "bends": 0.5,
    "direction": 0.4,
    "second direction": 0.2,
    "front": 0.3,
    "crease": 0.3,
    "gain": 0.4,
    "plane": 0.5,
    "quadratic": 0.25,
    "analytic": 0.5,
    "smoother": 0.5,
    "logarithm": 0.3,
    "floor": 0.2,
    "ceiling": 0.2,
}
# The correlation of each output's parameters with those that a simulation's outputs have in common.
_LIKENESS = {"lengths": 0.8, "product": 0.8, "bends": 0.9, "gain": 0.65}
_LIKENESS |= {"direction": 0.95, "second direction": 0.95, "front": 0.98, "crease": 0.98}
# By the options "analytic" and "smoother": each profile, with its coefficients in `particles`.
_SHAPES: Any = (
    (("Matérn 3/2", 3**0.5, 0, 0, 0), ("Matérn 5/2", 5**0.5, 1 / 3, 0, 0)),
    (("inverse quadratic", 0, 0, 0, 1), ("Gaussian", 0, 0, 0.5, 0)),
)
_LEAST_RIDGE = 1e-11  # the likelihoods are in float64

_each_if_positive: Any = np.frompyfunc(if_positive, 3, 1)


@dataclass(frozen=True)
class KernelSpace:
    """Where the options, and the parameters of each, lie in u."""

    spans: tuple[float, ...]  # of the inputs

    @property
    def dim(self) -> int:
        return len(self.spans)

    def centred(self, t: Any) -> Any:
        return (t - 0.5) * np.array(self.spans)

    @cached_property
    def places(self) -> dict[str, np.ndarray]:
        d = self.dim
        sizes = {"options": len(CHANCES), "lengths": d + 1, "ridge": 1, "product": d, "bends": d}
        sizes |= {"direction": d + 1, "second direction": d + 1, "front": d + 3, "crease": d + 3}
        sizes |= {"gain": d + 1, "plane": 1, "quadratic": 1, "floor": 1, "ceiling": 1}
        ends = np.cumsum([*sizes.values()])
        return dict(zip(sizes, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))

    @cached_property
    def groups(self) -> np.ndarray:
        """For each entry of u, the number of its place."""
        return np.repeat(range(len(self.places)), [*map(len, self.places.values())])

    @cached_property
    def likeness(self) -> np.ndarray:
        """Of each entry. An output's usual length and the heights of its bends are its own."""
        likeness = np.array([_LIKENESS.get(name, 0.0) for name in self.places])[self.groups]
        own = [self.places["lengths"][0], self.places["front"][-1], self.places["crease"][-1]]
        likeness[own] = 0
        return likeness

    @cached_property
    def thresholds(self) -> np.ndarray:
        return np.array([*map(NormalDist().inv_cdf, CHANCES.values())])

    def chosen(self, u: np.ndarray) -> np.ndarray:
        """Whether each option is taken, in each row."""
        return u[..., : len(CHANCES)] < self.thresholds

    def matters(self, u: np.ndarray) -> np.ndarray:
        """Whether each entry has any effect, which it lacks if its option is not taken."""
        return self.chosen(u)[..., self._owners] | (self._owners < 0)

    @cached_property
    def _owners(self) -> np.ndarray:
        options = list(CHANCES)
        return np.array([options.index(n) if n in options else -1 for n in self.places])[
            self.groups
        ]


@dataclass(frozen=True, eq=False)
class Draw:
    """Its inputs w are warped, and then centred."""

    space: KernelSpace
    u: np.ndarray  # numbers or symbols

    def when(self, option: str, then: Any, otherwise: Any = 0.0) -> Any:
        k = list(CHANCES).index(option)
        if isinstance(margin := float(self.space.thresholds[k]) - self.u[k], Expression):
            return _each_if_positive(margin, then, otherwise)
        return then if margin > 0 else otherwise + 0 * then

    def _own(self, name: str) -> np.ndarray:
        return self.u[self.space.places[name]]

    def _vector(self, name: str, size: float) -> np.ndarray:
        """In any direction, and of about this length."""
        u, dim = self._own(name), self.space.dim
        return u[:dim] * np.exp(0.7 * u[dim]) * (size / float(np.hypot.reduce(self.space.spans)))

    def bends(self, even: np.ndarray, physical: np.ndarray) -> list[Any]:
        """Of the inputs' warps, about one of two choices of logarithms."""
        scale = self.when("logarithms", physical, even)
        return [*map(off_zero, scale + self.when("bends", self._own("bends")))]

    def warps(self, scaling: Scaling, even: np.ndarray, physical: np.ndarray) -> tuple[Warp, ...]:
        if not self.when("bends", 1):
            return scaling.warps(self.when("logarithms", physical, even))
        ends = scaling.low.tolist(), scaling.high.tolist()
        return tuple(map(learned_warp, *ends, self.bends(even, physical)))

    def poles(self, at_zero: np.ndarray) -> list[Any]:
        """The output's range over its distance to a pole below the runs, and to one above them.

        `at_zero` is the same for the pole of its logarithm.
        """
        return [
            self.when("logarithm", zero) + self.when(name, np.exp(0.8 + 1.2 * self._own(name)[0]))
            for name, zero in zip(("floor", "ceiling"), at_zero, strict=True)
        ]

    @cached_property
    def rates(self) -> np.ndarray:
        """The reciprocals of the lengths, whose logarithms scatter about a common one."""
        u = self._own("lengths")
        return np.exp(-0.5 - u[0] - 1.2 * u[1:])

    @cached_property
    def weights(self) -> np.ndarray:
        """Of the inputs in a product."""
        return self.when("product", 1 / (1 + np.exp(-1.5 * self._own("product"))))

    @property
    def ridge(self) -> Any:
        return np.exp(-16 + 5 * self._own("ridge")[0]) + _LEAST_RIDGE

    @property
    def trend(self) -> list[Any]:
        """The variances of a plane and of a quadratic."""
        return [self.when(n, np.exp(2 * self._own(n)[0])) for n in ("plane", "quadratic")]

    def coordinates(self, w: np.ndarray) -> list[Any]:
        """Further ones: along two directions, across a front, and across a crease."""
        found = [self.when(n, w @ self._vector(n, 1)) for n in ("direction", "second direction")]
        for name in "front", "crease":
            *_, offset, size = self._own(name)
            across = w @ self._vector(name, 6) + 1.5 * offset
            hyperbola = np.sqrt(1 + across * across)
            bent = across / hyperbola if name == "front" else hyperbola / 4
            found.append(self.when(name, bent * np.exp(size - 0.7)))
        return found

    def gain(self, w: np.ndarray) -> Any:
        """By which the amplitude varies. It is bounded, or a plateau would drive it to zero."""
        slope = w @ self._vector("gain", 2)
        return np.exp(self.when("gain", slope / np.sqrt(1 + slope * slope / 64)))

    def table(self) -> list[Any]:
        """The rest of the kernel, as `particles.whiten` takes it."""
        shape = (
            self.when("analytic", *(self.when("smoother", b[k], a[k]) for a, b in _SHAPES[::-1]))
            for k in range(1, 5)
        )
        radial = self.when("product", 0.0, 1.0)
        return [*shape, *self.trend, radial, self.ridge, *self.rates, *self.weights]

    def kernel(self, x: np.ndarray, y: np.ndarray) -> Expression:
        """The formula, at symbols in the unit cube, for a draw of numbers."""
        taken = dict(zip(CHANCES, self.space.chosen(self.u[None])[0].tolist(), strict=True))
        profile = PROFILES[_SHAPES[taken["analytic"]][taken["smoother"]][0]](1.0)
        x, y = self.space.centred(x), self.space.centred(y)
        a, b = (np.array([*w * self.rates, *self.coordinates(w)]) for w in (x, y))
        apart = len(x) if taken["product"] else 0
        factors = [Weighted(profile, self.weights[k]).formula(a[[k]], b[[k]]) for k in range(apart)]
        if joint := [k for k in range(apart, len(a)) if not as_expression(a[k]).equals(0)]:
            factors.append(profile.formula(a[joint], b[joint]))
        if taken["gain"]:
            factors += [self.gain(x), self.gain(y)]
        (plane, quadratic), inner = self.trend, x @ y
        return prod(factors) + inner * (plane + inner * quadratic)
