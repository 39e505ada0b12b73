"""Surrogates for expensive deterministic simulations.

The public names are listed in `__init__.pyi` and imported on first use, so that the command line
starts without loading Numba.
"""

import ast
import importlib
import pathlib

_HOMES = {
    alias.name: node.module
    for node in ast.parse(pathlib.Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(node, ast.ImportFrom)
    for alias in node.names
}

# `from noiseless import *` must neither need the extras nor hide them.
_OF_EXTRAS = ("openmdao", "SurrogateComponent", "sklearn", "NoiselessRegressor")
__all__ = sorted(name for name in _HOMES if name not in _OF_EXTRAS)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f".{_HOMES[name] or name}", __name__)
    return getattr(module, name) if _HOMES[name] else module


def __dir__() -> list[str]:
    return sorted(_HOMES)
