"""No tolerance is confirmed before the extremes are run, and the estimate is the error bars'."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import noiseless as nl
from noiseless.campaign.execution.workers import _CallingThread
from noiseless.campaign.journal.journal import Journal
from noiseless.campaign.records import Purpose
from noiseless.model.error_bars import ErrorBars

SQUARE = [(0, 1), (0, 1)]
CORNERS = set(product([0, 1], repeat=2))


def smooth(x):
    return np.sin(3 * x[..., 0]) * np.exp(x[..., 1])


def approximate(f, domain=SQUARE, **options):
    return nl.approximate(f, domain, **{"tol": 3e-3, "effort": "low", **options})


def rms(values):
    return np.sqrt(np.mean(values**2, axis=0))


@pytest.mark.parametrize(
    ("domain", "regime"),
    [
        (SQUARE, lambda x: x[0] - x[1] > 0.86),
        (SQUARE, lambda x: 10 * max(x[0] + x[1] - 1.85, 0)),
        (SQUARE, lambda x: x[1] > 0.99),
        ([stats.norm(0, 0.1), (0, 1)], lambda x: x[0] < -0.25),
        (nl.Box(SQUARE, constraint=lambda x: x.sum() < 1), lambda x: x[1] > 0.9),
    ],
)
def test_a_regime_of_one_percent_is_found_and_not_confirmed(domain, regime):
    s = approximate(lambda x: x[0] + x[1] ** 2 + regime(x), domain, max_runs=52)
    assert any(map(regime, s.x))
    assert s.report.converged is False


# On threads the order in which runs end is chance, and a chosen run may then come so near a corner
# that it stands for it: a cut of 0.2% of the square has sides of 0.063.
@pytest.mark.parametrize(
    ("workers", "executor", "gap"), [(1, None, 0), (6, _CallingThread(), 0), (6, None, 0.063)]
)
def test_the_corners_are_run_and_the_check_is_still_twenty_random_runs(
    tmp_path, workers, executor, gap
):
    s = approximate(smooth, journal=tmp_path / "journal", workers=workers, executor=executor)
    assert s.report.converged
    assert all(np.abs(s.x - corner).max(axis=1).min() <= gap for corner in CORNERS)
    assert "extreme" not in s.report.notes[0]
    with Journal(tmp_path / "journal") as journal:
        check = journal.rounds[-1]
        drawn = [tuple(r.point) for r in journal.runs if r.round == check.number and r.weight]
    assert check.purpose is Purpose.CHECK and len(drawn) >= 20 and not CORNERS & set(drawn)


def test_a_campaign_that_is_interrupted_among_the_corners_makes_the_same_runs(tmp_path):
    def f(x):
        if tuple(x) in waiting:
            waiting.remove(tuple(x))
            raise KeyboardInterrupt
        return smooth(x)

    waiting = set(CORNERS)
    for _ in CORNERS:
        with pytest.raises(KeyboardInterrupt):
            approximate(f, journal=tmp_path / "journal")
    s = approximate(f, journal=tmp_path / "journal")
    assert s.report.converged and set(map(tuple, s.x)) >= CORNERS
    assert len(np.unique(s.x, axis=0)) == len(s.x) == approximate(smooth).report.runs


def test_a_check_does_not_confirm_while_a_run_is_unfinished(tmp_path):
    approximate(smooth, journal=tmp_path / "journal")
    with Journal(tmp_path / "journal") as journal:
        journal.begin(np.array([0.123, 0.456]), len(journal.rounds) - 1)
    assert [0.123, 0.456] in approximate(smooth, journal=tmp_path / "journal").x.tolist()


def test_a_division_by_zero_on_a_face_hides_no_regime_beside_it():
    def f(x, jump):
        return float(np.sin(x[0])) / float(x[0]) + x[1] ** 2 + jump * (x[1] - x[0] > 0.86)

    s = approximate(lambda x: f(x, 0))
    assert s.report.converged and len(s.report.left_out) == 1
    assert approximate(lambda x: f(x, 1), max_runs=52).report.converged is False


def test_a_rare_level_is_run_and_one_that_always_fails_is_given_up():
    def f(x):
        return np.nan if x[1] == "broken" else np.exp(x[0])

    state = nl.Category(["usual", "rare", "broken"], [1, 1e-6, 1e-6])
    s = approximate(f, {"x": (0, 1), "state": state}, tol=1e-2)
    assert s.report.converged and set(s.x[:, 1]) == {"usual", "rare", "broken"}


def test_with_many_inputs_the_note_says_what_may_have_been_missed():
    s = approximate(lambda x: x @ np.arange(1, 11), [(0, 1)] * 10)
    assert s.report.converged and s.report.runs <= 26 + 16 + 20 + 8
    assert np.isin(s.x, [0, 1]).all(axis=1).sum() == 16
    assert "Not every extreme was run" in s.report.notes[0]


@pytest.mark.parametrize("relative", [False, True])
def test_the_estimate_agrees_with_the_error_bars_and_the_truth(tmp_path, relative):
    def f(x):
        return np.stack([2 + smooth(x), 1e3 / (1 + x[..., 0] + x[..., 1] ** 2)], axis=-1)

    approximate(f, tol=1e-3, relative=relative).save(tmp_path / "model.npz")
    s, x = nl.load(tmp_path / "model.npz"), nl.Box(SQUARE).sobol(4096, 1)
    assert s.report.converged and "Fresh runs measured an error of" in s.report.notes[0]
    np.testing.assert_allclose(s.report.absolute_error, rms(s.std(x)), rtol=0.1)
    np.testing.assert_allclose(s.report.relative_error, rms(s.std(x) / s(x)), rtol=0.1)
    ratio = s.report.absolute_error / rms(s(x) - f(x))
    assert (ratio > 1 / 3).all() and (ratio < 20).all()


def test_the_estimate_is_for_the_part_where_runs_succeed():
    s = approximate(lambda x: np.nan if x[0] > 0.6 else smooth(x), tol=1e-3)
    x = nl.Box(SQUARE).sobol(1024)
    assert s.report.converged
    assert rms(s.std(x[x[:, 0] < 0.6])) / 2 < s.report.absolute_error < rms(s.std(x)) / 3


def test_error_bars_that_a_check_rules_out_are_narrowed(monkeypatch):
    calibrated, x = ErrorBars.calibrated, np.linspace(0, 1, 40)
    monkeypatch.setattr(ErrorBars, "calibrated", lambda *a: 4 * calibrated(*a))
    s = approximate(lambda x: abs(x[0] - 0.3) ** 1.5, [(0, 1)], start=(x, abs(x - 0.3) ** 1.5))
    measured = float(s.report.notes[0].partition("an error of ")[2].partition(",")[0])
    assert s.report.converged and s.report.error < 1.9 * measured
    assert s.report.absolute_error == pytest.approx(rms(s.std(np.linspace(0, 1, 999))), rel=0.1)
