"""The default fit finds the structure that a problem has, and does not invent any."""

import numpy as np
import pytest
from designs import fresh, halton, relative_error, table
from scipy.stats import multivariate_normal

import noiseless as nl
from noiseless.data.observations import Observations
from noiseless.learning.candidates.kernel.family import Family, Term
from noiseless.learning.candidates.kernel.likelihood import Likelihood

RICH = Family(
    2, (Term(("Matérn 5/2", "Gaussian"), True), Term(("inverse quadratic",), False, 1)), True
)


def rich_parameters():
    return np.append(-9, np.random.default_rng(0).normal(0, 0.5, sum(RICH.layout.values()) - 1))


@pytest.mark.parametrize("n", [30, 90])  # one for each precision
def test_the_likelihood_and_its_gradient(n):
    (t, z), theta = table(n), rich_parameters()
    contrasts = np.linalg.svd(np.ones((1, n)))[2][1:]

    def loss(theta):
        gram = RICH.kernel(theta, [0, 0], [1, 1])(t) + np.exp(theta[0]) * np.eye(n)
        gram, data = contrasts @ gram @ contrasts.T, contrasts @ z
        variance = data @ np.linalg.solve(gram, data) / (n - 1)
        return -multivariate_normal(cov=variance * gram).logpdf(data)

    here, there = (
        Likelihood.at(RICH, at, Observations(t, z[:, None])) for at in (theta, theta + 0.2)
    )
    assert here.loss - there.loss == pytest.approx(loss(theta) - loss(theta + 0.2), abs=1e-6)
    slopes = [(loss(theta + h) - loss(theta - h)) / 2e-4 for h in 1e-4 * np.eye(len(theta))]
    assert np.allclose(here.slope().gradient, slopes, 1e-4, 1e-4)


CASES = {  # function, inputs, runs, error to beat, words in the report
    "analytic": (lambda x: 1 / (1 + 16 * (x[:, 0] - 0.4) ** 2), 1, 120, 1e-12, "double-double"),
    "polynomial": (lambda x: (x[:, 0] - x[:, 1]) ** 3 + x[:, 2] ** 5, 3, 70, 1e-13, "Legendre"),
    "kinks": (lambda x: np.abs(x - 0.4).sum(axis=1), 2, 100, 5e-3, "4 smooth pieces"),
    "idle inputs": (
        lambda x: np.tanh(x[:, 1] + 2 * x[:, 6]),
        8,
        80,
        1e-3,
        "little or no effect: x",
    ),
    "ridge": (lambda x: np.tanh(x @ [1, -1.2, 0.8, 0.5]), 4, 80, 1e-4, "oblique"),
    "power law": (lambda x: np.prod((0.1 + x) ** [1.5, -0.7, 2], axis=1), 3, 60, 1e-3, "logarithm"),
}


@pytest.mark.parametrize("name", CASES)
def test_structure_is_found_and_told(name):
    function, dim, n, target, words = CASES[name]
    x, new = halton(n, dim), fresh(1000, dim, 0.02)
    s = nl.fit(x, function(x))
    assert relative_error(s(new), function(new)) < target
    assert words in " ".join(str(s.report).split())


def test_kinks_are_told_where_no_pieces_are_sought():
    function, dim, n, target, _ = CASES["kinks"]
    x, new = halton(n, dim), fresh(1000, dim, 0.02)
    s = nl.fit(x, function(x), effort="low")
    assert relative_error(s(new), function(new)) < target
    assert "kinks" in s.report.accounts[0].limit


def test_rounded_outputs_get_a_ridge_of_their_own_size():
    (x, y), new = table(150), fresh(1000)
    s, true = nl.fit(x, y.round(3)), np.sin(3 * new[:, 0]) + new[:, 1] ** 2
    rounding = 1e-3 / np.sqrt(12)
    assert s.report.ridge > 0
    assert np.sqrt(np.mean((s(new) - true) ** 2)) < rounding
    assert s.report.error == pytest.approx(rounding / y.std(), rel=0.6)


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_is_not_mistaken_for_a_signal(seed):
    rng = np.random.default_rng(seed)
    s = nl.fit(rng.random((40, 5)), rng.normal(size=40))
    assert s.report.error > 0.6
    assert np.sqrt(np.mean(s(fresh(500, 5)) ** 2)) < 1


def wiggly(x):
    return np.sin(7 * x[:, 0] * x[:, 1]) + np.cos(9 * x[:, 1] + x[:, 0])


def clustered():
    return (halton(12)[:, None] + 1e-3 * fresh(6)).reshape(-1, 2)


def lopsided_grid():
    return np.stack(np.meshgrid(np.linspace(0, 1, 30), np.linspace(0, 1, 4)), -1).reshape(-1, 2)


@pytest.mark.parametrize("design", [clustered, lopsided_grid])
def test_close_neighbours_do_not_flatter_the_estimate(design):
    x, new = design(), fresh(1000, margin=0.05)
    s = nl.fit(x, wiggly(x))
    assert s.report.error > relative_error(s(new), wiggly(new)) / 3


@pytest.mark.parametrize("levels", [4, 5, 6, 8, 12])
def test_a_sum_on_a_grid_is_not_taken_for_a_polynomial(levels):
    def function(x):
        return np.sin(5 * x[:, 0] - 2.5) + np.cos(7 * x[:, 1])

    x = np.stack(np.meshgrid(*[np.linspace(0, 1, levels)] * 2), -1).reshape(-1, 2)
    s, new = nl.fit(x, function(x)), fresh(1000)
    assert s.report.error > relative_error(s(new), function(new)) / 3


def test_effort_buys_digits():
    def function(x):
        return np.exp(x[:, 0] * x[:, 1]) / (0.3 + x[:, 2]) + np.sqrt(0.1 + x[:, 3]) * x[:, 4]

    x, new = halton(260, 5), fresh(1000, 5, 0.02)
    low, normal = (nl.fit(x, function(x), effort=effort)(new) for effort in ("low", "normal"))
    assert relative_error(normal, function(new)) < relative_error(low, function(new))


@pytest.mark.parametrize("n", [2, 3, 4, 6])
@pytest.mark.parametrize("dim", [1, 5])
def test_tiny_tables_are_interpolated_or_say_otherwise(n, dim):
    x = halton(n, dim)
    s = nl.fit(x, np.exp(x.sum(axis=1)))
    assert np.isfinite([s(fresh(9, dim)), s.std(fresh(9, dim))]).all()
    assert s.report.residual < 1e-9
    assert s.report.error > 0
