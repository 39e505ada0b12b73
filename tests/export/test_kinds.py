"""Integers, categories and angles in C and ONNX."""

import ctypes
import json

import numpy as np
import onnx
import onnxruntime
import pytest
from export_models import FUELS, rotor, rotors, with_levels

import noiseless as nl
from noiseless.export import to_onnx
from noiseless.kernels import Matern

# Some angles are turns away, and some chords and numbers of blades lie beyond the runs'.
X = np.vstack([rotors(60, seed=1) * [1, 1, 1, 5], rotors(60, seed=2) * [1.2, 2, 1, 1]])
X[:3, 3] = -180, 180, -540


@pytest.fixture(scope="module", params=["learned", "given"])
def surrogate(request):
    """A given kernel knows nothing of the angle's period, so only wrapping makes it periodic."""
    return rotor(None if request.param == "learned" else Matern(2.5, (1, 5, 2, 200)))


def test_c_takes_codes_and_angles_in_any_turn(compiled, surrogate):
    c, cells = compiled(surrogate, prefix="rotor"), with_levels(X)
    np.testing.assert_allclose(c(X)[:, 0], surrogate(cells), 1e-9, 1e-9)
    np.testing.assert_allclose(c.gradient(X)[:, 0], surrogate.gradient(cells), 1e-9, 1e-9)
    np.testing.assert_array_equal(c.outside(X), surrogate.outside(cells))
    assert 0 < c.outside(X).mean() < 1

    names = ["rotor_fuel_H2", "rotor_fuel_Jet_A_1", "rotor_fuel_CH4"]
    assert [ctypes.c_int.in_dll(c.library, name).value for name in names] == [0, 1, 2]
    no_levels = [[0.5, 3, code, 0] for code in (-1, 0.5, 3)]
    assert np.isnan(c(no_levels)).all() and c.outside(no_levels).all()


def test_onnx_takes_the_codes_that_its_metadata_lists(surrogate, tmp_path):
    to_onnx(surrogate, path := tmp_path / "rotor.onnx")
    metadata = {each.key: json.loads(each.value) for each in onnx.load(path).metadata_props}
    assert metadata["levels"] == {"fuel": list(FUELS)}
    (y,) = onnxruntime.InferenceSession(path).run(["y"], {"x": X})
    no_levels = np.array([[0.5, 3, code, 0] for code in (-1, 0.5, 3)])
    assert np.isnan(onnxruntime.InferenceSession(path).run(["y"], {"x": no_levels})).all()
    np.testing.assert_allclose(y[:, 0], surrogate(with_levels(X)), 1e-7, 1e-7)


def test_levels_that_c_would_spell_alike_get_names_of_their_own(compiled):
    levels = ["count", "a-b", "a+b", "*/ é", True, -1.5]
    domain = {"input": nl.Category(levels)}
    x = np.array(levels, object)
    c = compiled(
        nl.fit(x, np.arange(6.0), Matern(1.5), domain=domain, inputs=["input"]), prefix="m"
    )
    names = ["count_", "a_b", "a_b_", "____", "True", "_1_5"]
    codes = [ctypes.c_int.in_dll(c.library, f"m_input_{name}").value for name in names]
    np.testing.assert_allclose(c(codes)[:, 0], np.arange(6), atol=1e-12)


def test_onnx_takes_any_code_where_a_category_does_not_apply(tmp_path):
    speed, kind = np.linspace(1, 3, 24), np.resize(["plain", "finned", "finned"], 24)
    metal = np.resize([None, "al", "cu"], 24)
    heat = np.sqrt(speed) * np.resize([1, 1.3, 1.6], 24)
    s = nl.fit({"speed": speed, "kind": kind, "metal": metal}, heat, effort="low")
    to_onnx(s, path := tmp_path / "tube.onnx")
    x = np.array([[2, 1, np.nan], [2, 1, 7], [2, 0, 7]])
    (y,) = onnxruntime.InferenceSession(path).run(["y"], {"x": x})
    np.testing.assert_allclose(y[:, 0], [2**0.5, 2**0.5, np.nan], 1e-3)
