import warnings

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal, qmc

import noiseless as nl
from noiseless.compute.doubledouble import Precision
from noiseless.data.gradients import derivatives_among
from noiseless.data.observations import Observations, Slopes
from noiseless.expansions import legendre
from noiseless.expansions.kernel import solve as dense
from noiseless.kernels import Brownian, Gaussian, Matern, Warp, Warped
from noiseless.learning.candidates.kernel.family import Family, Term
from noiseless.learning.candidates.kernel.likelihood import Likelihood

X = qmc.Halton(3, seed=0).random(24)
NEW = np.random.default_rng(1).random((500, 3))


def f(x):
    return np.exp(x[:, 0]) * np.sin(2 * x[:, 1] + x[:, 2] ** 2) + 1 / (1.5 + x[:, 2])


def df(x, function=f):
    return np.stack([function(x + 1e-30j * e).imag / 1e-30 for e in np.eye(x.shape[1])], axis=-1)


def error(s, function=f):
    return np.std(s(NEW) - function(NEW)) / np.std(function(NEW))


def words(s):
    return " ".join(str(s.report).split())


def observed(n=7):
    """Slopes along random directions, none to three at a run."""
    rng = np.random.default_rng(0)
    run = np.repeat(np.arange(n), np.arange(n) % 4)
    direction = rng.normal(size=(len(run), 3)) / 4
    slopes = Slopes(run, direction, np.sum(df(X[run]) * direction, axis=1, keepdims=True))
    return Observations(X[:n], f(X[:n])[:, None], slopes)


@pytest.fixture(scope="module")
def alone():
    return error(nl.fit(X, f(X)))


def test_the_covariances_of_slopes_are_the_kernels_derivatives():
    data, kernel = observed(4), Warped(Matern(3.5, 0.7), (Warp(0, 1, np.log(2)),) * 3)
    gram = data.gram(kernel, Precision.DOUBLE_DOUBLE)

    def k(x, y):
        gaps = [mp.log((1 + a) / (1 + b)) / mp.log(2) for a, b in zip(x, y, strict=True)]
        u = mp.sqrt(7) * mp.norm(gaps) / 0.7
        return (1 + u + 2 * u**2 / 5 + u**3 / 15) * mp.exp(-u)

    with mp.workdps(40):
        for i, j in zip(*np.tril_indices(len(data)), strict=True):
            (x, a, u), (y, b, v) = (np.split(data.jets[row], [3, 4]) for row in (i, j))

            def along(s, t, x=x, y=y, u=u, v=v):
                return k(x + u * s, y + v * t)

            exact = mp.diff(along, (0, 0), (int(not a[0]), int(not b[0])))
            assert float(gram[i, j]) == pytest.approx(float(exact), abs=1e-14)


@pytest.mark.parametrize("precision", list(Precision))
def test_a_run_is_held_out_with_its_slopes(precision):
    data = observed()

    def solve(data):
        return dense.solve(Matern(2.5, 0.8), data, np.zeros(len(data)), precision, constant=True)

    whole = solve(data)
    for run in range(7):
        rest, point = solve(data[np.delete(np.arange(7), run)]).expansion, X[run : run + 1]
        assert whole.held_out[run] == pytest.approx(f(point) - rest.values(point)[0], abs=1e-9)
        assert whole.held_out_variance[run] == pytest.approx(rest.variance(point)[0])
    slopes = whole.expansion.gradient(X[data.slopes.run])[:, 0] * data.slopes.direction
    assert np.allclose(slopes.sum(axis=1), data.slopes.values[:, 0], 0, 1e-11)


def test_a_series_holds_out_a_run_with_its_slopes():
    data, warps = observed(12), (Warp(0.0, 1.0, 0.5),) * 3
    degrees = np.array([[0, 0, 0], [1, 0, 0], [0, 2, 0], [1, 1, 0], [0, 1, 2], [0, 1, 0]])
    whole = legendre.solve(warps, degrees, data)
    for run in range(12):
        rest = legendre.solve(warps, degrees, data[np.delete(np.arange(12), run)]).expansion
        assert whole.held_out[run] == pytest.approx(f(X)[run] - rest.values(X)[run], abs=1e-9)


