"""Campaigns for a failure probability, against closed forms."""

import json
import threading

import numpy as np
import pytest
from scipy import stats

import noiseless as nl

N = stats.norm()
LINE, PLANE = nl.Normal(), nl.Normal({"a": (0, 1), "b": (0, 1)})


def assert_found(risk, truth, tol=0.05):
    assert risk.converged
    assert risk.low <= truth <= risk.high
    assert risk.value == pytest.approx(truth, rel=tol)


def test_a_rare_failure_in_two_regions():
    calls = []

    def g(x):
        calls.append(tuple(x))
        return np.arcsinh(30 - x[0] ** 2)

    risk = nl.failure_probability(g, LINE, effort="low")
    assert_found(risk, 2 * N.sf(30**0.5))
    assert risk.runs == len(set(calls)) == len(calls) == len(risk.surrogate.y) < 40
    assert f"Stopped after {risk.runs} runs, because" in str(risk)
    assert risk.surrogate.report.converged
    assert risk.surrogate.answer == json.loads(json.dumps(risk.to_dict()))


def test_the_check_finds_a_mode_that_the_first_runs_missed():
    """They lie on one plane, which the model then fits exactly."""
    seen = []
    risk = nl.failure_probability(
        lambda x: min(1 - x[0] / 5, 2 * (4 + x[1])),
        PLANE,
        tol=0.2,
        effort="low",
        progress=lambda status: seen.append(status.outlook),
    )
    assert any("Probability 2.8" in each and "e-07" in each for each in seen)
    assert_found(risk, 1 - N.cdf(5) * N.cdf(4), 0.2)


def test_a_named_output_above_a_threshold_with_a_category():
    def stress(x):
        load, steel = x
        return {"mass": 2.0, "stress": load * {"mild": 1.0, "hard": 0.9}[steel]}

    load = stats.lognorm(0.1, scale=200)
    domain = {"load": load, "steel": nl.Category(["mild", "hard"])}
    risk = nl.failure_probability(stress, domain, output="stress", above=280, effort="low")
    assert_found(risk, np.mean(load.sf([280, 280 / 0.9])))
    assert risk.surrogate({"load": 100, "steel": "hard"})[1] == pytest.approx(90, rel=0.1)


@pytest.mark.parametrize(("sign", "word"), [(1, "never"), (-1, "always")])
def test_an_outcome_that_is_certain_ends_in_a_plain_statement(sign, word):
    risk = nl.failure_probability(lambda x: sign * (1 + x @ x), PLANE, effort="low")
    assert (risk.converged, risk.value) == (True, sign < 0)
    assert risk.high - risk.low <= 1e-9
    assert f"y <= 0 {word} occurs" in str(risk)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_margin_does_not_matter(unit):
    assert_found(nl.failure_probability(lambda x: unit * (2 - x[0]), LINE, effort="low"), N.sf(2))


def test_runs_are_not_spent_on_a_tolerance_that_the_sampling_cannot_meet():
    with pytest.warns(nl.AccuracyWarning, match="sampling's error is the larger part"):
        risk = nl.failure_probability(lambda x: 2 - x[0], LINE, tol=1e-7, effort="low")
    assert risk.low <= N.sf(2) <= risk.high and risk.runs < 20


def test_a_flat_response_is_searched_and_never_confirmed():
    with pytest.warns(nl.AccuracyWarning, match="budget of runs is spent"):
        risk = nl.failure_probability(lambda x: 1.0, PLANE, max_runs=30)
    assert (risk.runs, risk.converged, risk.value) == (30, False, 0)
    assert "the same in every run" in risk.notes[0]


def test_runs_that_crash_are_avoided_and_pointed_out():
    def g(x):
        if x[1] > 2.5:
            raise RuntimeError("diverged")
        return np.tanh(1 - x[0] / 3)

    risk = nl.failure_probability(g, PLANE, workers=3, effort="low")
    assert_found(risk, N.sf(3))
    assert "The simulator gave no result in" in risk.notes[-1]
    assert np.isnan(risk.surrogate.y).sum() < risk.runs / 3


