"""Second derivatives of the radial kernels, where the points coincide and where they do not."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noiseless.compute.derivative import gradient
from noiseless.compute.doubledouble import Precision
from noiseless.compute.expression import Op
from noiseless.compute.pairwise import Pairwise
from noiseless.kernels import Gaussian, InverseQuadratic, Matern, Tensor, Warp, Warped, Weighted

LENGTHS = (0.5, 2.0)
SMOOTHNESSES = np.arange(1.5, 10)


def matern_slopes(nu):
    """From Bessel's form, in which (u^nu K_nu(u))' = -u^nu K_(nu-1)(u)."""

    def slope(s, order):
        u, rest = mpmath.sqrt(2 * nu * s), nu - order
        limit = 2 ** mpmath.mpf(rest - 1) * mpmath.gamma(rest)
        bessel = u**rest * mpmath.besselk(rest, u) if s else limit
        return (-nu) ** order * bessel * 2 ** mpmath.mpf(1 - nu) / mpmath.gamma(nu)

    return slope


# Each kernel with the derivatives of its profile in s = r^2.
PROFILES = [
    (Gaussian(LENGTHS), lambda s, order: (-0.5) ** order * mpmath.exp(-s / 2)),
    (InverseQuadratic(LENGTHS), lambda s, order: (-1) ** order * order / (1 + s) ** (order + 1)),
    *((Matern(nu, LENGTHS), matern_slopes(float(nu))) for nu in SMOOTHNESSES),
]


def mixed(kernel, x, y, precision=Precision.FLOAT64):
    """d^2 k / dx_i dy_j at [i, j]."""
    rows = gradient(kernel.expression(2), Op.X, 2)
    formulas = Pairwise([entry for row in rows for entry in gradient(row, Op.Y, 2)], 2)
    return formulas.tabulate(np.array([x]), np.array([y]), precision).reshape(2, 2)


@pytest.mark.parametrize(("kernel", "slope"), PROFILES, ids=[str(k) for k, _ in PROFILES])
@pytest.mark.parametrize("gap", [0, 1e-100, 1e-13, 1e-6, 0.3])
def test_mixed_second_derivatives_have_every_digit(kernel, slope, gap):
    x = gap * np.array([1.0, -3.0])
    plain, wide = (mixed(kernel, x, [0.0, 0.0], precision) for precision in Precision)
    with mpmath.workdps(50):
        s = sum((mpmath.mpf(t) / length) ** 2 for t, length in zip(x, LENGTHS, strict=True))
        for i, j in np.ndindex(2, 2):
            outer = mpmath.mpf(x[i]) * x[j] / (LENGTHS[i] * LENGTHS[j]) ** 2
            true = -4 * slope(s, 2) * outer - 2 * slope(s, 1) * (i == j) / LENGTHS[i] ** 2
            assert abs(plain[i, j] - true) < 1e-14
            assert abs(mpmath.mpf(wide.hi[i, j]) + wide.lo[i, j] - true) < 1e-29


@given(st.sampled_from(SMOOTHNESSES), st.floats(0, 1), st.floats(0.1, 1))
def test_the_diagonal_is_right_inside_other_kernels(nu, t, weight):
    """The variance of a Matérn field's slope is nu / (nu - 1), which is 5 / 3 for nu = 5 / 2."""
    tensor = Tensor((Weighted(Matern(nu, 0.5), weight), Matern(nu, 0.5)))
    kernel = 3 * Warped(tensor, (Warp(0, 2), Warp(0, 1, np.log(2))))
    stretch = np.array([1 / 2, 1 / ((1 + t) * np.log(2))]) / 0.5
    expected = np.diag(3 * nu / (nu - 1) * stretch**2 * [weight, 1])
    np.testing.assert_allclose(mixed(kernel, [t, t], [t, t]), expected, rtol=1e-13)
