"""A likeness of a model whose analysis of variance is known, to serve as a control variate."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..data.quadrature import gauss
from ..expansions.legendre import factor_tables
from .integrals import Standardised

_DEGREE = 5
_NODES = 64
POINTS_PER_INPUT = 16 * _DEGREE  # that the fit should have


@dataclass(frozen=True, eq=False)
class ControlVariate:
    """A sum of polynomials, one in each coordinate of the unit cube, or its exponential."""

    target: Standardised
    sign: np.ndarray | None  # (m,): of the exponential, if there is one
    constant: np.ndarray  # (m,)
    coefficients: np.ndarray  # (d, degree, m), of orthonormal polynomials with zero mean

    @classmethod
    def fitted_to(cls, target: Standardised, u: np.ndarray, x: np.ndarray) -> Self:
        """Whichever form fits better by least squares at the points x, the images of u."""
        y = target.part.values(x[:, target.active])
        basis = np.column_stack([np.ones(len(u)), _polynomials(u)])

        def fitted(sign: np.ndarray | None, z: np.ndarray) -> Any:
            solution = np.linalg.lstsq(basis, z - z[0])[0]
            coefficients = solution[1:].reshape(u.shape[1], _DEGREE, -1)
            return cls(target, sign, z[0] + solution[0], coefficients)

        additive, sign = fitted(None, y), np.sign(y[0])
        if not (sign * y > 0).all():
            return additive
        standard = (y - target.centre) / target.unit
        with np.errstate(over="ignore"):  # an exponential that overflows loses
            forms = additive, fitted(sign, np.log(sign * y))
            return min(forms, key=lambda form: np.sum((form(u) - standard) ** 2))

    def __call__(self, u: np.ndarray) -> np.ndarray:
        z = self.constant + _polynomials(u) @ np.vstack([*self.coefficients])
        y = z if self.sign is None else self.sign * np.exp(z)
        return (y - self.target.centre) / self.target.unit

    def integrals(self) -> np.ndarray:
        """The rows of an `Integrals`."""
        centre, unit = self.target.centre, self.target.unit
        if self.sign is None:
            shares = np.sum((self.coefficients / unit) ** 2, axis=1)
            return np.vstack([(self.constant - centre) / unit, shares.sum(axis=0), shares, shares])
        nodes, weights = gauss(_NODES)
        factors = np.exp(_polynomials(nodes[:, None]) @ self.coefficients)
        means = weights @ factors
        scatters = weights @ (factors / means[:, None] - 1) ** 2
        mean = self.sign * np.exp(self.constant) * means.prod(axis=0)
        growth = np.log1p(scatters).sum(axis=0)  # the logarithm of E f^2 / (E f)^2
        shares = [np.expm1(growth), scatters, scatters * np.exp(growth) / (1 + scatters)]
        return np.vstack([(mean - centre) / unit, (mean / unit) ** 2 * np.vstack(shares)])


def _polynomials(u: np.ndarray) -> np.ndarray:
    return factor_tables(u, _DEGREE)[:, 1:].reshape(-1, len(u)).T
