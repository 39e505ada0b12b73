"""Lines of text: which are comments, what separates their cells, and the cells themselves."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from noiseless.errors import InputError
from noiseless.tables.cells import SPREADSHEET_ERROR, is_number, is_word

WHITESPACE = " "
_SEPARATORS = ("\t", ";", "|", ",")

# The quote is the one a spreadsheet puts round a comment that holds a comma.
COMMENT_MARK = re.compile(rf'\s*"?(?!{SPREADSHEET_ERROR})(?:[#%!]+|//)')
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t]) *"(?:[^"]|"")*$')
_MOST_LINES_IN_A_CELL = 50

# A value, its name and a remark, as the input files of OpenFAST and other Fortran codes have them.
_SETTING = re.compile(r'\s*(@?"[^"]*"|[^\s,;]+)\s+([A-Za-z][\w()]*)\s+(?:[!#%]|//)')

_TOKEN = re.compile(r'"([^"]*)"|(\S+)')

# In fixed-width output a minus sign can fill the gap between two numbers. A sign that is
# followed by a decimal point cannot belong to an exponent, so it starts the next number.
_PACKED_BOUNDARY = re.compile(r"(?<=\d)(?=[-+]\d*\.\d)")


class Line(NamedTuple):
    """A line of text or a row of a sheet, divided into cells."""

    number: int
    text: str
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return COMMENT_MARK.match(self.text) is not None

    @property
    def is_setting(self) -> bool:
        if self.is_comment or not (match := _SETTING.match(self.text)):
            return False
        value, name = match.groups()
        is_value = is_number(value) or value.casefold().strip(".") in ("true", "false")
        return (is_value or value.startswith(('"', "@"))) and is_word(name)

    @property
    def has_numbers(self) -> bool:
        return not self.is_comment and any(map(is_number, self.cells))

    @property
    def is_filler(self) -> bool:
        """Whether the line is empty, a rule drawn with dashes, or a code fence."""
        text = self.text.strip()
        return (
            not any(self.cells)
            or text.startswith("```")
            or (not text.strip("-=+|: ") and ("---" in text or "===" in text))
        )


def numbered(file: Iterable[str], source: str) -> Iterator[tuple[int, str]]:
    """The lines with their numbers. One that ends inside a quoted cell takes in the next."""
    lines = enumerate(file, start=1)
    for number, text in lines:
        if text.count('"') % 2 and _OPEN_QUOTE.search(text) and not COMMENT_MARK.match(text):
            for _, more in islice(lines, _MOST_LINES_IN_A_CELL):
                text = f"{text.rstrip()} {more}"
                if text.count('"') % 2 == 0:
                    break
            else:
                raise InputError(f"{source}, line {number}: a quotation mark is never closed.")
        yield number, text.rstrip("\n")


def divided(lines: Iterable[tuple[int, str]], separator: str) -> list[Line]:
    return [Line(number, text, split_cells(text, separator)) for number, text in lines]


def join_cells(cells: Iterable[str], separator: str) -> str:
    """The cells as a line of standard CSV."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="").writerow(cells)
    return text.getvalue()


def split_cells(text: str, separator: str) -> list[str]:
    """The cells of a line, without their quotes and padding."""
    if separator == WHITESPACE:
        if '"' in text:
            return [quoted or bare for quoted, bare in _TOKEN.findall(text)]
        if _PACKED_BOUNDARY.search(text):
            return [cell for token in text.split() for cell in _unpack(token)]
        return text.split()
    if '"' in text:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    else:
        cells = text.split(separator)
    return list(map(str.strip, cells))


def find_separator(texts: Sequence[str]) -> str:
    """The separator that turns these lines into the most numbers and the fewest words."""
    sample = [text for text in texts if re.search(r"\d", text) and not COMMENT_MARK.match(text)]
    sample = sample[-50:]  # Titles and other prose are at the top.

    def cells(separator: str) -> list[str]:
        return [cell for text in sample for cell in split_cells(text, separator)]

    def merit(separator: str) -> int:
        return sum(is_number(cell) - is_word(cell) for cell in cells(separator))

    def holds_several_numbers(cell: str) -> bool:
        return len(cell.split()) > 1 and all(map(is_number, cell.split())) and not is_number(cell)

    present = [separator for separator in _SEPARATORS if _divides_rows(sample, separator)]
    if not present:
        return WHITESPACE
    best = max(present, key=merit)
    # Spaces also occur inside labels, so they win only where the other leaves numbers joined.
    if any(map(holds_several_numbers, cells(best))) and merit(WHITESPACE) > merit(best):
        return WHITESPACE
    return best


def _divides_rows(texts: Sequence[str], separator: str) -> bool:
    """Whether most lines that hold numbers have this separator between them."""
    votes = 0
    for text in texts:
        if separator in text:
            votes += any(map(is_number, split_cells(text, separator)))
        else:
            votes -= all(map(is_number, text.split()))
    return votes > 0


def _unpack(token: str) -> list[str]:
    pieces = _PACKED_BOUNDARY.split(token)
    return pieces if all(map(is_number, pieces)) else [token]
