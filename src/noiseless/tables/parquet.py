"""Tables in Parquet files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray

from noiseless.errors import InputError
from noiseless.tables.arrow import Levels, from_arrow, to_arrow
from noiseless.tables.names import heading_of
from noiseless.tables.table import BLOCK_ROWS, Column, Table


def read_parquet(path: Path) -> Iterator[Table]:
    """The table in blocks, with its rows numbered from 1. A data frame's index comes first."""
    with path.open("rb") as file:
        try:
            # Without a buffer size, a whole row group would be held in memory.
            parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            schema, first = parquet.schema_arrow, 1
            index = (schema.pandas_metadata or {}).get("index_columns", [])
            # pandas stores an index last, or if it rises evenly as just its start and step.
            ranges = [level for level in index if isinstance(level, dict) and level["name"]]
            order = sorted(range(len(schema)), key=lambda k: schema.field(k).name not in index)
            names = [str(level["name"]) for level in ranges]
            names += [_name(schema.field(k).name, index) for k in order]
            headings = tuple(map(heading_of, names))
            for batch in parquet.iter_batches(BLOCK_ROWS, use_threads=False):
                rows = np.arange(first, first + batch.num_rows, dtype=np.int64)
                columns = [_range(level, rows, parquet.metadata.num_rows) for level in ranges]
                columns += [_column(batch.column(k)) for k in order]
                yield Table(str(path), headings, tuple(columns), rows, row_noun="row")
                first += batch.num_rows
        except (pa.ArrowException, OSError, ValueError, KeyError):
            raise InputError(f"{path} is damaged, or is not a Parquet file.") from None
    if first == 1:
        raise InputError(f"{path} has no rows.")


def _name(field: str, index: Sequence[Any]) -> str:
    return "" if field in index and field.startswith("__index_level_") else field


def _range(level: Mapping[str, Any], rows: NDArray[np.int64], count: int) -> Column:
    """An even index at these rows. It is void if rows were added or removed since it was stored."""
    if len(range(level["start"], level["stop"], level["step"])) != count:
        return Column(np.full(len(rows), np.nan), {})
    return Column((level["start"] + level["step"] * (rows - 1)).astype(np.float64), {})


def _column(array: pa.Array) -> Column:
    if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        return Column(from_arrow(array.cast(pa.float64(), safe=False)), {})
    return Column.parse(["" if value is None else str(value) for value in array.to_pylist()])


@contextmanager
def parquet_writer(
    path: Path, names: Sequence[str], levels: Levels
) -> Iterator[Callable[[NDArray[np.float64]], None]]:
    schema = to_arrow(np.empty((0, len(names))), list(names), levels).schema
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        yield lambda rows: writer.write_table(to_arrow(rows, list(names), levels))
