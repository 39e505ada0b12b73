"""With a kernel given, the fit is equation (6) of the paper."""

import mpmath
import numpy as np
import pytest
from designs import fresh, halton, smooth, table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge

import noiseless as nl
from noiseless.kernels import Gaussian, Matern


@given(n=st.integers(1, 60), exponent=st.floats(-8, 1), length=st.floats(0.1, 1))
def test_ridge_and_density_against_scikit_learn(n, exponent, length):
    (x, y), ridge, new = table(n), 10**exponent, fresh(20)
    p = 0.5 + x[:, 0]
    true = KernelRidge(alpha=n * ridge, kernel="rbf", gamma=0.5 / length**2).fit(x, y, 1 / p)
    for density in (p, lambda points: 0.5 + points[:, 0]):
        s = nl.fit(x, y, kernel=Gaussian(length), ridge=ridge, density=density)
        assert np.allclose(s(new), true.predict(new), 0, 1e-7)


def test_a_repeated_run_counts_twice_under_a_ridge():
    x, y = table(10)
    x, y = np.vstack([x, x[:1]]), np.append(y, y[0] + 1)
    true = KernelRidge(alpha=0.11, kernel="rbf", gamma=2).fit(x, y)
    assert np.allclose(nl.fit(x, y, kernel=Gaussian(0.5), ridge=0.01)(x), true.predict(x), 0, 1e-12)


def test_the_interpolant_beyond_float64_against_mpmath():
    (x, y), new = table(40), fresh(5)
    s = nl.fit(x, y, kernel=Gaussian(3))
    with mpmath.workdps(80):

        def gram(a, b):
            gaps = [[mpmath.matrix(p) - mpmath.matrix(q) for q in b] for p in a]
            return mpmath.matrix(
                [[mpmath.exp(-(mpmath.norm(g) ** 2) / 18) for g in r] for r in gaps]
            )

        true = gram(new, x) * mpmath.lu_solve(gram(x, x), mpmath.matrix(y))
    assert (s.report.precision, s.report.ridge) == ("double-double", 0)
    assert np.allclose(s(new), np.array(true, float).ravel(), 0, 1e-11)


def test_there_is_no_nugget_floor():
    s, new = nl.fit(*table(300), kernel=Gaussian(1)), fresh(2000)
    assert np.sqrt(np.mean((s(new) - smooth(new)) ** 2)) < 1e-12
    assert 0 < s.report.ridge < 1e-26
    assert "Solved in its place" in " ".join(str(s.report).split())


def test_float64_is_kept_where_it_is_enough():
    assert nl.fit(*table(200), kernel=Matern(1.5, 0.3)).report.precision == "float64"


def test_a_kernel_of_finite_rank_gives_least_squares():
    (x, y), new = table(25), fresh(9)
    with pytest.warns(nl.AccuracyWarning, match="singular"):
        s = nl.fit(x, y, kernel=lambda p, q: p @ q)
    assert np.allclose(s(new), new @ np.linalg.lstsq(x, y)[0], 0, 1e-9)


def test_held_out_predictions_are_those_of_refits():
    (x, y), kernel = table(15), Matern(2.5, 0.7)
    refits = [nl.fit(np.delete(x, i, 0), np.delete(y, i), kernel=kernel)(x[i]) for i in range(15)]
    assert np.allclose(nl.fit(x, y, kernel=kernel).held_out, refits, 0, 1e-10)


def test_the_covariance_is_the_gaussian_process_one_scaled_by_the_held_out_runs():
    (x, y), new = table(15), fresh(9)
    true = (
        GaussianProcessRegressor(RBF(0.3, "fixed"), alpha=0).fit(x, y).predict(new, False, True)[1]
    )
    s, deviations = nl.fit(x, y, kernel=Gaussian(0.3)), np.sqrt(true.diagonal())
    assert np.allclose(s.fitted.response.parts[0].expansion.variance(new), deviations**2, 1e-8, 0)
    scale = s.std(new) / deviations
    assert np.allclose(s.covariance(new), scale[:, None] * true * scale, 1e-7, 0)
    width = np.subtract(*s.interval(new, 0.9))
    assert np.allclose(width, -2 * 1.6448536269514722 * s.std(new), 1e-8, 0)


def test_add_gives_the_fit_to_all_the_runs_and_leaves_the_old_one():
    (x, y), new, p = table(20), fresh(9), np.linspace(1, 2, 20)
    options = {"kernel": Gaussian(0.4), "ridge": 1e-4}
    first = nl.fit(x[:12], y[:12], density=p[:12], **options)
    before = first(new)
    whole = nl.fit(x, y, density=p, **options)
    assert np.array_equal(first.add(x[12:], y[12:], p[12:])(new), whole(new))
    assert np.array_equal(first(new), before)
    with pytest.raises(ValueError, match="density"):
        first.add(x[12:], y[12:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ridge": -1}, "ridge"),
        ({"density": np.ones(3)}, "each of 9 runs"),
        ({"density": np.arange(9.0)}, "row 1"),
        ({"precision": "half"}, "precision"),
        ({"transform": "log"}, "transform"),
        ({"kernel": None, "ridge": 1e-3}, "go with a kernel"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        nl.fit(halton(9), np.arange(9), **{"kernel": Gaussian(1), **options})


def test_compression_keeps_to_where_the_kernel_is_defined():
    x, new = np.split(np.random.default_rng(0).random((1400, 2)) ** 2, [400])
    x[0] = 1e-9
    s = nl.fit(x, x[:, 0] * np.sin(x[:, 1]), nl.kernels.Brownian())
    small = s.compress(0.05)
    assert "Compressed to" in str(small.report)
    assert np.std(small(new) - s(new)) < 0.05 * s.y.std()
