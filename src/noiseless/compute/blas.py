"""SciPy's BLAS and LAPACK, called without the GIL, which its own wrappers hold throughout."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address


@cache
def _routine(library: str, name: str, count: int) -> Any:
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
    _routine(library, name, len(arguments))(*map(_by_reference, arguments))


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


def inner_products(rows: np.ndarray) -> np.ndarray:
    """Their lower triangle, with zeros above, in Fortran's order."""
    rows = np.ascontiguousarray(rows, float)
    (n, length), out = rows.shape, np.zeros((len(rows),) * 2, order="F")
    _call("blas", "dsyrk", b"L", b"T", n, length, 1.0, rows, length, 0.0, out, n)
    return out


def in_place(name: str, matrix: np.ndarray, *options: bytes) -> bool:
    """One of LAPACK's routines on a square matrix, such as "dpotrf", and whether it succeeded."""
    n, fault = len(matrix), np.zeros(1, np.intc)
    if not (matrix.shape == (n, n) and matrix.flags.f_contiguous and matrix.dtype == float):
        raise ValueError("expected a square float64 matrix in Fortran's order")
    _call("lapack", name, *options, n, matrix, max(n, 1), fault)
    return not fault[0]
