"""Passing columns of doubles between NumPy and Arrow.

Arrow's `array` and `Array.to_numpy` import pandas, which takes longer than the whole of a small
prediction. The routes taken here do not.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Levels = Mapping[str, Sequence[Any]]  # by the name of each column that holds their codes


def from_arrow(array: pa.Array) -> NDArray[np.float64]:
    """A float64 array's values, with NaN for nulls."""
    batch = pa.RecordBatch.from_arrays([array], names=["values"])
    return batch.to_tensor(null_to_nan=True).to_numpy()[:, 0]


def to_arrow(matrix: NDArray[np.float64], names: list[str], levels: Levels) -> pa.Table:
    """A matrix as a table, with nulls for NaN and levels for codes."""
    columns = np.ascontiguousarray(matrix.T, dtype=np.float64)
    arrays = [
        _typed(levels[name]).take(_array(values).cast(pa.int64()))
        if name in levels
        else _array(values)
        for name, values in zip(names, columns, strict=True)
    ]
    return pa.Table.from_arrays(arrays, names=names)


def _typed(levels: Sequence[Any]) -> pa.Array:
    """A column has one type, so levels of several become text."""
    types = set(map(type, levels))
    return pa.array(levels if len(types) == 1 or types == {int, float} else list(map(str, levels)))


def _array(values: NDArray[np.float64]) -> pa.Array:
    array = pa.Array.from_buffers(pa.float64(), len(values), [None, pa.py_buffer(values)])
    if not np.isnan(values).any():
        return array
    from pyarrow import compute  # Slow to import, and most tables have no gaps.

    return compute.if_else(array.is_nan(), pa.nulls(len(array), array.type), array)
