"""Reading and writing a table in the format that its file name implies.

Each format's module is imported on use, since a command needs one or two and start-up time counts.
"""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noiseless.atomic import replacing
from noiseless.errors import InputError
from noiseless.tables.table import Table

_WORKBOOK = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".pq")
_TAB_SEPARATED = (".tsv", ".tab", ".txt", ".dat")
_FOREIGN = (".xls", ".ods", ".numbers", ".json", ".npz", ".npy", ".mat", ".h5", ".gz", ".zip")


def read_blocks(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    decimal_comma: bool = False,
    encoding: str | None = None,
) -> Iterator[Table]:
    """The table as successive blocks of rows, in memory that does not grow with its length."""
    path = Path(path)
    suffix = _suffix(path)
    if suffix == ".toml":
        raise InputError(f"{path} is not a table. For a study, use: noiseless run {path}")
    if suffix == ".journal":
        raise InputError(f"{path} is not a table. Make one with: noiseless run STUDY --export FILE")
    if suffix in _WORKBOOK:
        from noiseless.tables.workbook import read_workbook

        return read_workbook(path, sheet, decimal_comma)
    if sheet is not None:
        raise InputError(f"--sheet applies to Excel workbooks, and {path} is not one.")
    if suffix in _PARQUET:
        from noiseless.tables.parquet import read_parquet

        return read_parquet(path)
    from noiseless.tables.text import read_text

    try:
        "a".encode(encoding or "utf-8")  # Unlike a look-up, this refuses codecs such as hex.
    except (LookupError, UnicodeError):
        raise InputError(f"--encoding {encoding!r} is not a known encoding.") from None
    return read_text(path, encoding, decimal_comma)


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    decimal_comma: bool = False,
    encoding: str | None = None,
) -> Table:
    """The whole table."""
    blocks = read_blocks(path, sheet=sheet, decimal_comma=decimal_comma, encoding=encoding)
    return Table.concatenate(list(blocks))


@contextmanager
def table_writer(
    path: str | os.PathLike[str] | None,
    names: Sequence[str],
    levels: Mapping[str, Sequence[Any]] = {},
) -> Iterator[Callable[[NDArray[np.float64]], None]]:
    """Yield a function that appends rows, in which NaN stands for an empty cell.

    A column that has `levels` is given as their codes, and written as their names. The file appears
    only when the block succeeds. With no path, CSV goes to standard output.
    """
    from noiseless.tables.text import text_writer

    with ExitStack() as stack:
        if path is None:
            writer = text_writer(sys.stdout.buffer, names, ",", levels)
        elif (suffix := _suffix(Path(path))) == ".xlsx":
            from noiseless.tables.workbook import workbook_writer

            writer = workbook_writer(stack.enter_context(replacing(path)), names, levels)
        elif suffix in _PARQUET:
            from noiseless.tables.parquet import parquet_writer

            writer = parquet_writer(stack.enter_context(replacing(path)), names, levels)
        elif suffix in _WORKBOOK:
            raise InputError(f"{path}: workbooks are written as .xlsx.")
        else:
            file = stack.enter_context(stack.enter_context(replacing(path)).open("wb"))
            writer = text_writer(file, names, "\t" if suffix in _TAB_SEPARATED else ",", levels)
        yield stack.enter_context(writer)


def _suffix(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix in _FOREIGN:
        raise InputError(f"{path}: a table must be text, .xlsx or .parquet, not {suffix}.")
    return suffix
