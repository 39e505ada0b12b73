"""The best design by a model, against optima that are known in closed form."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import noiseless as nl
from noiseless.cli import main

SQUARE = {"a": (-1, 1), "b": (-1, 1)}


def fitted(function, domain=SQUARE, n=50):
    x = pd.DataFrame(nl.design(domain, n).points, columns=list(domain)).infer_objects()
    return nl.fit(x, function(x), effort="low", domain=domain)


@pytest.fixture(scope="module")
def wing():
    def outputs(x):
        return {
            "drag": 1 + x.a**2 + x.b**2,
            "lift": x.a + 2 * x.b,
            "mass": (x.a - 0.6) ** 2 + (x.b - 0.3) ** 2,
        }

    return fitted(outputs)


@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.floats(-1, 1.5))
def test_a_limit_moves_the_optimum_only_where_it_binds(wing, least):
    best, binding = wing.minimize("drag", subject_to={"lift": (least, None)}), max(least, 0)
    np.testing.assert_allclose(best.x, np.array([1, 2]) * binding / 5, atol=1e-6)
    assert best.value == pytest.approx(1 + binding**2 / 5, abs=1e-10)
    assert wing(best.x)[1] >= least


def test_fixed_inputs_stay_and_the_region_of_the_runs_is_kept_unless_a_domain_is_given(wing):
    best = wing.minimize("drag", subject_to={"lift": (1, 2)}, fixed={"a": 0.5})
    assert best.design == {"a": 0.5, "b": pytest.approx(0.25)}
    x = np.random.default_rng(0).random((200, 2))
    x = x[x.sum(axis=1) < 1]
    s = nl.fit(x, (x[:, 0] - 1) ** 2 + (x[:, 1] - 1) ** 2, effort="low")
    inside, beyond = s.minimize(), s.minimize(domain=[(0, 2), (0, 2)])
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 300)] * 2), axis=-1).reshape(-1, 2)
    assert not s.outside(inside.x) and inside.value <= s(grid[~s.outside(grid)]).min()
    np.testing.assert_allclose(beyond.x, 1, atol=1e-6)
    assert "outside the region" in str(beyond)


def test_the_deepest_of_several_wells_is_found():
    x = np.linspace(0, 1, 60)
    s = nl.fit(x, np.cos(10 * np.pi * x) * np.exp(-((x - 0.7) ** 2)), effort="low")
    assert s.minimize().x == pytest.approx([0.7], abs=1e-5)


def test_parts_of_a_mixture_keep_their_sum():
    x = np.random.default_rng(0).dirichlet([1, 1, 1], 60)
    best = nl.fit(x, np.sum((x - [0.6, 0.5, 0.5]) ** 2, axis=1), effort="low").minimize()
    np.testing.assert_allclose(best.x, [0.4, 0.3, 0.3], atol=1e-4)


def test_every_kind_of_input_keeps_its_kind():
    domain = {"n": nl.Integer(1, 6), "fuel": nl.Category(["CH4", "H2"]), "turn": nl.Angle(0, 360)}

    def cost(x):
        return (x.n - 3.3) ** 2 / 4 + (x.fuel == "CH4") - np.cos(np.radians(x.turn - 350))

    s = fitted(cost, domain, 60)
    assert s.minimize().design == {"n": 3, "fuel": "H2", "turn": pytest.approx(350, abs=0.5)}
    held = s.minimize(fixed={"fuel": "CH4", "n": 5})
    assert held.value == pytest.approx(1.7**2 / 4, abs=1e-2)
    assert s(held.x) == pytest.approx(held.value)


def test_the_chance_is_even_on_a_limit_and_the_confirming_run_lies_inside_it():
    s = fitted(lambda x: {"cost": x.a + x.b, "stress": np.exp(-np.sin(x.a) - x.b**3 - x.b)}, n=14)
    best = s.minimize("cost", subject_to={"stress": (None, 1.5)})
    assert best.chance == pytest.approx(0.5, abs=0.01)
    assert s.interval(best.next_run)[1][1] == pytest.approx(1.5, abs=0.2 * s.std(best.x)[1])
    assert "chance of about 50%" in str(best) and "confirm" in str(best)


def test_limits_that_cannot_be_met_and_a_flat_objective_are_stated(wing):
    with pytest.warns(nl.AccuracyWarning, match="no design .* meets the limits"):
        best = wing.minimize("mass", subject_to={"drag": (None, 0.5)})
    assert not best.feasible and np.isnan(best.x).all() and np.isnan(best.value)
    np.testing.assert_allclose(best.closest, 0, atol=1e-3)
    assert json.loads(json.dumps(best.to_dict(), allow_nan=False))["x"] is None
    assert "same in every run" in str(fitted(lambda x: np.full(8, 3.0), n=8).maximize())


def test_the_front_of_two_bowls_is_the_line_between_them(wing):
    front = wing.minimize(["drag", "mass"], points=9)
    assert len(front) == 9
    np.testing.assert_allclose(front.x[:, 0], 2 * front.x[:, 1], atol=1e-5)
    np.testing.assert_allclose(front.x[[0, -1], 0], [0, 0.6], atol=1e-3)
    assert 0 < np.diff(front.x[:, 0]).min() <= np.diff(front.x[:, 0]).max() < 0.2
    mixed = wing.minimize("drag", maximize="lift", subject_to={"lift": (None, 1)}, points=5)
    np.testing.assert_allclose(mixed.value[:, 0], 1 + mixed.value[:, 1] ** 2 / 5, atol=1e-8)
    ax = nl.plots.front(mixed, Figure().subplots())
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), mixed.value)
    assert "the least drag and the greatest lift" in str(mixed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "objective must name one of drag"),
        ({"objective": ["drag", "drag"]}, "two different ones"),
        ({"objective": 0, "subject_to": {"lfit": (1, None)}}, "subject_to must name one of"),
        ({"objective": 0, "subject_to": {"lift": 1}}, r"lift must be \(low, high\)"),
        ({"objective": 0, "subject_to": {"lift": (1, 1)}}, "narrow band"),
        ({"objective": 0, "fixed": {"c": 1}}, "no input named 'c'"),
        ({"objective": 0, "fixed": {"a": (0, 1)}}, "a must be one value"),
    ],
)
def test_bad_arguments_are_named(wing, arguments, message):
    with pytest.raises(nl.InputError, match=message):
        wing.minimize(**arguments)


def test_the_command_gives_the_same_answer_as_json(wing, tmp_path):
    wing.save(tmp_path / "wing.npz")

    def run(*words):
        return CliRunner().invoke(main, ["optimize", str(tmp_path / "wing.npz"), *words])

    answer = json.loads(run("a=0.5", "--minimize=drag", "--subject-to=lift >= 1", "--json").stdout)
    assert answer["x"] == {"a": 0.5, "b": pytest.approx(0.25)}
    assert json.loads(run("a=0:2", "--maximize=lift", "--json").stdout)["x"]["a"] == 2
    assert "3 designs" in run("--minimize=drag", "--maximize=lift", "--points=3").stdout
    assert run("--minimize=mass", "--subject-to=drag<=0").exit_code == 1
    assert "is not a limit" in run("--minimize=mass", "--subject-to=drag").stderr


def test_an_optimum_that_a_corner_without_runs_holds_back_says_so():
    x = nl.Box(SQUARE).sobol(128)
    x = x[x.sum(axis=1) < 0.3]
    s = nl.fit(x, np.sum((x - 0.6) ** 2, axis=1), domain=SQUARE, effort="low")
    held, free = s.minimize(), s.minimize(domain=SQUARE)
    assert held.value > free.value + 0.01 and "may lie beyond" in " ".join(held.notes)
    assert "may lie beyond" not in " ".join(free.notes)
