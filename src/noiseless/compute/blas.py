"""SciPy's BLAS and LAPACK, called without the GIL, which its own wrappers hold throughout."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address


@cache
def routine(library: str, name: str, count: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * count)(address)


def _by_reference(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.ctypes.data
    if isinstance(argument, bytes):
        return argument
    return ctypes.byref(
        (ctypes.c_double if isinstance(argument, float) else ctypes.c_int)(argument)
    )


def _call(library: str, name: str, *arguments: Any) -> None:
    routine(library, name, len(arguments))(*map(_by_reference, arguments))


def solved(lower: np.ndarray, sides: np.ndarray, transposed: bool = False) -> np.ndarray:
    """L^-1 b, or L'^-1 b, for each row b. L may be a block of a larger matrix."""
    n, out = len(lower), np.array(sides, float, order="C")
    if lower.shape != (n, n) or out.shape[1:] != (n,):
        raise ValueError(f"cannot solve a system of shape {lower.shape} for rows {out.shape}")
    if not (lower.dtype == float and lower.strides[1] == 8 and lower.strides[0] >= 8 * n):
        lower = np.array(lower, float, order="C")
    if out.size:
        # To Fortran, L is upper triangular and the sides are columns.
        options, pitch = (b"L", b"U", b"N" if transposed else b"T", b"N"), lower.strides[0] // 8
        _call("blas", "dtrsm", *options, n, len(out), 1.0, lower, max(n, pitch), out, n)
    return out
