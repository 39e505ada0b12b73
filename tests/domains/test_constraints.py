"""Formulas and traced functions, against Python's own reading of the same rule."""

import math
import pickle

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import noiseless as nl
from noiseless.cli import main
from noiseless.data.coding import as_given
from noiseless.domains.formulas import ConstraintFormula

INPUTS = {
    "a": (-1, 1),
    "lambda": (0.1, 2),
    "L/D `wet`": nl.Integer(1, 6),
    "fuel": nl.Category(["CH4", "H2", "it's"]),
    "size": nl.Category([20, 5, 10]),
}
FREE = nl.Box(INPUTS)
POINTS = FREE.sobol(512)


def truth(function):
    return [bool(function(point)) for point in as_given(POINTS, FREE.kinds)]


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("a + 2*lambda**2 <= 1", lambda x: x[0] + 2 * x[1] ** 2 <= 1),
        ("-A^2*2 ≥ -1e-1", lambda x: -(x[0] ** 2) * 2 >= -0.1),
        ("0 < a < lambda / 2", lambda x: 0 < x[0] < x[1] / 2),
        ("`L/D ``wet``` % 2 == 0", lambda x: x[2] % 2 == 0),
        ("fuel != 'h2' or a > 0", lambda x: x[3] != "H2" or x[0] > 0),
        ('fuel in ["H2", "it\'s"]', lambda x: x[3] in {"H2", "it's"}),
        ("not (size * a > 4 and size != 10)", lambda x: not (x[4] * x[0] > 4 and x[4] != 10)),
        ("max(abs(a), lambda, 0.5) < 0.8", lambda x: max(abs(x[0]), x[1], 0.5) < 0.8),
        ("hypot(a, lambda) < 1", lambda x: np.linalg.norm(x[:2]) < 1),
        ("sin(pi * a) < log(lambda)", lambda x: np.sin(np.pi * x[0]) < np.log(x[1])),
        (["a < 0.5", "lambda < 0.5"], lambda x: np.all(x[:2] < 0.5)),
        ("2 * a - lambda > 0", lambda x: x[:2] @ [2, -1] > 0),
        ("a < (fuel == 'H2') / 2", lambda x: x[0] < {"CH4": 0, "H2": 0.5, "it's": 0}[x[3]]),
    ],
)
def test_a_formula_and_a_traced_function_mean_what_python_does(formula, function):
    assert 0 < np.mean(expected := truth(function)) < 1
    for box in (nl.Box(INPUTS, constraint=each) for each in (formula, function)):
        assert all(isinstance(each, ConstraintFormula) for each in box.constraint)
        assert pickle.loads(pickle.dumps(box)).contains(POINTS).tolist() == expected
        assert (box.slacks(POINTS[expected]) >= 0).all()
        order = [3, 0, 4, 2, 1]
        assert box.reordered(order).contains(POINTS[:, order]).tolist() == expected
        words = [each.words(box.names) for each in box.constraint]
        assert nl.Box(INPUTS, constraint=words).contains(POINTS).tolist() == expected


def swallowing(x):
    try:
        return math.sqrt(x[1]) < 1
    except Exception:
        return False


def looping(x):
    t = x[1]
    while t > 0.01:
        t = t / 2
    return t > 0.007


@pytest.mark.parametrize(
    "function",
    [
        swallowing,
        looping,
        lambda x: isinstance(x[0], float) and x[0] > 0,
        lambda x: f"{x[0]:.1f}" != "0.5",
        lambda x: x[:2].astype(float).sum() < 1,
    ],
)
def test_a_function_that_has_no_formula_is_still_obeyed(function):
    box = nl.Box(INPUTS, constraint=function)
    assert not isinstance(box.constraint[0], ConstraintFormula)
    assert box.contains(POINTS).tolist() == truth(function)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a + c <= 1", "must name one of a, lambda.* not 'c'"),
        ("a + 2 lambda <= 1", "Write each product"),
        ("a + lambda", "not a comparison"),
        ("a = 1", "not a comparison"),
        ("a * lambda == 1", "Solve it for one"),
        ("fuel == 'coal'", "no level 'coal'"),
        ("fuel < 2", "only be compared with a level"),
        ("open('written', 'w') < 1", "may have numbers"),
        ("a.real < 1", "may have numbers"),
        ("(" * 500 + "a" + ")" * 500 + "< 1", "not a comparison"),
        ("a" + " + a" * 10_000 + " < 1", "at most 20,000"),
        (3, "must be a formula"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_bad_formula_is_refused_and_never_run(formula, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(nl.InputError, match=message):
        nl.Box(INPUTS, constraint=formula)
    assert not list(tmp_path.iterdir())


PIECES = [
    "a",
    "fuel",
    "size",
    "x9",
    "1",
    "9" * 400,
    "'H2'",
    "None",
    *"<=+-*()[],.`'",
    " and ",
    " in ",
]


@settings(max_examples=400, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_text_is_a_constraint_or_a_plain_error(pieces):
    try:
        box = nl.Box(INPUTS, constraint="a < 2 and " + "".join(pieces))
    except nl.InputError:
        return
    assert box.contains(POINTS).shape == (len(POINTS),)


def test_the_commands_take_a_constraint(tmp_path):
    def run(*words):
        result = CliRunner().invoke(main, list(map(str, words)))
        assert not result.exit_code, result.output
        return result.stdout

    def table(text):
        return np.loadtxt(text.splitlines()[1:], delimiter=",")

    rule = "--constraint", "a + b <= 1"
    x = table(run("design", "a=0:1", "b=0:1", "-n", 20, *rule))
    assert x.sum(axis=1).max() <= 1
    runs, model = tmp_path / "runs.csv", tmp_path / "model.npz"
    y = x @ [1, 2] + 3 * x.prod(axis=1)
    np.savetxt(runs, np.c_[x, y], delimiter=",", header="a [m],b,y", comments="")
    run("fit", runs, "--effort=low", "--domain=a=0:1", "--domain=b=0:1", *rule, "-o", model)
    assert "greatest y is 2.33333" in run("optimize", model, "--maximize=y")
    assert "greatest y is 2.25" in run("optimize", model, "--maximize=y", "--constraint=b<=a")
    x = table(run("suggest", model, "-n", 4, "--constraint", "b <= a"))
    assert (x.sum(axis=1) <= 1).all() and (x[:, 1] <= x[:, 0]).all()
    assert "at most" in run("probability", model, "--above=2.3", "--constraint=b<=a")


def test_a_study_keeps_to_its_constraint_and_to_no_run_outside_it(tmp_path):
    (tmp_path / "earlier.csv").write_text("a,b,y\n0,0,0\n")
    text = """
command = ["{python}", "-Sc", "print({a} + {b})"]
max_runs = 8
start = "earlier.csv"
%s
[inputs]
a = [0, 1]
b = [0, 1]
%s
[outputs.y]
[goal]
minimize = "y"
"""
    study, rule = tmp_path / "study.toml", 'constraint = "a + 2*b >= 1"'
    study.write_text(text % ("", rule))
    with pytest.raises(nl.InputError, match="above the first"):
        nl.run_study(study)
    study.write_text(text % (rule, ""))
    np.testing.assert_allclose(nl.run_study(study, workers=1).x, [0, 0.5], atol=1e-5)
    np.testing.assert_allclose(nl.load(tmp_path / "study.npz").minimize().x, [0, 0.5], atol=1e-5)
