"""The restricted likelihood of a family's parameters, with its gradient and curvature.

The constant term is integrated out and the kernel's overall variance is at its optimum, so
the likelihood does not depend on the offset or the unit of the output.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from propcache.api import cached_property

from ....compute.derivative import gradient
from ....compute.doubledouble import Array, Precision, concatenate, rounded
from ....compute.expression import Op, symbols
from ....compute.pairwise import Pairwise
from ....data.observations import Observations
from ....expansions.kernel.leave_one_out import LeaveOneOut
from ....expansions.kernel.system import System, least_ridge
from ....kernels.jets import between_jets
from .family import Family

_ALWAYS_PRECISE = 48  # so few runs cost nothing in double-double, and the search repeats exactly


class Programs:
    """A family's kernel, and its derivatives in every parameter but the ridge."""

    def __init__(self, family: Family, of_jets: bool) -> None:
        self.dim, self.count = family.dim, sum(family.layout.values())
        theta = symbols(Op.PARAMETER, self.count)
        self.formula = family.kernel(theta, [0] * self.dim, [1] * self.dim).expression(self.dim)
        if of_jets:
            self.formula, self.dim = between_jets(self.formula, self.dim), 2 * self.dim + 1
        self.gram = Pairwise([self.formula], self.dim, self.count)

    @cached_property
    def derivatives(self) -> Pairwise:
        slopes = gradient(self.formula, Op.PARAMETER, self.count)[1:]
        return Pairwise(slopes, self.dim, self.count)


_programs = lru_cache(maxsize=256)(Programs)


def programs(family: Family, data: Observations) -> Programs:
    return _programs(family, bool(data.slopes))


def _rows(data: Observations) -> np.ndarray:
    """As the programs take them."""
    return data.jets if data.slopes else data.points


@dataclass(frozen=True)
class Slope:
    """The loss to second order, and what leaving out each run would do."""

    gradient: np.ndarray
    curvature: np.ndarray
    diagonal: np.ndarray  # P_ii, the reciprocal of the variance of a row given the others
    omission: LeaveOneOut
    sensitivity: np.ndarray  # the whitened vectors D a, as rows


@dataclass(frozen=True)
class Likelihood:
    """At one value of the parameters, for one output observed in the unit cube."""

    family: Family
    theta: np.ndarray
    data: Observations
    system: System
    white: Array  # the outputs, whitened, as one row

    @staticmethod
    def at(family: Family, theta: np.ndarray, data: Observations) -> "Likelihood | None":
        """In float64 if the ridge allows. None where the matrix cannot be factored."""
        ridge, n = np.exp(theta[0]), len(data)
        quick = ridge > 0.99 * diagonal_of(family, theta) * least_ridge(n, Precision.FLOAT64)
        precision = Precision.FLOAT64 if quick and n > _ALWAYS_PRECISE else Precision.DOUBLE_DOUBLE
        gram = programs(family, data).gram.tabulate(_rows(data), None, precision, theta)[0]
        system = System.factor(gram, ridge + slope_ridges(family, theta, data), data.trend)
        if system is None:
            return None
        return Likelihood(family, theta, data, system, system.whiten(data.numbers.T)[0])

    @cached_property
    def variance(self) -> float:
        """The kernel's likeliest overall variance."""
        return float(np.sum(rounded(self.white) ** 2) / (len(self.data) - 1))

    @cached_property
    def loss(self) -> float:
        """Minus the log likelihood, up to a constant."""
        return ((len(self.data) - 1) * np.log(self.variance) + self.system.log_determinant()) / 2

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
        traces, moved = programs(self.family, self.data).derivatives.probe(
            _rows(self.data), self.theta, projector, weights
        )
        if self.family.gradient_ridges:  # they follow the first, and are no part of the formula
            moving = np.equal.outer(range(self.family.gradient_ridges), _inputs(self.data))
            own = moving * slope_ridges(self.family, self.theta, self.data)
            traces[: len(own)], moved[: len(own)] = own @ diagonal, weights * own
        traces = np.append(ridge * diagonal.sum(), rounded(traces))
        moved = rounded(system.whiten(concatenate([weights * ridge, moved]))[0])
        white = rounded(self.white)[0]
        along = moved @ white
        moved -= np.outer(along / (white @ white), white)  # what a change of variance cannot mimic
        return Slope(
            gradient=(traces - along / self.variance) / 2,
            curvature=moved @ moved.T / (2 * self.variance),
            diagonal=diagonal,
            omission=LeaveOneOut.of_projector(self.data.by_run, rounded(projector)),
            sensitivity=moved,
        )


def _inputs(data: Observations) -> np.ndarray:
    """The input along which each row is a slope, or -1 for a value."""
    of_values = np.full(len(data.points), -1)
    return np.append(of_values, data.slopes.input) if data.slopes else of_values


def slope_ridges(family: Family, theta: np.ndarray, data: Observations) -> np.ndarray:
    """What each row has beyond the ridge that all share."""
    if not family.gradient_ridges:
        return np.zeros(len(data))
    return np.append(np.exp(family.unpack(theta)["slope ridge", 0]), 0)[_inputs(data)]


def diagonal_of(family: Family, theta: np.ndarray) -> float:
    """k(x, x), at its largest in the unit cube."""
    p = family.unpack(theta)
    terms = (
        np.exp(p.get(("amplitude", k), 0)) * (1 + family.affine * np.exp(-2 * p["length", k][-1]))
        for k in range(len(family.terms))
    )
    even = np.sum(sum(terms)) + np.exp(p.get(("trend", 0), -np.inf)).sum()
    return float(even * np.exp(np.abs(p.get(("growth", 0), 0)).sum()))
