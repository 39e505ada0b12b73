"""Responses with creases and jumps, against the functions themselves."""

from itertools import product

import numpy as np
import pytest
from designs import fresh, halton
from scipy import stats

import noiseless as nl
from noiseless.kernels import Gaussian
from noiseless.learning.candidates.pieces.clamps import stands_out
from noiseless.learning.candidates.pieces.division import DivisionSearch
from noiseless.learning.candidates.pieces.guesses import plateaus
from noiseless.learning.fit import fit_runs
from noiseless.learning.locations import RunLocations
from noiseless.learning.sides import propagated
from noiseless.learning.warm_start import WarmStart
from noiseless.runs.runs import Runs
from noiseless.runs.settings import Settings

X, NEW, SQUARE = halton(64), fresh(4000), [(0, 1), (0, 1)]


def edge(x):
    return x[:, 1] - 0.3 - 0.4 * x[:, 0] ** 2


def jump(x):
    return np.where(edge(x) > 0, 2 + np.exp(-x[:, 0] * x[:, 1]), np.sin(2 * x[:, 0] + x[:, 1]))


def crease(x):
    return np.minimum(np.exp(x[:, 0] - 0.5 * x[:, 1]), 1.6 - np.sin(x[:, 0]) + 0.3 * x[:, 1])


def clipped(x):
    return np.clip(np.sin(2 * x[:, 0]) - x[:, 1] ** 2, -0.1, 0.7)


def switch(x):
    return 1.0 * (edge(x) > 0)


def rms(values):
    return np.sqrt(np.mean(values**2))


def model_of(s):
    return s.report.accounts[0].model


@pytest.fixture(scope="module")
def jumped():
    return nl.fit(X, jump(X), domain=SQUARE)


@pytest.mark.parametrize(
    ("f", "words"),
    [
        (jump, "2 smooth pieces, which meet at a jump"),
        (switch, "2 smooth pieces, which meet at a jump"),
        (crease, "2 smooth pieces, which meet at a crease"),
        (clipped, "3 smooth pieces, which meet at a crease"),
    ],
)
def test_each_piece_gets_its_digits_and_the_whole_an_honest_estimate(f, words):
    s, true = nl.fit(X, f(X), domain=SQUARE), f(NEW)
    errors, (low, high) = s(NEW) - true, s.interval(NEW)
    assert model_of(s).startswith(words)
    assert np.median(np.abs(errors)) < 1e-5 and s.report.typical_error < 1e-3 * s.report.error
    assert rms(errors) < 2 * s.report.absolute_error
    assert np.mean((low <= true) & (true <= high)) > 0.9
    np.testing.assert_allclose(s(X), f(X), atol=1e-6)


def test_a_fit_to_more_runs_keeps_the_pieces_that_a_search_would_miss(monkeypatch):
    def fitted(n, warm):
        x = halton(n)
        return nl.Surrogate(fit_runs(Runs.of(x, crease(x)), Settings(), warm=warm))

    fitted(40, warm := WarmStart())
    monkeypatch.setattr(DivisionSearch, "_splits", lambda *_: ())
    assert "pieces" not in model_of(fitted(44, WarmStart()))
    assert np.median(np.abs(fitted(44, warm)(NEW) - crease(NEW))) < 1e-5


def test_the_report_says_where_a_piece_lies(jumped):
    assert "lies towards low x2, high x1" in model_of(jumped)


def test_a_steep_response_is_not_cut_up():
    assert "pieces" not in model_of(nl.fit(X, np.tanh(6 * edge(X)) + X[:, 0]))


def test_a_piece_that_no_run_touches_keeps_the_estimate_from_claiming_every_digit():
    def f(x):
        return crease(x) + 0.4 * np.maximum(x.sum(axis=1) - 1.85, 0)  # at about its usual slope

    s = nl.fit(X, f(X), domain=SQUARE)
    assert np.array_equal(f(X), crease(X)) and "pieces" in model_of(s)
    assert rms(s(NEW) - f(NEW)) < 3 * s.report.absolute_error


def test_pieces_depend_on_neither_units_nor_order(jumped):
    s = nl.fit(X[::-1] * [1000, 0.01], -3 * jump(X)[::-1], domain=[(0, 1000), (0, 0.01)])
    assert np.abs(s(NEW * [1000, 0.01]) / -3 - jumped(NEW)).max() < 0.01 * jumped.std(NEW).max()


def test_the_questions_allow_for_the_boundary(jumped, tmp_path):
    jumped.save(tmp_path / "s.npz")
    s = nl.load(tmp_path / "s.npz")
    risk, moments = s.probability(above=1.5), s.moments()
    assert risk.low < 1 - 0.3 - 0.4 / 3 < risk.high < 1.3 * risk.low
    assert abs(moments.mean - jump(fresh(200_000)).mean()) < moments.mean_error
    assert s.maximize().value == pytest.approx(3, abs=1e-3)
    assert np.abs(edge(s.suggest(6))).max() < 0.1