@pytest.mark.parametrize("profile", ["Matérn 3/2", "Gaussian"])
def test_the_likelihood_with_slopes_and_its_gradient(profile):
    data, family = (
        observed(),
        Family(3, (Term((profile,) * 3, tensor=True),), True, gradient_ridges=1),
    )
    theta = np.append([-6, -4], np.random.default_rng(2).normal(size=9) / 2)
    contrasts = np.linalg.svd(data.trend[None])[2][1:]

    def loss(theta):
        gram = np.tril(data.gram(family.kernel(theta, [0] * 3, [1] * 3), Precision.FLOAT64))
        ridges = np.exp(theta[0]) + np.exp(theta[1]) * (1 - data.trend)
        gram = contrasts @ (gram + np.tril(gram, -1).T + np.diag(ridges)) @ contrasts.T
        z = contrasts @ data.numbers[:, 0]
        return -multivariate_normal(cov=gram * (z @ np.linalg.solve(gram, z)) / len(z)).logpdf(z)

    slopes = [(loss(theta + h) - loss(theta - h)) / 2e-5 for h in 1e-5 * np.eye(len(theta))]
    assert np.allclose(Likelihood.at(family, theta, data).slope().gradient, slopes, 1e-5, 1e-5)


def test_gradients_buy_digits_in_any_units(alone):
    s = nl.fit(X, f(X), gradients=df(X))
    low, high = s.interval(NEW)
    assert error(s) < alone / 20
    assert error(s) / 3 < s.report.error < 30 * error(s)
    assert np.mean((low <= f(NEW)) & (f(NEW) <= high)) > 0.8
    units = np.array([2.0**-20, 2.0**10, 1])
    scaled = nl.fit(X * units, 64 * f(X), gradients=64 * df(X) / units)
    assert np.allclose(scaled(NEW * units) / 64, s(NEW), 0, 0.1 * error(s))


def test_some_of_the_derivatives_help_too(alone):
    slopes = np.where(np.random.default_rng(0).random(X.shape) < 0.5, df(X), np.nan)
    slopes[:, 0] = np.nan
    assert error(nl.fit(X, f(X), gradients=slopes)) < alone / 2


def test_a_polynomial_is_found_from_fewer_runs_than_it_has_terms():
    def cubic(x):
        return (x[:, 0] - x[:, 1]) ** 3 + x[:, 2] * x[:, 0] + x[:, 2] ** 2

    assert error(nl.fit(X[:12], cubic(X[:12]), gradients=df(X[:12], cubic)), cubic) < 1e-12


def test_gradients_pass_through_logarithms():
    def law(x):
        return x[:, 0] ** 2.5 / x[:, 1] ** 1.5

    x, new = 10 ** (3 * X[:8, :2]), 10 ** (2 * NEW[:, :2] + 0.5)
    s = nl.fit(x, law(x), gradients=law(x)[:, None] * [2.5, -1.5] / x)
    assert np.allclose(s(new), law(new), 1e-9, 0)


def test_inexact_gradients_get_a_ridge_and_values_are_still_met(alone):
    rough = df(X) * (1 + 0.02 * np.random.default_rng(0).normal(size=X.shape))
    s = nl.fit(X, f(X), gradients=rough)
    assert "ridge of their own" in words(s)
    assert error(s) < alone
    assert np.abs(s(X) - f(X)).max() < 0.1 * error(s)


@pytest.mark.parametrize(
    ("spoil", "named", "cause"),
    [
        (lambda g: g * [1, -1, 1], ["b"], "wrong sign"),
        (lambda g: g * [1, 1, 57.3], ["c"], "about [56]\\d times"),
        (lambda g: g * [1e-3, 1, 1], ["a"], "about 0.001 times"),
        (lambda g: g[:, [1, 0, 2]], ["a", "b"], "out of order"),
        (lambda g: g * [1, 0, 1], ["b"], "all zero"),
    ],
)
def test_gradients_that_contradict_the_values_are_named_and_left_out(spoil, named, cause, alone):
    with pytest.warns(nl.AccuracyWarning, match=cause) as caught:
        s = nl.fit(X, f(X), gradients=spoil(df(X)), inputs=["a", "b", "c"], effort="low")
    assert [str(each.message).split()[5] for each in caught] == named
    assert error(s) < alone


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(6, 20), st.floats(1, 9))
def test_true_gradients_are_never_accused(seed, n, speed):
    rng = np.random.default_rng(seed)
    x, waves = rng.random((n, 3)), rng.normal(size=(3, 2)) * [[1], [0.3], [0.01]] * speed

    def response(x):
        return np.sin(x @ waves[:, 0]) + np.tanh(x @ waves[:, 1])

    with warnings.catch_warnings():
        warnings.simplefilter("error", nl.AccuracyWarning)
        nl.fit(x, response(x), gradients=df(x, response), effort="low")


@pytest.fixture
def cramped(monkeypatch):
    from noiseless.learning import effort

    monkeypatch.setitem(effort._EFFORTS, "low", effort.Effort(1e9, 12, 40, 60, 50, 0))
    return nl.fit(X, f(X), gradients=df(X), effort="low")


