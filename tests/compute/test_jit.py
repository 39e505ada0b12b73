"""Numba's cache and Numba's settings."""

import errno
import runpy

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

import noiseless as nl
from noiseless.compute import jit


@pytest.fixture
def new_loop(tmp_path, monkeypatch):
    """The same loop each time, as a new process would have it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def make():
        def twice(x):
            return x + x

        return jit.compiled(twice)

    return make


def test_a_full_disk_costs_only_the_cache(new_loop, tmp_path, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_save_data", full)
    assert (new_loop()(1), new_loop()(1.5)) == (2, 3)
    (said,) = [message for message in caplog.messages if "No space left" in message]
    assert str(tmp_path) in said


def test_code_that_another_process_left_under_the_key_is_replaced(new_loop, tmp_path):
    """Both took the first file. One wrote the index last, and the other the code."""
    new_loop()(1.5)
    (index,) = tmp_path.rglob("*.nbi")
    of_reals = index.read_bytes()
    index.unlink()
    new_loop()(1)
    index.write_bytes(of_reals)
    for hits in (0, 1):
        loop = new_loop()
        assert loop(1.5) == 3 and len(loop.stats.cache_hits) == hits


def test_switching_the_compiler_off_is_named(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(nl.InputError, match="NUMBA_DISABLE_JIT"):
        runpy.run_path(jit.__file__, run_name="noiseless.compute.again")
