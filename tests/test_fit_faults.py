"""Tables that once gave a crash, a wrong model or a misleading word, and their near relations."""

import numpy as np
import pandas as pd
import pytest
from designs import fresh, halton

import noiseless as nl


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
