"""Tables in Parquet files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray

from noiseless.errors import InputError
from noiseless.tables.arrow import from_arrow, to_arrow
from noiseless.tables.names import heading_of
from noiseless.tables.table import BLOCK_ROWS, Column, Table


def read_parquet(path: Path) -> Iterator[Table]:
    """The table in blocks, with its rows numbered from 1."""
    with path.open("rb") as file:
        try:
            # Without a buffer size, a whole row group would be held in memory.
            parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            headings = tuple(map(heading_of, parquet.schema_arrow.names))
            first = 1
            for batch in parquet.iter_batches(BLOCK_ROWS, use_threads=False):
                rows = np.arange(first, first + batch.num_rows, dtype=np.int64)
                columns = tuple(map(_column, batch.columns))
                yield Table(str(path), headings, columns, rows, row_noun="row")
                first += batch.num_rows
        except (pa.ArrowException, OSError, UnicodeError):
            raise InputError(f"{path} is damaged, or is not a Parquet file.") from None
    if first == 1:
        raise InputError(f"{path} has no rows.")


def _column(array: pa.Array) -> Column:
    if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        return Column(from_arrow(array.cast(pa.float64(), safe=False)), {})
    return Column.parse(["" if value is None else str(value) for value in array.to_pylist()])


@contextmanager
def parquet_writer(
    path: Path, names: Sequence[str]
) -> Iterator[Callable[[NDArray[np.float64]], None]]:
    schema = pa.schema([(name, pa.float64()) for name in names])
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        yield lambda rows: writer.write_table(to_arrow(rows, list(names)))
