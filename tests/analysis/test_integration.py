"""Kernel sums against the same integrals in closed form, worked in 90 digits."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import MPContext

import noiseless as nl
from noiseless.analysis import separated
from noiseless.compute.doubledouble import widened
from noiseless.kernels import Brownian, Gaussian, Matern, Tensor, Warp, Warped, Weighted
from noiseless.kernels.factors import factorised
from noiseless.model.measure import Measure

pytestmark = pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")

mp = MPContext()
mp.dps = 90


def gaussian_on_unit_interval(length):
    def mean(c, width=length):
        s = mp.sqrt(2) * width
        return mp.sqrt(mp.pi) * s / 2 * (mp.erf((1 - c) / s) + mp.erf(c / s))

    def second(a, b):
        return mp.exp(-(((a - b) / (2 * length)) ** 2)) * mean((a + b) / 2, length / mp.sqrt(2))

    return mean, second


def gaussian_under_normal(length):
    def mean(c, width=length):
        return width / mp.sqrt(1 + width**2) * mp.exp(-(c**2) / (2 + 2 * width**2))

    def second(a, b):
        return mp.exp(-(((a - b) / (2 * length)) ** 2)) * mean((a + b) / 2, length / mp.sqrt(2))

    return mean, second


def brownian_on_unit_interval():
    def second(a, b):
        a, b = sorted([a, b])
        return a**3 / 3 + a * (b * b - a * a) / 2 + a * b * (1 - b)

    return lambda c: c - c * c / 2, second


def exact(s, mean, second):
    """The mean, the variance and the variances of the first-order and total effects."""
    expansion = s.fitted.response.parts[0].expansion
    weights, number = widened(expansion.weights), np.frompyfunc(mp.mpf, 1, 1)
    c, centres = number(weights.hi[0]) + number(weights.lo[0]), number(expansion.centres.T)
    means = [np.frompyfunc(mean, 1, 1)(z) for z in centres]
    apart = [np.outer(m, m) for m in means]
    joint = [np.frompyfunc(second, 2, 1).outer(z, z) for z in centres]

    def form(shared):
        return c @ reduce(np.multiply, [(apart, joint)[k in shared][k] for k in inputs]) @ c

    inputs = set(range(len(centres)))
    square, squared_mean = form(inputs), form(set())
    first = [form({k}) - squared_mean for k in inputs]
    total = [square - form(inputs - {k}) for k in inputs]
    return np.array([c @ reduce(np.multiply, means), square - squared_mean, *first, *total], float)


def wave(x):
    return np.sin(x @ np.linspace(1.5, 0.5, x.shape[1])) + x[:, 0] ** 2


def assert_within_stated_errors(result, truth, most):
    result = result.of_surrogate
    first, total = np.split(truth[2:] / truth[1], 2)
    assert abs(result.mean - truth[0]) <= result.mean_error
    assert abs(result.variance - truth[1]) <= result.variance_error
    assert np.all(np.abs(result.first - first) <= result.first_error)
    assert np.all(np.abs(result.total - total) <= result.total_error)
    assert result.error < most


def test_many_inputs_are_integrated_one_at_a_time():
    cube = nl.Box([(0, 1)] * 9)
    x = cube.sobol(16)
    s = nl.fit(x, wave(x), kernel=Gaussian(2.0), domain=cube)
    result = s.sobol()
    assert result.method.startswith("one-dimensional quadrature")
    assert_within_stated_errors(result, exact(s, *gaussian_on_unit_interval(mp.mpf(2))), 1e-10)


@pytest.mark.parametrize("length", [2.0, 8.0, 32.0])
def test_weights_that_cancel_show_in_the_error_of_the_quadratic_forms(length):
    square = nl.Box([(0, 1)] * 2)
    x = square.sobol(24)
    s = nl.fit(x, wave(x), kernel=Gaussian(length), domain=square, precision="double-double")
    truth = exact(s, *gaussian_on_unit_interval(mp.mpf(length)))
    form, axes = s.fitted.response.parts[0].expansion.structure(), Measure.of(s.fitted).axes
    estimate = separated.analyse(form.separated, axes, form.regularity, True, 1e9)
    assert "double-double" in estimate.method
    assert np.all(np.abs(estimate.values[:, 0] - truth) <= estimate.errors[:, 0])
    # Where the forms lose too much, another method takes over.
    assert_within_stated_errors(s.sobol(), truth, 1e-8)


@pytest.mark.parametrize("dim", [1, 2, 7])
def test_kinks_cost_no_digits(dim):
    cube = nl.Box([(0, 1)] * dim)
    x = cube.sobol(14)
    s = nl.fit(x, wave(x), kernel=Brownian(), domain=cube, precision="double-double")
    assert_within_stated_errors(s.sobol(), exact(s, *brownian_on_unit_interval()), 1e-10)


def test_a_broken_line_has_the_mean_of_the_trapezoidal_rule():
    x = np.sort(np.random.default_rng(0).random(300))
    s = nl.fit(x, np.sin(40 * x), kernel=Brownian())
    assert s.mean() == pytest.approx(np.trapezoid(np.sin(40 * x), x) / np.ptp(x), abs=1e-14)


def test_normal_inputs():
    domain = nl.Normal([0] * 3, 1)
    x = domain.sobol(16)
    s = nl.fit(x, wave(x), kernel=Gaussian(1.5))
    truth = exact(s, *gaussian_under_normal(mp.mpf(1.5)))
    assert_within_stated_errors(s.sobol(domain), truth, 1e-9)


def test_sampling_errs_by_about_what_it_states():
    """The same Gaussian kernel, in a form that hides its factors."""
    cube = nl.Box([(0, 1)] * 8)
    x = cube.sobol(16)
    s = nl.fit(x, wave(x), kernel=lambda p, q: np.exp(-np.sum((p - q) ** 2) / 2), domain=cube)
    result = s.sobol(effort="low").of_surrogate
    truth = exact(s, *gaussian_on_unit_interval(mp.mpf(1)))
    assert result.method.startswith("quasi-Monte Carlo")
    misses = np.abs(np.append(result.first, result.total) - truth[2:] / truth[1])
    ratios = misses / np.append(result.first_error, result.total_error)
    assert ratios.max() < 2 and ratios.mean() > 0.1
    assert result.error < 0.01


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(0.2, 3), st.floats(0.05, 0.95), st.floats(0.1, 3))
def test_factors_multiply_back_to_their_kernel(length, weight, bend):
    tensor = Tensor((Weighted(Matern(1.5, length), weight), Gaussian(length), Brownian()))
    kernel = Warped(
        (tensor + Gaussian([1, length, 2]) * weight) * (1 + Brownian()), (Warp(0, 1, bend),) * 3
    )
    x = nl.Box([(0, 1)] * 3).sample(5)
    rebuilt = sum(
        np.prod([factor(x[:, k]) for k, factor in enumerate(term)], axis=0)
        for term in factorised(kernel, 3)
    )
    np.testing.assert_allclose(rebuilt, kernel(x), rtol=1e-13)
    assert factorised(tensor + Matern(2.5, length), 3) is None
