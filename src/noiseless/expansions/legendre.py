"""Least squares in the eigenbasis of a Mercer kernel with Legendre eigenfunctions.

The kernel's spectrum is sparse: large on the chosen terms and zero elsewhere. Its Gram matrix
then has low rank, so the fit is solved in the basis itself, by orthogonal factorisation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legder, legvander
from scipy.linalg import lapack, solve_triangular

from ..compute.doubledouble import Array, Precision
from ..compute.expression import Expression, as_expression, maximum
from ..compute.products import products
from ..compute.threads import slices
from ..data.observations import Observations
from ..kernels.factors import Regularity
from ..kernels.structure import Warp, warp_rates, warped
from ..wording import counted
from .base import Solution, rms
from .covariance import Covariance
from .formula import ClosedForm
from .kernel.leave_one_out import LeaveOneOut
from .lowered import Affine, Step, applied, of_point
from .lowered_variance import sum_of_squares
from .spectrum import LearnedSpectrum
from .structure import Factors, Separated, Structure

_VALUES_PER_BLOCK = 2**22
_FURTHER = 2  # since symmetry often empties every other degree


def basis(u: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """The orthonormal Legendre products of these degrees, as rows, at points u of the unit cube."""
    return products(factor_tables(u, int(degrees.max())), degrees)


def factor_tables(u: np.ndarray, degree: int) -> np.ndarray:
    norms = np.sqrt(2 * np.arange(degree + 1) + 1)
    return np.ascontiguousarray((legvander(2 * u.T - 1, degree) * norms).transpose(0, 2, 1))


def measured_basis(data: Observations, degree: int) -> Callable[[np.ndarray], np.ndarray]:
    """As `basis` up to this degree, with a column for each observation in the unit cube."""
    tables = factor_tables(data.points, degree)
    if not (slopes := data.slopes):
        return partial(products, tables)
    # A slope is a sum of partial derivatives: of products with one factor differentiated.
    slope, moved = np.nonzero(slopes.direction)
    derivatives = legder(np.diag(np.sqrt(2 * np.arange(degree + 1) + 1)), scl=2)
    rates = legvander(2 * data.points[slopes.run[slope], moved] - 1, len(derivatives) - 1)
    partials = tables[:, :, slopes.run[slope]]
    partials[moved, :, np.arange(len(slope))] = rates @ derivatives
    starts, steps = np.searchsorted(slope, range(len(slopes))), slopes.direction[slope, moved]

    def columns(degrees: np.ndarray) -> np.ndarray:
        parts = products(partials, degrees) * (degrees[:, moved] > 0) * steps
        parts = np.add.reduceat(parts, starts, axis=1) if len(slope) > len(slopes) else parts
        return np.hstack([products(tables, degrees), parts])

    return columns


def in_unit_cube(data: Observations, warps: tuple[Warp, ...]) -> Observations:
    rates = warp_rates(data.points, warps) if data.slopes else np.ones(1)
    return data.moved(warped(data.points, warps), rates)


def omitted(data: Observations, q: np.ndarray) -> LeaveOneOut:
    """For least squares in a basis whose orthonormal form has the rows q."""
    rows = data.by_run
    own = q[rows] * (rows >= 0)[..., None] if data.slopes else q[:, None]
    # A run that alone fixes some term has a leverage of 1, and rounding can take it past that.
    leverages, axes = np.linalg.eigh(own @ own.mT)
    return LeaveOneOut.of(rows, axes * np.maximum(1 - leverages, 1e-12)[:, None] @ axes.mT)


@dataclass(frozen=True, eq=False)
class LegendreSeries(ClosedForm):
    """One function, as a sum of Legendre products in warped inputs."""

    warps: tuple[Warp, ...]
    degrees: np.ndarray  # (terms, d)
    coefficients: np.ndarray  # (terms,)
    triangle: np.ndarray  # R of the basis at the runs
    further: int = 0  # degrees by which the terms left out are taken to be higher

    def formula(self, x: np.ndarray) -> Expression:
        """The series at the symbols x, nested input by input so that terms share their factors."""
        factors = [
            _recurrence(2 * warp(t) - 1, top)
            for warp, t, top in zip(self.warps, x, self.degrees.max(axis=0), strict=True)
        ]
        scaled = self.coefficients * np.sqrt(np.prod(2.0 * self.degrees + 1, axis=1))
        sums = {
            tuple(row): as_expression(c)
            for row, c in zip(self.degrees.tolist(), scaled, strict=True)
        }
        for polynomials in reversed(factors):
            inner, sums = sums, {}
            for (*head, degree), value in sorted(inner.items(), reverse=True):  # small terms first
                sums[*head,] = value * polynomials[degree] + sums.get((*head,), 0)
        return sums[()]

    def cost(self) -> float:
        terms, dim = self.degrees.shape
        return 2 * terms + 4 * float(self.degrees.max(axis=0).sum()) + 10 * dim

    def structure(self) -> Structure:
        factors = [
            Factors(partial(_polynomials, warp, int(degrees.max())), degrees)
            for warp, degrees in zip(self.warps, self.degrees.T, strict=True)
        ]
        separated = Separated(self.coefficients[None], factors)
        return Structure(list(map(Regularity, self.warps)), separated)

    def spectrum(self) -> LearnedSpectrum:
        # The constant term is the outputs' level, which says nothing of their smoothness.
        sizes = np.sort(np.abs(self.coefficients[1:]))[::-1]
        sizes = sizes[sizes > 0]
        values = (sizes / sizes.max(initial=0)) ** 2
        return LearnedSpectrum(values, 0, "squared coefficients of the Legendre terms")

    def _whitened(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The basis at warped points, and the same made orthonormal over the runs."""
        terms = basis(u, self.degrees)
        return terms, solve_triangular(self.triangle, terms, "T", check_finite=False)

    def _growth(self, s: Any) -> Any:
        """Of a Legendre polynomial's square at s >= 1, over the further degrees."""
        return (s + np.sqrt(s * s - 1)) ** (2 * self.further)

    def variance(self, x: np.ndarray) -> np.ndarray:
        """From the terms left out: directly, and through the coefficients.

        They are taken to be as large at x as the terms kept, so both grow towards the corners.
        Beyond the cube they are larger, as they are of higher degree.
        """
        u, out = warped(x, self.warps), np.empty(len(x))
        for rows in slices(len(x), 1 + _VALUES_PER_BLOCK // max(len(self.degrees), 256)):
            terms, white = self._whitened(u[rows])
            direct = np.einsum("ti,ti->i", terms, terms) / len(terms)
            out[rows] = direct + np.einsum("ti,ti->i", white, white)
        return out * self._growth(np.abs(2 * u - 1).max(axis=1, initial=1))

    def lowered_variance(self, x: Step) -> Step:
        def polynomials(k: int) -> Step:
            top = self.degrees[:, k].max()
            table = of_point(lambda t: _recurrence(2 * self.warps[k](t[0]) - 1, top), x[k])
            return table[self.degrees[:, k]]

        def growth(point: np.ndarray) -> list[Expression]:
            sizes = (abs(2 * warp(t) - 1) for warp, t in zip(self.warps, point, strict=True))
            return [self._growth(reduce(maximum, sizes, as_expression(1)))]

        products = applied(lambda *factors: prod(factors), *map(polynomials, range(x.width)))
        norms = np.diag(np.sqrt(np.prod(2.0 * self.degrees + 1, axis=1)))
        # Both sums of squares are one, that of the triangular factor of their two matrices.
        both = [norms / np.sqrt(len(norms)), solve_triangular(self.triangle, norms, "T")]
        factor = np.asarray(np.linalg.qr(np.vstack(both), mode="r"))
        inside = sum_of_squares(Affine(products, factor.T, np.zeros(len(norms))))
        return applied(lambda a, b: a * b, inside, of_point(growth, x))

    def covariance(self, x: np.ndarray) -> Covariance:
        return Covariance.of_features(self._whitened(warped(x, self.warps))[1].T)

    def size_in_words(self) -> str:
        return counted(len(self.degrees), "Legendre term")


def _polynomials(warp: Warp, degree: int, nodes: np.ndarray, precision: Precision) -> Array:
    return precision.cast(factor_tables(warped(nodes, [warp]), degree)[0])


def _recurrence(s: Expression, degree: int) -> list[Expression]:
    polynomials = [as_expression(1), s]
    for k in range(1, degree):
        rise = s * polynomials[k]
        polynomials.append(rise + (rise - polynomials[k - 1]) * (k / (k + 1)))
    return polynomials


def solve(warps: tuple[Warp, ...], degrees: np.ndarray, data: Observations) -> Solution:
    """The least-squares series for one function. The first term must be the constant.

    Rows enter the factorisation a block at a time, so memory does not grow with their number.
    """
    x, y = data.points, data.values
    unit, terms, centre = in_unit_cube(data, warps), len(degrees), y.mean()
    blocks = slices(len(x), 1 + _VALUES_PER_BLOCK * len(x) // (len(data) * max(terms, 256)))
    triangle = np.zeros((terms + 1, terms + 1), order="F")  # of the basis with y beside it
    for some in (unit[runs] for runs in blocks):
        columns = measured_basis(some, int(degrees.max()))(degrees)
        block = np.vstack([columns, some.numbers.T - centre * some.trend]).T
        triangle = lapack.dtpqrt(0, min(64, terms), triangle, block, True, True)[0]
    coefficients = solve_triangular(triangle[:-1, :-1], triangle[:-1, -1])
    coefficients[0] += centre
    factor = np.ascontiguousarray(triangle[:-1, :-1])
    series = LegendreSeries(warps, degrees, coefficients, factor, _FURTHER)
    residuals, held_out, variance = y - series.values(x), 0 * y, np.empty(len(x))
    for runs in blocks:
        some = unit[runs]
        columns, count = measured_basis(some, int(degrees.max()))(degrees), len(some.points)
        white = solve_triangular(series.triangle, columns, "T", check_finite=False)
        omission = omitted(some, white.T)
        misfit = np.append(
            residuals[runs], some.numbers[count:, 0] - coefficients @ columns[:, count:]
        )
        if len(blocks) == 1:  # among few runs, a leverage near 1 would magnify the sum's rounding
            is_tested = np.sum(white**2, axis=0) < 1 - 1e-10  # at 1, no other run vouches for it
            misfit -= is_tested * ((white @ misfit) @ white)
        held_out[runs] = omission.misses(misfit[None]).T
        variance[runs] = np.mean(columns[:, :count] ** 2, axis=0) + omission.variance - 1
    spare = max(len(data) - terms, 1)
    return Solution(
        expansion=series,
        solver="least squares by QR in the Legendre basis",
        precision=Precision.FLOAT64,
        residuals=residuals,
        held_out=held_out,
        held_out_variance=variance,
        amplitude=rms(residuals) * np.sqrt(len(data) / spare),
        freedom=max(spare * len(x) / len(data), 1),
    )
