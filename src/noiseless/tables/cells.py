"""What one cell of a table says: a number, that there is no number, or something else."""

import math
import re

_EXCHANGE_MARKS = str.maketrans(",.", ".,")

# Fortran writes D for the exponent, and drops the letter when the exponent needs three digits.
_FORTRAN = re.compile(r"([-+]?\d+\.?\d*|[-+]?\.\d+)[Dd]([-+]?\d+)|([-+]?\d*\.\d+)([-+]\d{3})")

SPREADSHEET_ERROR = r"#(?:N/A|DIV/0!|VALUE!|NUM!|REF!|NAME\?|NULL!)"
_MISSING = re.compile(
    r"|\*+|-+|\?|n/?a|null|none|missing|fail(?:ed)?|error"
    r"|[-+]?nan(?:\(\w*\))?|[-+]?1\.#(?:INF|IND|[QS]NAN)\d*|" + SPREADSHEET_ERROR,
    re.IGNORECASE,
)

_DRESSED_NUMBER = re.compile(r"[-+(<>~$€£]*\s*\d[\d.,' ]*(?:[Ee][-+]?\d+)?(?:\D*|\D+[23])")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.(?:\d\d){1,2}")


def parse_number(cell: str, decimal_comma: bool = False) -> float | None:
    """The double nearest to what the cell spells, or None if it does not spell a number."""
    if decimal_comma:
        # A point then becomes a comma and fails: it may be there to group thousands.
        cell = cell.translate(_EXCHANGE_MARKS)
    if "_" in cell:
        return None  # Python would read the label 1_2 as twelve.
    cell = cell.replace("\N{MINUS SIGN}", "-")
    try:
        return float(cell)
    except ValueError:
        match = _FORTRAN.fullmatch(cell.strip())
        return float("e".join(filter(None, match.groups()))) if match else None


def is_number(cell: str) -> bool:
    """Whether the cell holds a number under either decimal mark."""
    number = parse_number(cell, decimal_comma="," in cell)
    return number is not None and not math.isnan(number)


def is_missing(cell: str) -> bool:
    """Whether the cell is empty or is one of the usual ways to say that it has no value."""
    return _MISSING.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    """Whether the cell holds text of its own, such as a name or a label."""
    return not is_number(cell) and not is_missing(cell)


def resembles_number(cell: str) -> bool:
    """Whether the cell is a number with a unit, grouped digits or the like, and not a label."""
    return bool(_DRESSED_NUMBER.fullmatch(cell)) and not _DOTTED_DATE.fullmatch(cell)