def test_a_job_too_large_for_one_solve_uses_what_it_can(cramped):
    assert "Used 36 of the 72 derivatives" in words(cramped)
    assert np.isfinite(cramped.held_out).all()  # so every run was used
    assert error(cramped) < error(nl.fit(X, f(X), effort="low")) / 2


def test_half_the_gradients_at_low_effort_halve_the_default_fits_error(cramped, alone):
    assert error(cramped) < alone / 2


def test_a_field_uses_its_gradients():
    def field(x):
        return np.sin(np.outer(f(x), np.linspace(0.5, 1, 40)))

    plain, sloped = (nl.fit(X, field(X), gradients=g, effort="low") for g in (None, df(X, field)))
    assert error(sloped, field) < error(plain, field) / 3
    assert error(sloped, field) < 3 * np.median(sloped.report.error)


def test_an_angle_takes_its_derivative_in_its_own_unit():
    def turn(x):
        return np.cos(x[:, 0] * np.pi / 180 - 1) * (1 + x[:, 1])

    x, new = X[:8, :2] * [360, 1], NEW[:, :2] * [360, 1]
    s = nl.fit(x, turn(x), gradients=df(x, turn), domain={"x1": nl.Angle(), "x2": (0, 1)})
    assert np.abs(s(new) - turn(new)).max() < 1e-6


def test_gradients_are_matched_by_name_kept_and_added_to(tmp_path):
    x, y = pd.DataFrame(X[:8], columns=["a", "b", "c"]), pd.Series(f(X[:8]), name="lift")
    by_input = pd.DataFrame(df(X[:8]), columns=x.columns)
    forms = [
        by_input[["c", "a", "b"]],
        by_input.rename(columns={"a": "dlift/da", "b": "d(Lift)/d(b)", "c": "dlift_dc [1/m]"}),
        {"lift": df(X[:8])},
    ]
    for form in forms:
        s = nl.fit(x, y, Gaussian(), gradients=form)
        assert np.allclose(s.gradient(x), df(X[:8]), 0, 1e-9)
    s.save(tmp_path / "s.npz")
    more = nl.load(tmp_path / "s.npz").add(X[8:10], f(X[8:10]), gradients=df(X[8:10]))
    assert np.allclose(more.add(X[10], f(X)[10]).gradient(X[:10]), df(X[:10]), 0, 1e-8)


def test_names_that_only_look_like_derivatives_are_not():
    names = ["drag", "d_damper", "dT", "dCL/dbeta", "dCL/dalpha"]
    assert derivatives_among(names, ["CL", "rag"], ["alpha", "amper"]) == {4: (0, 0)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gradients": df(X).T}, r"gradients must have shape \(24, 3\).*NaN"),
        ({"gradients": {"slope": X[:, 0]}}, "gradients: 'slope' names no derivative.*dy/dx1"),
        ({"gradients": {"x1": X[:5, 0]}}, "gradients: x1 has 5 rows"),
        ({"gradients": df(X), "kernel": Matern(0.5)}, "gradients: .*smoother kernel"),
        ({"gradients": df(X), "kernel": Brownian()}, "gradients: .*smoother kernel"),
    ],
)
def test_bad_gradients_are_refused(arguments, message):
    with pytest.raises(nl.InputError, match=message):
        nl.fit(X, f(X), **arguments)


def test_a_given_kernel_warns_of_gradients_that_contradict_the_values():
    x, slopes = X[:20], df(X[:20])
    slopes[:, 0] *= -1
    with pytest.warns(nl.AccuracyWarning, match="x1 contradict its values: they have the wrong"):
        s = nl.fit(x, f(x), nl.kernels.Matern(2.5, 0.5), gradients=slopes)
    assert np.allclose(s.gradient(x), slopes, 0, 1e-6)


def test_a_given_kernel_warns_once_of_the_wrong_gradients_of_a_field():
    x, scales = X[:20], np.linspace(1, 2, 6)
    slopes = df(x)[:, None] * scales[:, None] * [-1, 1, 1]
    with pytest.warns(nl.AccuracyWarning, match="contradict") as caught:
        nl.fit(x, np.outer(f(x), scales), nl.kernels.Matern(2.5, 0.5), gradients=slopes)
    assert sum("contradict" in str(each.message) for each in caught) == 1


@pytest.mark.parametrize("kernel", [None, nl.kernels.Gaussian(1.0)])
def test_gradients_are_judged_rightly_where_the_output_comes_near_zero(kernel):
    a, b = (x := nl.design([(0, 1), (0, 2)], 24).points).T
    s = nl.fit(x, a * a + b * b, kernel, gradients=2 * x, effort="low")
    assert "contradict" not in str(s.report)
    with pytest.warns(nl.AccuracyWarning, match="x1 contradict its values: they have the wrong"):
        nl.fit(x, a * b, kernel, gradients=np.c_[-b, a], effort="low")
