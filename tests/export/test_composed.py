"""Models that no fit produces yet need no change in an exporter."""

import numpy as np
import onnxruntime
import pytest
from composed_models import COMPOSED, composed, output_maps
from export_models import points

from noiseless.expansions.lowered import CentreSum, Inputs, applied, joined, steps_to
from noiseless.export import to_onnx
from noiseless.export.lowering import lowered

X = points(40, 2, seed=1)


def assert_close(actual, expected, tol):
    assert (np.abs(actual - expected) <= tol * np.abs(expected).max(axis=0)).all()


@pytest.mark.parametrize("case", COMPOSED)
def test_in_c(compiled, case):
    surrogate = composed(case)
    c = compiled(surrogate, "-O1")
    assert_close(c(X), surrogate(X), 1e-11)
    rises = [surrogate(X + step) - surrogate(X - step) for step in 1e-5 * np.eye(2)]
    differences = np.stack(rises, axis=-1) / 2e-5
    assert (
        np.abs(c.gradient(X) - differences) <= 1e-5 * np.abs(differences).max((0, 2))[:, None]
    ).all()


@pytest.mark.parametrize("case", COMPOSED)
def test_in_onnx(tmp_path, case):
    surrogate = composed(case)
    to_onnx(surrogate, tmp_path / "model.onnx")
    (values,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["y"], {"x": X})
    assert_close(values, surrogate(X), 1e-11)


def test_some_points_reach_the_ceiling_and_some_do_not():
    capped = composed(output_maps)(X)[:, 2] == -1e-300 * np.exp(700)
    assert 0 < capped.sum() < len(X)


def test_a_step_that_is_read_three_times_is_computed_once():
    steps = steps_to(lowered(composed(output_maps)))
    assert sum(isinstance(step, CentreSum) for step in steps) == 1


def test_columns_that_do_not_exist_are_refused():
    x = Inputs(3)
    with pytest.raises(ValueError, match="widths"):
        applied(lambda a, b: a + b, x, x[[0, 1]])
    for column in (-1, 4):
        with pytest.raises(IndexError, match="4 columns"):
            joined(x, x[0])[column]