def test_a_list_of_cases_is_counted_without_running_them_all():
    cases = nl.Cloud(PLANE.sample(500), exact=True)
    risk = nl.failure_probability(lambda x: 2 - x[0] - x[1] / 2, cases, effort="low")
    assert risk.value == pytest.approx(np.mean(cases.points @ [1, 0.5] >= 2))
    assert risk.converged and risk.runs < 30


def test_a_journal_resumes_and_serves_another_threshold(tmp_path):
    calls, options = [], {"journal": tmp_path / "risk.journal", "effort": "low"}

    def g(x):
        if len(calls) == 9 and not (tmp_path / "stopped").exists():
            (tmp_path / "stopped").touch()
            raise KeyboardInterrupt
        calls.append(x[0])
        return np.sinh(1 - x[0] / 3)

    with pytest.raises(KeyboardInterrupt):
        nl.failure_probability(g, LINE, **options)
    first = nl.failure_probability(g, LINE, **options)
    assert_found(first, N.sf(3))
    assert nl.failure_probability(g, LINE, **options).value == first.value
    assert len(calls) == len(set(calls)) == first.runs
    assert_found(nl.failure_probability(g, LINE, below=np.sinh(-1 / 3), **options), N.sf(4))
    assert len(calls) < 2 * first.runs


def test_runs_go_to_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, n_workers=2, dashboard_address=None) as client:
        here = threading.get_ident()
        risk = nl.failure_probability(
            lambda x: 3 - x[0] if threading.get_ident() != here else np.nan,
            LINE,
            executor=client,
            workers=2,
            effort="low",
        )
    assert_found(risk, N.sf(3))


def with_goal(bench, goal, **keys):
    study = bench.write("if run > 10:\n    hold()", **{"tol": 0.05, "max_runs": 40, **keys})
    study.write_text(f"{study.read_text()}[goal]\n{goal}\n")
    return study


def test_a_killed_study_resumes_with_nothing_lost(bench):
    study = with_goal(bench, 'probability = "y"\nabove = 2.7', workers=1)
    (bench.folder / "hold").touch()
    driver = bench.in_background(lambda: nl.run_study(study))
    bench.until(lambda: len(bench.noted("start")) == 11)
    driver.kill()
    driver.join()
    bench.until(lambda: not bench.survivors())
    (bench.folder / "hold").unlink()
    risk = nl.run_study(study)
    assert_found(risk, 1 - np.log(2.7))
    assert sorted(run for run, _ in bench.noted("start")) == sorted([11, *range(1, risk.runs + 1)])
    assert nl.load(study.with_suffix(".npz")).answer["value"] == risk.value


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ('probability = "y"', "goal takes one threshold"),
        ('probability = "z"\nabove = 1', "goal.probability must name one of y"),
        ('probability = "y"\nabove = "high"', "goal.above must be a finite number"),
    ],
)
def test_a_mistaken_goal_is_refused_before_any_run(bench, goal, message):
    with pytest.raises(nl.InputError, match=message):
        nl.run_study(with_goal(bench, goal))
    assert not bench.noted("start")


@pytest.mark.parametrize(
    ("options", "message", "most"),
    [
        ({"tol": 5}, "tol must be .* less than 1", 0),
        ({"above": 1, "below": 2}, "give one threshold", 0),
        ({}, "output must name one of y1, y2", 1),
        ({"output": "stress"}, "output must name one of y1, y2", 1),
    ],
)
def test_a_mistaken_argument_is_refused_at_once(options, message, most):
    calls = []
    with pytest.raises(nl.InputError, match=message):
        nl.failure_probability(lambda x: calls.append(x) or x, PLANE, **options)
    assert len(calls) <= most
