"""Kernels of the scaled distance r = |(x - y) / lengthscale|.

A length scale is one number, or one for each input, in the units of the inputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import factorial
from typing import Any

import numpy as np

from ..arguments import number
from ..compute.expression import Expression, Term, as_expression, with_derivative
from ..errors import InputError
from .base import Kernel

Lengthscale = Term | Sequence[Term] | np.ndarray


class Radial(Kernel):
    lengthscale: Any

    def profile(self, r2: Expression) -> Expression:
        """The kernel as a function of r^2."""
        raise NotImplementedError

    def __post_init__(self) -> None:
        given = np.asarray(self.lengthscale, object)
        lengths = tuple(
            length if isinstance(length, Expression) else number(length, "lengthscale")
            for length in np.atleast_1d(given)
        )
        object.__setattr__(self, "lengthscale", lengths if given.ndim else lengths[0])

    def lengthscales(self, dim: int) -> tuple[Any, ...]:
        """One length scale for each input."""
        lengths = self.lengthscale
        if isinstance(lengths, tuple) and len(lengths) != dim:
            raise InputError(f"lengthscale has {len(lengths)} entries, for {dim} inputs")
        return lengths if isinstance(lengths, tuple) else (lengths,) * dim

    def formula(self, x: np.ndarray, y: np.ndarray) -> Term:
        # Subtracting before scaling keeps the digits of inputs with a large offset.
        gaps = (x - y) * [1 / as_expression(length) for length in self.lengthscales(len(x))]
        return self.profile(np.sum(gaps * gaps))

    def per_input(self, dim: int) -> tuple[Kernel, ...]:
        return (self,) if dim == 1 else ()


@dataclass(frozen=True)
class Gaussian(Radial):
    """exp(-r^2 / 2)."""

    lengthscale: Lengthscale = 1.0

    def profile(self, r2: Expression) -> Expression:
        return (-0.5 * r2).exp()

    def per_input(self, dim: int) -> tuple[Kernel, ...]:
        return tuple(map(Gaussian, self.lengthscales(dim)))


@dataclass(frozen=True)
class InverseQuadratic(Radial):
    """1 / (1 + r^2): analytic like the Gaussian, with a spectrum that falls less steeply."""

    lengthscale: Lengthscale = 1.0

    def profile(self, r2: Expression) -> Expression:
        return 1 / (1 + r2)


@dataclass(frozen=True)
class Matern(Radial):
    """The Matérn kernel of smoothness nu = 1/2, 3/2, 5/2, ..., in scikit-learn's convention.

    It is a polynomial in u = sqrt(2 nu) r times exp(-u).
    """

    nu: float = 2.5
    lengthscale: Lengthscale = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if number(self.nu, "nu") % 1 != 0.5 or self.nu > 10:
            raise InputError(f"nu must be one of 0.5, 1.5, 2.5, ..., 9.5, not {self.nu}")
        object.__setattr__(self, "nu", float(self.nu))

    def profile(self, r2: Expression) -> Expression:
        return _matern(int(self.nu), 2 * self.nu * r2)


def _matern(p: int, u2: Expression) -> Expression:
    """The profile of smoothness p + 1/2, as a function of u^2."""
    u, polynomial = u2.sqrt(), as_expression(0)
    for k in range(p, -1, -1):
        # A ratio of integers, divided in the working precision: a coefficient rounded to
        # float64 would spoil the smoothness, and with it definiteness in double-double.
        top = factorial(2 * p - k) * 2**k // (factorial(p - k) * factorial(k))
        bottom = factorial(2 * p) // factorial(p)
        polynomial = polynomial * u + (1 if top == bottom else as_expression(top) / bottom)
    profile = polynomial * (-u).exp()
    return with_derivative(profile, u2, partial(_matern_slope, p)) if p else profile


def _matern_slope(p: int, u2: Expression) -> Expression:
    """The derivative in u^2 is a multiple of the next rougher profile.

    The chain rule through u would give 0 / 0 where the points coincide, and lose digits near there.
    """
    return _matern(p - 1, u2) * (as_expression(-1) / (4 * p - 2))
