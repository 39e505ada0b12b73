"""What users write ends up in a source file, and what cannot be exported is refused."""

import json
import math
import re

import numpy as np
import pytest
from export_models import given as with_kernel
from export_models import points, wave
from hypothesis import given, settings
from hypothesis import strategies as st

import noiseless as nl
from noiseless.export import c_file, to_c, to_fmu, to_onnx
from noiseless.export.c_syntax import quoted
from noiseless.kernels import Matern


@settings(max_examples=200, derandomize=True)
@given(st.text('*/?\\"\n\r\0 é\u202e') | st.text())
def test_a_quoted_name_is_inert_and_can_be_read_back(name):
    text = quoted(name)
    assert json.loads(text) == name
    assert re.fullmatch(r'"[ -~]*"', text)
    assert not re.search(r"\*/|/\*|\?\?", text)


def test_names_stay_inside_their_comment(compiled):
    names = ["*/ not C /*", "a *\\\n/ b", "c ??/", "{{ 1 / 0 }} %s température\n#error"]
    x = points(10, 4)
    surrogate = nl.fit(x, x**2, Matern(1.5), inputs=names, outputs=names[::-1])
    np.testing.assert_allclose(compiled(surrogate)(x), x**2, atol=1e-13)


@pytest.mark.parametrize("prefix", ["dd", "part0", "int", "Wing_2"])
def test_any_identifier_serves_as_the_prefix(compiled, fitted, prefix):
    surrogate = fitted("double-double")
    x = surrogate.x[:3]
    np.testing.assert_allclose(compiled(surrogate, prefix=prefix)(x)[:, 0], wave(x), rtol=1e-12)


@pytest.mark.parametrize("prefix", ["", "2d", "_x", "a-b", "a b", "a\n", "é", "f(void);", None])
def test_other_prefixes_are_refused(fitted, tmp_path, prefix):
    with pytest.raises(nl.InputError, match="prefix"):
        to_c(fitted("float64"), tmp_path / "model.c", prefix)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("export", [to_c, to_fmu, to_onnx])
def test_a_kernel_without_a_formula_is_refused_and_the_old_file_kept(tmp_path, export):
    surrogate = with_kernel(lambda x, y: math.exp(-abs(x[0] - y[0])), 5, 1)
    (path := tmp_path / "model").write_text("old")
    with pytest.raises(nl.InputError, match="could not be traced to a formula"):
        export(surrogate, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("export", [to_c, to_fmu, to_onnx])
def test_only_a_surrogate_is_exported(tmp_path, export):
    with pytest.raises(nl.InputError, match="surrogate must come from"):
        export("model.npz", tmp_path / "model")


def test_a_model_too_large_for_a_source_file_is_refused(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr(c_file, "MOST_NUMBERS", 1000)
    with pytest.raises(nl.InputError, match=r"limited to 1,000.*compress"):
        to_c(fitted("patchwork"), tmp_path / "model.c")


def test_too_many_sums_for_the_stack_are_refused(tmp_path):
    x = points(3, 1)
    surrogate = nl.fit(x, x * np.arange(1, 9001), Matern(1.5))
    with pytest.raises(nl.InputError, match="at most 8,192 outputs"):
        to_c(surrogate, tmp_path / "model.c")


@pytest.mark.parametrize("name", ["learned", "patchwork"])
def test_a_saved_model_gives_the_same_source(fitted, tmp_path, name):
    fitted(name).save(tmp_path / "model.npz")
    to_c(fitted(name), tmp_path / "fitted.c")
    to_c(nl.load(tmp_path / "model.npz"), tmp_path / "loaded.c")
    assert (tmp_path / "fitted.c").read_bytes() == (tmp_path / "loaded.c").read_bytes()
