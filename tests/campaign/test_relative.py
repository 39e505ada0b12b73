"""Relative tolerances, and options by output, in campaigns."""

import numpy as np
import pytest

import noiseless as nl
from noiseless.model.measure import Measure
from noiseless.sampling.suggest import batch

LINE, SQUARE = [(0, 1)], [(0, 1), (0, 1)]


def approximate(f, domain=LINE, **options):
    return nl.approximate(f, domain, **{"tol": 1e-3, "effort": "low", **options})


def rate(x):
    """Six decades. Its detail lies among the small values, where only a relative error sees it."""
    return 10 ** (-6 * x[0]) * (1.5 + x[0] ** 2 * np.sin(9 * x[0] + 2 * x[-1]))


def true_error(s, f):
    x = np.random.default_rng(1).random((4000, len(s.inputs)))
    return np.sqrt(np.mean(np.log(s(x) / f(x.T).T) ** 2, axis=0))


def test_six_decades_meet_the_tolerance_in_the_true_relative_error():
    seen = []
    s = approximate(rate, SQUARE, relative=True, progress=seen.append)
    error = true_error(s, rate)
    assert s.report.converged
    assert error < 1e-3
    assert error / 3 < s.report.relative_error < 1e-3
    assert f"measured an error of {seen[-1].error:.1e}" in s.report.notes[0]
    assert seen[-1].error < 1e-3
    assert "The tolerance of 0.001 is on the relative error" in s.report.notes[0]
    assert "; relative error" in str(seen[-1])
    assert str(seen[-1].forecast).startswith("A relative error of 1.0e-03 is met")


def test_each_output_gets_the_transform_with_the_smaller_relative_error():
    def f(x):
        return np.array([1e-4 + x[0] ** 2, -rate(x)])

    s = approximate(f, relative=True, tol=1e-5)
    assert s.report.converged
    assert (true_error(s, f) < [1e-9, 1e-5]).all()


def test_a_check_measures_the_relative_error_of_a_model_that_is_not_a_logarithm():
    def f(x):
        return 1e-3 + np.exp(-12 * x[0]) * (2 + np.sin(8 * x[0]))

    s = approximate(f, tol=1e-4, transform="none", relative=True)
    assert s.report.converged and s.report.transform == "none"
    assert true_error(s, f) < 1e-4


@pytest.mark.parametrize("outputs", [1, 40])
def test_refinement_goes_where_the_relative_error_is(outputs):
    x = np.linspace(0, 1, 12)
    y = np.outer(1e-3 + x**4, np.linspace(1, 2, outputs))
    fitted, none = nl.fit(x, y, nl.kernels.Matern(1.5, 0.5)).fitted, np.empty((0, 1))
    plain, relative = (
        batch(Measure.of(fitted, LINE), 4, none, none, np.random.default_rng(0), relative)
        for relative in (False, True)
    )
    assert relative.max() < 0.4 < plain.max()


def test_changing_the_measure_reuses_the_runs_but_not_their_errors(tmp_path):
    calls = []

    def f(x):
        calls.append(x[0])
        return rate(x)

    options = {"journal": tmp_path / "journal", "tol": 1e-2}
    first = approximate(f, **options)
    spent = approximate(f, relative=True, max_runs=len(calls), **options)
    assert first.report.converged and not spent.report.converged
    second = approximate(f, relative=True, **options)
    assert second.report.converged and true_error(second, rate) < 1e-2
    np.testing.assert_array_equal(second.x[: len(first.x)], first.x)
    assert len(calls) == len(set(calls)) == len(second.x) >= len(first.x) + 20
    assert approximate(f, relative=True, **options).report.converged
    assert len(calls) == len(second.x)


@pytest.mark.parametrize("transform", ["auto", "log"])
@pytest.mark.parametrize(
    ("g", "words"),
    [
        (lambda t: t - 0.5, r"b is \S+ in run 1 and \S+ in run \d+, and a relative"),
        (lambda t: max(t - 0.5, 0), r"b is 0 in run \d+, and a relative"),
        (lambda t: np.sin(20 * t) + 1.5 - 9 * (t > 0.97), r"and -\S+ in run \d\d+, and a relat"),
    ],
)
def test_an_output_with_no_relative_error_ends_the_campaign_and_loses_no_run(g, words, transform):
    calls = []

    def f(x):
        calls.append(x[0])
        return {"a": 1 + x[0], "b": g(x[0])}

    with pytest.warns(nl.AccuracyWarning, match=words):
        s = approximate(f, relative=True, transform=transform)
    assert s.report.converged is False
    assert s.report.notes[0] == "Stopped because an output has no relative error."
    assert s.x[:, 0].tolist() == calls
    assert len(calls) < 60


def test_options_by_name_reach_the_fit():
    s = approximate(
        lambda x: {"a": np.exp(x[0]), "b": 1 + x[0]},
        max_runs=6,
        transform={"a": "none", "b": "log"},
        bounds={"b": (1, 2)},
    )
    assert s.report.transform.tolist() == ["none", "log"]
    assert s.fitted.settings.bounds == ((-np.inf, np.inf), (1, 2))


@pytest.mark.parametrize(("outputs", "runs"), [(["a"], 0), (None, 1)])
def test_a_mistaken_name_is_refused_as_soon_as_the_names_are_known(outputs, runs):
    calls = []
    with pytest.raises(nl.InputError, match="bounds: there is no output named 'b'; use one of a"):
        approximate(lambda x: calls.append(x) or {"a": 1}, outputs=outputs, bounds={"b": (0, 1)})
    assert len(calls) == runs


def test_a_run_beyond_a_bound_is_named_and_no_run_is_lost(tmp_path):
    values = iter([np.nan, 0.1, 0.2, 7.0, 0.3, 0.4, 0.5, 0.6, 0.7])
    with pytest.raises(nl.InputError, match=r"y is 7\.0 in row 4, .*error's `runs`") as caught:
        approximate(lambda x: next(values), bounds=(0, 1))
    assert len(approximate(sum, start=caught.value.runs, max_runs=1).y) == 9

    options = {"journal": tmp_path / "journal", "max_runs": 8}
    with pytest.raises(nl.InputError, match=r"Widen the bounds.* kept in .*journal"):
        approximate(lambda x: 2 * x[0], bounds=(0, 1), **options)
    assert approximate(pytest.fail, bounds=(0, 2), **options).report.runs == 8


def test_relative_is_a_flag():
    with pytest.raises(nl.InputError, match=r"relative must be True or False, not 0\.01"):
        approximate(pytest.fail, relative=0.01)


def test_a_start_table_with_no_header_is_a_guess_and_never_lends_an_input_as_output(tmp_path):
    (table := tmp_path / "runs.csv").write_text("0.1,0.25,0.35\n0.5,0.125,0.625\n0.7,0.9,1.6\n")
    with pytest.warns(nl.AccuracyWarning, match="a guess that its columns are x1, x2, and then"):
        s = approximate(sum, SQUARE, start=table, max_runs=1)
    np.testing.assert_allclose(s.y, s.x.sum(axis=1))
    assert len(s.y) == 4
    with pytest.raises(nl.InputError, match="no header and 3 columns; it needs x1, x2, x3, and"):
        approximate(sum, [(0, 2)] * 3, start=table)
