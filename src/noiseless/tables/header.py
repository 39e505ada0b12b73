"""Finding the column names among the lines above a table's first row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from noiseless.tables.cells import is_number
from noiseless.tables.lines import COMMENT_MARK, WHITESPACE, Line, split_cells
from noiseless.tables.names import heading_of, role_named, split_outside_brackets
from noiseless.tables.table import Heading, Role

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/^%°²³].*|-|units?|[kMGcmµμun]?(?:m[23]?|g|s|N|Nm|Pa|J|W|Wh|V|A|Hz|K|mol)"
    r"|deg[CF]?|rad|rpm|bar|psi|ft|in|lb[fm]?|h|min|dB"
)
# The last pair of brackets, which may hold others: `T(wall) [W/(m K)]`.
_NAME_AND_BRACKETS = re.compile(r"(?s)(.*\S)(\s*[(\[])((?:[^][()]|[(\[][^][()]*[)\]])*)[)\]]\s*")
_ANSYS_PARAMETER = re.compile(r"(P\d+) - (.+)")


@dataclass(frozen=True)
class Shape:
    """How many cells the rows have, and how many of those are in use."""

    width: int
    filled: int  # The rest are what trailing separators leave.


@dataclass(frozen=True)
class Header:
    line: Line
    headings: tuple[Heading, ...]


def find_header(above: Sequence[Line], shape: Shape, separator: str) -> Header | None:
    """The header among the non-empty lines above the data, if one of them fits the rows."""
    plain = [line for line in above if not line.is_comment]
    comments = [line for line in above if line.is_comment and not _is_disabled_row(line)]
    for lines in (plain, comments):
        nearest = [(line, _names(line, shape, separator)) for line in lines[-2:]]
        if not nearest or (names := nearest[-1][1]) is None:
            continue
        line = lines[-1]
        other = nearest[0][1] if len(nearest) == 2 else None
        if other is not None and _describes(names, other):
            line, names, other = lines[-2], other, names
        if line.is_comment and 2 * sum(map(bool, names)) <= shape.filled:
            continue  # A remark that a spreadsheet padded with separators.
        headings = _with_roles([heading_of(name) for name in names], other or [])
        headings = _with_ansys_legend(headings, comments)
        if line.text.startswith("# Time") and headings[0].name == "Time":
            headings[0] = replace(headings[0], role="counter")  # OpenFOAM's iteration count.
        return Header(line, tuple(headings))
    return None


def header_over_row_names(above: Sequence[Line], shape: Shape, separator: str) -> Header | None:
    """One that has no name for the first column, as R's `write.table` leaves it."""
    plain = [line for line in above if not line.is_comment]
    header = find_header(plain, Shape(shape.width - 1, shape.filled - 1), separator)
    return header and replace(header, headings=(Heading("", "counter"), *header.headings))


def without_trailing_blanks(cells: Sequence[str]) -> list[str]:
    kept = list(cells)
    while kept and not kept[-1]:
        kept.pop()
    return kept


def _is_disabled_row(comment: Line) -> bool:
    return 2 * sum(map(is_number, comment.cells)) >= len(comment.cells)


def _names(line: Line, shape: Shape, separator: str) -> list[str] | None:
    """One name for each cell of a row, if the line can be divided so."""
    for names in _divisions(line, separator):
        if line.is_comment and any(map(is_number, names)):
            continue  # A setting such as `# gravity = 9.81`.
        if len(names) >= shape.filled and len(without_trailing_blanks(names)) <= shape.width:
            return [*names, *[""] * shape.width][: shape.width]
    return None


def _divisions(line: Line, separator: str) -> Iterator[list[str]]:
    """The ways in which programs divide a header, the likeliest first."""
    text = line.text
    if mark := COMMENT_MARK.match(text):
        if line.cells[0] == "#" and separator != WHITESPACE:
            yield line.cells  # Not a comment mark but the name of a counter.
        text = ('"' if '"' in mark[0] else "") + text[mark.end() :].lstrip(" ")
    if separator != WHITESPACE:
        if '"' not in text:
            yield [name.strip() for name in split_outside_brackets(text, separator)]
        cells = split_cells(text, separator)
        if all(cell.count("(") == cell.count(")") for cell in cells) or '"' in text:
            yield cells
    if separator in (WHITESPACE, "\t") or line.is_comment:
        yield re.split(r"\s{2,}|\t", text.strip()) if '"' not in text else []
        yield [name.strip() for name in split_outside_brackets(text)]
        units_attached = re.findall(r"[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]])*", text)
        yield split_cells(text, WHITESPACE) if '"' in text else units_attached
        yield text.split()


def _describes(lower: Sequence[str], upper: Sequence[str]) -> bool:
    """Whether the lower of two header rows gives units or roles for the names in the upper."""

    def distinct(row: Sequence[str]) -> int:
        return len(set(filter(None, row)))

    cells = list(filter(None, lower))
    units = sum(bool(_UNIT.fullmatch(cell) or role_named(cell)) for cell in cells)
    if distinct(upper) == distinct(lower):
        return 2 * units >= len(cells)
    return distinct(upper) > distinct(lower)


def name_and_unit(column: str) -> tuple[str, str | None]:
    """`Altitude (ft, input)` as "Altitude" and "ft". `u[3]` and `log(Re)` are whole names."""
    if not (match := _NAME_AND_BRACKETS.fullmatch(column)):
        return column, None
    name, opening, inside = match.groups()
    parts = [part.strip() for part in inside.split(",") if not role_named(part)]
    unit = parts[0] if len(parts) == 1 else None
    if not parts or unit in ("-", ""):
        return name, None
    if unit is None or not (_UNIT.fullmatch(unit) or (opening != "(" and not unit[0].isdigit())):
        return column, None
    return name, unit


def _with_roles(headings: list[Heading], groups: Sequence[str]) -> list[Heading]:
    """Apply a second header row such as `Inputs,,,Outputs,`, where a merged cell spans columns."""
    marked = list(headings)
    role: Role | None = None
    for column, group in enumerate(groups):
        role = role_named(group) if group else role
        marked[column] = replace(marked[column], role=marked[column].role or role)
    return marked


def _with_ansys_legend(headings: list[Heading], comments: Sequence[Line]) -> list[Heading]:
    """Replace P1, P2, ... by the names that a comment `# ,P1 - length [m],...` gives them."""
    entries = (_ANSYS_PARAMETER.fullmatch(cell) for line in comments for cell in line.cells)
    legend = {entry[1]: entry[2] for entry in entries if entry}
    return [
        replace(heading_of(legend[old.name]), alias=old.name) if old.name in legend else old
        for old in headings
    ]
