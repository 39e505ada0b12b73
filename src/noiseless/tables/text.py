"""Tables in text: CSV, TSV and columns divided by spaces."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from noiseless.errors import InputError
from noiseless.tables.arrow import from_arrow, to_arrow
from noiseless.tables.layout import HEAD_LINES, Layout, find_layout
from noiseless.tables.lines import WHITESPACE, Line, find_separator, numbered, split_cells
from noiseless.tables.table import BLOCK_ROWS, Column, Table


def read_text(path: Path, encoding: str | None, decimal_comma: bool) -> Iterator[Table]:
    """The table in blocks. The file is read once from start to end, so it may be a pipe."""
    try:
        with path.open(encoding=encoding or "utf-8-sig") as file:
            yield from _blocks(numbered(file, str(path)), str(path), decimal_comma)
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from None


def _blocks(lines: Iterator[tuple[int, str]], source: str, decimal_comma: bool) -> Iterator[Table]:
    head = list(islice(lines, HEAD_LINES))
    separator = find_separator([text for _, text in head])

    def divided(block: Sequence[tuple[int, str]]) -> list[Line]:
        return [Line(number, text, split_cells(text, separator)) for number, text in block]

    layout = find_layout(divided(head), source, separator, decimal_comma)
    body = chain(dropwhile(lambda line: line[0] < layout.first_row, head), lines)
    notes = layout.notes
    while block := list(islice(body, BLOCK_ROWS)):
        table = _parse_regular(block, layout, separator) or layout.table(divided(block))
        yield replace(table, notes=notes + table.notes)
        notes = ()


def _parse_regular(
    block: Sequence[tuple[int, str]], layout: Layout, separator: str
) -> Table | None:
    """Arrow's reading of a block, some twenty times as fast, or None if a line needs more care."""
    numbers, texts = zip(*block, strict=True)
    if separator == WHITESPACE:
        texts, separator = tuple("\t".join(text.split()) for text in texts), "\t"
    if any(text.lstrip(' \t"').startswith(("#", "%", "!", "//")) for text in texts):
        return None
    types = {
        str(column): pa.float64() if column in layout.numeric else pa.string()
        for column in range(len(layout.headings))
    }
    try:
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader("\n".join(texts).encode()),
            pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=[""],
                decimal_point="," if layout.decimal_comma else ".",
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = tuple(
        Column(np.concatenate([from_arrow(chunk) for chunk in array.chunks]), {})
        if column in layout.numeric
        else Column.parse(array.to_pylist(), layout.decimal_comma)
        for column, array in enumerate(parsed.columns)
    )
    has_no_number = np.isnan([column.values for column in columns]).all(axis=0)
    if parsed.num_rows != len(block) or has_no_number.any():
        return None
    return Table(layout.source, layout.headings, columns, np.array(numbers, dtype=np.int64))


@contextmanager
def text_writer(
    file: BinaryIO, names: Sequence[str], separator: str
) -> Iterator[Callable[[NDArray[np.float64]], None]]:
    """Write the header, then rows with the fewest digits that read back as the same doubles."""
    # A spreadsheet would take a name that starts with one of these signs for a formula.
    inert = [f"'{name}" if name.startswith(("=", "+", "-", "@")) else name for name in names]
    header = io.StringIO()
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(inert)
    file.write(header.getvalue().encode())
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)

    def write(rows: NDArray[np.float64]) -> None:
        buffer = pa.BufferOutputStream()
        pyarrow.csv.write_csv(to_arrow(rows, list(names)), buffer, options)
        file.write(buffer.getvalue())

    yield write
    file.flush()
