"""Designs, against closed forms, dense linear algebra and the floor of Theorem 3.4."""

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import noiseless as nl
from noiseless.expansions.covariance import Covariance
from noiseless.sampling.cholesky import Factor, at_random, largest
from noiseless.sampling.pool import Pool

GAUSSIAN = nl.kernels.Gaussian(0.3)
DOMAINS = [
    nl.Box({"a": (1e-3, 1e3), "b": (-1, 1)}, ["a"], lambda x: x[1] < np.log10(x[0])),
    nl.Normal([1, -2], [0.1, 3]),
    nl.Sphere(),
    nl.Cloud(np.repeat(np.random.default_rng(0).random((9, 2)), 2, axis=0)),
]


@pytest.mark.parametrize("method", ["auto", "random", "sobol", "rpcholesky", "greedy"])
@pytest.mark.parametrize("domain", DOMAINS, ids=lambda domain: type(domain).__name__)
def test_points_are_distinct_in_the_domain_and_fixed_by_the_seed(domain, method):
    points = nl.design(domain, 9, method=method).points
    assert np.unique(points, axis=0).shape == (9, domain.dim)
    assert domain.contains(points).all()
    assert np.array_equal(points, nl.design(domain, 9, method=method))
    if isinstance(domain, nl.Cloud):
        assert np.array_equal(np.unique(points, axis=0), np.unique(domain.points, axis=0))


def test_with_no_kernel_a_box_gets_sobol_points_and_unbounded_inputs_get_their_tails():
    assert nl.design([(0, 1)] * 2, 16).method == "sobol"
    points, even = (nl.design(nl.Normal(), 10, method=m).points for m in ("auto", "sobol"))
    assert points.min() < even.min() and points.max() > even.max()


@pytest.mark.parametrize(
    ("kernel", "domain", "n", "most"),
    [
        (GAUSSIAN, nl.Box([(0, 1)]), 12, 1.1),
        (GAUSSIAN, nl.Box([(0, 1)]), 20, 1.1),  # the floor is 1e-22, far below float64
        (nl.kernels.Gaussian(1.0), nl.Normal(), 20, 1.3),
    ],
)
def test_the_default_all_but_meets_the_floor(kernel, domain, n, most):
    spectrum = nl.spectrum(kernel, domain)
    worst = spectrum.worst_case(nl.design(domain, n, kernel).points)
    assert 0.999 < worst.high / spectrum.lower_bound(n) < most


def test_the_matern_design_is_within_three_times_the_floor_by_dense_quadrature():
    kernel = nl.kernels.Matern(2.5, 0.3)
    x = nl.design([(0, 1)] * 2, 100, kernel).points
    t, w = special.roots_sh_legendre(36)
    nodes, root = np.stack(np.meshgrid(t, t), -1).reshape(-1, 2), np.sqrt(np.outer(w, w).ravel())
    prior, cross = root[:, None] * kernel(nodes) * root, kernel(x, nodes) * root
    posterior = prior - cross.T @ np.linalg.solve(kernel(x), cross)
    assert 1 < np.linalg.eigvalsh(posterior)[-1] / np.linalg.eigvalsh(prior)[-101] < 2.5


def test_brownian_motion_is_best_sampled_at_equal_steps():
    """The mean variance is least at x_i = 3 i / (3 n + 1)."""
    x = nl.design([(0, 1)], 4, nl.kernels.Brownian()).points
    np.testing.assert_allclose(np.sort(x[:, 0]), 3 * np.arange(1, 5) / 13, atol=0.03)


def test_leverage_sampling_gives_the_density_for_fit():
    design = nl.design(nl.Normal(), 40, nl.kernels.Gaussian(1.0), method="leverage", ridge=1e-6)
    p = nl.spectrum(nl.kernels.Gaussian(1.0), nl.Normal()).optimal_density(1e-6)
    np.testing.assert_allclose(design.density, p(design.points))
    assert design.points.std() > 1.5  # rho itself has 1
    y = np.sin(design.points[:, 0])
    s = nl.fit(design.points, y, nl.kernels.Gaussian(1.0), design.ridge, design.density)
    assert s(0.5) == pytest.approx(np.sin(0.5), abs=1e-2)


def test_the_factor_follows_the_power_function_far_below_float64():
    points = np.linspace(0, 1, 101)[:, None]
    factor = Factor(Covariance.prior(GAUSSIAN, points)).extend(21, largest(np.ones(101)))
    worst = factor.variance.argmax()
    with mpmath.workdps(60):
        t = [mpmath.mpf(x) / mpmath.mpf(0.3) for x in points[[*factor.pivots, worst], 0]]
        gram = mpmath.matrix([[mpmath.exp(-((a - b) ** 2) / 2) for a in t] for b in t])
        exact = float(mpmath.cholesky(gram)[21, 21] ** 2)
    assert exact < 1e-20
    assert factor.variance[worst] == pytest.approx(exact, rel=1e-4, abs=0)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 40))
def test_any_pivots_give_the_nystrom_approximation(seed, rank):
    rng, kernel = np.random.default_rng(seed), nl.kernels.Matern(0.5, 0.5)
    points = rng.random((50, 2))
    factor, gram = Factor(Covariance.prior(kernel, points)), kernel(points)
    for _ in range(rank):
        factor.add(at_random(np.ones(50), rng)(factor.variance))
    rows = gram[factor.pivots]
    nystrom = rows.T @ np.linalg.solve(rows[:, factor.pivots], rows)
    np.testing.assert_allclose(factor.features @ factor.features.T, nystrom, atol=1e-11)
    np.testing.assert_allclose(factor.variance, 1 - nystrom.diagonal(), atol=1e-11)


@pytest.mark.parametrize(
    ("domain", "mean_square"),
    [
        (nl.Box([(0, 1)] * 3), 1 / 3),
        (nl.Box([(0, 1)] * 2, constraint=lambda x: x[0] < x[1]), 1 / 6),
        (nl.Box([(1, np.e)], log=[0]), (np.e**2 - 1) / 2),
        (nl.Normal([1, 0], 2), 5),
        (nl.Cloud([1, 1, 1, 3]), 3),
    ],
)
def test_a_pool_integrates_against_rho(domain, mean_square):
    pool = Pool.of(domain, 4096, 0)
    assert pool.weights @ pool.points[:, 0] ** 2 == pytest.approx(mean_square, rel=0.01)


def test_points_beyond_the_kernels_numerical_rank_come_with_a_warning():
    with pytest.warns(nl.AccuracyWarning, match="lost in rounding"):
        points = nl.design([(0, 1)], 40, GAUSSIAN).points
    assert np.diff(np.sort(points[:, 0])).min() > 1e-3


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"n": 0}, "n must"),
        ({"n": 4, "domain": nl.Cloud([1, 2, 2, 3])}, "only 3 distinct"),
        ({"method": "best"}, "method"),
        ({"method": "leverage"}, "kernel"),
        ({"kernel": "gaussian"}, "kernel"),
        ({"ridge": 1e-3}, "ridge"),
        ({"domain": nl.Box([(0, 1)], constraint=lambda x: False)}, "constraint"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(nl.InputError, match=named):
        nl.design(**{"domain": [(0, 1)], "n": 3, **arguments})


def test_a_fit_to_a_design_takes_its_domain():
    design = nl.design({"a": (0, 1), "b": (0, 1)}, 12)
    s = nl.fit(design, design.points.sum(axis=1) + design.points[:, 0] ** 2, effort="low")
    assert s.mean() == pytest.approx(4 / 3)
    assert s.minimize().x == pytest.approx([0, 0], abs=1e-6)
