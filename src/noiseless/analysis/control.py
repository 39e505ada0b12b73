"""A likeness of a model whose analysis of variance is known, to serve as a control variate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..expansions.legendre import factor_tables
from ..theory.quadrature import gauss
from .standardised import Standardised

_DEGREE = 5
_NODES = 64
POINTS_PER_INPUT = 16 * _DEGREE  # that the fit should have


@dataclass(frozen=True, eq=False)
class Control:
    """A sum of polynomials, one in each coordinate of the unit cube, fitted before the transform.

    If the model is of the output's logarithm, the control is therefore a product.
    """

    target: Standardised
    constant: np.ndarray  # (m,)
    coefficients: np.ndarray  # (d, degree, m), of orthonormal polynomials with zero mean

    @classmethod
    def fitted_to(cls, target: Standardised, u: np.ndarray, x: np.ndarray) -> Self:
        """By least squares at the points x, which are the images of u."""
        z = target.part.expansion.values(x[:, target.active])
        basis = np.column_stack([np.ones(len(u)), _polynomials(u)])
        solution = np.linalg.lstsq(basis, z - z[0])[0]
        return cls(target, z[0] + solution[0], solution[1:].reshape(u.shape[1], _DEGREE, -1))

    def __call__(self, u: np.ndarray) -> np.ndarray:
        z = self.constant + _polynomials(u) @ np.vstack([*self.coefficients])
        return (self.target.part.transform.back(z) - self.target.centre) / self.target.unit

    def integrals(self) -> np.ndarray:
        """The rows of an `Estimate`."""
        transform, centre, unit = self.target.part.transform, self.target.centre, self.target.unit
        if not transform.unit:
            shares = np.sum((self.coefficients / unit) ** 2, axis=1)
            return np.vstack([(self.constant - centre) / unit, shares.sum(axis=0), shares, shares])
        nodes, weights = gauss(_NODES)
        factors = np.exp(_polynomials(nodes[:, None]) @ self.coefficients)
        means = weights @ factors
        scatters = weights @ (factors / means[:, None] - 1) ** 2
        mean = transform.back(self.constant) * means.prod(axis=0)
        growth = np.log1p(scatters).sum(axis=0)  # the logarithm of E f^2 / (E f)^2
        shares = [np.expm1(growth), scatters, scatters * np.exp(growth) / (1 + scatters)]
        return np.vstack([(mean - centre) / unit, (mean / unit) ** 2 * np.vstack(shares)])


def _polynomials(u: np.ndarray) -> np.ndarray:
    return factor_tables(u, _DEGREE)[:, 1:].reshape(-1, len(u)).T
