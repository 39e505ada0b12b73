"""A file that is altered behind its checksums is called damaged, or still makes a sound model."""

import io
import json
import tracemalloc
import zipfile
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import noiseless as nl
from noiseless.cli import main
from noiseless.errors import InputError

STORED = Path(__file__).parent / "models" / "version-1"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The stored files, and each as it is saved today."""
    folder, stored = tmp_path_factory.mktemp("today"), sorted(STORED.glob("*.npz"))
    for path in stored:
        nl.load(path).save(folder / path.name)
    return [*stored, *sorted(folder.iterdir())]


def opened(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("manifest").tobytes()), arrays


def packed(path, manifest, arrays):
    with zipfile.ZipFile(path, "w") as archive:
        text = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
        for name, array in {"manifest": text, **arrays}.items():
            with archive.open(f"{name}.npy", "w") as member:
                member.write(array) if isinstance(array, bytes) else np.save(member, array)
    return path


def overstated(array):
    header = {"descr": array.dtype.str, "fortran_order": False, "shape": (10**12, 2)}
    np.lib.format.write_array_header_1_0(stream := io.BytesIO(), header)
    return stream.getvalue() + array.tobytes()


def with_entry(value):
    def damage(array):
        array = array.astype(int if array.dtype.kind == "i" else array.dtype)
        array.flat[array.size // 2] = (
            np.nan_to_num(value, nan=10**9) if array.dtype == int else value
        )
        return array

    return damage


NEVER_RIGHT = [overstated, lambda a: a[:0], lambda a: a.astype(np.float32), lambda a: a.astype(str)]
SELDOM_RIGHT = [
    *(lambda a: a[:-1], lambda a: a[..., :-1], lambda a: a[None], np.transpose, np.zeros_like),
    *(lambda a: np.concatenate([a, a]), lambda a: a.astype(float), with_entry(np.nan)),
    *(with_entry(-1), with_entry(0)),
]
ABSENT = object()
WRONG = [ABSENT, None, True, "text", [], {}, [0.5], 0, -1, 7, float("nan"), {"array": "a0"}]


def places(data, path=()):
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    return [place for key in keys for place in ((*path, key), *places(data[key], (*path, key)))]


def replaced(manifest, place, value):
    parent = reduce(getitem, place[:-1], manifest)
    if value is ABSENT:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    return manifest


def assert_damaged_or_sound(broken, original):
    try:
        s = nl.load(broken)
    except InputError as error:
        assert "damaged" in str(error) or "newer" in str(error)
        return
    then = json.loads((STORED / f"{original.stem}.answers.json").read_text())
    try:
        values = s(then["points"])
        assert np.isfinite(values).all()
        results = values, s.std(then["points"])
    except InputError as error:  # other numbers can make another kernel, which fails as any may
        assert "kernel" in str(error) or "positive definite" in str(error)
        return
    assert all(np.isfinite(each).all() and each.size == np.size(then["std"]) for each in results)
    assert (
        str(s.report) and s.report.to_dict() and len(s.outside(then["points"])) == len(results[0])
    )


@settings(max_examples=150)
@given(st.data())
def test_an_altered_array_is_caught_or_harmless(files, data):
    manifest, arrays = opened(path := data.draw(st.sampled_from(files)))
    name = data.draw(st.sampled_from(sorted(arrays)))
    damage = data.draw(st.sampled_from(NEVER_RIGHT + SELDOM_RIGHT))
    arrays[name] = damage(np.atleast_1d(arrays[name]))
    assert_damaged_or_sound(packed(files[-1].with_name("broken"), manifest, arrays), path)


@settings(max_examples=150)
@given(st.data())
def test_an_altered_manifest_is_caught_or_harmless(files, data):
    manifest, arrays = opened(path := data.draw(st.sampled_from(files)))
    place, value = data.draw(st.sampled_from(places(manifest))), data.draw(st.sampled_from(WRONG))
    broken = packed(files[-1].with_name("broken"), replaced(manifest, place, value), arrays)
    assert_damaged_or_sound(broken, path)


@pytest.mark.parametrize("damage", [*NEVER_RIGHT, lambda a: a[..., :-1]])
def test_every_array_is_checked_without_a_large_allocation(tmp_path, damage):
    manifest, arrays = opened(STORED / "patches.npz")
    for name, array in arrays.items():
        broken = packed(tmp_path / "broken", manifest, arrays | {name: damage(array)})
        tracemalloc.start()
        with pytest.raises(InputError, match="is damaged"):
            nl.load(broken)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 20e6


@pytest.mark.parametrize(
    ("name", "old"), [("formula", '"constant", 1.0'), ("overweight", ": 1.05")]
)
def test_a_kernel_with_nan_in_it_is_damaged(tmp_path, name, old):
    manifest, arrays = opened(STORED / f"{name}.npz")
    altered = json.loads(json.dumps(manifest).replace(old, old.split()[0] + " NaN"))
    with pytest.raises(InputError, match="is damaged"):
        nl.load(packed(tmp_path / "broken", altered, arrays))


def test_a_tree_that_loops_is_damaged(tmp_path):
    manifest, arrays = opened(STORED / "patches.npz")
    arrays["a1"][-1, 0] = 0
    with pytest.raises(InputError, match=r"damaged.*tree"):
        nl.load(packed(tmp_path / "broken", manifest, arrays))


@pytest.mark.parametrize(("name", "damage"), [("a0", overstated), ("a2", lambda lo: lo[:, :-1])])
def test_the_command_line_says_damaged_and_exits_with_2(tmp_path, name, damage):
    manifest, arrays = opened(STORED / "learned.npz")
    broken = packed(tmp_path / "model.npz", manifest, arrays | {name: damage(arrays[name])})
    (tmp_path / "points.csv").write_text("x1,x2\n0.5,0.5\n")
    arguments = ["predict", str(broken), str(tmp_path / "points.csv")]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 2 and "is damaged" in result.output
