"""Tables that once gave a crash, a wrong model or a misleading word, and their near relations."""

import numpy as np
import pandas as pd
import pytest
from designs import fresh, halton

import noiseless as nl
from noiseless.data.region import Region
from noiseless.data.runs import Runs
from noiseless.data.screening import screen
from noiseless.data.settings import Settings


def error(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2)) / np.std(truth)


def notes(s):
    return " ".join([*s.report.notes, *(note for each in s.report.accounts for note in each.notes)])


def smooth(x):
    return np.sin(3 * x[:, 0]) * np.exp(x[:, 1])


def test_a_cheap_model_of_one_input_helps():
    x, many, new = (np.linspace(0, 1, n) for n in (15, 40, 301))
    s = nl.fit(x, x * np.sin(12 * x**2), cheap=(many, np.sin(12 * many**2)))
    assert error(s(new), new * np.sin(12 * new**2)) < 1e-3
    assert "check it" not in notes(s)


def test_a_wrong_run_is_named_where_only_the_cheap_model_shows_it():
    x, many = np.linspace(0, 1, 20), np.linspace(0, 1, 80)
    y = 2 * np.sin(30 * x**2) + x
    y[13] += 0.05
    s = nl.fit(x, y, cheap=(many, np.sin(30 * many**2)), effort="low")
    assert "Row 14" in notes(s)


def test_an_output_that_inherited_a_column_s_name_gets_the_right_cure():
    frame = pd.DataFrame(halton(12), columns=["a", "b"])
    y = np.sin(frame["a"])
    with pytest.raises(nl.InputError, match=r"y\.rename") as refusal:
        nl.fit(frame, y)
    assert "drop it from x" not in str(refusal.value)
    for s in (
        nl.fit(frame, y.rename("z"), effort="low"),
        nl.fit(frame, y, outputs=["z"], effort="low"),
    ):
        assert (s.inputs, s.outputs) == (("a", "b"), ("z",))
    with pytest.raises(nl.InputError, match="drop it from x"):
        nl.fit(frame, frame["a"], outputs=["z"])


def smooth_slopes(x):
    return np.column_stack([3 * np.cos(3 * x[:, 0]) * np.exp(x[:, 1]), smooth(x)])


def with_failed_adjoint(code, n=12):
    x = halton(n)
    slopes = smooth_slopes(x)
    slopes[4] = code
    return x, smooth(x), slopes


def as_array(code):
    x, y, slopes = with_failed_adjoint(code)
    return nl.fit(x, y, gradients=slopes, failed=-999, effort="low")


def as_named_columns(code):
    x, y, slopes = with_failed_adjoint(code)
    table = {"CL": y, "dCL/dalpha": slopes[:, 0], "dCL/dmach": slopes[:, 1]}
    return nl.fit(x, table, inputs=["alpha", "mach"], failed=-999, effort="low")


def as_added_runs(code):
    x, y, slopes = with_failed_adjoint(code)
    s = nl.fit(x[:4], y[:4], gradients=slopes[:4], failed=-999, effort="low")
    return s.add(x[4:], y[4:], gradients=slopes[4:])


def as_cheap_runs(code):
    x = fresh(6)
    return nl.fit(x, 2 * smooth(x), cheap=with_failed_adjoint(code), failed=-999, effort="low")


def as_campaign(code):
    def simulate(point):
        x = point[None]
        return smooth(x)[0], smooth_slopes(x)[0] if point[0] < 0.8 else np.full(2, code)

    return nl.approximate(simulate, [(0, 1)] * 2, max_runs=10, gradients=True, failed=-999)


@pytest.mark.filterwarnings("ignore::noiseless.AccuracyWarning")
@pytest.mark.parametrize(
    "fitted", [as_array, as_named_columns, as_added_runs, as_cheap_runs, as_campaign]
)
def test_a_failure_code_among_gradients_is_as_good_as_nan(fitted):
    coded, blank = fitted(-999.0), fitted(np.nan)
    assert np.array_equal(coded(fresh(50)), blank(fresh(50)))
    assert "a declared failure code" in notes(coded)


