"""Checks on what callers pass, with messages that name the argument."""

import math
from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np

from .errors import InputError


def real_array(value: Any, name: str) -> np.ndarray:
    """`value` as float64, sharing its memory where possible. Masked entries become NaN."""
    if isinstance(value, str):
        raise InputError(f"{name} must be real numbers in an array or data frame, not {value!r}")
    try:
        # pandas has its own missing value.
        if hasattr(value, "to_numpy") and hasattr(value, "isna"):
            value = value.to_numpy(na_value=np.nan) if value.isna().to_numpy().any() else value
        array = np.asarray(value)
        if array.dtype.kind in "cmM":
            raise TypeError(f"got {array.dtype}")
        array = array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers in equal rows{_culprit(value)}") from error
    return np.where(value.mask, np.nan, array) if np.ma.isMaskedArray(value) else array


def _culprit(value: Any) -> str:
    """Where the first cell that is not a number lies, if the value is a table at all."""
    cells = np.asarray(value, object)
    for index, cell in np.ndenumerate(cells if cells.ndim in (1, 2) else ()):
        try:
            float(cell)
        except (TypeError, ValueError):
            names = getattr(value, "columns", range(1, cells.shape[-1] + 1))
            column = f", column {names[index[1]]}" if cells.ndim == 2 else ""
            return f"; row {index[0] + 1}{column} is {cell!r}"
    return ""


def as_points(value: Any, dim: int | None = None, name: str = "points") -> np.ndarray:
    """Finite points as rows. A vector is one point if `dim` exceeds one, else a column."""
    array = value if type(value) is np.ndarray and value.dtype == float else real_array(value, name)
    if array.ndim < 2:
        array = array.reshape((1, -1) if dim and dim > 1 else (-1, 1))
    if array.ndim != 2 or not array.shape[1] or array.shape[1] != (dim or array.shape[1]):
        raise InputError(f"{name} must have shape (n, {dim or 'd'}), not {np.shape(value)}")
    if len(array) < 64 and math.isfinite(np.vdot(array, array)):  # the quickest test of a few
        return array
    for start in range(0, len(array), 65536):  # in blocks, to need no memory of its own
        finite = np.isfinite(array[start : start + 65536])
        if np.count_nonzero(finite) < finite.size:
            row, column = np.argwhere(~finite)[0] + (start, 0)
            raise InputError(f"{name}: row {row + 1}, column {column + 1} is {array[row, column]}")
    return array


def number(
    value: Any, name: str, low: float = 0, high: float = np.inf, closed: bool = False
) -> float:
    """A finite number between low and high; it may equal `low` if `closed`."""
    array = np.asarray(value)
    real = array.dtype.kind in "iuf" and not array.ndim
    if not real or not (low < array < high or (closed and array == low)):
        start = f"at least {low:g}" if closed else f"greater than {low:g}"
        end = f" and less than {high:g}" if np.isfinite(high) else ""
        raise InputError(f"{name} must be a finite number {start}{end}, not {value!r}")
    return float(array)


def whole(value: Any, name: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value
