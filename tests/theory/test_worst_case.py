"""Brackets contain the truth, are narrow, and come with a function that attains them."""

import flint
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from theory.reference import BEST, POINTS, REGRESSION, UNIT

import noiseless as nl
from noiseless import kernels as k
from noiseless.theory.quadrature import rule

BROWNIAN = nl.spectrum(k.Brownian(), UNIT)
GAUSSIAN = nl.spectrum(k.Gaussian(0.3), UNIT)
NORMAL = nl.spectrum(k.Gaussian(1), nl.Normal(0, 1))
SQUARE = nl.Box([(0, 1)] * 2)
seeded = settings(max_examples=12, deadline=None, derandomize=True, database=None)
designs = st.lists(st.floats(1e-6, 1), min_size=1, max_size=20)


def assert_encloses(bracket, truth, width=1e-3):
    assert bracket.low <= truth <= bracket.high
    assert bracket.width <= width


@pytest.mark.parametrize(("s", "ridge", "weighted", "truth"), REGRESSION)
def test_regression_matches_the_reference(s, ridge, weighted, truth):
    density = (lambda x: 0.5 + x) if weighted else None
    assert_encloses(BROWNIAN.worst_case(POINTS, s, ridge, density), truth)


@pytest.mark.parametrize(("s", "truth", "floor"), BEST)
def test_the_best_estimator_matches_the_reference(s, truth, floor):
    assert_encloses(BROWNIAN.best_estimator(POINTS, s), truth)
    assert BROWNIAN.lower_bound(8, s) == pytest.approx(floor, rel=1e-13)


@pytest.mark.parametrize(("ridge", "truth"), [(0, 8.7225766459914e-06), (1e-3, 4.5382782943479e-4)])
def test_the_gaussian_kernel_matches_the_reference(ridge, truth):
    assert_encloses(GAUSSIAN.worst_case(POINTS, ridge=ridge), truth)


@seeded
@given(designs, st.sampled_from([1, 2]))
def test_the_largest_gap_sets_the_brownian_worst_case(points, s):
    x = np.sort(points)
    truth = (max(np.diff(x, prepend=0).max(), 2 * (1 - x[-1])) / np.pi) ** (2 * s)
    assert_encloses(BROWNIAN.worst_case(points, s), truth)


@seeded
@given(designs, st.floats(0.6, 3.5), st.sampled_from([0, 1e-6, 1e-2]))
def test_regression_is_no_better_than_the_best_nor_that_than_the_floor(points, s, ridge):
    best = BROWNIAN.best_estimator(points, s)
    assert BROWNIAN.lower_bound(len(points), s) <= best.high
    assert best.low <= BROWNIAN.worst_case(points, s, ridge).high


@pytest.mark.parametrize("s", [1, 2, 3])
def test_theorem_3_4_is_attained(s):
    x = np.arange(1, 41) / 40.5
    assert_encloses(BROWNIAN.best_estimator(x, s), BROWNIAN.lower_bound(40, s))


def test_repeated_and_useless_points_change_nothing():
    assert_encloses(BROWNIAN.worst_case([0, *POINTS, *POINTS]), REGRESSION[3][3])
    periodic = nl.spectrum(k.PeriodicSobolev(1), UNIT)
    once = periodic.worst_case([0, 0.4], 1.5, tol=1e-6)
    assert_encloses(periodic.worst_case([0, 0.4, 1], 1.5), once.low)


def _multiprecision(x, root_values, functions):
    """eigmax(D (I - P) D), where P projects on the columns of D E and D^2 = diag(mu^s)."""
    z = flint.arb_mat([[d * e for d, e in zip(root_values, functions(t), strict=True)] for t in x])
    projector = z.transpose() * (z * z.transpose()).solve(z, algorithm="approx")
    rows = [
        [float(a * (int(i == j) - projector[i, j]) * b) for j, b in enumerate(root_values)]
        for i, a in enumerate(root_values)
    ]
    return np.linalg.eigvalsh(rows)[-1]


@pytest.mark.parametrize(
    ("n", "spread", "s", "width"),
    [(20, 1, 1, 1e-3), (28, 1, 1, 1e-2), (40, 1, 1, np.inf), (60, 3, 1, np.inf), (30, 2, 2, 1e-3)],
)
def test_a_bracket_widens_where_precision_runs_out(n, spread, s, width):
    x = spread * np.random.default_rng(n).standard_normal(n)
    with flint.ctx.workprec(900):
        c = flint.arb(5).sqrt() / 4
        r = 0.5 / (0.75 + c)

        def hermite(t):
            t = flint.arb(t)
            values = [0, (4 * c).root(4) * ((0.25 - c) * t * t).exp()]
            for j in range(149):
                rise = 2 * c.sqrt() * t * values[-1] - flint.arb(j).sqrt() * values[-2]
                values.append(rise / flint.arb(j + 1).sqrt())
            return values[1:]

        truth = _multiprecision(x, [((1 - r) * r**j).sqrt() ** s for j in range(150)], hermite)
    assert_encloses(NORMAL.best_estimator(x, s), truth, width)


