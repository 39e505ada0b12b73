"""What one cell of a table says: a number, that there is no number, or something else."""

import math
import re
from typing import NamedTuple

_EXCHANGE_MARKS = str.maketrans(",.", ".,")
# The minus sign, and East Asian full-width forms. Unicode's NFKC would also make 102 of 10².
_TO_ASCII = {0x2212: "-"} | {0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)}

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,'\u2019\s])\d{3}(?:\1\d{3})*(?:\.\d*)?")
_TRAILING_MINUS = re.compile(r"(\d+\.?\d*|\.\d+)-")

# Fortran writes D for the exponent, and drops the letter when the exponent needs three digits.
_FORTRAN = re.compile(r"([-+]?\d+\.?\d*|[-+]?\.\d+)[Dd]([-+]?\d+)|([-+]?\d*\.\d+)([-+]\d{3})")

SPREADSHEET_ERROR = r"#(?:N/A|DIV/0!|VALUE!|NUM!|REF!|NAME\?|NULL!)"
_MISSING = re.compile(
    r"|\*+|-+|\?|n/?a|null|none|missing|fail(?:ed)?|error"
    r"|[-+]?nan(?:\(\w*\))?|[-+]?1\.#(?:INF|IND|[QS]NAN)\d*|" + SPREADSHEET_ERROR,
    re.IGNORECASE,
)

# Among levels, "none", "-" and "Na" may be meant.
_NO_LEVEL = re.compile(r"|\?|NA|(?i:n/a|null|nan)|" + SPREADSHEET_ERROR)
_MOMENT = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}(?:[ T].*)?|\d\d?:\d\d.*")
_TRUTH = {"true": True, "false": False}

_DRESSED_NUMBER = re.compile(r"[-+(<>~$€£]*\s*\d[\d.,' ]*(?:[Ee][-+]?\d+)?(?:\D*|\D+[23])")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.(?:\d\d){1,2}")
_REAL = r"(?:\d+\.?\d*|\.\d+)(?:[EeDd][-+]?\d+)?"
_COMPLEX = re.compile(
    rf"\(?(?:[-+]?{_REAL} ?[-+] ?|[-+])?{_REAL}[ij]\)?|\( *[-+]?{_REAL} *, *[-+]?{_REAL} *\)"
)


class Notation(NamedTuple):
    """How a table writes its numbers."""

    decimal_comma: bool = False
    thousands: bool = False  # Whether the other mark is known to group thousands, as in 1,200.

    def parse(self, cell: str) -> float | None:
        """Like `parse_number`, and also with the grouping and signs of a spreadsheet's formats."""
        cell = cell.translate(_EXCHANGE_MARKS) if self.decimal_comma else cell
        if (number := parse_number(cell)) is not None:
            return number
        cell = cell.strip().translate(_TO_ASCII)
        if grouped := _GROUPED.fullmatch(cell):
            is_plain = self.thousands or grouped[1] != "," or "." in cell or cell.count(",") > 1
            return float(cell.replace(grouped[1], "")) if is_plain else None
        return -float(match[1]) if (match := _TRAILING_MINUS.fullmatch(cell)) else None


POINT, COMMA = Notation(decimal_comma=False), Notation(decimal_comma=True)


def parse_number(cell: str) -> float | None:
    """The double nearest to what the cell spells, or None if it does not spell a number."""
    if not cell.isascii():
        cell = cell.translate(_TO_ASCII)
    if "_" in cell:
        return None  # Python would read the label 1_2 as twelve.
    try:
        return float(cell)
    except ValueError:
        match = _FORTRAN.fullmatch(cell.strip())
        return float("e".join(filter(None, match.groups()))) if match else None


def is_number(cell: str) -> bool:
    """Whether the cell holds a number under either decimal mark."""
    number = parse_number(cell)
    if number is None and (number := POINT.parse(cell)) is None:
        number = COMMA.parse(cell)
    return number is not None and not math.isnan(number)


def is_complex(cell: str) -> bool:
    return _COMPLEX.fullmatch(cell) is not None


def is_formula(cell: str) -> bool:
    return cell.startswith("=") and any(map(str.isalnum, cell))


def is_missing(cell: str) -> bool:
    """Whether the cell is empty or is one of the usual ways to say that it has no value."""
    return _MISSING.fullmatch(cell.strip()) is not None


def as_level(cell: str) -> str | bool | None:
    """The level of a category that a cell of text names, if any."""
    return None if _NO_LEVEL.fullmatch(cell) else _TRUTH.get(cell.lower(), unguarded(cell))


def is_moment(cell: str) -> bool:
    """Whether the cell is a date or a time of day."""
    return _MOMENT.fullmatch(cell) is not None


def guarded(text: str) -> str:
    """A spreadsheet would take text that starts with one of these signs for a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def unguarded(text: str) -> str:
    return re.sub(r"^'(?=[-+=@])", "", text)


def is_word(cell: str) -> bool:
    """Whether the cell holds text of its own, such as a name or a label."""
    return not (is_number(cell) or is_missing(cell) or is_formula(cell) or is_complex(cell))


def resembles_number(cell: str) -> bool:
    """Whether the cell was meant as a quantity, as `5 mm`, `1+2i` or `=A2` is, and not a label."""
    is_dressed = bool(_DRESSED_NUMBER.fullmatch(cell)) and not _DOTTED_DATE.fullmatch(cell)
    return is_dressed or is_complex(cell) or is_formula(cell)


def why_not_a_number(cell: str) -> str:
    """What a cell that could not be read seems to be, and the remedy."""
    if is_formula(cell):
        return (
            "is a formula with no stored value. Open the file in a spreadsheet program, "
            "recalculate it and save it."
        )
    if is_complex(cell):
        return "seems to be a complex number. Give the real and imaginary parts a column each."
    if is_number(cell):
        return (
            "is not a number as the rest of the table writes them. Use one decimal mark "
            "throughout, and no thousands separators; pass --decimal-comma if the mark is a comma."
        )
    if cell[0] + cell[-1] == "()" and is_number(cell[1:-1]):
        return (
            "is not a number: brackets could mean that it is negative, or that it is in doubt. "
            "Write it with its sign and without them."
        )
    return (
        "is not a number. Write a plain number, empty the cell, or leave the column out. If it "
        "names a choice, declare the input with --categories."
    )
