"""Which mark is the decimal mark, and whether the other one groups thousands."""

import re
from collections.abc import Sequence

from noiseless.errors import InputError
from noiseless.tables.cells import COMMA, POINT, Notation
from noiseless.tables.lines import Line

_DOUBTFUL = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")


def is_doubtful(cell: str) -> bool:
    """Whether the cell's one mark could as well group thousands, as in 1,200."""
    return _DOUBTFUL.fullmatch(cell) is not None


def find_notations(
    rows: Sequence[Line], decimal_comma: bool, where: str
) -> tuple[Notation, list[Notation]]:
    """The table's notation and each column's. The rows are all of one width.

    A column follows the table unless its own cells settle on the other mark.
    """
    columns = list(zip(*(line.cells for line in rows), strict=True))
    cells = [cell for column in columns for cell in column]
    if not decimal_comma and not any("," in cell for cell in cells):
        return POINT, [POINT] * len(columns)

    points, commas = _by_mark(cells)
    is_comma = decimal_comma or len(commas) > len(points)
    if is_comma and not decimal_comma and all(map(is_doubtful, commas)):
        number = next(line.number for line in rows if commas[0] in line.cells)
        raise InputError(
            f"{where} {number}: the comma in {commas[0]!r} could be a decimal mark or a thousands "
            "separator. Pass --decimal-comma if it is the first; remove it if it is the second."
        )
    common = _notation(is_comma, points, commas)
    return common, [_of_column(column, common) for column in columns]


def _of_column(cells: Sequence[str], common: Notation) -> Notation:
    points, commas = _by_mark(cells)
    shows_point, shows_comma = (not all(map(is_doubtful, own)) for own in (points, commas))
    is_comma = common.decimal_comma if shows_point == shows_comma else shows_comma
    own = _notation(is_comma, points, commas)
    return common if own.decimal_comma == common.decimal_comma and not own.thousands else own


def _notation(is_comma: bool, points: Sequence[str], commas: Sequence[str]) -> Notation:
    """The other mark groups thousands if some number shows it and none shows the contrary."""
    own, other, mark = (commas, points, ".") if is_comma else (points, commas, ",")
    return Notation(is_comma, thousands=not other and any(mark in cell for cell in own))


def _by_mark(cells: Sequence[str]) -> tuple[list[str], list[str]]:
    """The numbers that need a decimal point, and those that need a decimal comma.

    Beside 1,282.5 there is no doubt about 1,282, which then counts for neither.
    """
    readings = [(cell, POINT.parse(cell), COMMA.parse(cell)) for cell in cells]
    points = [cell for cell, point, comma in readings if comma is None and point is not None]
    commas = [cell for cell, point, comma in readings if point is None and comma is not None]
    commas_group, points_group = any("," in c for c in points), any("." in c for c in commas)
    return (
        [cell for cell in points if not (points_group and is_doubtful(cell))],
        [cell for cell in commas if not (commas_group and is_doubtful(cell))],
    )
