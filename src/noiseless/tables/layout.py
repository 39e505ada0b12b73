"""Where a table lies in a file of text or a sheet, judged from the first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from noiseless.errors import InputError
from noiseless.tables.cells import (
    Notation,
    is_complex,
    is_formula,
    is_missing,
    is_number,
    is_word,
    resembles_number,
    why_not_a_number,
)
from noiseless.tables.cross import is_axis
from noiseless.tables.header import (
    Header,
    Shape,
    find_header,
    header_over_row_names,
    without_trailing_blanks,
)
from noiseless.tables.lines import Line
from noiseless.tables.notation import find_notations
from noiseless.tables.table import Heading

HEAD_LINES = 500

_SPICE_STEP = re.compile(r"\.step\s+\w+=", re.IGNORECASE)
_VECTOR = re.compile(r"\(+[-+]?[\d.]+(?:[Ee][-+]?\d+)?\s+[-+]?[\d.]")


class NoTableError(InputError):
    """The file or sheet has no rows of numbers."""


@dataclass(frozen=True)
class Layout:
    source: str
    row_noun: str
    separator: str
    headings: tuple[Heading, ...]
    header: Line  # With no cells if there is none.
    first_row: int
    least_cells: int
    numeric: frozenset[int]  # The columns that hold numbers in the first lines.
    notation: Notation  # That of the table as a whole.
    notations: list[Notation]  # That of each column.
    notes: tuple[str, ...]


def find_layout(
    head: Sequence[Line], source: str, separator: str, decimal_comma: bool, row_noun: str = "line"
) -> Layout:
    """The layout of the table that begins within these lines."""
    lines = _without_settings([line for line in head if not line.is_filler])
    rows = [line for line in lines if line.has_numbers]
    where = f"{source}, {row_noun}"
    _refuse_other_kinds(lines, rows, where)
    if not rows:
        extent = f" in its first {HEAD_LINES} {row_noun}s" if len(head) == HEAD_LINES else ""
        raise NoTableError(
            f"{source} has no rows of plain numbers{extent}." if lines else f"{source} is empty."
        )

    # Weighting by the count of numbers keeps a long preamble from outvoting a short table.
    widths = Counter(len(line.cells) for line in rows for cell in line.cells if is_number(cell))
    width = widths.most_common(1)[0][0]
    rows = [line for line in rows if len(line.cells) == width]
    rows = rows[rows.index(_first_sound_row(rows)) :]
    shape = Shape(width, max(len(without_trailing_blanks(line.cells)) for line in rows))
    numeric = frozenset(
        column for line in rows for column, cell in enumerate(line.cells) if is_number(cell)
    )

    sound = lines.index(rows[0])
    start = _first_row(lines, sound, numeric)
    header = find_header(lines[:start], shape, separator)
    is_doubtful = header is None or header.line.is_comment
    if is_doubtful and all(_is_preamble(line, width) for line in lines[start:sound]):
        # What looked like damaged rows are settings, if comments below them name the columns.
        comments = list(takewhile(lambda line: line.is_comment, reversed(lines[:sound])))
        if nearer := find_header(comments[::-1], shape, separator):
            header, start = nearer, sound
    notes: tuple[str, ...] = ()
    if _start_with_row_names([line for line in lines[start:] if line.has_numbers]):
        header, notes = _over_row_names(header, lines[:start], shape, separator)
    if header is None and _names_are_numbers(lines[start], rows, numeric):
        start += 1
        header = find_header(lines[:start], shape, separator)
        notes = (f"Took {row_noun} {lines[start - 1].number} for the header; it holds numbers.",)
    if header is None:
        _refuse_unfit_header(lines[:start], shape, where)
        header = Header(Line(0, "", []), (Heading(""),) * width)
    elif (last := lines[start - 1]) is not header.line and not last.is_comment:
        notes += (f"Took {row_noun} {last.number} for part of the header, such as units.",)

    notation, notations = find_notations(rows, decimal_comma, where)
    named = without_trailing_blanks([heading.name for heading in header.headings])
    return Layout(
        source,
        row_noun,
        separator,
        header.headings,
        header.line,
        first_row=lines[start].number,
        least_cells=max(shape.filled, len(named)),
        numeric=numeric,
        notation=notation,
        notations=notations,
        notes=_report_other_tables(lines[:start], row_noun) + notes,
    )


def _without_settings(lines: Sequence[Line]) -> list[Line]:
    """Their remarks can pass for names or rows. A comment divides them from the table."""
    last_comment = max((line.number for line in lines if line.is_comment), default=0)
    return [line for line in lines if line.number > last_comment or not line.is_setting]


def _is_prose(line: Line) -> bool:
    return line.is_comment or any(map(is_word, line.cells))


def _is_preamble(line: Line, width: int) -> bool:
    """Whether the line has words and not the shape of a row, though it may hold a number."""
    return line.is_comment or (_is_prose(line) and len(line.cells) != width)


def _refuse_other_kinds(lines: Sequence[Line], rows: Sequence[Line], where: str) -> None:
    """Say what the file seems to be, if it holds numbers but is no table of runs."""
    if step := next((line for line in lines if _SPICE_STEP.match(line.text)), None):
        raise InputError(
            f"{where} {step.number}: this seems to be a SPICE log, with the inputs in its .step "
            "lines and a table for each measurement. Join them into one table, a row to a step."
        )
    if rows and all(_VECTOR.search(line.text) for line in rows):
        raise InputError(
            f"{where} {rows[0].number}: the values are vectors in parentheses. "
            "Give each component a column and a name of its own."
        )
    for line in [] if rows else lines:
        cells = [cell for cell in line.cells if is_complex(cell) or is_formula(cell)]
        if len(cells) > 1 and not _is_prose(line):
            raise InputError(f"{where} {line.number}: {cells[0]!r} {why_not_a_number(cells[0])}")


def _report_other_tables(above: Sequence[Line], row_noun: str) -> tuple[str, ...]:
    """Three lines of nothing but numbers are more than a title or a setting."""
    blocks = (list(block) for is_prose, block in groupby(above, _is_prose) if not is_prose)
    return tuple(
        f"Skipped {row_noun}s {block[0].number} to {block[-1].number}, which seem to be another "
        "table."
        for block in blocks
        if len(block) > 2
    )


def _first_sound_row(rows: Sequence[Line]) -> Line:
    """The first row with the usual count of numbers, which a preamble such as `Runs,12` lacks."""
    counts = [sum(map(is_number, line.cells)) for line in rows]
    usual = max(set(counts), key=lambda count: count * counts.count(count))
    return next(line for line, count in zip(rows, counts, strict=True) if count >= usual)


def _first_row(lines: Sequence[Line], sound: int, numeric: frozenset[int]) -> int:
    """Go up from a sound row over the damaged ones, which must be reported and not lost."""
    start = sound
    for index in reversed(range(sound)):
        if lines[index].is_comment:
            continue
        # With nothing above it, a line that starts like a formula is a header such as =a,=b.
        is_header = index == 0 and is_formula(lines[0].cells[0]) and not lines[0].has_numbers
        if is_header or not _is_meant_as_row(lines[index], numeric):
            return start
        start = index
    # With no plain header above, lines of prose that happen to hold a number are a preamble.
    while _is_preamble(lines[start], len(lines[sound].cells)):
        start += 1
    return start


def _is_meant_as_row(line: Line, numeric: frozenset[int]) -> bool:
    if any(map(is_number, line.cells)):
        return True
    cells = [cell for column, cell in enumerate(line.cells) if column in numeric]
    # Single dashes below the names are the units of dimensionless columns.
    return not set(cells) <= {"-", ""} and all(
        is_missing(cell) or resembles_number(cell) for cell in cells
    )


def _names_are_numbers(first: Line, rows: Sequence[Line], numeric: frozenset[int]) -> bool:
    """Whether the first row is a header like `a,b,400,500`, or the `0,1,2` of a data frame."""
    if first is rows[-1] or len(first.cells) != len(rows[-1].cells) or first.is_comment:
        return False
    cells = [cell for cell in first.cells if cell]
    if len(cells) > 2 and cells == [str(column) for column in range(len(cells))]:
        return all(any("." in cell for cell in line.cells) for line in rows[1:])
    side = [line.cells[0] for line in rows if line is not first]
    if not first.cells[0] and is_axis(first.cells[1:]) and is_axis(side):
        return True  # A cross table with an empty corner.
    return any(is_word(first.cells[column]) for column in numeric) and any(map(is_number, cells))


def _start_with_row_names(rows: Sequence[Line]) -> bool:
    """Whether each row has a name of its own: a word, in quotes, or its number from 1."""
    names = [line.cells[0] for line in rows]
    # R quotes text, and row names even if they are numbers, but no other number.
    is_text = all(map(is_word, names)) or all(
        f'"{line.cells[0]}"' in line.text and line.text.count('"') < 2 * len(line.cells)
        for line in rows
    )
    counts = names == [str(row + 1) for row in range(len(rows))]
    return len(set(names)) == len(names) and (is_text or counts)


def _over_row_names(
    header: Header | None, above: Sequence[Line], shape: Shape, separator: str
) -> tuple[Header | None, tuple[str, ...]]:
    """The header and a note, if its names may belong one column further right."""
    short = header_over_row_names(above, shape, separator)
    if short is None or (header and header.headings[shape.filled - 1].name):
        return header, ()
    if len(short.line.cells) < shape.width:
        return short, ("The header is one name short, so took the first column for row names.",)
    # A spreadsheet pads a short header, which then looks like one with no name for the last column.
    doubt = (
        "The last column has no name. If the first holds row names, as R writes them, then every "
        "name is one column too far left: add `id` at the start of the header."
    )
    return header, (doubt,) if short.headings[1].name else ()


def _refuse_unfit_header(above: Sequence[Line], shape: Shape, where: str) -> None:
    if above and not above[-1].is_comment:
        line = above[-1]
        if len(line.cells) == shape.filled - 1:
            raise InputError(
                f"{where} {line.number}: the header is one name short of the rows' {shape.filled} "
                "cells. If the first column holds row names, as R writes them, name it `id`; "
                "otherwise add the name that is missing, or start a title with #."
            )
        raise InputError(
            f"{where} {line.number}: the header has {len(line.cells)} names but the rows have "
            f"{shape.filled} cells. Name every column, quote names that hold the separator, and "
            "do not use commas both as decimal marks and as separators. If the line is a title, "
            "start it with #."
        )
