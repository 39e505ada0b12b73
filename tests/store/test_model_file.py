"""The model file holds data only, and every released version of it stays readable."""

import inspect
import io
import json
import math
import subprocess
import sys
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from designs import fresh, table
from hypothesis import given
from hypothesis import strategies as st

import noiseless as nl
from noiseless.data.origin import Origin
from noiseless.store.migrations import VERSION
from noiseless.store.notation import Record, Schema
from noiseless.store.schema import SCHEMA

STORED = Path(__file__).parent / "models"
NEW = fresh(20)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    s, path = nl.fit(*table(20)), tmp_path_factory.mktemp("models") / "model.npz"
    s.save(path)
    return s, path


def recorded(suffix):
    paths = sorted(STORED.glob("*/*.npz"))
    paths = [path for path in paths if suffix != ".json" or path.with_suffix(suffix).exists()]
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}/{path.stem}"
    )


@recorded(".json")
def test_the_first_files_predict_as_they_did(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    s, points = nl.load(path), np.array(expected["points"])
    assert np.allclose(s(points), expected["values"], 1e-12, 1e-13)
    assert np.allclose(s.std(points), expected["std"], 1e-3, 1e-13)
    assert np.allclose(s.report.error, expected["error"], 1e-15, 0)
    assert len(s.x) == expected["runs"]


def includes(now, then):
    """A later report may say more, but nothing else."""
    if isinstance(then, dict):
        return all(includes(now[key], value) for key, value in then.items())
    return now == then


@recorded(".answers.json")
def test_files_of_every_release_open_whole_and_save_again(path, tmp_path):
    then = json.loads(path.with_suffix(".answers.json").read_text())
    nl.load(path).save(tmp_path / "again.npz")
    for s in (nl.load(path).coded, nl.load(tmp_path / "again.npz").coded):
        points, domain = np.array(then["points"]), s.fitted.settings.domain
        assert np.allclose(s(points), then["values"], 1e-12, 1e-13)
        assert np.allclose(s.std(points), then["std"], 1e-3, 1e-13)
        reach = np.subtract(then["interval"], then["values"])
        assert np.allclose(s.interval(points, 0.9) - s(points), reach, 1e-3, 1e-13)
        for name in ("x", "y", "held_out"):
            assert np.array_equal(getattr(s, name), then[name], equal_nan=True)
        assert (list(s.inputs), list(s.outputs)) == (then["inputs"], then["outputs"])
        assert includes(s.report.to_dict(), then["report"])
        placed = [] if domain is None else domain.from_unit(np.full((1, domain.dim), 0.3))
        assert np.shape(placed) == np.shape(then["domain"])
        assert np.allclose(placed, then["domain"], 1e-14, 0)


def test_every_record_is_in_some_stored_file():
    def names(data):
        items = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
        own = {data.get("record")} if isinstance(data, dict) else set()
        return own.union(*map(names, items))

    stored = [SCHEMA.describe(nl.load(path).fitted, "model()") for path in STORED.glob("*/*.npz")]
    assert set(SCHEMA.by_name) - names(stored) == set()


@pytest.mark.parametrize("record", SCHEMA.by_name.values(), ids=lambda record: record.name)
def test_no_argument_of_a_class_is_left_out_of_its_record(record):
    beside = {"answer", "origin"} if record.name == "model" else set()  # as tested next
    assert {*record.attributes.values(), *beside} == set(inspect.signature(record.kind).parameters)


def test_an_answer_and_an_origin_are_kept_beside_the_model(tmp_path):
    beside = {"answer": {"x": [1.5, "steel"]}, "origin": Origin("a.csv", "line", "run", "7\n8")}
    nl.Surrogate(replace(nl.fit([0, 1], [0, 1]).fitted, **beside)).save(tmp_path / "m.npz")
    loaded = nl.load(tmp_path / "m.npz").fitted
    assert {"answer": loaded.answer, "origin": loaded.origin} == beside


def test_a_class_and_its_attributes_can_be_renamed_under_a_record():
    @dataclass
    class Renamed:
        height: float

    schema = Schema([Record("bump", Renamed, "bump()", size="finite as height")], None)
    assert schema.build({"record": "bump", "size": 2.0}) == Renamed(2.0)
    assert schema.describe(Renamed(2.0), "bump()") == {"record": "bump", "size": 2.0}


def test_what_could_not_be_loaded_is_not_saved(saved, tmp_path):
    fitted = replace(saved[0].fitted, used=np.ones(3, bool))
    with pytest.raises(ValueError, match=r"cannot be saved \(used: its shape has 3 where 20"):
        nl.Surrogate(fitted).save(tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())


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
        (f'"version": {VERSION}', f'"version": {VERSION + 1}', "newer noiseless"),
        (f'"version": {VERSION}', '"version": 0', "not a noiseless model"),
        ('"noiseless model"', '"something else"', "not a noiseless model"),
        ('"record": "runs"', '"record": "os.system"', "damaged"),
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


def test_a_function_is_traced_with_as_many_inputs_as_it_sees(tmp_path):
    inner = nl.kernels.Custom(lambda x, y: 1 / (1 + np.sum(abs(x - y) ** 1.5)))
    s = nl.fit(*table(12), kernel=nl.kernels.Projected(inner, ((1.0, 2.0),)))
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