def test_beyond_double_double_the_bracket_is_open_below():
    bracket = GAUSSIAN.worst_case(np.linspace(0, 1, 60))
    assert bracket.low == 0 and 0 < bracket.high < 1e-24
    assert GAUSSIAN.worst_case(np.linspace(0, 1, 60), s=1.5).high < 1e-24
    assert GAUSSIAN.worst_case(np.linspace(0, 1, 60), s=0.5).high == np.inf


@pytest.mark.parametrize(
    ("kernel", "domain"),
    [
        (k.Brownian(), UNIT),
        (k.PeriodicSobolev(2), SQUARE),
        (k.Gaussian(1), nl.Normal([0, 0], 1)),
        (k.SphereInverseMultiquadric(0.5), nl.Sphere()),
    ],
    ids=repr,
)
@pytest.mark.parametrize(("s", "ridge"), [(1, 0), (1, 1e-3), (2, 1e-3), (1.5, 0), (0.85, 1e-3)])
def test_quadrature_encloses_the_closed_form(kernel, domain, s, ridge):
    x = domain.sample(12)
    exact = nl.spectrum(kernel, domain).worst_case(x, s, ridge, tol=1e-5)
    computed = nl.spectrum(1.0 * kernel, domain, nodes=512).worst_case(x, s, ridge, tol=0.02)
    assert computed.estimated and not exact.estimated
    assert computed.low <= exact.high and exact.low <= computed.high
    assert s not in (1, 2) or computed.width < 0.02


def test_a_cloud_needs_no_estimate():
    points, kernel = SQUARE.sample(80), k.Matern(1.5, 0.4)
    gram = kernel(points)
    posterior = gram - gram[:, :10] @ np.linalg.solve(gram[:10, :10], gram[:10])
    bracket = nl.spectrum(kernel, nl.Cloud(points)).worst_case(points[:10])
    assert not bracket.estimated
    assert_encloses(bracket, np.linalg.eigvalsh(posterior)[-1] / 80)


@pytest.mark.parametrize(
    ("kernel", "domain", "n", "s", "ridge"),
    [
        (k.Brownian(), UNIT, 8, 0.75, 1e-3),
        (k.Brownian(), UNIT, 8, 3, 0),
        (k.VonMises(2), UNIT, 8, 0.5, 1e-3),
        (k.Gaussian(0.3), UNIT, 14, 1, 0),
        (k.Gaussian(0.3), UNIT, 8, 2, 1e-3),
        (k.Gaussian(1), nl.Normal(), 20, 1, 0),
        (k.Matern(2.5, 0.3), SQUARE, 40, 1, 1e-4),
    ],
)
def test_fitting_the_worst_function_gives_the_worst_error(kernel, domain, n, s, ridge):
    x, (nodes, weights) = domain.sample(n), rule(domain, 4096)
    bracket = nl.spectrum(kernel, domain).worst_case(x, s, ridge)
    fit = nl.fit(x, bracket.function(x), kernel=kernel, ridge=ridge)
    error = weights @ (fit(nodes) - bracket.function(nodes)) ** 2
    assert bracket.low * (1 - 1e-4) <= error <= bracket.high * (1 + 1e-4)
    assert bracket.width <= 1e-3


@pytest.mark.parametrize(("spectrum", "s"), [(BROWNIAN, 2), (GAUSSIAN, 1), (NORMAL, 0.7)])
def test_the_worst_function_has_unit_norm(spectrum, s):
    f = spectrum.worst_case(POINTS[::2], s, 1e-3).function
    assert spectrum.norm(f, s) == pytest.approx(1, rel=1e-3)


def test_the_best_estimator_is_fooled_by_a_function_that_vanishes_at_the_points():
    bracket, (nodes, weights) = BROWNIAN.best_estimator(POINTS, 2), rule(UNIT, 2048)
    assert_allclose(bracket.function(POINTS), 0, atol=1e-10)
    assert_encloses(bracket, weights @ bracket.function(nodes) ** 2)


def test_the_brownian_power_function_is_a_bridge_between_runs():
    power = BROWNIAN.power_function([0.2, 0.6])
    assert_allclose(power([0.1, 0.2, 0.3, 0.9]) ** 2, [0.05, 0, 0.075, 0.3], atol=1e-15)


@pytest.mark.parametrize(("spectrum", "s", "ridge"), [(BROWNIAN, 1.5, 1e-3), (GAUSSIAN, 1, 0)])
def test_the_power_function_bounds_the_error(spectrum, s, ridge):
    x, grid = np.linspace(0.03, 0.98, 17), np.linspace(0, 1, 301)
    f, power = spectrum.worst_case(x, s, ridge).function, spectrum.power_function(x, s, ridge)
    fit = nl.fit(x, f(x), kernel=spectrum.kernel, ridge=ridge)
    assert 0.5 < np.max(np.abs(fit(grid) - f(grid)) / (power(grid) + 1e-18)) <= 1 + 1e-6
