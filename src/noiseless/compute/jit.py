"""How this package compiles: cached on disk, free of the GIL, and never with fast-math."""

import hashlib
import logging
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from .threads import hold_across_fork

# Fast-math would reassociate the error-free transformations away.
inlined = numba.njit(forceinline=True, no_cpython_wrapper=True, error_model="numpy")

_SOURCES = [file for file in files(__package__).iterdir() if file.name.endswith(".py")]
_DIGEST = hashlib.sha256(b"".join(sorted(file.read_bytes() for file in _SOURCES))).hexdigest()[:12]
_in_use: list[Any] = []  # functions whose addresses have been given out


def _cached(compiler: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """Numba notices a change only in the function's own file. It names the cache after the
    function, so the name is given a digest of every file that compiled code can depend on.
    """
    function.__qualname__ = f"{function.__name__}_{_DIGEST}"
    try:
        return compiler(cache=True, error_model="numpy")(function)
    except RuntimeError:  # how Numba says that it has nowhere to write
        return compiler(error_model="numpy")(function)


def compiled(function: Callable[..., Any]) -> Any:
    """A loop that is compiled on first use, and cached if some folder can be written to."""
    return _cached(partial(numba.njit, nogil=True), function)


def address_of(function: Callable[..., Any], signature: Any) -> int:
    """Of the function, compiled now with C's calling convention and cached in the same way."""
    _in_use.append(callback := _cached(partial(numba.cfunc, signature), function))
    return callback.address


class _Announcement(event.Listener):
    """Explains the pause, once, when a loop is not in the cache."""

    made = False

    def on_start(self, started: Any) -> None:
        loop = started.data["dispatcher"]
        if not self.made and loop.__qualname__.endswith(_DIGEST):
            self.made = True
            uncached = "at every start, unless NUMBA_CACHE_DIR names a folder that can be written"
            logging.getLogger("noiseless").warning(
                "Compiling numerical loops for this machine. This takes some seconds, %s.",
                "once for each loop" if loop.stats.cache_path else uncached,
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcement())
hold_across_fork(global_compiler_lock)  # held while a loop is compiled or read from the cache
