"""Posteriors against closed forms and quadrature, and what a calibration says about them."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

import noiseless as nl
from noiseless.model.posterior import Posterior
from noiseless.questions.calibration import mcmc as chains
from noiseless.questions.calibration.noise import Correlation, scatter_of


def model(f, domain, n=24, **options):
    x = nl.design(domain, n, method="exchange").points  # a poor model needs no run near the answer
    return nl.fit(x, np.array([f(*row) for row in x]), domain=domain, effort="low", **options)


def distance(draws, cdf):
    """Kolmogorov's. For 1,000 independent draws it passes 0.06 about once in 700 times."""
    return stats.ks_1samp(draws.astype(float), cdf).statistic


@pytest.fixture(scope="module")
def linear():
    domain = {"a": (-5, 5), "b": (-5, 5)}
    names = {"inputs": ["a", "b"], "outputs": ["sum", "twice", "gap"]}
    return model(lambda a, b: [a + b, 2 * a, a - b], domain, 16, **names)


@pytest.fixture(scope="module")
def post(linear):
    return linear.calibrate([3.1, 3.9, 1.0], [0.1, 0.2, 0.1])


def test_a_linear_model_with_a_flat_prior_gives_least_squares(post):
    design = np.array([[1, 1], [2, 0], [1, -1]]) / post.sigma[:, None]
    best, (chi_squared,), *_ = np.linalg.lstsq(design, post.measured / post.sigma)
    std = np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    assert post.x == pytest.approx(best, abs=1e-5)
    assert post.chi_squared == pytest.approx(chi_squared, rel=1e-6)
    assert post.samples.shape == (2000, 2)
    assert all(distance(post.samples[:, k], stats.norm(best[k], std[k]).cdf) < 0.06 for k in (0, 1))
    assert np.subtract(*post.interval()) == pytest.approx(-2 * 1.96 * std, rel=0.1)
    assert post.fits and post.convergence.converged and len(post.answers) == 1
    assert not post.unfixed and not post.notes and not post.warnings


def test_a_normal_prior_gives_the_conjugate_posterior(linear):
    prior = {"a": stats.norm(1, 0.5), "b": stats.norm(-1, 1)}
    post = linear.calibrate({"sum": 1.5}, 0.5, domain=prior)
    covariance = np.linalg.inv(np.diag([4.0, 1]) + 4)
    mean = covariance @ (np.array([4.0, -1]) + 6)
    assert post.x == pytest.approx(mean, abs=1e-3)
    assert post.samples.mean(axis=0) == pytest.approx(mean, abs=0.05)
    assert np.cov(post.samples.T) == pytest.approx(covariance, abs=0.04)


def test_the_end_of_a_range_truncates_the_posterior_and_is_pointed_out(linear):
    post = linear.calibrate({"twice": 10.1}, 0.2, fixed={"b": 7})
    assert post.x == pytest.approx([5, 7], abs=1e-3) and set(post.samples[:, 1]) == {7}
    assert distance(post.samples[:, 0], stats.truncnorm(-100, -0.5, 5.05, 0.1).cdf) < 0.06
    assert "end of the range of a" in post.notes[0] and "outside the region" in post.notes[1]


def test_a_constraint_cuts_the_prior_and_an_unmeasured_input_keeps_it(linear):
    domain = nl.Box({"a": (-5, 5), "b": (-5, 5)}, constraint=lambda x: x[1] < x[0])
    post = linear.calibrate([np.nan, 8, np.nan], 0.01, domain=domain)
    assert distance(post.samples[:, 1], stats.uniform(-5, 9).cdf) < 0.06
    assert post.unfixed == ("b",) and len(post.answers) == 1
    assert post.notes[0] == "The measurements say little about b."


def test_a_bounded_prior_that_is_not_flat_moves_the_likeliest_inputs(linear):
    prior = {"a": stats.truncnorm(-8, 8, 0, 0.5), "b": 0.0}
    assert linear.calibrate({"sum": 1}, 0.5, domain=prior).x[0] == pytest.approx(0.5, abs=1e-3)


def test_tests_at_different_conditions_are_weighed_together(linear):
    """The sum is a + b, so with b known, each test reads a."""
    b, readings, sigma = np.array([-2, 0, 3]), np.array([1.1, 0.8, 1.0]), np.array([0.1, 0.2, 0.1])
    post = linear.calibrate(pd.DataFrame({"sum": readings + b}), {"sum": sigma}, fixed={"b": b})
    truth = stats.norm(np.average(readings, weights=sigma**-2), np.sum(sigma**-2) ** -0.5)
    assert post.x[0] == pytest.approx(truth.mean(), abs=1e-5)
    assert distance(post.samples[:, 0], truth.cdf) < 0.06
    assert "as in each test" in str(post)
    assert nl.plots.fit_to_data(post, Figure())[1].get_xlabel() == "b"


