"""The restricted likelihood of a family's parameters, with its gradient and curvature.

The constant term is integrated out and the kernel's overall variance is at its optimum, so
the likelihood does not depend on the offset or the unit of the output.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from propcache.api import cached_property

from ...compute.derivative import gradient
from ...compute.doubledouble import Array, Precision, concatenate, rounded
from ...compute.expression import Op, symbols
from ...compute.pairwise import Pairwise
from ...expansions.system import System, least_ridge
from .family import Family

_ALWAYS_PRECISE = 48  # so few runs cost nothing in double-double, and the search repeats exactly


class Programs:
    """A family's kernel, and its derivatives in every parameter but the ridge."""

    def __init__(self, family: Family) -> None:
        self.dim, self.count = family.dim, sum(family.layout.values())
        theta = symbols(Op.PARAMETER, self.count)
        self.formula = family.kernel(theta, [0] * self.dim, [1] * self.dim).expression(self.dim)
        self.gram = Pairwise([self.formula], self.dim, self.count)

    @cached_property
    def derivatives(self) -> Pairwise:
        slopes = gradient(self.formula, Op.PARAMETER, self.count)[1:]
        return Pairwise(slopes, self.dim, self.count)


programs = lru_cache(maxsize=256)(Programs)


@dataclass(frozen=True)
class Slope:
    """The loss to second order, and what leaving out each run would do."""

    gradient: np.ndarray
    curvature: np.ndarray
    diagonal: np.ndarray  # P_ii, the reciprocal of the leave-one-out variance
    sensitivity: np.ndarray  # the whitened vectors D a, as rows


@dataclass(frozen=True)
class Likelihood:
    """At one value of the parameters, for points t in the unit cube."""

    family: Family
    theta: np.ndarray
    t: np.ndarray
    system: System
    white: Array  # the outputs, whitened, as one row

    @staticmethod
    def at(family: Family, theta: np.ndarray, t: np.ndarray, z: np.ndarray) -> "Likelihood | None":
        """In float64 if the ridge allows. None where the matrix cannot be factored."""
        ridge = np.exp(theta[0])
        quick = ridge > 0.99 * diagonal_of(family, theta) * least_ridge(len(t), Precision.FLOAT64)
        precision = (
            Precision.FLOAT64 if quick and len(t) > _ALWAYS_PRECISE else Precision.DOUBLE_DOUBLE
        )
        gram = programs(family).gram.tabulate(t, None, precision, theta)[0]
        system = System.factor(gram, ridge, trend=np.ones(len(t)))
        return Likelihood(family, theta, t, system, system.whiten(z[None])[0]) if system else None

    @cached_property
    def variance(self) -> float:
        """The kernel's likeliest overall variance."""
        return float(np.sum(rounded(self.white) ** 2) / (len(self.t) - 1))

    @cached_property
    def loss(self) -> float:
        """Minus the log likelihood, up to a constant."""
        return ((len(self.t) - 1) * np.log(self.variance) + self.system.log_determinant()) / 2

    @cached_property
    def weights(self) -> Array:
        return self.system.weights(self.white)

    def slope(self) -> Slope:
        """With D the derivative of K and a = P y, the slope is (tr P D - a'D a / variance) / 2.

        Its curvature is estimated by the average information, the Gram matrix of the whitened
        vectors D a (Gilmour, Thompson and Cullis 1995). That costs no further factorisation.
        """
        system, ridge = self.system, np.exp(self.theta[0])
        projector, weights = system.projector(), self.weights
        diagonal = rounded(projector.diagonal()).copy()
        traces, moved = programs(self.family).derivatives.probe(
            self.t, self.theta, projector, weights
        )
        traces = np.append(ridge * diagonal.sum(), rounded(traces))
        moved = rounded(system.whiten(concatenate([weights * ridge, moved]))[0])
        white = rounded(self.white)[0]
        along = moved @ white
        moved -= np.outer(along / (white @ white), white)  # what a change of variance cannot mimic
        return Slope(
            gradient=(traces - along / self.variance) / 2,
            curvature=moved @ moved.T / (2 * self.variance),
            diagonal=diagonal,
            sensitivity=moved,
        )


def diagonal_of(family: Family, theta: np.ndarray) -> float:
    """k(x, x), which is the same everywhere."""
    p = family.unpack(theta)
    return 1 + sum(float(np.exp(p["amplitude", k][0])) for k in range(1, len(family.terms)))
