import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

import noiseless as nl

MANY, FEW = qmc.Halton(2, seed=0).random(90), qmc.Halton(2, seed=1).random(12)
NEW = np.random.default_rng(1).random((500, 2))


def coarse(x):
    return np.sin(7 * x[:, 0] + 2 * x[:, 1] ** 2)


def fine(x):
    return 1.4 * coarse(x) + 0.5 * np.exp(x[:, 0] * x[:, 1])


def error(s, function, x=NEW):
    return np.sqrt(np.mean((s(x) - function(x)) ** 2)) / np.std(function(x))


def words(s):
    return " ".join(str(s.report).split())


def assert_honest(s, function):
    low, high = s.interval(NEW)
    assert np.mean((low <= function(NEW)) & (function(NEW) <= high)) > 0.8
    assert np.median(s.report.error) > error(s, function) / 3


@pytest.fixture(scope="module")
def cheap():
    return nl.fit(MANY, coarse(MANY), effort="low")


@pytest.mark.parametrize("x", [FEW, MANY[:12]], ids=["apart", "nested"])
@pytest.mark.parametrize("dear", [fine, lambda x: coarse(x) ** 2 + x[:, 1]], ids=["line", "curve"])
def test_a_cheap_model_buys_accuracy(cheap, x, dear):
    s = nl.fit(x, dear(x), cheap=cheap)
    assert error(s, dear) < error(nl.fit(x, dear(x)), dear) / 10
    assert "takes the error at held-out runs" in words(s)
    assert_honest(s, dear)


def test_the_error_includes_that_of_the_cheap_surrogate():
    """At nested runs the relation is exact, so all of the error is the cheap surrogate's."""
    s = nl.fit(MANY[:8], 3 * coarse(MANY[:8]), cheap=(MANY[:25], coarse(MANY[:25])))
    assert s.report.held_out_error < 1e-6 < error(s, lambda x: 3 * coarse(x))
    assert_honest(s, lambda x: 3 * coarse(x))


def test_a_useless_cheap_model_changes_nothing(cheap):
    y = np.exp(FEW[:, 0] - FEW[:, 1] ** 2)
    s = nl.fit(FEW, y, cheap=cheap)
    assert np.array_equal(s(NEW), nl.fit(FEW, y)(NEW))
    assert "cheap model is not used" in words(s)


def test_cheap_models_chain_and_outlive_a_file(cheap, tmp_path):
    def finest(x):
        return 0.9 * fine(x) + x[:, 1]

    s = nl.fit(FEW[:6], finest(FEW[:6]), cheap=nl.fit(MANY[:20], fine(MANY[:20]), cheap=cheap))
    assert error(s, finest) < 0.01
    s.save(tmp_path / "s.npz")
    again = nl.load(tmp_path / "s.npz")
    assert np.array_equal(again(NEW), s(NEW))
    assert error(again.add(FEW[6:8], finest(FEW[6:8])), finest) < 0.01


def test_columns_are_matched_by_name_and_an_input_may_be_missing():
    x = pd.DataFrame(
        {"mesh": qmc.Halton(1, seed=3).random(12)[:, 0], "a": FEW[:, 0], "b": FEW[:, 1]}
    )
    y = pd.DataFrame({"mass": x.a + x.b, "lift": coarse(FEW) + x.mesh})
    s = nl.fit(
        x, y, cheap=({"B": MANY[:, 1], "a": MANY[:, 0]}, {"lift": coarse(MANY)}), effort="low"
    )
    assert (
        np.abs(s({"mesh": 0.5, "a": NEW[:, 0], "b": NEW[:, 1]})[:, 1] - coarse(NEW) - 0.5).mean()
        < 0.01
    )
    assert "no such output" in words(s)


def curves(x, dear):
    t = np.linspace(0, 1, 40)
    return np.sin(7 * x[:, :1] + 3 * t * x[:, 1:]) * (1 + 0.2 * dear) + dear * t * x[:, 1:] ** 2


def test_a_field_is_a_multiple_of_the_cheap_one_plus_a_difference():
    s = nl.fit(FEW, curves(FEW, 1), cheap=(MANY, curves(MANY, 0)), effort="low")
    alone = nl.fit(FEW, curves(FEW, 1), effort="low")
    assert error(s, lambda x: curves(x, 1)) < error(alone, lambda x: curves(x, 1)) / 5
    assert_honest(s, lambda x: curves(x, 1))


def test_curves_with_a_row_for_each_time_take_a_cheap_model_too():
    def rows(x, dear):
        t = np.linspace(0, 1, 40)[::5]
        return np.c_[np.repeat(x, 8, axis=0), np.tile(t, len(x))], curves(x, dear)[:, ::5].ravel()

    s = nl.fit(*rows(FEW[:9], 1), cheap=rows(MANY[:50], 0), effort="low")
    alone, (x, y) = nl.fit(*rows(FEW[:9], 1), effort="low"), rows(NEW[:100], 1)
    assert np.std(s(x) - y) < np.std(alone(x) - y) / 3
    assert np.std(s(x) - y) < 3 * s.report.absolute_error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cheap": MANY}, r"cheap: give .* as \(x, y\)"),
        ({"cheap": (MANY, coarse(FEW))}, "cheap: x has 90 rows but y has 12"),
        ({"cheap": (MANY[:, 0], coarse(MANY))}, "cheap: its inputs are .*same columns"),
        ({"cheap": ({"z": MANY[:, 0]}, coarse(MANY)), "inputs": ["a", "b"]}, "cheap: .* input z"),
        ({"cheap": (MANY, coarse(MANY)), "kernel": nl.kernels.Gaussian()}, "cheap: .*kernel out"),
    ],
)
def test_bad_cheap_runs_are_refused(arguments, message):
    with pytest.raises(nl.InputError, match=message):
        nl.fit(FEW, fine(FEW), **arguments)