def test_a_failure_code_among_gradients_is_noticed_undeclared():
    x, y, slopes = with_failed_adjoint(1e30)
    with pytest.warns(nl.AccuracyWarning, match="2 derivatives in row 5: 1e\\+30"):
        s = nl.fit(x, y, gradients=slopes, effort="low")
    assert error(s(fresh()), smooth(fresh())) < 1e-3
    with pytest.warns(nl.AccuracyWarning) as caught:
        nl.fit(x, y, gradients=with_failed_adjoint(-999)[2], effort="low")
    assert "dy/dx1 is -999 in row 5" in str(caught[0].message)


def notes_of_screening(x, y):
    return " ".join(screen(Runs.of(x, y), Settings()).notes)


def test_a_near_twin_that_disagrees_is_named():
    x = np.vstack([halton(30), halton(30)[7] + [1e-9, 0]])
    y = smooth(x) + 1e-6 * (np.arange(31) == 30)
    s = nl.fit(x, y, effort="low")
    assert "Rows 8 and 31" in notes(s) and not s.report.left_out
    scaled = notes_of_screening(x * [1e6, 1e-3], np.column_stack([x[:, 1], 1e9 * y]))
    assert "Rows 8 and 31" in scaled and "y2 differs" in scaled


@pytest.mark.parametrize("dim", [1, 2, 8])
def test_close_runs_that_agree_are_not_named(dim):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.random((30 * dim, dim))
        stencil = x[0] + 10 ** rng.uniform(-14, -4) * np.eye(dim)
        converging = x[1] + 0.3 ** np.arange(1, 25)[:, None] * rng.normal(size=(24, dim))
        x = np.vstack([x, stencil, converging])
        s = x @ rng.normal(size=dim) / np.sqrt(dim)
        y = np.column_stack([np.sin(25 * s), np.exp(12 * s), np.abs(s - s[1]), 1e6 + s])
        assert not notes_of_screening(x, y)


LAWS = {
    "normal": lambda rng, n: rng.normal(size=(n, 8)),
    "correlated": lambda rng, n: 0.6 * rng.normal(size=(n, 8)) + 0.8 * rng.normal(size=(n, 1)),
    "exponential": lambda rng, n: rng.exponential(size=(n, 8)),
}


@pytest.mark.parametrize("law", LAWS)
def test_new_draws_like_the_runs_are_seldom_outside(law):
    rng = np.random.default_rng(0)
    x, new = LAWS[law](rng, 600), LAWS[law](rng, 4000)
    beyond = ((new < x.min(axis=0)) | (new > x.max(axis=0))).any(axis=1)
    assert beyond.mean() <= Region(x).outside(new).mean() < beyond.mean() + 0.025


def test_what_correlated_runs_never_reach_is_outside():
    region = Region(LAWS["correlated"](np.random.default_rng(0), 600))
    assert region.outside(np.array([[2, -2] + [0.0] * 6, [2.0] * 8])).tolist() == [True, False]


@pytest.mark.parametrize("clustered", [0, 400])
@pytest.mark.parametrize(
    "is_avoided",
    [lambda x: x[:, 0] + x[:, 1] > 1.2, lambda x: np.hypot(x[:, 0] - 0.5, x[:, 1] - 0.5) < 0.3],
    ids=["corner", "hole"],
)
def test_real_corners_and_holes_are_outside(is_avoided, clustered):
    rng = np.random.default_rng(1)
    x, new = rng.random((600, 8)), fresh(2000, 8, 0.02)
    x = np.vstack([x[~is_avoided(x)], 0.1 + 0.02 * rng.random((clustered, 8))])
    flagged = Region(x).outside(new)
    assert flagged[is_avoided(new)].mean() > 0.8 and flagged[~is_avoided(new)].mean() < 0.02