@pytest.mark.parametrize(("seed", "f"), [(0, crease), (2, crease), (1, edge)])
def test_a_level_may_be_a_plateau(seed, f):
    fuel = np.random.default_rng(seed).choice(["H2", "CH4", "C3H8"], len(X))
    s = nl.fit({"a": X[:, 0], "b": X[:, 1], "fuel": fuel}, (fuel != "H2") * np.exp(3 * f(X)))
    assert not s({"a": NEW[:, 0], "b": NEW[:, 1], "fuel": "H2"}).any()


@pytest.mark.parametrize("levels", [(0.0, 1.0), ("oil", "gas", "steam")])
def test_unrelated_levels_keep_their_digits_and_their_narrow_intervals(levels, tmp_path):
    def runs(u):
        k = (u[:, 2] * len(levels)).astype(int)
        along, across, phase = np.array([[2.5, -1, 0], [-0.7, 2.8, 1], [1.9, 2.2, -2]])[k].T
        x = {"a": u[:, 0], "b": u[:, 1], "medium": np.array(levels)[k]}
        return x, np.cos(along * u[:, 0] + across * u[:, 1] + phase)

    nl.fit(*runs(halton(30 * len(levels), 3))).save(tmp_path / "model.npz")
    s, (new, true) = nl.load(tmp_path / "model.npz"), runs(fresh(2000, 3))
    low, high = s.interval(new)
    assert np.abs(s(new) - true).max() < 1e-5
    assert np.mean((low <= true) & (true <= high)) > 0.9
    assert s.std(new).max() < 1e-4


def test_the_evidence_for_a_side_is_the_chance_of_its_signs():
    x, signs, kernel = np.array([[0.0], [0.4], [0.6], [1]]), np.array([1, 1, -1, -1]), Gaussian(0.5)
    chance = stats.multivariate_normal(cov=kernel(x) * np.outer(signs, signs)).cdf(np.zeros(4))
    found = propagated(kernel, x, signs, 1e-4, None)
    assert found.evidence == pytest.approx(np.log(chance), abs=0.05)


def test_an_interval_beside_a_jump_spans_its_two_sides_and_no_more(jumped):
    (low, high), true = jumped.interval(NEW), jump(NEW)
    lower, upper = np.sin(2 * NEW[:, 0] + NEW[:, 1]), 2 + np.exp(-NEW[:, 0] * NEW[:, 1])
    wide = high - low > 0.5
    assert 0.02 < wide.mean() < 0.25
    assert np.median(np.abs(low - lower)[wide]) < 1e-4 > np.median(np.abs(high - upper)[wide])
    assert np.mean((low <= true) & (true <= high), where=wide) > 0.95


def test_gradients_serve_each_piece():
    slopes = np.column_stack([(crease(X + h) - crease(X - h)) / 2e-6 for h in 1e-6 * np.eye(2)])
    s = nl.fit(X[:32], crease(X[:32]), gradients=slopes[:32], domain=SQUARE)
    assert "pieces" in model_of(s)
    assert np.median(np.abs(s(NEW) - crease(NEW))) < 1e-7


@pytest.mark.parametrize(("runs", "dim"), [(15, 1), (18, 2), (800, 2)])
def test_the_estimate_at_a_jump_holds_with_very_few_runs_or_many(runs, dim):
    def f(x):
        return 1.0 * (x.sum(axis=1) + 0.2 * np.sin(3 * x[:, 0]) > 0.6 * dim)

    x, new = nl.Box([(0, 1)] * dim).sobol(runs, 1), fresh(20_000, dim)
    s = nl.fit(x, f(x))
    assert rms(s(new) - f(new)) < 3 * s.report.absolute_error


def test_a_grids_contour_is_no_plateau_but_its_floor_is():
    x = np.stack(np.meshgrid(*[np.linspace(0, 1, 7)] * 2), axis=-1).reshape(-1, 2)
    steps = np.round(6 * np.abs(x - 0.5).sum(axis=1))
    sites = RunLocations(x, x, 0)
    assert not plateaus(sites, np.exp(-steps))
    (floor,) = plateaus(sites, y := np.maximum(edge(x) + 0.01 * x[:, 0], 0))
    assert np.array_equal(floor, y == 0)


