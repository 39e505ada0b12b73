"""Means and indices of models of unknown form, and errors that hold for the simulation."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from formless import Formless
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import noiseless as nl
from noiseless import plots
from noiseless.expansions.base import Expansion
from noiseless.expansions.composite.reduced import Reduced


class Written(Formless):
    """It has values, and nothing else."""

    def __init__(self, function):
        self.values = lambda x: function(x)[:, None]


@dataclass(frozen=True)
class Units(Expansion):
    """One tanh unit in each input."""

    def values(self, x):
        return np.tanh(x * [1, 2, 3])

    def cost(self):
        return 100


def host(domain):
    x = domain.sobol(128)
    return nl.fit(x, x.sum(axis=1), nl.kernels.Matern(1.5, 1.0), domain=domain).fitted


def holding(fitted, part):
    return nl.Surrogate(replace(fitted, response=replace(fitted.response, parts=(part,))))


def test_an_unknown_expansion():
    fitted, rates = host(nl.Box([(0, 1)] * 3)), np.array([1, 2, 3])
    network = Reduced(Units(), np.ones((3, 1)), np.zeros(1))
    s = holding(fitted, replace(fitted.response.parts[0], expansion=network))
    means = np.log(np.cosh(rates)) / rates
    variances = 1 - np.tanh(rates) / rates - means**2
    result = s.sobol(effort="low")
    assert result.mean == pytest.approx(means.sum(), abs=1e-12)
    np.testing.assert_allclose(result.total, variances / variances.sum(), atol=1e-12)
    assert "no spectrum" in plots.spectrum(s, ax=Figure().subplots()).texts[0].get_text()


@pytest.mark.parametrize(("dim", "most"), [(2, 1e-11), (9, 0.02)])
@pytest.mark.parametrize("shift", [0, -1.5])
def test_an_unknown_response(dim, most, shift):
    """A product of powers, as from logarithms of the inputs, under a shifted output."""
    powers = np.linspace(-1.5, 2, dim) + 0.01
    s = holding(host(nl.Box([(1, 2)] * dim)), Written(lambda x: np.prod(x**powers, 1) + shift))
    first, second = ((2 ** (p + 1) - 1) / (p + 1) for p in (powers, 2 * powers))
    scatter = second / first**2 - 1
    whole = np.prod(1 + scatter)
    result = s.sobol().of_surrogate
    assert abs(result.mean - np.prod(first) - shift) < 2 * result.mean_error + 1e-14 < most
    assert np.abs(result.first - scatter / (whole - 1)).max() < 2 * result.error + 1e-14 < most
    totals = scatter / (1 + scatter) * whole / (whole - 1)
    assert np.abs(result.total - totals).max() < 2 * result.error + 1e-14
    assert "no spectrum" in plots.spectrum(s, ax=Figure().subplots()).texts[0].get_text()


@pytest.mark.parametrize("runs", [16, 32])
def test_the_stated_errors_hold_for_the_simulation(runs):
    square = nl.Box([(0, 1)] * 2)
    x = square.sobol(runs)
    s = nl.fit(x, 400 + 30 * np.sin(3 * x[:, 0]) * np.exp(x[:, 1]), domain=square, effort="low")
    means = np.array([(1 - np.cos(3)) / 3, np.e - 1])
    squares = np.array([0.5 - np.sin(6) / 12, (np.e**2 - 1) / 2])
    variance = squares.prod() - means.prod() ** 2
    first = (squares - means**2) * means[::-1] ** 2 / variance

    result, rmse = s.sobol(), s.report.error * s.y.std()
    miss = abs(result.mean - 400 - 30 * means.prod())
    assert 100 * result.of_surrogate.mean_error < miss < result.mean_error < 1.1 * rmse
    assert abs(result.variance - 900 * variance) < result.variance_error
    assert np.all(np.abs(result.first - first) < result.first_error)
    assert np.all(np.abs(result.total - (1 - first[::-1])) < result.total_error)
    assert result.error < 2 * s.report.error
    assert s.moments().mean_error == pytest.approx(result.mean_error, rel=1e-3)
    assert f"± {result.mean_error:.0e}" in str(s.moments())


@pytest.fixture(scope="module")
def linear():
    square = nl.Box([(-1, 1)] * 2)
    x = square.sobol(16)
    return nl.fit(x, x @ [1, 2], domain=square, effort="low").sobol().of_surrogate


@given(st.lists(st.floats(-2, 2), min_size=4, max_size=4))
def test_no_function_within_the_error_has_figures_outside_the_bounds(linear, change):
    """In the orthonormal basis 1, a, b, ab, the surrogate has these coefficients."""
    own = np.array([0, 1, 2, 0]) / np.sqrt(3)
    mean, *effects = own + change
    squares, stated = np.square(effects), linear.allowing_for(np.linalg.norm(change))
    assert abs(mean - stated.mean) <= stated.mean_error + 1e-12
    assert abs(squares.sum() - stated.variance) <= stated.variance_error + 1e-12
    first, total = squares[:2] / squares.sum(), (squares[:2] + squares[2]) / squares.sum()
    assert np.all(np.abs(first - stated.first) <= stated.first_error + 1e-12)
    assert np.all(np.abs(total - stated.total) <= stated.total_error + 1e-12)
