"""The rows below a table's header: brought to standard CSV, which Arrow parses."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import dropwhile, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from noiseless.errors import InputError
from noiseless.tables.arrow import from_arrow
from noiseless.tables.header import without_trailing_blanks
from noiseless.tables.layout import Layout
from noiseless.tables.lines import COMMENT_MARK, WHITESPACE, Line, divided, join_cells
from noiseless.tables.table import BLOCK_ROWS, Column, Table
from noiseless.wording import listed


def read_body(lines: Iterable[tuple[int, str]], layout: Layout) -> Iterator[Table]:
    """The table in blocks, from all the numbered lines of its file or sheet."""
    body, notes = dropwhile(lambda line: line[0] < layout.first_row, lines), layout.notes
    while block := list(islice(body, BLOCK_ROWS)):
        rows, skipped = _standard_rows(block, layout)
        yield Table(
            layout.source,
            layout.headings,
            _columns(list(rows.values()), layout),
            np.array(list(rows), dtype=np.int64),
            notes + _report_skipped(skipped, layout.row_noun),
            layout.row_noun,
            layout.notation,
        )
        notes = ()


def _delimiter(layout: Layout) -> str:
    return "\t" if layout.separator == WHITESPACE else layout.separator


def _standard_row(delimiter: str, width: int) -> re.Pattern[str]:
    """A line that is no comment, has a cell that starts like a number, and has no odd quotes."""
    between = re.escape(delimiter)
    cell = rf'(?:"[^"]*+"|[^"{between}]*+)'
    has_number = rf'(?=(?:.*?{between})??[ "]*[-+.]*\d)'
    return re.compile(
        rf"(?!{COMMENT_MARK.pattern}){has_number}{cell}(?:{between}{cell}){{{width - 1}}}"
    )


def _standard_rows(
    block: Sequence[tuple[int, str]], layout: Layout
) -> tuple[dict[int, str], list[Line]]:
    """Each row as standard CSV, by its number, and the other text among the rows."""
    width, delimiter = len(layout.headings), _delimiter(layout)
    is_standard = _standard_row(delimiter, width).fullmatch
    rows, skipped = {}, []
    for number, text in block:
        is_spaced = layout.separator == WHITESPACE and '"' not in text
        row = delimiter.join(text.split()) if is_spaced else text
        if is_standard(row) and text != layout.header.text:
            rows[number] = row
            continue
        (line,) = divided([(number, text)], layout.separator)
        if line.is_filler or line.cells == layout.header.cells:
            continue
        if _fits(line, layout):
            rows[number] = join_cells((line.cells + [""] * width)[:width], delimiter)
        elif line.has_numbers:
            raise _misfit(line, block, layout)
        else:
            skipped.append(line)
    return rows, skipped


def _fits(line: Line, layout: Layout) -> bool:
    spills = any(line.cells[len(layout.headings) :])
    return len(line.cells) >= layout.least_cells and not spills and not line.is_comment


def _columns(rows: Sequence[str], layout: Layout) -> tuple[Column, ...]:
    if not rows:
        return (Column.parse([]),) * len(layout.headings)
    mark = layout.notation.decimal_comma
    numeric = {k for k in layout.numeric if layout.notations[k].decimal_comma == mark}
    try:
        parsed = _parse(rows, layout, numeric)
    except pa.ArrowInvalid:  # Some cell is not a plain number, and we must see which.
        parsed = _parse(rows, layout, numeric=())
    return tuple(
        Column(from_arrow(array.combine_chunks()), {})
        if array.type == pa.float64()
        else Column.parse(array.to_pylist(), notation)
        for array, notation in zip(parsed.columns, layout.notations, strict=True)
    )


def _parse(rows: Sequence[str], layout: Layout, numeric: Collection[int]) -> pa.Table:
    types = {
        str(column): pa.float64() if column in numeric else pa.string()
        for column in range(len(layout.headings))
    }
    # Arrow works in blocks, which must hold a whole row at four bytes a character.
    size = max(1 << 24, 8 * max(map(len, rows)))
    return pyarrow.csv.read_csv(
        pa.BufferReader("\n".join([*rows, ""]).encode()),
        pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=size),
        pyarrow.csv.ParseOptions(delimiter=_delimiter(layout)),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            decimal_point="," if layout.notation.decimal_comma else ".",
        ),
    )


def _misfit(line: Line, block: Sequence[tuple[int, str]], layout: Layout) -> InputError:
    """The error for a line of numbers with too few or too many cells."""
    found = (
        f"{layout.source}, {layout.row_noun} {line.number}: found "
        f"{len(without_trailing_blanks(line.cells))} cells where the table has "
        f"{layout.least_cells} columns."
    )
    lines = [other for other in divided(block, layout.separator) if not other.is_filler]
    place = lines.index(line)
    starts_block = not lines[place - 1].has_numbers if place else not layout.header.cells
    if starts_block and not any(_fits(after, layout) for after in lines[place + 1 : place + 2]):
        return InputError(
            f"{found} The file seems to hold several blocks of numbers, such as the axes of a "
            "matrix and then the matrix, or one table after another. Make one table with a row "
            "for each run, or one with the axes along its top and side for --cross-table."
        )
    return InputError(f"{found} Write NaN for a missing value, and start a remark with #.")


def _report_skipped(lines: Sequence[Line], row_noun: str) -> tuple[str, ...]:
    # A remark in a log can say that the rows above it are out of date.
    remarks = [
        f"{row_noun} {line.number} ({line.text.strip()[:80]!r})"
        for line in lines
        if re.search(r"\w", line.text)
    ]
    return (f"Skipped text among the rows: {listed(remarks, most=3)}.",) if remarks else ()
