"""Campaigns for the best design: what they find, and what they say when there is none."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import noiseless as nl
from noiseless.campaign.study.study import read_study

EXAMPLE = Path(__file__).parents[2] / "examples" / "amplifier"
SQUARE = [(-1, 1), (-1, 1)]


def bowl(x):
    return 1 + (x[0] - 0.3) ** 2 + np.exp(x[1]) - x[1]


def minimize(f, domain=SQUARE, max_runs=60, **options):
    return nl.minimize(f, domain, max_runs, effort="low", **options)


def test_the_optimum_is_a_run_within_its_limits_and_the_model_keeps_it(tmp_path):
    made = {}

    def f(x):
        made[tuple(x)] = x[0] + x[1], x @ x - 0.5
        return made[tuple(x)]

    best = minimize(f, constraints=1)
    assert best.converged and best.runs == len(made) < 30
    assert best.value == pytest.approx(-1, abs=1e-6)
    assert made[tuple(best.x)] == tuple(best.y) and best.y[1] <= 0
    best.surrogate.save(tmp_path / "model.npz")
    loaded = nl.load(tmp_path / "model.npz")
    assert loaded.answer == json.loads(json.dumps(best.to_dict(), allow_nan=False))
    assert nl.plots.history(loaded, Figure().subplots()).lines[0].get_ydata()[-1] == best.value


def test_named_outputs_mixed_inputs_and_parallel_runs():
    domain = {"n": nl.Integer(1, 4), "fuel": nl.Category(["CH4", "H2"]), "t": (0, 1), "g": 9.81}

    def f(x):
        n, fuel, t, _ = x
        return {"power": (fuel == "H2") + t - (n - 2.8) ** 2 / 4, "heat": t * t}

    limits = {"heat": (None, 0.25)}
    best = nl.maximize(f, domain, 30, objective="power", subject_to=limits, workers=3, effort="low")
    assert best.design == {"n": 3, "fuel": "H2", "t": pytest.approx(0.5, abs=1e-3), "g": 9.81}
    assert len({tuple(x) for x in best.surrogate.x}) == best.runs


def test_a_list_of_candidates_is_run_at_most_once_each():
    best = minimize(bowl, nl.Cloud(points := np.random.default_rng(0).random((7, 2))))
    assert best.value == min(map(bowl, points)) and best.runs == 7 and best.converged


def test_limits_that_cannot_be_met_end_in_a_plain_statement():
    with pytest.warns(nl.AccuracyWarning, match="no design is likely to meet the limits"):
        best = minimize(lambda x: (x[0], bowl(x)), constraints=1)
    assert not best.feasible and not best.converged and np.isnan(best.value) and best.runs < 30
    np.testing.assert_allclose(best.closest, [0.3, 0], atol=0.1)


def test_a_flat_objective_is_searched_and_never_called_converged():
    best = minimize(lambda x: 2.0, max_runs=500)
    assert best.runs == 100 and not best.converged and "never varied" in str(best)
    assert minimize(lambda x: -(max(x[0] + x[1] - 1.2, 0) ** 2), max_runs=30).value < -0.6


def test_a_simulator_that_fails_beside_the_optimum_is_said_to():
    best = minimize(lambda x: bowl(x) if x[0] < 0.1 else np.nan, max_runs=40)
    assert best.value == pytest.approx(bowl([0.1, 0]), abs=0.01)
    assert "fails beside the best run" in " ".join(best.notes)


def test_scatter_ends_a_campaign_that_could_never_meet_its_tolerance():
    best = minimize(lambda x: bowl(x) + 1e-4 * np.sin(1e7 * x @ [1, 2.3]), max_runs=80)
    assert best.runs < 80 and "scatter" in best.notes[0]
    assert bowl(best.x) < 2 + 3e-4


def test_the_runs_of_one_goal_serve_another(tmp_path):
    journal, calls = tmp_path / "journal", []

    def f(x):
        calls.append(tuple(x))
        return bowl(x)

    nl.approximate(f, SQUARE, max_runs=14, journal=journal, effort="low")
    best = minimize(f, journal=journal)
    assert best.converged and best.runs == len(calls) == len(set(calls)) < 30
    assert minimize(f, journal=journal).runs == len(calls) == best.runs
    assert nl.approximate(f, SQUARE, 1e-3, journal=journal, effort="low").report.converged


@pytest.mark.parametrize(
    ("options", "message", "runs"),
    [
        ({}, "f gives 2 values, but constraints=0 needs 1", 1),
        ({"objective": "drag"}, "objective must name one of y1, y2", 1),
        ({"objective": "drag", "outputs": ["a", "b"]}, "objective must name one of a, b", 0),
        ({"subject_to": {1: (0, 1)}}, "needs objective=", 0),
        ({"objective": 0, "subject_to": {1: (2, 1)}}, "with low below high", 0),
        ({"tol": 0}, "tol", 0),
    ],
)
def test_a_mistake_costs_at_most_one_run(options, message, runs):
    calls = []
    with pytest.raises(nl.InputError, match=message):
        minimize(lambda x: calls.append(x) or x, **options)
    assert len(calls) == runs


def test_a_study_that_is_killed_resumes_to_its_goal_with_nothing_lost(bench):
    study = bench.write("if run == 6: hold()", max_runs=20, workers=1, tol=1e-6)
    study.write_text(study.read_text() + '[goal]\nmaximize = "y"\nsubject_to.y = [-inf, 2]\n')
    (bench.folder / "hold").touch()
    driver = bench.in_background(lambda: nl.run_study(study))
    bench.until(lambda: len(bench.noted("start")) == 6)
    driver.kill()
    driver.join()
    (bench.folder / "hold").unlink()
    assert len(nl.read_journal(bench.journal)) == 5

    best = nl.run_study(study)
    assert best.converged and best.x == pytest.approx([np.log(2)], abs=1e-6)
    started = [run for run, _ in bench.noted("start")]
    assert [run for run in started if run != 6] == [k for k in range(1, best.runs + 1) if k != 6]
    assert nl.load(study.with_suffix(".npz")).answer["value"] == best.value


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('minimise = "y"', "goal must have exactly one of"),
        ('minimize = "z"', "objective must name one of y"),
        ('minimize = "y"\nmaximize = "y"', "two different ones"),
        ('minimize = "y"\nsubject_to.y = 2', "goal.subject_to.y must be two numbers"),
    ],
)
def test_a_faulty_goal_is_refused_before_any_run(bench, table, message):
    study = bench.write()
    study.write_text(f"{study.read_text()}[goal]\n{table}")
    with pytest.raises(nl.InputError, match=message):
        nl.run_study(study)
    assert not bench.journal.exists()


@pytest.mark.skipif(not shutil.which("ngspice"), reason="needs ngspice")
def test_the_example_drives_ngspice_to_a_design_within_its_limits(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "here", ignore=shutil.ignore_patterns("study.[jrn]*"))
    study = replace(read_study(tmp_path / "here/study.toml"), max_runs=14, effort="low")
    best = nl.run_study(study)
    _, droop, power, headroom = best.y
    assert droop <= 3 and power <= 20 and headroom >= 3
    # A stage's gain is at most its load over the resistance left in its emitter.
    _, collector, _, feedback = best.x
    assert 20 < best.value < 20 * np.log10(1 / (1 / collector + 1e-4) / feedback)


def test_the_example_has_a_sound_goal():
    study = read_study(EXAMPLE / "study.toml")
    goal = study.goal.of(study.domain, outputs := [*study.recipe.readers], study.tol, Path())
    assert len(goal.keywords["aim"].on(outputs)[0].limits) == 3


def test_a_dask_cluster_makes_the_runs():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.Client(n_workers=1, set_as_default=False, **options) as client:
        best = minimize(lambda x: np.cosh(x[0] - 0.3), [(-1, 1)], 14, executor=client)
    assert best.value == pytest.approx(1, abs=1e-6)


def on_a_limit(x):
    """The least is 3 - sqrt(2) / 2, on the circle."""
    return np.array([3 + x[0] + x[1], 70 + x[0] ** 2 + x[1] ** 2])


def within_the_circle(f):
    return minimize(f, max_runs=90, objective=0, subject_to={1: (None, 70.25)})


def test_a_limit_that_is_printed_to_six_digits_ends_a_campaign():
    best = within_the_circle(lambda x: [on_a_limit(x)[0], round(on_a_limit(x)[1], 4)])
    assert best.converged and best.runs < 70
    assert best.value == pytest.approx(3 - 0.5**0.5, abs=3e-4)


@pytest.mark.parametrize("seed", range(3))
def test_chance_crashes_are_no_edge(seed):
    rng = np.random.default_rng(seed)
    best = within_the_circle(lambda x: on_a_limit(x) * (np.nan if rng.random() < 0.2 else 1))
    assert best.converged and best.value == pytest.approx(3 - 0.5**0.5, abs=1e-5)
