"""The error estimate and the intervals hold, and agree, on the designs that engineers bring."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from designs import fresh, halton, smooth, table
from scipy.stats import qmc

import noiseless as nl
from noiseless.kernels import Gaussian

SIMULATORS = Path(__file__).parents[2] / "benchmarks" / "simulators"


def text(s):
    return " ".join(str(s.report).split())


def grid(levels, dim=2):
    return np.array(list(product(np.linspace(0, 1, levels), repeat=dim)))


def rms(values):
    return np.sqrt(np.mean(values**2, axis=0))


def assert_honest(s, new, true, too_high=30, coverage=0.8):
    """The estimate is near the truth, the intervals cover, and the two tell the same story."""
    error, estimate, (low, high) = rms(s(new) - true), s.report.absolute_error, s.interval(new)
    assert np.all(error / 3 < estimate)
    assert np.all(estimate < too_high * error)
    assert np.mean((low <= true) & (true <= high)) >= coverage
    assert np.allclose(np.log(rms(s.std(new)) / estimate), 0, 0, np.log(3))


def test_corners_cannot_show_curvature():
    def deflection(x):
        return x[:, 0] ** 3 / (x[:, 1] * x[:, 2] ** 3)

    x, new = 1 + grid(2, 3), 1 + fresh(1000, 3)
    s = nl.fit(x, deflection(x), inputs=["L", "b", "h"])
    assert_honest(s, new, deflection(new))
    assert "between those it is untested" in text(s)
    assert "A run at L = 1." in text(s)
    assert "will not help" not in text(s)
    assert s.y.min() <= s(new).min() < s(new).max() <= s.y.max()


def test_sweeps_of_one_input_at_a_time_cannot_show_an_interaction():
    def function(x):
        return np.sin(3 * x[:, 0] * x[:, 1])

    x, new = grid(11)[(grid(11) == 0.5).any(axis=1)], fresh(1000)
    s = nl.fit(x, function(x), inputs=["a", "b"])
    assert_honest(s, new, function(new), too_high=5)
    assert "No run varies two of a, b together" in text(s)
    assert s.outside([[0.9, 0.9], [0.5, 0.93]]).tolist() == [True, False]
    assert np.abs(s.suggest(2) - 0.5).min() > 0.1


def waves(x):
    return np.sin(5 * x[:, 0] - 2.5) + np.cos(7 * x[:, 1])


@pytest.mark.parametrize(("outputs", "kernel"), [(1, None), (33, None), (1, Gaussian(0.4))])
def test_one_rule_serves_single_outputs_fields_and_given_kernels(outputs, kernel):
    x, new, scales = grid(6), fresh(1000), 1 + np.arange(outputs)
    s = nl.fit(x, np.outer(waves(x), scales), kernel)
    # This given kernel happens to suit the response, which six levels cannot show.
    assert_honest(s, new, np.outer(waves(new), scales), too_high=100 if kernel else 10)
    assert np.all(s.std(x) < 1e-3 * s.report.absolute_error)


def test_the_estimate_and_the_intervals_agree_on_a_quadratic():
    def quadratic(x):
        return (x[:, 0] - 0.3) ** 2 + x[:, 0] * x[:, 1] - 2 * x[:, 1] ** 2

    s, new = nl.fit(grid(4), quadratic(grid(4))), fresh(1000)
    low, high = s.interval(new)
    assert rms(high - low) / 2 / 1.96 == pytest.approx(s.report.absolute_error, rel=0.2)
    assert np.all((low <= quadratic(new)) & (quadratic(new) <= high))
    assert rms(s(new) - quadratic(new)) < s.report.absolute_error < s.y.std()


def test_a_polynomial_that_the_grid_can_prove_is_called_exact():
    s = nl.fit(grid(7), (grid(7) ** 2).sum(axis=1))
    assert s.report.error < 1e-13


@pytest.mark.parametrize("seed", range(12))
def test_intervals_cover_a_very_smooth_response(seed):
    def function(x):
        return np.sin(3 * x[:, 0]) * np.exp(x[:, 1])

    x, new = qmc.LatinHypercube(2, seed=seed).random(60), fresh(2000)
    s = nl.fit(x, function(x), domain=[(0, 1)] * 2)
    assert_honest(s, new, function(new), too_high=10)


def test_an_engine_deck_is_judged_on_new_flight_conditions():
    """Throttle sweeps at the points of a ragged envelope, printed to a tenth."""

    def thrust(x):
        mach, height, throttle = x.T
        density = (
            np.where(height < 36, 1 - height / 145, 0.752 * np.exp((36 - height) / 88)) ** 4.26
        )
        return np.round(28e3 * density**0.8 * (1 - 0.9 * mach + 0.5 * mach**2) * throttle**1.7, 1)

    def flown(x):
        return x[np.abs(x[:, 0] - 0.2 - x[:, 1] / 70) < 0.25]

    levels = np.arange(10) / 10, [0, 2, 5, 10, 15, 20, 25, 30, 35, 39, 43], np.linspace(0.4, 1, 6)
    x = flown(np.array(list(product(*levels))))
    s, new = (
        nl.fit(x, thrust(x), effort="low"),
        flown(fresh(3000, 3) * [0.9, 43, 0.6] + [0, 0, 0.4]),
    )
    new = new[~s.outside(new)]
    assert_honest(s, new, thrust(new))
    assert s.report.error < 0.03
    assert s.outside([[0, 43, 0.7], [0.45, 17, 0.7]]).tolist() == [True, False]


def test_a_cliff_in_one_corner_is_neither_overshot_with_confidence_nor_hidden():
    runs, test = (pd.read_csv(SIMULATORS / f"amp_{part}.csv") for part in ("train", "test"))
    s = nl.fit(runs.iloc[:, :6], runs["gain_10k"])
    (low, high), true, span = s.interval(test), test["gain_10k"], np.ptp(runs["gain_10k"])
    assert np.all(high > runs["gain_10k"].min() - span / 2)
    assert np.mean((low <= true) & (true <= high)) > 0.85
    assert 0.1 < s.report.absolute_error / rms(s(test) - true) < 10
    assert "of the squared error, most of all near R2 = " in text(s)
    squares = (s(test) - true).to_numpy()[np.argsort(-s.std(test))] ** 2
    assert squares[: len(squares) // 20].sum() > 0.9 * squares.sum()


def test_a_run_that_spoils_the_fit_is_named_with_what_it_costs():
    (x, y), new = table(60), fresh(1000)
    assert "Without it" not in text(nl.fit(x, y))
    y[17] *= 1.1
    s = nl.fit(x, y)
    assert "Row 18, at" in text(s)
    assert float(text(s).split("would be ")[1].split()[0]) < 1e-5
    assert "number of runs" not in s.report.accounts[0].limit
    assert_honest(s, new, smooth(new))


@pytest.mark.parametrize("row", [5, 11])
def test_a_wrong_run_is_hidden_by_neither_pieces_nor_sampled_kernels(row):
    x, y = table(60)
    y[row] *= 1.1
    report = text(nl.fit(x, y))
    assert f"Row {row + 1}, at" in report and "pieces" not in report


def mixtures(n, seed):
    return np.random.default_rng(seed).dirichlet(np.ones(3), n)


def blend(x):
    return np.exp(x[:, 0]) + 3 * x[:, 1] * x[:, 2]


def test_everything_keeps_to_a_rounded_mixture():
    x, new = mixtures(40, 1).round(2), mixtures(20_000, 2)
    s = nl.fit(x, blend(x))
    assert np.allclose(s.suggest(8).sum(axis=1), 1, 0, 0.02)
    assert s.outside([[0.5, 0.5, 0.5], [0.3, 0.3, 0.4]]).tolist() == [True, False]
    new = new[~s.outside(new)]
    assert_honest(s, new[:1000], blend(new[:1000]), too_high=np.inf)  # that side is tested next
    assert s.mean() == pytest.approx(blend(new).mean(), rel=0.01)


def test_the_estimate_on_a_rounded_mixture_is_not_too_cautious():
    for seed in range(1, 7):
        x, new = mixtures(40, seed).round(2), mixtures(2000, 2)
        s = nl.fit(x, blend(x))
        new = new[~s.outside(new)][:1000]
        assert_honest(s, new, blend(new))


def test_runs_that_each_fix_a_term_do_not_vouch_for_a_series():
    x, new = grid(9, 2), fresh(1000, 2)
    s = nl.fit(x, np.exp(-np.abs(x - 0.5) @ [5, 5]))
    assert rms(s(new) - np.exp(-np.abs(new - 0.5) @ [5, 5])) < 0.3 * s.y.std()


def on_a_cylinder(u):
    return np.column_stack([np.cos(2 * np.pi * u[:, 0]), np.sin(2 * np.pi * u[:, 0]), u[:, 1]])


def test_everything_keeps_to_an_angle_given_as_cosine_and_sine():
    def function(x):
        return np.exp(x[:, 0] * x[:, 2]) + x[:, 1] ** 2

    x, new = on_a_cylinder(halton(50)), on_a_cylinder(fresh(20_000))
    s = nl.fit(x, function(x))
    assert np.allclose(np.hypot(*s.suggest(8).T[:2]), 1, 0, 1e-6)
    assert s.outside([[0, 0, 0.5], [0.6, 0.8, 0.5]]).tolist() == [True, False]
    assert_honest(s, new[:1000], function(new[:1000]))
    assert s.mean() == pytest.approx(function(new).mean(), rel=0.01)


def test_a_hole_in_the_runs_is_outside_their_region():
    x = halton(300)
    x = x[np.linalg.norm(x - 0.5, axis=1) > 0.3]
    s = nl.fit(x, smooth(x), effort="low")
    assert s.outside([[0.5, 0.5], [0.6, 0.4], [0.1, 0.5]]).tolist() == [True, True, False]
    assert not s.outside(x).any()
    assert np.linalg.norm(s.suggest(10) - 0.5, axis=1).min() > 0.25


def test_a_domain_that_leaves_the_runs_line_is_untested():
    x, new = np.repeat(halton(20, 1), 2, axis=1), fresh(1000)
    s = nl.fit(x, x[:, 0] * x[:, 1], domain=[(0, 1)] * 2)
    assert_honest(s, new, new[:, 0] * new[:, 1])
    assert "the rest of the domain is untested" in text(s)


def inverse_square(x):
    return (1 + x[:, 1]) / x[:, 0] ** 2


@pytest.mark.parametrize("runs", [59, 61, 70])
def test_the_intervals_of_a_series_hold_just_beyond_its_runs(runs):
    x, beyond = halton(runs) + np.array([0.1, 0]), np.c_[np.full(20, 0.06), np.linspace(0, 1, 20)]
    s = nl.fit(x, inverse_square(x))
    low, high = s.interval(beyond)
    assert "Legendre" in text(s)
    assert np.all((low <= inverse_square(beyond)) & (inverse_square(beyond) <= high))


def test_the_continuation_is_tame_and_its_intervals_widen():
    x = halton(60) + np.array([0.1, 0])
    s, beyond = (
        nl.fit(x, inverse_square(x)),
        np.array([[0.1, 0.5], [0.05, 0.5], [0.006, 0.5], [-0.9, 0.5]]),
    )
    low, high = s.interval(beyond)
    assert np.all((s(beyond) > 0) & (s(beyond) < 1e4 * s.y.max()))
    assert np.all(np.diff((high - low) / s(beyond)) > 0)
    assert np.all(((low <= inverse_square(beyond)) & (inverse_square(beyond) <= high))[:3])
    assert np.isfinite([*s.gradient(beyond).ravel(), *s.std(beyond)]).all()


def test_an_exact_model_is_followed_far_beyond_the_runs():
    s = nl.fit(halton(30), halton(30) @ [2, -3])
    assert s([20, -10]) == pytest.approx(70)


def test_the_error_is_given_in_three_ways():
    x, new = halton(40), fresh(2000)
    s = nl.fit(x, np.c_[1e3 * np.exp(waves(x)), waves(x)])
    assert np.allclose(s.report.absolute_error, s.report.error * s.y.std(axis=0), 1e-12, 0)
    true = rms(np.log(s(new)[:, 0] / 1e3) - waves(new))
    assert true / 3 < s.report.relative_error[0] < 10 * true
    assert np.isnan(s.report.relative_error[1])
    assert s.report.to_dict()["outputs"]["y2"]["relative_error"] is None


def test_a_trend_is_followed_past_the_outputs_of_the_runs():
    train, test = (pd.read_csv(SIMULATORS / "more" / f"comfort_{p}.csv") for p in ("train", "test"))
    inputs = list(train.columns.drop(["PMV", "SET"]))
    s = nl.fit(train[inputs], train["PMV"])
    assert train["PMV"].min() > -1.3 and s(test[inputs]).min() < -2.7
    assert_honest(s, test[inputs], test["PMV"].to_numpy())


@pytest.mark.parametrize("seed", [5, 7])
def test_the_corners_of_a_very_smooth_response_count_in_its_estimate(seed):
    w = np.random.default_rng(seed).normal(size=(3, 5))

    def f(x):
        return np.sin(x @ w[0]) + np.exp(0.5 * x @ w[1]) / (2 + np.cos(x @ w[2]))

    x, new = nl.Box([(0, 1)] * 5).sobol(400, seed), fresh(20_000, 5)
    assert_honest(nl.fit(x, f(x)), new, f(new), too_high=3)


def test_a_zero_that_rounding_left_positive_is_no_reason_for_a_logarithm():
    x, new = np.vstack([halton(16), [[1, 0.3], [1, 0.8]]]), fresh(200)
    s = nl.fit(x, np.cos(np.pi / 2 * x[:, 0]) * (1 + x[:, 1]), effort="low")
    assert 0 < s.y.min() < 1e-15 and s.report.transform != "log"
    assert rms(s(new) - np.cos(np.pi / 2 * new[:, 0]) * (1 + new[:, 1])) < 1e-3


def test_the_slopes_of_a_kernel_on_a_sphere_rank_its_inputs():
    x = np.random.default_rng(0).normal(size=(40, 3))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    s = nl.fit(x, np.exp(x[:, 1]), nl.kernels.SphereExponential(1.0))
    assert "slopes  x2 " in str(s.report)


@pytest.mark.parametrize("runs", [6, 8, 12])
def test_mirror_images_on_a_symmetric_sweep_vouch_for_no_polynomial(runs):
    x, new = np.linspace(-2, 2, runs), np.linspace(-2, 2, 401)
    s, true = nl.fit(x, 1 / (1 + x**2)), 1 / (1 + new**2)
    assert np.sqrt(np.mean((s(new) - true) ** 2)) / s.y.std() < 3 * s.report.error
    assert nl.fit(x, 1 + x**2)(new) == pytest.approx(1 + new**2, rel=1e-12)
