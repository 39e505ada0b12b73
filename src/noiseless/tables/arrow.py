"""Passing columns of doubles between NumPy and Arrow.

Arrow's own `array` and `to_numpy` import pandas, which takes longer than the whole of a small
prediction. The buffers underneath are simple enough to hand over directly.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def from_arrow(array: pa.Array) -> NDArray[np.float64]:
    """A float64 array's values, with NaN for nulls."""
    validity, data = array.buffers()
    end = array.offset + len(array)
    values = np.frombuffer(data, np.float64, count=end).copy()
    if array.null_count:
        valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=end, bitorder="little")
        values[valid == 0] = np.nan
    return values[array.offset :]


def to_arrow(matrix: NDArray[np.float64], names: list[str]) -> pa.Table:
    """A matrix as a table, with nulls for NaN."""
    arrays = []
    for values in np.ascontiguousarray(matrix.T, dtype=np.float64):
        validity = np.packbits(~np.isnan(values), bitorder="little")
        buffers = [pa.py_buffer(validity), pa.py_buffer(values)]
        arrays.append(pa.Array.from_buffers(pa.float64(), len(values), buffers))
    return pa.Table.from_arrays(arrays, names=names)
