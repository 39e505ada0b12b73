"""How this package compiles: cached on disk, free of the GIL, and never with fast-math."""

import logging
from typing import Any

import numba
from numba.core import event

# Fast-math would reassociate the error-free transformations away.
compiled = numba.njit(cache=True, nogil=True, error_model="numpy")
inlined = numba.njit(forceinline=True, no_cpython_wrapper=True, error_model="numpy")


class _Announcement(event.Listener):
    """Explains the pause, once, when a loop is not in the cache."""

    made = False

    def on_start(self, started: Any) -> None:
        if not self.made and started.data["dispatcher"].__module__.startswith(__package__):
            self.made = True
            logging.getLogger("noiseless").warning(
                "Compiling the numerical loops for this machine. "
                "This happens once and takes under a minute."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcement())
