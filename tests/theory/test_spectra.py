"""Eigenpairs, power kernels, norms and smoothness."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from theory.reference import CASES, EIGENVALUES, POINTS, UNIT

import noiseless as nl
from noiseless import kernels as k
from noiseless.compute.doubledouble import Precision
from noiseless.theory.quadrature import rule

SQUARE = nl.Box([(0, 1)] * 2)
BROWNIAN = nl.spectrum(k.Brownian(), UNIT)
OTHERS = [
    (k.Brownian(), nl.Box([(0, 3)])),
    (k.Brownian(), nl.Box([(1, 2)])),
    (k.IteratedBrownian(1.3, bridge=True), UNIT),
    (k.Matern(0.5, 2), nl.Box([(-4, 7)])),
    (k.Matern(1.5, 20), nl.Box([(1, 100)], log=[0])),
    (k.Gaussian([1, 2]), nl.Normal([1, -2], [0.5, 3])),
    (k.Tensor([k.Poisson(0.3), k.Gaussian(0.5)]), SQUARE),
    (k.Matern(2.5, 0.5), SQUARE),
]


@pytest.mark.parametrize(("case", "expected"), list(zip(CASES, EIGENVALUES, strict=True)))
def test_eigenvalues_match_the_reference(case, expected):
    assert_allclose(nl.spectrum(*case).eigenvalues(6), expected, rtol=1e-9)


@pytest.mark.parametrize(("kernel", "domain"), CASES + OTHERS, ids=repr)
def test_eigenfunctions_are_orthonormal_and_solve_the_integral_equation(kernel, domain):
    spectrum = nl.spectrum(kernel, domain, nodes=600)
    (nodes, weights), x = rule(domain, 8000), domain.sample(4)
    mu, functions = spectrum.eigenvalues(10), spectrum.eigenfunctions(10)
    weighted = weights[:, None] * functions(nodes)
    assert_allclose(weighted.T @ functions(nodes), np.eye(10), atol=1e-4)
    assert_allclose(kernel(x, nodes) @ weighted, functions(x) * mu, atol=2e-5 * mu[0])


def test_a_tensor_product_lists_the_largest_products():
    one = BROWNIAN.eigenvalues(40)
    products = np.sort(np.einsum("i,j,k->ijk", one, one, one).ravel())[::-1]
    cube = nl.spectrum(k.Brownian(), [(0, 1)] * 3)
    assert_allclose(cube.eigenvalues(100), products[:100], rtol=1e-13)
    wide = nl.spectrum(k.Brownian(), [(0, 1)] * 30)
    assert_allclose(wide.eigenvalues(31), [one[0] ** 30] + [one[0] ** 29 * one[1]] * 30)


def test_gaussian_eigenvalues_are_resolved_far_below_float64_rounding():
    spectrum = nl.spectrum(k.Gaussian(0.3), UNIT)
    with mpmath.workdps(50):
        pairs = mpmath.calculus.quadrature.GaussLegendre(mpmath.mp).calc_nodes(5, 160)
        matrix = mpmath.matrix(
            [
                [mpmath.sqrt(v * w) / 2 * mpmath.exp(-((x - y) ** 2) / 0.72) for y, w in pairs]
                for x, v in pairs
            ]
        )
        truth = sorted(map(float, mpmath.eigsy(matrix, eigvals_only=True)), reverse=True)
    assert truth[20] < 1e-21
    assert_allclose(spectrum.eigenvalues(21), truth[:21], rtol=1e-6)


def test_the_first_periodic_eigenfunction_is_constant():
    assert_allclose(nl.spectrum(k.Poisson(0.5), UNIT).eigenfunctions(1)(POINTS), np.ones((8, 1)))


def test_a_cloud_has_the_eigenvalues_of_its_gram_matrix():
    points, kernel = SQUARE.sample(50), k.Matern(1.5, 0.4)
    spectrum, truth = nl.spectrum(kernel, nl.Cloud(points)), np.linalg.eigvalsh(kernel(points)) / 50
    assert spectrum.resolved == 50
    assert_allclose(spectrum.eigenvalues(50), truth[::-1], rtol=1e-9)
    assert spectrum.dof(1e-3, 0.3) == pytest.approx(np.sum((truth / (truth + 1e-3)) ** 0.3))
    assert spectrum.lower_bound(50) == 0


@pytest.mark.parametrize("domain", [UNIT, SQUARE])
def test_resolved_modes_are_within_one_per_cent_and_no_more_are_claimed(domain):
    spectrum = nl.spectrum(1.0 * k.Brownian(), domain, nodes=900)
    count = spectrum.resolved
    truth = nl.spectrum(k.Brownian(), domain).eigenvalues(count)
    assert count >= 3
    assert_allclose(spectrum.eigenvalues(count), truth, rtol=0.02)
    with pytest.warns(nl.AccuracyWarning, match="resolved"):
        spectrum.eigenvalues(count + 1)
    with pytest.raises(nl.InputError, match="k: 5000 modes"):
        spectrum.eigenvalues(5000)


@pytest.mark.parametrize(
    ("kernel", "domain", "t"),
    [
        (k.Brownian(), SQUARE, 2),
        (k.PeriodicSobolev(3), UNIT, 6),
        (k.SphereDistance(), nl.Sphere(), 1.5),
        (k.Matern(2.5, 0.3), SQUARE, 3.5),
        (2 * k.Matern(1.5, 0.5), UNIT, 4),
        (lambda x, y: np.exp(-abs(x[0] - y[0])), UNIT, 2),
        (k.Poisson(0.5), UNIT, np.inf),
        (2 * k.InverseQuadratic(0.3), UNIT, np.inf),
    ],
)
def test_decay_is_classified(kernel, domain, t):
    decay = nl.spectrum(kernel, domain).decay
    assert decay.t == pytest.approx(t, rel=0.05)
    assert decay.kind == ("polynomial" if np.isfinite(t) else "exponential")


@pytest.mark.parametrize("s", [0.6, 1.5, 2, 2.5 + 1e-9, 3.3])
@pytest.mark.parametrize("bridge", [False, True])
def test_iterated_brownian_sums_its_series_in_double_double(s, bridge):
    x, y = 0.3, 0.9
    value = (
        k.IteratedBrownian(s, bridge)
        .on(1)
        .matrix(np.array([[x]]), np.array([[y]]), Precision.DOUBLE_DOUBLE)
    )
    with mpmath.workdps(60):
        a = 2 * mpmath.mpf(s)

        def whole(t):
            return mpmath.polylog(a, mpmath.expjpi(t)).real / mpmath.pi**a

        def series(t):
            return whole(t) if bridge else 2**a * whole(t / 2) - whole(t)

        truth = series(mpmath.mpf(y) - x) - series(mpmath.mpf(y) + x)
        error = abs(mpmath.mpf(value.hi[0, 0]) + value.lo[0, 0] - truth)
    assert error < (1e-21 if s == 2.5 + 1e-9 else 1e-30)


@pytest.mark.parametrize(("kernel", "domain"), CASES, ids=repr)
def test_the_square_of_a_kernel_is_its_composition_with_itself(kernel, domain):
    spectrum, x, (nodes, weights) = (
        nl.spectrum(kernel, domain),
        domain.sample(5),
        rule(domain, 8000),
    )
    composed = kernel(x, nodes) * weights @ kernel(nodes, x)
    assert_allclose(spectrum.power_kernel(2)(x), composed, atol=1e-5 * composed.max())


def test_periodic_sobolev_is_a_bernoulli_polynomial():
    t = np.abs(POINTS[:, None] - POINTS)
    assert_allclose(k.PeriodicSobolev(2)(POINTS), 1 - (t**4 - 2 * t**3 + t**2 - 1 / 30) / 24)


@pytest.mark.parametrize(("kernel", "domain"), CASES, ids=repr)
def test_kernels_and_their_powers_fit(kernel, domain, tmp_path):
    x = domain.sample(8)
    y, power = np.sin(x.sum(axis=1)), nl.spectrum(kernel, domain).power_kernel(1.2)
    assert_allclose(nl.fit(x, y, kernel=power)(x), y, atol=1e-5)
    fit = nl.fit(x, y, kernel=kernel)
    fit.save(tmp_path / "model.npz")
    assert_allclose(nl.load(tmp_path / "model.npz")(domain.sample(3, 1)), fit(domain.sample(3, 1)))


def _series(power):
    weights, functions = BROWNIAN.eigenvalues(520) ** power, BROWNIAN.eigenfunctions(520)
    return lambda x: functions(x) @ weights


@pytest.mark.parametrize(
    ("f", "s"),
    [
        (_series(5 / 8), 0.75),
        (lambda x: np.sin(2 * np.pi * x), 1.5),
        (lambda x: np.sin(1.5 * np.pi * x), np.inf),
        (lambda x: x * (2 - x), 2.5),
        (lambda x: 1 + 0 * x, 0.5),
    ],
)
def test_smoothness_relative_to_the_brownian_kernel(f, s):
    assert BROWNIAN.smoothness(f) == pytest.approx(s, abs=0.05)


def test_smoothness_under_a_geometric_spectrum():
    spectrum = nl.spectrum(k.Poisson(0.5), UNIT)
    assert spectrum.smoothness(lambda x: k.Poisson(0.25)(x, [0.1])) == pytest.approx(4, rel=0.05)


def test_norms():
    def f3(x):
        return np.sin(2 * np.pi * x)

    assert BROWNIAN.norm(f3, 0) == pytest.approx(np.sqrt(0.5), rel=1e-8)
    assert BROWNIAN.norm(f3, 1) == pytest.approx(np.sqrt(2) * np.pi, rel=1e-4)  # that of f' in L2
    assert BROWNIAN.norm(f3, 2) == np.inf
    eigenfunction = BROWNIAN.norm(lambda x: np.sin(1.5 * np.pi * x), 6)
    assert eigenfunction == pytest.approx((1.5 * np.pi) ** 6 / np.sqrt(2))
    j = np.arange(1, 7)
    expected = 8 * np.sqrt(2) * (-1.0) ** (j + 1) / (np.pi * (2 * j + 3) * (2 * j - 5))
    assert_allclose(BROWNIAN.coefficients(f3, 6), expected, rtol=1e-10)
