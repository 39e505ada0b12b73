"""Moments and indices of learned models, against those of the functions they stand for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import noiseless as nl
from noiseless.kernels import Gaussian, Matern

SQUARE = nl.Box({"a": (-1, 1), "b": (-1, 1)})


def polynomial(x):
    """Its effects have variances 1/3, 4/3 and 1 on the square."""
    a, b = x.T
    return 5 + a + 2 * b + 3 * a * b


@pytest.fixture(scope="module")
def s():
    x = SQUARE.sobol(32)
    return nl.fit(x, polynomial(x), domain=SQUARE, inputs=SQUARE.names, effort="low")


def test_a_polynomial(s):
    result = s.sobol()
    assert s.mean() == pytest.approx(5, abs=1e-12)
    assert s.variance() == pytest.approx(8 / 3, abs=1e-12)
    np.testing.assert_allclose(result.first, [1 / 8, 1 / 2], atol=1e-12)
    np.testing.assert_allclose(result.total, [1 / 2, 7 / 8], atol=1e-12)
    assert result.inputs == ("a", "b") and not result.notes
    assert "one-dimensional quadrature" in str(result) and "0.875" in str(result)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(*[st.floats(-0.5, 0.5)] * 2, *[st.floats(0.01, 0.5)] * 2)
def test_any_box_inside_with_its_names_in_any_order(s, a, b, half_a, half_b):
    result = s.sobol({"b": (b - half_b, b + half_b), "a": (a - half_a, a + half_a)})
    alone = np.array([(1 + 3 * b) * half_a, (2 + 3 * a) * half_b]) ** 2 / 3
    jointly = (half_a * half_b) ** 2
    assert result.mean == pytest.approx(polynomial(np.array([a, b])), abs=1e-11)
    np.testing.assert_allclose(result.first * result.variance, alone, atol=1e-11)
    np.testing.assert_allclose(result.total * result.variance, alone + jointly, atol=1e-11)


def test_other_measures(s):
    logged = nl.Box([(0.1, 1), (-1, 1)], log=[0])
    assert s.mean(logged) == pytest.approx(5 + 0.9 / np.log(10), abs=1e-11)
    assert s.variance(nl.Normal([0, 0], 0.2)) == pytest.approx(5 * 0.04 + 9 * 0.04**2, abs=1e-10)
    points = SQUARE.sample(7)
    assert s.variance(nl.Cloud(points)) == pytest.approx(polynomial(points).var())

    half = nl.Box(SQUARE.bounds, constraint=lambda p: p[0] > 0)
    result = s.moments(half, effort="low")
    assert abs(result.mean - 5.5) < 2 * result.mean_error < 0.01
    with pytest.raises(nl.InputError, match=r"domain: .* independent"):
        s.sobol(half)


def test_the_logarithm_of_an_output_in_many_inputs():
    rates, cube = np.linspace(0.2, 2, 8), nl.Box([(0, 1)] * 8)
    x = cube.sobol(40)
    result = nl.fit(x, np.exp(x @ rates), domain=cube, transform="log", effort="low").sobol(
        effort="low"
    )
    scatter = rates / 2 / np.tanh(rates / 2) - 1  # each factor's variance over its squared mean
    whole = np.prod(1 + scatter)
    assert result.mean == pytest.approx(np.prod(np.expm1(rates) / rates), rel=1e-9)
    np.testing.assert_allclose(result.first, scatter / (whole - 1), atol=1e-9)
    np.testing.assert_allclose(
        result.total, scatter / (1 + scatter) * whole / (whole - 1), atol=1e-9
    )


@pytest.mark.parametrize("compressed", [False, True])
def test_a_field_has_indices_for_each_output(compressed):
    x, t = SQUARE.sobol(32), np.linspace(0, 1, 50)
    field = nl.fit(x, x[:, :1] * t + x[:, 1:] ** 2 * (1 - t), domain=SQUARE, effort="low")
    result = (field.compress(1e-6) if compressed else field).sobol(effort="low")
    shares = np.column_stack([t**2 / 3, (1 - t) ** 2 * 4 / 45])
    np.testing.assert_allclose(result.mean, (1 - t) / 3, atol=1e-5)
    np.testing.assert_allclose(result.total, shares / shares.sum(axis=1)[:, None], atol=1e-5)
    assert "44 more outputs" in str(result)


@pytest.mark.parametrize("kernel", [Gaussian(1.0), Matern(3.5, 2.0)])
def test_indices_do_not_depend_on_the_size_of_an_output(kernel):
    x = SQUARE.sobol(16)
    y = polynomial(x)[:, None] * [1, 2.0**-600, 2.0**600, 0]
    result = nl.fit(x, y, kernel=kernel, domain=SQUARE).sobol(effort="low")
    np.testing.assert_allclose(result.total[:3], result.total[[0] * 3], atol=1e-9)
    assert result.total[0, 0] == pytest.approx(0.5, abs=0.1)
    assert not result.total[3].any()


def test_the_default_is_the_box_around_the_runs_and_constants_have_no_share():
    x = np.insert(SQUARE.sobol(32), 1, 9.81, axis=1)
    s = nl.fit(x, polynomial(x[:, ::2]), effort="low")
    middle = (x.min(axis=0) + x.max(axis=0)) / 2
    result = s.sobol()
    assert result.mean == pytest.approx(polynomial(middle[::2]), abs=1e-11)
    assert result.total[1] == 0 and result.domain == "the box around the runs"


def test_a_domain_that_is_not_the_region_of_the_runs_is_pointed_out(s):
    with pytest.warns(nl.AccuracyWarning, match="beyond the runs, in b"):
        s.mean([(-1, 1), (-1, 3)])
    x = SQUARE.sobol(256)
    for runs, words in [(x[x.sum(axis=1) < 0], "corners"), (x[:16, [0, 0]], "x1, x2 are tied")]:
        with pytest.warns(nl.AccuracyWarning, match=words):
            result = nl.fit(runs, polynomial(runs), kernel=Gaussian(0.5), ridge=1e-9).sobol()
        assert words in " ".join(str(result).split())


def test_bad_arguments_are_named(s):
    for domain in ([(0, 1)], {"a": (0, 1), "c": (0, 1)}):
        with pytest.raises(nl.InputError, match="domain"):
            s.mean(domain)
    with pytest.raises(nl.InputError, match=r"domain: .* not defined"):
        nl.fit([1, 2], [1, 3], kernel=nl.kernels.Brownian()).mean([(-1, 2)])
    with pytest.raises(nl.InputError, match="effort"):
        s.sobol(effort="most")


def test_the_error_of_a_mean_is_that_of_the_domain_asked():
    x = nl.Box([(0, 1)]).sobol(8)
    s = nl.fit(x, 1 / (1.6 - x[:, 0]), inputs=["t"])
    with pytest.warns(nl.AccuracyWarning, match="beyond the runs"):
        beyond = s.moments({"t": (1, 1.4)})
    missed = abs(beyond.mean - np.log(3) / 0.4)
    assert 10 * s.report.absolute_error < missed < 3 * beyond.mean_error
    assert beyond.model_error > 10 * s.moments().model_error


@pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")
@pytest.mark.parametrize("law", [stats.pareto(2.1), stats.pareto(1.1), stats.t(2), stats.t(9)])
def test_the_errors_of_moments_allow_for_heavy_tails(law):
    x = np.linspace(-2, 2, 20)[:, None]
    found = nl.fit(x, x[:, 0], inputs=["e"], effort="low").moments({"e": law})
    assert abs(found.mean - law.mean()) <= found.mean_error < 1
    assert abs(found.variance - law.var()) <= found.variance_error <= law.var() / 2
