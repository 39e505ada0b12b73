"""Tables in text: CSV, TSV and columns divided by spaces."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from noiseless.errors import InputError
from noiseless.tables.arrow import Levels, to_arrow
from noiseless.tables.body import read_body
from noiseless.tables.cells import guarded
from noiseless.tables.layout import HEAD_LINES, find_layout
from noiseless.tables.lines import divided, find_separator, join_cells, numbered
from noiseless.tables.table import Table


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
    layout = find_layout(divided(head, separator), source, separator, decimal_comma)
    return read_body(chain(head, lines), layout)


@contextmanager
def text_writer(
    file: BinaryIO, names: Sequence[str], separator: str, levels: Levels
) -> Iterator[Callable[[NDArray[np.float64]], None]]:
    """Write the header, then rows with the fewest digits that read back as the same doubles."""
    file.write(f"{join_cells(list(map(guarded, names)), separator)}\n".encode())
    words = {
        name: [guarded(level) if isinstance(level, str) else str(level) for level in each]
        for name, each in levels.items()
    }
    # Arrow quotes all text or none, and a shell script that reads the rows prefers none.
    is_plain = all(re.fullmatch(r"[\w.+-]+", word) for word in chain(*words.values()))
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="none" if is_plain else "needed"
    )

    def write(rows: NDArray[np.float64]) -> None:
        buffer = pa.BufferOutputStream()
        pyarrow.csv.write_csv(to_arrow(rows, list(names), words), buffer, options)
        file.write(buffer.getvalue())

    yield write
    file.flush()
