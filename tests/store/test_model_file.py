"""The model file holds data only, and every released version of it stays readable."""

import io
import json
import math
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from designs import fresh, table
from hypothesis import given
from hypothesis import strategies as st

import noiseless as nl

STORED = Path(__file__).parent / "models"
NEW = fresh(20)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    s, path = nl.fit(*table(20)), tmp_path_factory.mktemp("models") / "model.npz"
    s.save(path)
    return s, path


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*.npz")), ids=lambda path: path.stem)
def test_files_of_every_release_open_whole(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    s, points = nl.load(path), np.array(expected["points"])
    assert np.allclose(s(points), expected["values"], 1e-12, 1e-13)
    assert np.allclose(s.std(points), expected["std"], 1e-3, 1e-13)
    assert np.allclose(s.report.error, expected["error"], 1e-15, 0)
    assert len(s.x) == expected["runs"]


def test_another_process_predicts_identically(saved):
    s, path = saved
    script = "import sys, noiseless; s = noiseless.load(sys.argv[1]); "
    script += f"print(s.interval({NEW.tolist()})[0].tolist())"
    printed = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True)
    assert json.loads(printed.stdout) == s.interval(NEW)[0].tolist()


def test_a_loaded_model_takes_more_runs(saved):
    x, y = table(25)
    assert np.array_equal(nl.load(saved[1]).add(x[20:], y[20:])(NEW), nl.fit(x, y)(NEW))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damage_is_called_damage_or_is_harmless(saved, where, cut):
    s, path = saved
    data, broken = bytearray(path.read_bytes()), path.with_name("broken.npz")
    position = int(where * len(data))
    data[position] ^= 0xFF
    broken.write_bytes(data[:position] if cut else data)
    try:
        survivor = nl.load(broken)
    except ValueError as error:
        assert "damaged" in str(error)
    else:
        assert not cut
        assert np.array_equal(survivor.interval(NEW), s.interval(NEW))


def rewritten(path, target, edit):
    with np.load(path) as archive:
        arrays = dict(archive)
    text = edit(arrays["manifest"].tobytes().decode())
    np.savez(target, **arrays | {"manifest": np.frombuffer(text.encode(), np.uint8)})
    return target


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "newer noiseless"),
        ('"noiseless model"', '"something else"', "not a noiseless model"),
        ('"Transform"', '"os.system"', "damaged"),
    ],
)
def test_foreign_manifests_are_refused(saved, tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        nl.load(rewritten(saved[1], tmp_path / "other.npz", lambda text: text.replace(old, new)))


def test_a_pickle_inside_is_never_run(saved, tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([print], object))
    with zipfile.ZipFile(saved[1]) as source, zipfile.ZipFile(tmp_path / "m.npz", "w") as target:
        for name in source.namelist():
            target.writestr(name, pickled.getvalue() if name == "a0.npy" else source.read(name))
    with pytest.raises(ValueError, match="damaged"):
        nl.load(tmp_path / "m.npz")


def test_a_traced_function_is_saved_as_data(tmp_path):
    s = nl.fit(
        *table(12),
        kernel=lambda x, y: 1 / (1 + abs(x - y).sum()),
        density=lambda x: 1 + x[:, 0],
        ridge=1e-3,
    )
    s.save(tmp_path / "model")
    assert np.array_equal(nl.load(tmp_path / "model")(NEW), s(NEW))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch, saved):
    path = tmp_path / "model.npz"
    path.write_text("precious")
    with pytest.raises(ValueError, match="cannot be saved"):
        nl.fit(*table(5), kernel=lambda x, y: math.exp(-math.dist(x, y))).save(path)

    def full_disk(file, **arrays):
        file.write(b"half")
        raise OSError("no space")

    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="no space"):
        saved[0].save(path)
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["precious"]
