"""Exported ONNX, run in onnxruntime."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from export_models import points, wave

import noiseless as nl
from noiseless.export import onnx_graph, to_onnx
from noiseless.kernels import Custom, Gaussian, Matern, SphereExponential


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def run(path, x):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(["y"], {"x": x})[0]


@pytest.mark.parametrize("name", ["float64", "logarithm", "several", "compressed", "broken line"])
def test_float64_models_agree_with_python(fitted, path, name):
    surrogate = fitted(name)
    to_onnx(surrogate, path)
    x = np.vstack([points(100, len(surrogate.inputs), seed=1), surrogate.x])
    expected = surrogate(x).reshape(len(x), -1)
    assert (np.abs(run(path, x) - expected) <= 1e-12 * np.abs(expected).max(axis=0)).all()
    assert run(path, x[:1]).shape == (1, len(surrogate.outputs))


@pytest.mark.parametrize("name", ["learned", "field", "double-double", "patchwork"])
def test_compression_makes_any_model_fit_for_onnx(fitted, path, name):
    surrogate = fitted(name).compress(1e-2 if name == "patchwork" else 1e-3)
    to_onnx(surrogate, path)
    x = points(200, len(surrogate.inputs), seed=1)
    expected = surrogate(x).reshape(len(x), -1)
    departure = np.sqrt(np.mean((run(path, x) - expected) ** 2, axis=0))
    allowed = 0.2 * surrogate.report.error * expected.std(axis=0) + 1e-14 * np.abs(expected).max(0)
    assert (departure <= allowed).all()


def test_a_model_that_needs_double_double_is_refused(fitted, path):
    with pytest.raises(nl.InputError, match=r"float64.*cannot hold.*Export to C.*compress"):
        to_onnx(fitted("double-double"), path)
    assert not list(path.parent.iterdir())


def test_double_double_is_no_bar_where_float64_is_enough(path):
    x, new = points(40, 2), points(50, 2, seed=1)
    surrogate = nl.fit(x, wave(x), Gaussian(0.4), precision="double-double")
    assert to_onnx(surrogate, path) < 1e-9
    np.testing.assert_allclose(run(path, new)[:, 0], surrogate(new), rtol=1e-9)


def test_tol_accepts_a_loss_and_the_loss_is_measured_truly(fitted, path):
    surrogate, x = fitted("warped"), points(500, 2, seed=1)
    with pytest.raises(nl.InputError, match="cannot hold"):
        to_onnx(surrogate, path, tol=1e-3)
    (measured,) = to_onnx(surrogate, path, tol=1.0)
    actual = np.sqrt(np.mean((run(path, x)[:, 0] - surrogate(x)) ** 2)) / surrogate.y.std()
    assert measured == pytest.approx(actual, rel=0.3)


@pytest.mark.parametrize("tol", [0, -1, np.nan, "small"])
def test_a_bad_tol_is_refused(fitted, path, tol):
    with pytest.raises(nl.InputError, match="tol"):
        to_onnx(fitted("float64"), path, tol)


def test_a_patchwork_is_refused(fitted, path):
    with pytest.raises(nl.InputError, match=r"patchwork.*compress"):
        to_onnx(fitted("patchwork"), path)


def test_a_model_past_the_size_of_a_protocol_buffer_is_refused(fitted, path, monkeypatch):
    assert onnx_graph.MOST_BYTES < 2**31
    monkeypatch.setattr(onnx_graph, "MOST_BYTES", 1000)
    with pytest.raises(nl.InputError, match=r"the most that an ONNX file holds.*compress"):
        to_onnx(fitted("float64"), path)
    assert not list(path.parent.iterdir())


def test_a_cosine_needs_no_operator_that_older_runtimes_lack(path):
    x, new = points(9, 1), 1e4 * points(50, 1)
    surrogate = nl.fit(x, wave(x), Custom(lambda p, q: np.exp(4 * np.cos(5 * (p[0] - q[0])))))
    to_onnx(surrogate, path)
    assert "Cos" not in {node.op_type for node in onnx.load(path).graph.node}
    np.testing.assert_allclose(run(path, new)[:, 0], surrogate(new), rtol=0, atol=1e-12)


def test_a_kernel_on_the_sphere_is_tried_only_where_it_is_defined(path):
    x = np.random.default_rng(0).normal(size=(20, 3))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    to_onnx(nl.fit(x, wave(x), SphereExponential(5.0)), path)
    np.testing.assert_allclose(run(path, x)[:, 0], wave(x), atol=1e-12)


def test_names_are_in_the_metadata_and_failed_runs_do_not_spoil_the_check(path):
    x = points(12, 2)
    y = np.where(np.arange(12)[:, None] == [3, 5], [np.nan, 1e30], x**2)
    names = {"inputs": ["span, m", "Δp"], "outputs": ["lift", 'the "drag"']}
    departure = to_onnx(nl.fit(x, y, Matern(1.5), failed=1e30, **names), path)
    assert ((departure > 1e-18) & (departure < 1e-12)).all()
    assert {p.key: json.loads(p.value) for p in onnx.load(path).metadata_props} == names
