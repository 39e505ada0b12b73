"""How this package compiles: cached on disk, free of the GIL, and never with fast-math."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock

from ..errors import InputError
from .threads import hold_across_fork

if numba.config.DISABLE_JIT:
    raise InputError("NUMBA_DISABLE_JIT is set, but noiseless's loops run only compiled; unset it")

# Fast-math would reassociate the error-free transformations away.
inlined = numba.njit(forceinline=True, no_cpython_wrapper=True, error_model="numpy")

_SOURCES = [file for file in files(__package__).iterdir() if file.name.endswith(".py")]
_DIGEST = hashlib.sha256(b"".join(sorted(file.read_bytes() for file in _SOURCES))).hexdigest()[:12]
_in_use: list[Any] = []  # functions whose addresses have been given out


class _KeyedFiles:
    """Numba's cache files, each with the key that it was written for.

    Numba writes the index and the code with no lock, so two first runs can leave one's key on the
    other's code. Such code counts as missing here, and is compiled and saved again.
    """

    def __init__(self, files: Any) -> None:
        self._files = files

    def save(self, key: Any, code: Any) -> None:
        self._files.save(key, (key, code))

    def load(self, key: Any) -> Any:
        written_for, code = self._files.load(key) or (None, None)
        return code if written_for == key else None


class _LoopCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _KeyedFiles(self._cache_file)

    def save_overload(self, signature: Any, code: Any) -> None:
        try:
            super().save_overload(signature, code)
        except OSError as error:  # a full disk still takes the empty file that Numba tries it with
            _say_once(
                f"Compiled loops could not be saved in {self.cache_path} ({error.strerror}), so "
                f"the next start compiles them again. NUMBA_CACHE_DIR can name another folder."
            )


@cache
def _say_once(message: str) -> None:
    logging.getLogger("noiseless").warning(message)


def _cached(compiler: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """Numba notices a change only in the function's own file. It names the cache after the
    function, so the name is given a digest of every file that compiled code can depend on.
    """
    function.__qualname__ = f"{function.__name__}_{_DIGEST}"
    loop = compiler(function)
    with suppress(RuntimeError):  # how Numba says that it has nowhere to write
        loop._cache = _LoopCache(function)
    return loop


def compiled(function: Callable[..., Any]) -> Any:
    """A loop that is compiled on first use, and cached if some folder can be written to."""
    return _cached(numba.njit(nogil=True, error_model="numpy"), function)


def address_of(function: Callable[..., Any], signature: Any) -> int:
    """Of the function, compiled now with C's calling convention and cached in the same way."""
    types, options = (signature.args, signature.return_type), {"error_model": "numpy"}
    _in_use.append(callback := _cached(lambda each: CFunc(each, types, {}, options), function))
    callback.compile()
    return callback.address


class _Announcement(event.Listener):
    """Explains the pause, once, when a loop is not in the cache."""

    def on_start(self, started: Any) -> None:
        loop = started.data["dispatcher"]
        if loop.__qualname__.endswith(_DIGEST):
            uncached = "at every start, unless NUMBA_CACHE_DIR names a folder that can be written"
            when = "once for each loop" if loop.stats.cache_path else uncached
            _say_once(
                f"Compiling numerical loops for this machine. This takes some seconds, {when}."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcement())
hold_across_fork(global_compiler_lock)  # held while a loop is compiled or read from the cache