def test_two_answers_share_the_posterior_inversely_as_their_slopes():
    s = model(lambda x: x * (x - 1) * (x + 3), [(-0.5, 1.5)], 12)
    post = s.calibrate(0, 1e-4)
    assert [each.x[0] for each in post.answers] == pytest.approx([0, 1], abs=1e-6)
    assert post.answers[0].share == pytest.approx(4 / 7, abs=0.04)
    assert "2 separate answers" in str(post) and not post.unfixed


def test_a_thin_curved_ridge_is_one_answer_that_fixes_neither_input():
    """On a b = 2 the density of a is 1 / a. The Jacobian of the slide has to be right for that."""
    post = model(lambda a, b: a * b, {"a": (0.25, 8), "b": (0.25, 8)}).calibrate(2, 1e-5)
    assert post.convergence.converged and len(post.answers) == 1
    assert distance(post.samples[:, 0], stats.loguniform(0.25, 8).cdf) < 0.06
    assert np.std(post.samples.prod(axis=1)) == pytest.approx(1e-5, rel=0.15)
    assert len(post.unfixed) == 2 and "made up for by other inputs" in post.notes[0]


def test_it_says_when_nothing_fits(linear):
    with pytest.warns(nl.AccuracyWarning, match="No inputs in the given domain fit.* miss twice"):
        post = linear.calibrate([3, 6, 1], [0.01, 0.1, 0.01])
    assert not post.fits and str(post).startswith("No fit")


@pytest.fixture(scope="module")
def poor():
    return model(lambda x: x + 0.1 * np.sin(9 * x), [(0, 1)], 6)


def test_a_poor_model_widens_the_posterior_by_its_own_error(poor):
    post, grid = poor.calibrate(0.5, 1e-3), np.linspace(0, 1, 20_001)
    mass = np.cumsum(stats.norm.pdf(0.5, poor(grid), np.hypot(1e-3, poor.std(grid))))
    assert distance(post.samples[:, 0], lambda x: np.interp(x, grid, mass / mass[-1])) < 0.06
    assert post.samples.std() > 3e-3  # the noise alone gives 7e-4
    assert "The model's error is" in post.notes[-1]


def test_repeats_of_a_test_average_out_its_noise_but_not_the_models_error(poor):
    one, repeats = poor.calibrate(0.5, 2e-3), poor.calibrate(np.full(25, 0.5), 1e-2)
    assert repeats.samples.std() == pytest.approx(one.samples.std(), rel=0.1)


def test_a_miss_of_a_few_times_the_models_error_widens_that_and_is_no_verdict():
    s = model(lambda x: [x, np.sin(9 * x)], [(0, 1)], 8)
    miss = np.array([0, s.std(0.45)[1]])
    post = s.calibrate(s(0.45) + 5 * miss, 1e-6)
    assert post.fits and post.chi_squared == pytest.approx(6.25, rel=0.01)
    assert "taken as 2 times that" in post.notes[0]
    with pytest.warns(nl.AccuracyWarning, match="No inputs"):
        assert s.calibrate(s(0.45) + 20 * miss, 1e-6).chi_squared == pytest.approx(400, rel=0.01)


def test_an_error_that_a_whole_curve_shares_does_not_average_out():
    """Taken as independent, it would shrink by the root of the 200 measurements."""
    t = np.linspace(0, 1, 200)
    s = model(lambda x: (x + 0.1 * np.sin(9 * x)) * (1 + t), [(0, 1)], 6)
    post, grid = s.calibrate(0.5 * (1 + t), 1e-3), np.linspace(0, 1, 2001)
    mass = np.cumsum(stats.norm.pdf(0.5, s(grid)[:, 0], np.hypot(5e-5, s.std(grid)[:, 0])))
    assert distance(post.samples[:, 0], lambda x: np.interp(x, grid, mass / mass[-1])) < 0.06


@given(st.integers(1, 60), st.integers(0, 80), st.integers(0, 2**32 - 1))
def test_whitening_inverts_the_covariance(outputs, runs, seed):
    rng = np.random.default_rng(seed)
    correlation = Correlation.of(rng.normal(size=(runs, outputs)).cumsum(axis=1))
    std, identity = np.exp(rng.normal(1, 1, outputs)), np.eye(outputs)
    white = scatter_of(correlation, std, None).whiten(std[None], identity[None])[0][0]
    covariance = identity + std[:, None] * correlation.matrix * std
    assert white @ covariance @ white.T == pytest.approx(identity, abs=1e-8)