def test_sweeps_through_a_crease_claim_no_exact_pieces():
    def peak(x):
        return np.exp(-5 * np.abs(x - 0.5).sum(axis=1))

    sweep = np.column_stack([np.linspace(0, 1, 11), np.full(11, 0.5)])
    x = np.unique(np.vstack([sweep, sweep[:, ::-1]]), axis=0)
    low, high = nl.fit(x, peak(x), domain=SQUARE).interval(NEW)
    assert np.mean((low <= peak(NEW)) & (peak(NEW) <= high)) > 0.8


def test_a_grid_with_runs_on_a_crease_has_two_pieces_that_meet_there():
    def greater(x):
        return np.maximum(np.sin(2 * x[:, 0]) * (1 + x[:, 2]), 1.6 * x[:, 1]) + 0.2 * x[:, 2] ** 2

    x, new = np.array(list(product(np.linspace(0, 1, 7), repeat=3))), fresh(2000, 3)
    s = nl.fit(x, greater(x))
    assert model_of(s).startswith("2 smooth pieces, which meet at a crease.")
    assert rms(s(new) - greater(new)) < 1e-3


@pytest.mark.parametrize("seed", [1, 5])
def test_intervals_hold_where_an_output_is_not_zero_though_few_runs_lie_there(seed):
    def past_a_stop(x):
        return np.maximum(x[:, 0] / x[:, 1] - x[:, 2], 0)

    laws = {"F": stats.norm(10, 2), "k": stats.lognorm(0.2, scale=2), "gap": stats.norm(7, 0.5)}
    x, new = nl.design(laws, 30, seed=seed).points, nl.Box(laws).sobol(2048)
    s, new = nl.fit(x, past_a_stop(x), domain=laws), new[past_a_stop(new) > 0]
    assert np.count_nonzero(s.y) < 8
    (low, high), true = s.interval(new), past_a_stop(new)
    assert np.mean((low <= true) & (true <= high)) > 0.9
    assert np.median(high - low) < s.y.max()


def test_one_run_on_a_round_cap_shows_it():
    def life(x):
        return np.minimum(1e7, 1e6 * (x[:, 0] * x[:, 1] / 280) ** -8)

    x = nl.design(domain := [(150, 500), (1, 1.6)], 20, seed=5).points
    s = nl.fit(x, life(x), domain=domain)
    assert np.sum(s.y == 1e7) == 1
    assert s.maximize().value == pytest.approx(1e7)
    assert s.probability(above=1.01e7).low == 0


def test_chance_and_failure_make_no_clamp():
    x = np.random.default_rng(0).random((20, 2))
    y = x[:, 0] + np.sin(x[:, 1])
    y -= np.sort(y)[:2].mean()  # the least run is now below zero, and the next above it

    def is_suspect(x, y):
        return stands_out(RunLocations(x, x[:0]), y, y == y.min())

    assert is_suspect(x, y.clip(0))
    assert is_suspect(x, y.clip(np.sort(y)[1]))
    assert not is_suspect(x, y.clip(0).round(3))
    assert not is_suspect(x.round(3), y.clip(0))
    assert not is_suspect(x, np.where(y < 0, 0, y + 5))


def test_an_output_that_is_scaled_from_zero_to_one_has_no_clamp():
    def f(x):
        return np.exp(x[:, 0]) * np.sin(1 + x[:, 1]) + x[:, 2] ** 3

    x = np.random.default_rng(0).random((24, 3))
    s = nl.fit(x, (f(x) - f(x).min()) / np.ptp(f(x)), domain=[(0, 1)] * 3)
    assert "pieces" not in model_of(s)
    assert s.maximize().value == pytest.approx((np.e + 1 - f(x).min()) / np.ptp(f(x)), rel=0.02)


def test_one_level_of_a_grid_is_no_piece():
    x = np.array(list(product(np.linspace(0, 1, 5), np.linspace(1, 3, 4))))
    assert "pieces" not in model_of(nl.fit(x, x[:, 1] * x[:, 0] ** 1.5))


def test_a_saturation_that_six_runs_reach_is_fitted_before_it_is_judged():
    """Plain kernels on its pieces do no better than the smooth model."""

    def saturating(x):
        free = np.log(1 + x @ [0.9, 0.5, 0.7, 0.3, 0.6]) + 0.3 * np.cos(
            x @ [1, -1.4, 0.6, 1.2, -0.8]
        )
        return np.minimum(free, 1.42 + 0.02 * x[:, 0] - 0.01 * x[:, 1])

    box = nl.Box([(0, 1)] * 5)
    x, new = box.sobol(125, 0), box.sobol(2000, 9)
    s = nl.fit(x, saturating(x))
    low, high = s.interval(new)
    assert np.median(np.abs(s(new) - saturating(new))) < 3e-6
    assert np.mean((low <= saturating(new)) & (saturating(new) <= high)) > 0.9
