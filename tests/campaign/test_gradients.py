"""Campaigns on simulators that also give their gradients."""

import numpy as np
import pytest

import noiseless as nl

SQUARE = {"a": (0, 1), "b": (0, 1)}


def wave(x):
    phase = 3 * x[0] + 2 * x[1] ** 2
    return np.sin(phase), np.cos(phase) * np.array([3, 4 * x[1]])


def test_gradients_are_journalled_resumed_exported_and_buy_digits(tmp_path):
    options = {"tol": 1e-12, "effort": "low", "journal": tmp_path / "journal"}
    nl.approximate(lambda x: wave(x)[0], SQUARE, max_runs=2, **options)
    nl.approximate(wave, SQUARE, max_runs=9, gradients=True, **options)
    s = nl.approximate(wave, SQUARE, max_runs=10, gradients=True, **options)
    table = nl.read_journal(tmp_path / "journal")[["dy/da", "dy/db"]].to_numpy()
    assert np.isnan(table[:2]).all()
    np.testing.assert_array_equal(table[2:], [wave(x)[1] for x in s.x[2:]])

    new = np.random.default_rng(0).random((200, 2))
    truth = [wave(x)[0] for x in new]
    without = nl.fit(s.x, s.y, effort="low")
    assert np.std(s(new) - truth) < np.std(without(new) - truth) / 5


@pytest.mark.parametrize(("as_outputs", "seed"), [(False, 0), (True, 0), (False, 5)])
def test_an_optimum_takes_few_runs_with_gradients(as_outputs, seed):
    def f(x):
        values = {"cost": np.sum(np.cosh(x - 0.7)), "load": x.sum()}
        if not as_outputs:
            return values, {"load": np.ones(5), "cost": np.sinh(x - 0.7)}
        slopes = {f"dcost/dx{k + 1}": np.sinh(x[k] - 0.7) for k in range(5)}
        return values | slopes | {f"dload/dx{k + 1}": 1.0 for k in range(5)}

    options = {"subject_to": {"load": (None, 2)}, "gradients": not as_outputs, "effort": "low"}
    best = nl.minimize(f, [(0, 1)] * 5, 9, objective="cost", seed=seed, **options)
    assert best.value == pytest.approx(5 * np.cosh(0.3), abs=1e-5)


@pytest.mark.parametrize(
    ("f", "message"), [(sum, r"must give \(values, gradients\)"), (lambda x: (1, [1]), "shape")]
)
def test_a_result_of_another_form_is_explained(f, message):
    with pytest.raises(nl.InputError, match=message):
        nl.approximate(f, SQUARE, gradients=True)