def test_the_correlation_is_trusted_as_far_as_the_runs_bear_it_out():
    rng = np.random.default_rng(0)
    noise, shared = rng.normal(size=(20, 50)), rng.normal(size=(20, 1))
    assert Correlation.of(noise).independent > 0.5
    assert 1e-4 < Correlation.of(shared + 0.01 * noise).independent < 0.05


def test_every_kind_of_input():
    domain = {
        "metal": nl.Category(["tin", "lead", "zinc"], weights=[1, 3, 1]),
        "turns": nl.Integer(1, 40),
        "heading": nl.Angle(),
        "g": 9.81,
    }

    def f(metal, turns, heading, g):
        angle = np.radians(heading)
        return [float(metal == "zinc"), turns, np.cos(angle), np.sin(angle)]

    s = model(f, domain, 48, inputs=list(domain))
    post = s.calibrate([0, 17.3, 1, 0.01], [0.05, 0.6, 0.05, 0.05])
    assert list(post.x) == ["lead", 17, pytest.approx(np.degrees(0.01), abs=0.2), 9.81]
    assert post.chances["metal"] == pytest.approx({"tin": 0.25, "lead": 0.75, "zinc": 0}, abs=0.05)
    chances = stats.norm.pdf(np.arange(1, 41), 17.3, 0.6)
    assert np.mean(post.samples[:, 1] == 17) == pytest.approx(chances[16] / chances.sum(), abs=0.05)
    low, high = post.interval()
    assert [low[2], high[2]] == pytest.approx(np.degrees(0.01 + np.array([-0.098, 0.098])), abs=1)
    assert len(post.answers) == 1 and s(post.samples).shape == (2000, 4)
    assert json.loads(json.dumps(post.to_dict(), allow_nan=False))["x"]["turns"] == 17
    assert "lead 7" in str(post)
    figure = Figure()
    assert len(nl.plots.posterior(post, figure)) == 6
    figure.draw_without_rendering()
    assert s.calibrate({"y2": 3}, 0.1, fixed={"metal": "zinc", "heading": 370}).x[2] == 10


def test_runs_that_are_mixtures_give_draws_that_are():
    x = np.random.default_rng(0).dirichlet([1, 1, 1], 40)
    s = nl.fit(x, np.column_stack([x @ [1, 2, 4], x @ [3, 1, 2]]), effort="low")
    post = s.calibrate(np.array([[1, 2, 4], [3, 1, 2]]) @ [0.3, 0.3, 0.4], 0.01)
    assert post.x == pytest.approx([0.3, 0.3, 0.4], abs=1e-3)
    assert post.samples.sum(axis=1) == pytest.approx(1) and post.convergence.converged


def test_names_are_matched_and_the_seed_decides(linear, post):
    row = pd.Series({"GAP": 1.0, "sum": 3.1, "twice": 3.9})
    again = linear.calibrate(row, pd.DataFrame({"twice": [0.2], "gap": [0.1], "sum": [0.1]}))
    assert np.array_equal(again.samples, post.samples)
    other = linear.calibrate(post.measured, post.sigma, samples=5, seed=1)
    assert other.samples.shape == (5, 2) and not np.isin(other.samples, post.samples).any()
    assert str(pickle.loads(pickle.dumps(post))) == str(post)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"measured": [1, 2]}, "measured has shape .2,., but there are 3 outputs"),
        ({"measured": {"summ": 1}}, "no output named 'summ'"),
        ({"measured": {"sum": [1, 2], "gap": 1}}, "1 value of gap"),
        ({"measured": np.ones((1000, 3))}, "the limit for several rows"),
        ({"sigma": np.ones((2, 3))}, "sigma has 2 rows"),
        ({"measured": [np.nan] * 3}, "no value for any"),
        ({"measured": [1, np.inf, 1]}, "twice is inf"),
        ({"sigma": 0}, "sigma of sum"),
        ({"sigma": {"sum": 1, "gap": 1}}, "sigma of twice"),
        ({"fixed": {"c": 1}}, "no input named 'c'"),
        ({"fixed": {"a": (1, 2)}}, "fixed: a"),
        ({"fixed": [1, 2]}, "fixed must be a dict"),
        ({"fixed": {"a": 1, "b": 1}}, "nothing to calibrate"),
        ({"domain": nl.Cloud(np.eye(2))}, "list of points"),
        ({"samples": 10**9}, "samples must be at most"),
    ],
)
def test_bad_arguments_are_named(linear, arguments, message):
    with pytest.raises(nl.InputError, match=message):
        linear.calibrate(**{"measured": [1, 2, 1], "sigma": 0.1, **arguments})


