"""Running a Python function to a tolerance, judged against the function itself."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import noiseless as nl

LINE, SQUARE = [(0, 1)], [(0, 1), (0, 1)]


def true_error(surrogate, f, x):
    y = np.array([f(point) for point in x])
    return np.sqrt(np.mean((surrogate(x) - y) ** 2, axis=0)) / y.std(axis=0)


def wave(x):
    return np.sin(4 * x[0]) + x[-1] ** 2


@pytest.mark.parametrize(
    ("domain", "tol"),
    [
        (nl.Box(LINE), 1e-11),
        (nl.Box({"a": (0.01, 1), "b": (0, 1)}, ["a"], lambda x: x[0] + x[1] < 1.5), 1e-4),
        (nl.Normal(0, 0.3), 1e-5),
        (nl.Sphere(), 1e-2),
    ],
)
def test_convergence_means_that_the_true_error_is_within_the_tolerance(domain, tol):
    s = nl.approximate(wave, domain, tol, effort="low")
    assert s.report.converged is True
    assert true_error(s, wave, domain.sample(2000, 1)) < tol
    assert s.report.error < tol
    assert s.report.runs < 120
    assert domain.contains(s.x).all()
    assert s.inputs == domain.names


def test_every_output_must_converge_and_the_verdict_is_saved(tmp_path):
    def f(x):
        return [x[0], 1e9 * np.cos(9 * x[0]), 7.0]

    nl.approximate(f, LINE, 1e-7, effort="low").save(tmp_path / "model.npz")
    s = nl.load(tmp_path / "model.npz")
    x = np.linspace(0, 1, 301)
    assert s.report.converged
    assert s.report.error.shape == (3,)
    np.testing.assert_allclose(s(x)[:, 1], 1e9 * np.cos(9 * x), rtol=0, atol=1e3)


@pytest.mark.parametrize(
    "f", [lambda x: np.round(wave(x), 5), lambda x: wave(x) + 4e-6 * np.sin(1e9 * x[0])]
)
def test_it_stops_at_the_simulators_floor(f):
    s = nl.approximate(f, LINE, 1e-12, effort="low")
    assert s.report.converged is False
    assert s.report.runs < 100
    assert "error floor" in s.report.notes[0]
    assert "out of reach" in s.report.notes[1]
    assert 0.3 < s.report.error / true_error(s, f, nl.Box(LINE).sample(1000)) < 3


def test_a_floor_is_found_through_erratic_estimates():
    def f(x):
        return 1 / (1 + 25 * x[0] ** 2) + 4e-7 * np.sin(1e9 * x[0])

    assert "error floor" in nl.approximate(f, [(-1, 1)], 1e-13, 200, effort="low").report.notes[0]


def test_a_kink_is_not_taken_for_a_floor_and_the_budget_is_kept():
    calls = []

    def f(x):
        calls.append(x)
        return abs(x[0] - 0.3) + abs(x[0] - x[1])

    s = nl.approximate(f, SQUARE, 1e-9, max_runs=55, effort="low")
    assert len(calls) == s.report.runs == 55
    assert s.report.converged is False
    assert "budget" in s.report.notes[0]


def test_a_jump_between_two_close_runs_is_not_overlooked():
    x = np.r_[np.linspace(0, 0.2999, 20), np.linspace(0.3001, 1, 20)]
    s = nl.approximate(lambda x: x[0] > 0.3, LINE, 1e-3, 24, start=(x, x > 0.3), effort="low")
    assert s.report.converged is False


def test_the_saved_model_remembers_where_runs_failed(tmp_path):
    def f(x):
        return np.nan if x[0] > 0.6 else wave(x)

    journal = tmp_path / "f.journal"
    nl.approximate(f, SQUARE, max_runs=30, effort="low", journal=journal).save(tmp_path / "f.npz")
    s, runs = nl.load(tmp_path / "f.npz"), nl.read_journal(journal)
    failed = runs[runs.failure != ""][["x1", "x2"]].to_numpy()
    assert len(s.report.left_out) == len(failed) == 30 - s.report.runs > 0
    np.testing.assert_array_equal(s.x[np.array(s.report.left_out) - 1], failed)
    batch = s.suggest(6)
    assert (batch[:, 0] < 0.8).all()
    assert len(s.add([0.1, 0.1], wave([0.1, 0.1])).report.left_out) == len(failed)


def test_failures_are_recorded_and_steered_around(tmp_path):
    def f(x):
        if x[0] > 0.8:
            raise ZeroDivisionError("diverged")
        return np.nan if x[0] > 0.6 else wave(x)

    s = nl.approximate(f, SQUARE, 1e-5, effort="low", journal=tmp_path / "journal")
    runs = nl.read_journal(tmp_path / "journal")
    assert s.report.converged
    assert true_error(s, f, nl.Box([(0, 0.55), (0, 1)]).sample(1000)) < 1e-5
    assert ((runs.failure != "") == (runs.x1 > 0.6)).all()
    assert (runs.failure != "").iloc[20:].mean() < 0.25  # blind sampling would fail in 0.4
    assert runs.log[runs.x1 > 0.8].str.contains("ZeroDivisionError: diverged").all()


@pytest.mark.parametrize(
    ("f", "reason"),
    [
        (lambda x: 1 / 0, "ZeroDivisionError"),
        (lambda x: np.inf, "not finite"),
        (lambda x: None, "number or a vector"),
        (lambda x: "high", "real numbers"),
    ],
)
def test_a_function_that_always_fails_is_given_up_early(f, reason):
    with pytest.raises(nl.InputError, match=f"every one of its 10 runs.*{reason}"):
        nl.approximate(f, SQUARE, 1e-3)


def test_a_function_that_starts_to_fail_leaves_a_surrogate():
    calls = iter(range(1000))
    s = nl.approximate(lambda x: wave(x) if next(calls) < 9 else np.nan, LINE, 1e-12, effort="low")
    assert (s.report.runs, s.report.converged) == (9, False)
    assert next(calls) < 40


def test_other_runs_go_on_while_one_is_slow():
    calls, released = iter(range(1000)), threading.Event()

    def f(x):
        if (call := next(calls)) == 0:
            assert released.wait(120)
        elif call == 20:  # several fits later
            released.set()
        return wave(x)

    with ThreadPoolExecutor(3) as executor:
        s = nl.approximate(f, LINE, 1e-9, executor=executor, effort="low")
        assert executor.submit(abs, -1).result() == 1  # it was left open
    assert s.report.converged
    assert s.report.runs == next(calls)


def test_a_cloud_is_used_up_without_repeats():
    points = np.linspace(0, 1, 13)
    s = nl.approximate(wave, nl.Cloud(points), 1e-14, effort="low")
    assert sorted(s.x[:, 0]) == points.tolist()
    assert "no point left" in s.report.notes[0]


def test_progress_hears_of_every_run_and_the_seed_fixes_the_points():
    heard = []
    s = nl.approximate(wave, LINE, 1e-14, 20, effort="low", progress=heard.append)
    assert [run.number for status in heard for run in status.ended] == list(range(1, 21))
    assert heard[-1].succeeded == 20
    assert heard[-1].error == heard[-1].forecast.errors[-1]
    assert np.array_equal(s.x, nl.approximate(wave, LINE, 1e-14, 20, effort="low").x)


@pytest.mark.parametrize(
    "bad",
    [
        {"tol": 0},
        {"tol": np.nan},
        {"max_runs": 0},
        {"workers": 0},
        {"executor": 4},
        {"effort": "most"},
        {"seed": -1},
        {"journal": 3},
        {"start": 3},
        {"progress": "yes"},
        {"f": 3},
    ],
)
def test_bad_arguments_are_refused_before_any_run(bad):
    calls = []
    with pytest.raises(nl.InputError, match=f"^{next(iter(bad))}"):
        nl.approximate(**{"f": calls.append, "domain": LINE, **bad})
    assert not calls
