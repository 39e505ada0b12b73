"""Tables with a row for each run and time, curves that end early, and outputs that are no curve."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from designs import fresh, halton
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline

import noiseless as nl
from noiseless.data.fields import abscissa_of, fields_among
from noiseless.expansions.spline import Coordinate, Spline
from noiseless.learning import effort
from noiseless.learning import outputs as parts
from noiseless.learning.fields import snapshots
from noiseless.region.long_form import LongForm

TIMES = np.linspace(0, 3, 25)
RUNS, NEW = halton(20, 3), fresh(200, 3)


def oscillation(x, t):
    return np.exp(-x[:, :1] * t) * np.cos((1 + 2 * x[:, 1:2]) * t + x[:, 2:])


def rise(x, t):
    return (1 + x[:, :1]) * -np.expm1(-(0.5 + 2 * x[:, 1:2]) * t) + 0.3 * x[:, 2:] * t / (1 + t)


def rows(x, t):
    t = np.broadcast_to(t, (len(x), np.shape(t)[-1]))
    return np.column_stack([np.repeat(x, t.shape[1], axis=0), t.ravel()])


def rms(values):
    return np.sqrt(np.mean(values**2))


def assert_honest(s, points, true):
    low, high = s.interval(points)
    error = rms(s(points) - true)
    assert error / 3 < rms(np.atleast_1d(s.report.absolute_error)) < 30 * error
    assert np.mean((low <= true) & (true <= high)) > 0.8
    return error


def as_curves(x, y):
    """The fit, without the search for a plain model to compete with."""

    def flat(tasks, warm):
        return [SimpleNamespace(task=task, loss=np.inf, deviation=np.ones(1)) for task in tasks]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "choose", flat)
        patch.setattr(parts, "find_outlier", lambda assessed, *_: (assessed, []))
        return nl.fit(x, y, effort="low")


@pytest.fixture(scope="module")
def rising():
    return as_curves(rows(RUNS, TIMES), rise(RUNS, TIMES).ravel())


@pytest.mark.parametrize("curve", [oscillation, rise])
def test_a_row_for_each_time_is_as_good_as_a_row_for_each_run(curve):
    long = nl.fit(rows(RUNS, TIMES), curve(RUNS, TIMES).ravel(), effort="low")
    error = assert_honest(long, rows(NEW, TIMES), curve(NEW, TIMES).ravel())
    wide = nl.fit(RUNS, curve(RUNS, TIMES[2::5]), effort="low")
    assert error < 1.5 * rms(wide(NEW) - curve(NEW, TIMES[2::5]))
    assert not long.outside(rows(fresh(50, 3, margin=0.1), TIMES)).any()


def test_runs_are_held_out_whole(rising):
    assert "20 curves along x4" in str(rising.report)
    error = rms(rising(rows(NEW, TIMES)) - rise(NEW, TIMES).ravel())
    assert error / 5 < rms(rising.held_out - rising.y) < 5 * error
    assert rms(rising(rising.x) - rising.y) < error / 5


def test_it_can_be_asked_at_any_time(rising):
    t = np.random.default_rng(0).uniform(0, 3, (len(NEW), 1))
    points = rows(NEW, t)
    assert assert_honest(rising, points, rise(NEW, t).ravel()) < 3e-3
    steps = 1e-6j * np.eye(4)[:, None] + points
    true = np.transpose([rise(each[:, :3], each[:, 3:]).imag.ravel() / 1e-6 for each in steps])
    assert rms(rising.gradient(points) - true) < 0.03
    assert rising(points[:0]).shape == (0,)


def test_intervals_widen_past_the_last_time(rising):
    t = np.array([3, 3.3, 4, 6, 1e3])
    points, true = rows(NEW[:1], t), rise(NEW[:1], t)[0]
    low, high = rising.interval(points)
    assert (np.diff(high - low) > 0).all() and ((low < true) & (true < high)).all()
    assert np.abs(rising(points)).max() < 10


def test_a_kink_between_two_times_is_in_the_intervals():
    def kinked(x, t):
        return (1 + x[:, :1] * x[:, 1:2]) * np.abs(t - 1.43) + np.sin(x[:, 2:])

    s = as_curves(rows(RUNS, TIMES), kinked(RUNS, TIMES).ravel())
    t = np.linspace(1.3, 1.6, 13)
    low, high = s.interval(rows(NEW, t))
    assert np.mean((low <= kinked(NEW, t).ravel()) & (kinked(NEW, t).ravel() <= high)) > 0.8


def test_each_run_may_have_its_own_times():
    times = 3 * np.linspace(0, 1, 25) ** np.linspace(0.9, 1.4, 20)[:, None]
    order = np.random.default_rng(0).permutation(times.size)
    s = as_curves(rows(RUNS, times)[order, ::-1], rise(RUNS, times).ravel()[order])
    assert "curves along x1, interpolated" in str(s.report)
    assert assert_honest(s, rows(NEW, TIMES)[:, ::-1], rise(NEW, TIMES).ravel()) < 3e-3


def test_long_curves_may_end_early():
    kept = (np.linspace(2, 4, 20)[:, None] >= TIMES).ravel()
    s = as_curves(rows(RUNS, TIMES)[kept], rise(RUNS, TIMES).ravel()[kept])
    assert_honest(s, rows(NEW, TIMES), rise(NEW, TIMES).ravel())
    early = TIMES[TIMES < 1.8]
    assert rms(s(rows(NEW, early)) - rise(NEW, early).ravel()) < 3e-3


def test_a_category_may_be_among_the_other_inputs():
    metals = np.array(["tin", "zinc"], object)[np.arange(20) % 2]
    x = np.column_stack([RUNS[:, :2], metals == "tin"])
    cells = rows(np.column_stack([RUNS[:, :2], metals]), TIMES)
    s = as_curves(cells, rise(x, TIMES).ravel())
    assert "curves along x4" in str(s.report)
    assert s([0.5, 0.5, "tin", 1.01]) == pytest.approx(rise(np.array([[0.5, 0.5, 1]]), 1.01), 0.01)


@pytest.mark.parametrize("scattered", [False, True])
def test_every_finite_value_of_a_wide_table_is_used(scattered):
    x, t, rng = halton(60, 3), np.linspace(0, 3, 40), np.random.default_rng(0)
    whole, true = oscillation(x, t), oscillation(NEW, t)
    gaps = rng.random(whole.shape) < 0.06 if scattered else t > rng.uniform(2.4, 3.2, (60, 1))
    s = nl.fit(x, np.where(gaps, np.nan, whole), effort="low")
    assert s.report.runs == 60 and not s.report.left_out and len(s.report.accounts) == 1
    assert "Every finite value is used" in " ".join(s.report.notes)
    assert np.array_equal(np.isnan(s.held_out), gaps)
    error = assert_honest(s, NEW, true)
    assert rms((s(x) - whole)[~gaps]) < error / 3
    unbroken = nl.fit(x, whole, effort="low")
    assert rms((s(NEW) - true)[:, :30]) < 3 * rms((unbroken(NEW) - true)[:, :30])
    assert error < 4 * rms(unbroken(NEW) - true)
    spread = np.nanstd(s.y, axis=0)
    np.testing.assert_allclose(s.report.error * spread, s.report.absolute_error)


def test_a_wide_curve_that_blows_up_is_a_failed_run():
    y = oscillation(RUNS, np.linspace(0, 3, 40))
    y[4, -3:] = 1e3, 1e9, np.inf
    assert nl.fit(RUNS, y, effort="low").report.left_out == (5,)


def test_a_tail_that_one_or_two_runs_reach_is_fitted_apart():
    y = rise(RUNS, np.linspace(0, 3, 40))
    y[2:, -3:], y[1, -1] = np.nan, np.nan
    s = nl.fit(RUNS, y, effort="low")
    assert len(s.report.accounts[0].outputs) == 37
    assert s(RUNS[0]) == pytest.approx(y[0], abs=0.05)


def test_unrelated_outputs_are_each_fitted_alone():
    x, rng = halton(12), np.random.default_rng(0)
    y = (x @ rng.normal(size=(2, 34)) + x[:, :1] ** 2) * 10.0 ** rng.integers(-6, 6, 34)
    s = nl.fit(x, y, effort="low")
    assert len(s.report.accounts) == 34 and "modes" not in str(s.report)
    assert s.abscissa is None


def test_fields_are_told_from_the_outputs_around_them():
    curve, noise = rise(RUNS, np.linspace(0.1, 3, 40)), np.random.default_rng(0).random((20, 120))
    points, words = (
        [f"v_{k}" for k in range(120)],
        [f"{a}{b}" for a in "abcd" for b in "pqrstuvwxy"],
    )

    def found(names, *blocks):
        return list(fields_among(names, np.hstack(blocks), lambda k: None))

    assert found(["mass", *points[:40], "cost"], noise[:, :1], curve, noise[:, :1]) == [
        slice(1, 41)
    ]
    assert found(words, curve) == found(points[:40], noise[:, :40]) == []
    assert found(points[:40], curve * 100.0 ** (np.arange(40) % 2)) == []
    assert found(points, noise) == [slice(0, 120)]  # as the nodes of a mesh, in any order


@pytest.mark.parametrize(
    ("template", "name"),
    [("v_{:g}", ""), ("t={:g}", "t"), ("CO2 at x = {:.3e} (m)", "x"), ("probe7_{:g}s", "")],
)
def test_names_may_carry_the_abscissa(template, name):
    t = np.array([-0.5, 0, 0.25, 0.5, 1, 1.5])
    found = abscissa_of([template.format(each) for each in t], rise(RUNS, 2 + t))
    assert found.name == name and found.values.tolist() == t.tolist()


def test_a_hyphen_is_no_minus_and_labels_are_no_abscissa():
    y = rise(RUNS, TIMES[5:9])
    assert abscissa_of(["v-1", "v-2", "v-4", "v-8"], y).values.tolist() == [1, 2, 4, 8]
    assert abscissa_of(["n17", "n5", "n9", "n2"], y).values.tolist() == [1, 2, 3, 4]


def test_grids_and_scattered_runs_are_not_curves():
    levels = np.linspace(0, 1, 9)
    grid = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(-1, 3)
    cross = 0.5 + (np.linspace(-0.5, 0.5, 30)[:, None, None] * np.eye(3)).reshape(-1, 3)
    for x in (grid, cross, halton(200, 3), rows(RUNS, TIMES[:4]), rows(RUNS[:3], TIMES)):
        assert LongForm.of(x) is None


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 3), st.integers(5, 20), st.booleans(), st.integers(0, 99))
def test_the_swept_input_is_found_in_any_order(along, runs, shared, seed):
    rng = np.random.default_rng(seed)
    x = rows(RUNS[:runs], TIMES if shared else rng.random((runs, 9)))
    x = rng.permutation(np.insert(x[:, :3], along, x[:, 3], axis=1))
    form = LongForm.of(x)
    assert (form.along, len(form.first)) == (along, runs)
    others = np.delete(x, along, axis=1)
    assert np.array_equal(others, others[form.first][form.run])


@pytest.mark.parametrize("degree", [1, 3, 5, 9])
def test_a_spline_agrees_with_scipy(degree):
    t, asked = np.geomspace(1, 50, 14), np.linspace(0.8, 60, 200)
    values = np.column_stack([np.sin(np.log(t)), 1 / t])
    spline = Spline.through(t, values, degree, Coordinate(0.0, 1.0, log=True))
    reference = make_interp_spline(np.log(t), values, degree)
    np.testing.assert_allclose(spline.values(asked), reference(np.log(asked)), atol=1e-11)
    slopes = reference(np.log(asked), 1) / asked[:, None]
    np.testing.assert_allclose(spline.slopes(asked), slopes, atol=1e-10)


def test_a_field_tells_where_its_curves_end():
    t, x, new = (
        np.linspace(0, 1, 40),
        nl.Box([(0, 1)] * 2).sobol(40),
        np.array([[0.1, 0.5], [0.9, 0.5]]),
    )
    curves = np.where(t < 0.7 + 0.4 * x[:, :1], np.exp(-t * (1 + x[:, 1:])) + x[:, :1], np.nan)
    s = nl.fit(x, curves, effort="low")
    early, late = s.failure_chance(new, 35)
    assert early > 0.9 and late < 0.1
    assert not s.failure_chance(new, 10).any() and not s.failure_chance(new).any()


def test_stray_gaps_in_a_field_keep_no_answer_away():
    def rise(x):
        return (1 + x[:, :1]) * (1 - np.exp(-(1 + x[:, 1:]) * np.linspace(0, 2, 41))) + 0.1

    curves = rise(x := nl.Box([(0, 1)] * 2).sobol(40))
    curves[np.random.default_rng(1).random(curves.shape) < 0.03] = np.nan
    post = nl.fit(x, curves, effort="low").calibrate(rise(np.array([[0.9, 0.5]]))[0], 0.01)
    assert post.x == pytest.approx([0.9, 0.5], abs=1e-3)


def test_outputs_of_a_long_table_may_each_be_thinned_to_other_rows(monkeypatch):
    smaller = replace(effort._EFFORTS["normal"], searched=60, solved=100, rounds=2)
    monkeypatch.setitem(effort._EFFORTS, "normal", smaller)
    monkeypatch.setattr(snapshots, "_MOST_SNAPSHOTS", {"normal": 1})
    x, t = np.random.default_rng(0).random((12, 2)), np.linspace(0, 1, 12)
    a, b, t = (rows := np.column_stack([x.repeat(12, 0), np.tile(t, 12)])).T
    front = np.tanh(12 * (t - 0.2 - 0.5 * a))
    y = np.column_stack([front * (1 + b), front * np.cos(5 * b) + a])
    assert np.array_equal(nl.fit(rows, y)(rows + 0.01)[:, 1], nl.fit(rows, y[:, 1])(rows + 0.01))