def test_the_check_of_convergence_sees_stuck_and_drifting_walkers():
    mixed = np.random.default_rng(0).normal(size=(64, 128, 1))
    check = chains.convergence_of(mixed, wanted=1000)
    assert check.converged and check.effective > 0.7 * mixed.size
    stuck, drifting = (
        mixed + 3 * (np.arange(128) < 10)[:, None],
        mixed + np.arange(64)[:, None, None] / 32,
    )
    assert not any(chains.convergence_of(each, 1000).converged for each in (stuck, drifting))


def test_chains_that_do_not_converge_give_a_warning(monkeypatch):
    monkeypatch.setattr(chains, "_MOST_DOUBLINGS", 0)
    s = model(lambda a, b: a * b, {"a": (0.25, 8), "b": (0.25, 8)})
    with pytest.warns(nl.AccuracyWarning, match="did not converge"):
        assert not s.calibrate(2, 1e-7).convergence.converged


def test_the_plots_show_the_draws_and_the_misses(post):
    pair = nl.plots.posterior(post, Figure())[1]
    assert np.array_equal(pair.collections[0].get_offsets(), post.samples)
    (ax,) = nl.plots.fit_to_data(post, Figure())
    assert np.sum(ax.lines[-1].get_ydata() ** 2) == pytest.approx(post.chi_squared)
    with pytest.raises(nl.InputError, match="post must come from"):
        nl.plots.posterior(post.surrogate)


def test_inputs_that_only_jumps_bracket_keep_the_whole_gap():
    def slips(x):
        return np.where(np.array([0.3, 0.7]) > x[:, :1], 1 + x[:, 1:], 0.3)

    x = nl.design([(0, 1)] * 2, 24).points
    post = nl.fit(x, slips(x), domain=[(0, 1)] * 2).calibrate([0.3, 1.4], sigma=0.01)
    (low, least), (high, most) = post.interval()  # the truth is flat from 0.3 to 0.7
    assert 0.2 < low < 0.335 and 0.665 < high < 0.8
    assert (least, most) == pytest.approx((0.38, 0.42), abs=0.005)


def test_more_levels_than_searches_get_the_chances_that_quadrature_gives():
    rng, level = np.random.default_rng(0), np.arange(450) % 150
    (a, b), offsets = rng.random((2, len(level))), rng.normal(size=150)
    x, y = {"a": a, "b": b, "m": [f"m{k}" for k in level]}, {"u": a - b, "v": a + offsets[level]}
    s = nl.fit(x, y, domain={"a": (0, 1), "b": (0, 1)}, effort="low")
    post = s.calibrate({"u": 0.3, "v": 0.8}, 0.02, samples=4000)

    a, b = np.meshgrid(*[np.linspace(0.002, 0.998, 250)] * 2)
    first = stats.norm.pdf(a - b, 0.3, 0.02)
    masses = np.array([np.sum(first * stats.norm.pdf(a + each, 0.8, 0.02)) for each in offsets])
    found = np.array([post.chances["m"].get(f"m{k}", 0) for k in range(150)])
    assert post.convergence.converged
    assert np.abs(found - masses / masses.sum()).sum() < 0.15


def test_outputs_that_were_not_measured_are_not_evaluated(monkeypatch):
    x = nl.Box([(0, 1)]).sobol(12)[:, 0]
    s = nl.fit(x, {"u": np.exp(x), "v": 2 * x, "w": np.cos(x)}, effort="low")
    asked, values = set(), Posterior.values
    monkeypatch.setattr(Posterior, "values", lambda own, x: asked.add(own) or values(own, x))
    assert s.calibrate({"v": 1.0}, 0.01).x == pytest.approx([0.5], abs=1e-3)
    assert asked == {s.fitted.posterior_of(1)}


def test_a_precise_product_is_shared_among_hundreds_of_whole_numbers():
    s = model(lambda turns, pitch: turns * pitch, {"turns": nl.Integer(1, 300), "pitch": (0.01, 2)})
    turns = np.arange(5, 301)  # each fits at one pitch, in a window that narrows as 1 / turns
    draws = s.calibrate(8.1, 1e-3).samples[:, 0]
    found = np.mean(draws[:, None] <= turns, axis=0)
    assert np.abs(found - np.cumsum(1 / turns) / np.sum(1 / turns)).max() < 0.06
