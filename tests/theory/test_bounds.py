"""Degrees of freedom, the optimal density, and Theorems 3.3 and 3.4."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats
from theory.reference import CASES, DOF, POINTS, SAFE_RIDGE, UNIT

import noiseless as nl
from noiseless import kernels as k
from noiseless.theory.quadrature import rule

BROWNIAN = nl.spectrum(k.Brownian(), UNIT)
NORMAL = nl.spectrum(k.Gaussian(1), nl.Normal(0, 1))
seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize(("s", "ridge", "mean", "peak"), DOF)
def test_degrees_of_freedom_match_the_reference(s, ridge, mean, peak):
    assert BROWNIAN.dof(ridge, s) == pytest.approx(mean, rel=1e-12)
    assert BROWNIAN.max_dof(ridge, s) == pytest.approx(peak, rel=1e-12)
    assert BROWNIAN.max_dof(ridge, s, "optimal") == pytest.approx(mean, rel=1e-12)


@pytest.mark.parametrize(("s", "n", "optimal", "ridge", "bound"), SAFE_RIDGE)
def test_the_safe_ridge_matches_the_reference(s, n, optimal, ridge, bound):
    density = "optimal" if optimal else None
    assert BROWNIAN.safe_ridge(n, 0.05, s, density) == pytest.approx(ridge, rel=1e-11)
    assert BROWNIAN.upper_bound(n, 0.05, s, density) == pytest.approx(bound, rel=1e-11)


@seeded
@given(s=st.floats(0.501, 4), digits=st.floats(5, 40))
def test_the_tail_is_summed_however_slowly_it_falls(s, digits):
    ridge = 10**-digits
    asymptote = special.gamma(s - 0.5) / (2 * np.sqrt(np.pi * ridge) * special.gamma(s))
    assert BROWNIAN.dof(ridge, s) == pytest.approx(asymptote, rel=1e-8)


@pytest.mark.parametrize("s", [0.8, 1, 2])
def test_a_tensor_product_sums_the_tails_of_both_factors(s):
    spectrum = nl.spectrum(k.Tensor([k.Brownian(), k.Poisson(0.5)]), [(0, 1)] * 2)
    levels = nl.spectrum(k.Poisson(0.5), UNIT).eigenvalues(201)
    expected = sum(BROWNIAN.dof(1e-4 / mu, s) for mu in levels)
    assert spectrum.dof(1e-4, s) == pytest.approx(expected, rel=1e-10)
    assert spectrum.max_dof(1e-4, s) == pytest.approx(2 * expected, rel=1e-10)


def test_the_sphere_counts_multiplicities_in_its_tail():
    odd = 2 * np.arange(1, 2e6) + 1
    mu, ridge = 4 / ((odd - 2) * odd * (odd + 2)), 1e-3
    expected = 1 / (1 + 1.5 * ridge) + odd @ (mu / (mu + ridge)) + 1 / (2e6 * ridge)
    spectrum = nl.spectrum(k.SphereDistance(), nl.Sphere())
    assert spectrum.dof(ridge) == spectrum.max_dof(ridge) == pytest.approx(expected, rel=1e-9)


def test_a_computed_spectrum_extrapolates_its_tail():
    computed = nl.spectrum(1.0 * k.Brownian(), UNIT)
    assert computed.dof(1e-3) == pytest.approx(BROWNIAN.dof(1e-3), rel=1e-6)
    assert computed.dof(1e-3, 0.75) == pytest.approx(BROWNIAN.dof(1e-3, 0.75), rel=5e-3)
    assert computed.max_dof(1e-3) == pytest.approx(BROWNIAN.max_dof(1e-3), rel=1e-5)
    with pytest.warns(nl.AccuracyWarning, match="extrapolating"):
        assert computed.dof(1e-8) == pytest.approx(5000, rel=0.01)


def test_a_ridge_below_rounding_is_flagged_unless_the_spectrum_is_finite(recwarn):
    quadratics = nl.spectrum(lambda x, y: (1 + x @ y) ** 2, UNIT, nodes=256)
    assert quadratics.dof(1e-40) == pytest.approx(3) and not recwarn
    with pytest.warns(nl.AccuracyWarning, match="extrapolating"):
        nl.spectrum(k.Gaussian(0.3), UNIT).dof(1e-40)


def test_the_leverage_has_its_closed_form():
    x, a = np.array([0, 0.01, 0.1, 0.5, 1]), 10
    leverage = a * np.sinh(a * x) * np.cosh(a * (1 - x)) / np.cosh(a)
    assert_allclose(BROWNIAN.optimal_density(0.01)(x) * BROWNIAN.dof(0.01), leverage, rtol=1e-9)


def test_the_supremum_under_a_given_density():
    x, a = np.linspace(0, 1, 100_001), 10
    ratio = a * np.sinh(a * x) * np.cosh(a * (1 - x)) / np.cosh(a) / (0.2 + 1.6 * x)
    assert BROWNIAN.max_dof(0.01, 1, lambda x: 0.2 + 1.6 * x) == pytest.approx(ratio.max())
    assert BROWNIAN.max_dof(0.01, 1, lambda x: 2 * (1 - x)) == np.inf
    optimal = BROWNIAN.optimal_density(0.01)
    assert BROWNIAN.max_dof(0.01, 1, lambda x: optimal(x)) == pytest.approx(BROWNIAN.dof(0.01))


def test_no_grid_maximum_on_an_unbounded_domain():
    assert NORMAL.max_dof(1e-12) == pytest.approx(1e12)
    assert NORMAL.max_dof(1e-3, 1, lambda x: np.ones(len(x))) == pytest.approx(1e3)
    assert NORMAL.max_dof(1e-3, 1, lambda x: np.sqrt(2) * np.exp(-(x**2) / 2)) == np.inf
    assert NORMAL.max_dof(1e-3, 0.9) == NORMAL.upper_bound(1000, s=0.9) == np.inf
    assert NORMAL.runs_needed(1e-3, s=0.9).at_most == np.inf
    assert NORMAL.dof(1e-3, 2) < NORMAL.max_dof(1e-3, 2) < 1e3
    assert NORMAL.safe_ridge(1000) == pytest.approx(1 / 22.824242455445326)


@pytest.mark.parametrize(("dim", "exponent"), [(1, 177), (2, 18.4), (3, 9.7)])
def test_the_optimal_density_gives_an_exponentially_small_ridge(dim, exponent):
    spectrum = nl.spectrum(k.Gaussian(1), nl.Normal([0] * dim, 1))
    ridge = spectrum.safe_ridge(10_000, density="optimal")
    assert -np.log(ridge) == pytest.approx(exponent, rel=0.006)


@pytest.mark.parametrize(("kernel", "domain"), CASES, ids=repr)
def test_the_optimal_density_has_mean_one(kernel, domain):
    nodes, weights = rule(domain, 1024)
    density = nl.spectrum(kernel, domain).optimal_density(1e-3, 0.9)
    assert weights @ density(nodes) == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize(("spectrum", "ridge"), [(BROWNIAN, 0.1), (NORMAL, 1e-10)])
def test_samples_follow_the_optimal_density(spectrum, ridge):
    density, (nodes, weights) = spectrum.optimal_density(ridge), rule(spectrum.domain, 2048)
    mass = weights * density(nodes)
    draws = density.sample(2000, seed=1)
    test = stats.kstest(draws[:, 0], lambda x: np.interp(x, nodes[:, 0], mass.cumsum() - mass / 2))
    assert test.pvalue > 0.01
    assert_allclose(density.sample(5, seed=2), density.sample(5, seed=2), rtol=0)


@seeded
@given(digits=st.floats(1, 8), s=st.floats(0.8, 3), density=st.sampled_from([None, "optimal"]))
def test_runs_needed_inverts_both_theorems(digits, s, density):
    tol = 10**-digits
    least, most = BROWNIAN.runs_needed(tol, 0.05, s, density)
    assert BROWNIAN.lower_bound(least, s) <= tol
    assert least == 0 or BROWNIAN.lower_bound(least - 1, s) > tol
    assert BROWNIAN.upper_bound(most, 0.05, s, density) <= tol
    assert BROWNIAN.upper_bound(most - 1, 0.05, s, density) > tol


def test_divergent_sums_are_infinite():
    assert BROWNIAN.dof(0.1, 0.5) == BROWNIAN.max_dof(0.1, 0.4) == np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda sp: sp.eigenvalues(0), "k must"),
        (lambda sp: sp.dof(0), "ridge must"),
        (lambda sp: sp.dof(0.1, s=-1), "s must"),
        (lambda sp: sp.safe_ridge(10.5), "n must"),
        (lambda sp: sp.safe_ridge(10, delta=1), "delta must"),
        (lambda sp: sp.upper_bound(10, s=0.5), "Assumption 2"),
        (lambda sp: sp.lower_bound(10, s=0.4), "Assumption 2"),
        (lambda sp: sp.power_kernel(0.5), "Assumption 2"),
        (lambda sp: sp.runs_needed(0), "tol must"),
        (lambda sp: sp.max_dof(0.1, density="best"), "density must"),
        (lambda sp: sp.max_dof(0.1, density=lambda x: 3 + x), "mean 1"),
        (lambda sp: sp.max_dof(0.1, density=lambda x: 4 * x - 1), "negative"),
        (lambda sp: sp.worst_case([]), "points"),
        (lambda sp: sp.worst_case([0.5, 1.5]), "points: row 2"),
        (lambda sp: sp.worst_case([0.5, np.nan]), "points: row 2"),
        (lambda sp: sp.worst_case(np.ones((3, 2))), "points must have shape"),
        (lambda sp: sp.worst_case(POINTS, ridge=-1), "ridge must"),
        (lambda sp: sp.worst_case(POINTS, s=np.nan), "s must"),
        (lambda sp: sp.worst_case(POINTS, ridge=1, density=[1, 2]), "density must give"),
        (lambda sp: sp.worst_case(POINTS, ridge=1, density=POINTS - 0.1), "row 1"),
        (lambda sp: sp.smoothness(3), "f must"),
        (lambda sp: nl.spectrum(k.Brownian(), [(-1, 1)]), "do not match"),
        (lambda sp: nl.spectrum(k.Brownian(), nl.Normal()), "do not match"),
        (lambda sp: nl.spectrum(k.SphereDistance(), UNIT), "3 inputs"),
        (lambda sp: nl.spectrum(lambda x, y: abs(x[0] - y[0]), UNIT).eigenvalues(2), "definite"),
        (lambda sp: k.Poisson(1), "r must"),
        (lambda sp: k.PeriodicSobolev(0.5), "order must"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(nl.InputError, match=message):
        call(BROWNIAN)
