"""BLAS's triangular solve, called without the GIL, which SciPy's own wrapper holds throughout."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address


@cache
def _dtrsm() -> Any:
    address = get_cython_function_address("scipy.linalg.cython_blas", "dtrsm")
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 11)(address)


def solved(lower: np.ndarray, sides: np.ndarray, transposed: bool = False) -> np.ndarray:
    """L^-1 b, or L'^-1 b, for each row b. L may be a block of a larger matrix."""
    n, out = len(lower), np.array(sides, float, order="C")
    if lower.shape != (n, n) or out.shape[1:] != (n,):
        raise ValueError(f"cannot solve a system of shape {lower.shape} for rows {out.shape}")
    if not (lower.dtype == float and lower.strides[1] == 8 and lower.strides[0] >= 8 * n):
        lower = np.array(lower, float, order="C")
    if out.size:
        # To Fortran, L is upper triangular and the sides are columns.
        size, count, pitch = (
            ctypes.byref(ctypes.c_int(k)) for k in (n, len(out), max(n, lower.strides[0] // 8))
        )
        options, one = (b"L", b"U", b"N" if transposed else b"T", b"N"), ctypes.c_double(1)
        arrays = lower.ctypes.data, pitch, out.ctypes.data, size
        _dtrsm()(*options, size, count, ctypes.byref(one), *arrays)
    return out
