import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from click.testing import CliRunner
from export_models import points, wave

from noiseless.cli import main
from noiseless.export import to_c, to_fmu


@pytest.fixture
def export(fitted, tmp_path, monkeypatch):
    """The command, in a folder that holds a double-double model."""
    monkeypatch.chdir(tmp_path)
    fitted("double-double").save("model.npz")
    return lambda line: CliRunner().invoke(
        main, ["export", "model.npz", *line.split()], catch_exceptions=False
    )


@pytest.mark.parametrize("line", ["--to c -o wing.c", "-o wing.c"])
def test_it_writes_what_the_function_writes(export, fitted, line):
    result = export(f"{line} --prefix wing")
    assert result.exit_code == 0
    assert "wing_predict" in result.stderr
    to_c(fitted("double-double"), "expected.c", "wing")
    assert Path("wing.c").read_text() == Path("expected.c").read_text()


def test_it_writes_the_unit_that_the_function_writes(export, fitted):
    result = export("-o wing.fmu --no-binary")
    assert result.exit_code == 0
    assert "no binary" in result.stderr and "Warning" not in result.stderr
    to_fmu(fitted("double-double"), "expected.fmu", "wing", binary=False)
    assert Path("wing.fmu").read_bytes() == Path("expected.fmu").read_bytes()


def test_following_the_refusal_s_advice_gives_an_onnx_file(export):
    refused = export("--to onnx -o model.onnx")
    assert refused.exit_code == 2
    assert "--compress" in refused.stderr
    assert not Path("model.onnx").exists()
    assert export("--to onnx -o model.onnx --compress 1e-4").exit_code == 0
    x = points(100, 2, seed=1)
    (y,) = onnxruntime.InferenceSession("model.onnx").run(None, {"x": x})
    assert np.std(y[:, 0] - wave(x)) < 2e-4 * np.std(wave(x))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-o model.txt", "give --to"),
        ("--to c -o model.npz", "would overwrite"),
        ("-o nowhere/model.c", "no folder"),
        ("-o model.c --prefix 3d", "prefix must be"),
        ("-o model.c --tol 1e-3", "--tol goes with --to onnx"),
        ("-o model.onnx --prefix wing", "--prefix goes with --to c"),
        ("-o model.c --no-binary", "--no-binary goes with --to fmu"),
        ("-o model.c --platform linux", "--platform goes with --to fmu"),
        ("-o model.fmu --platform amiga", "windows, linux, macos or all, not 'amiga'"),
        ("-o model.fmu --platform linux --no-binary", "does not go with"),
        ("-o model.fmu --prefix ../up", "prefix must be"),
        ("-o model.c --compress -1", "--compress must be"),
    ],
)
def test_bad_requests_end_with_a_message_and_write_nothing(export, line, message):
    result = export(line)
    assert result.exit_code == 2
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["model.npz"]


@pytest.mark.parametrize("package", ["onnx", "onnxruntime"])
def test_a_missing_extra_is_named(export, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    result = export("-o model.onnx")
    assert result.exit_code == 2
    assert "pip install onnx onnxruntime" in result.stderr
    assert export("-o model.c").exit_code == 0


def test_a_missing_cross_compiler_is_named(export, monkeypatch):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    result = export("-o model.fmu --platform all")
    assert result.exit_code == 2
    assert "pip install ziglang" in result.stderr
