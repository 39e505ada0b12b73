import numpy as np
import pandas as pd

import noiseless as nl


def table(path):
    return pd.read_csv(path, dtype=str).map(float)  # exact in every version


def test_one_batch_can_be_the_pending_runs_of_the_next(run, model):
    run("suggest", model, "-n", 3, "-o", "first.csv")
    run("suggest", model, "-n", 2, "--pending", "first.csv", "-o", "second.csv")
    s, first = nl.load(model), table("first.csv")
    assert tuple(first) == s.inputs
    assert np.array_equal(first, s.suggest(3))
    assert np.array_equal(table("second.csv"), s.suggest(2, pending=first))


def test_a_range_widens_one_input_and_the_others_keep_theirs(run, model):
    assert run("suggest", model, "a=2:3", "-n", 3, "-o", "next.csv").exit_code == 0
    a, b, g = table("next.csv").to_numpy().T
    assert (a >= 2).all() and (a <= 3).all() and (b <= 1).all() and (g == 9.81).all()


def test_the_forecast_goes_to_standard_error(run, model):
    result = run("suggest", model, "--tol", 1e-30)
    assert "out of reach" in result.stderr
    assert len(result.stdout.splitlines()) == 2


def test_bad_input_is_named(run, model):
    assert "c is not one of the inputs" in run("suggest", model, "c=0:1").stderr
    assert "--tol must be" in run("suggest", model, "--tol", 0).stderr
    assert run("suggest", model, "-o", model).exit_code == 2


def test_a_range_without_a_name_does_not_find_an_input_by_chance(run):
    x = nl.Box([(0, 1), (0, 1)]).sobol(8)
    nl.fit(x, x.sum(axis=1), nl.kernels.Gaussian(1.0), inputs=["length", "X"]).save("model.npz")
    result = run("suggest", "model.npz", "2:3")
    assert result.exit_code == 2 and "2:3 needs a name" in result.stderr
