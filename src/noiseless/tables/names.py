"""Column names: what they say about units and roles, and how a user's spelling finds one."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from noiseless.errors import InputError
from noiseless.tables.table import Heading, Role, Table
from noiseless.wording import listed

_BRACKETS = re.compile(r"[(\[]([^)\]]*)[)\]]")
_ROLES: dict[str, Role] = {
    "input": "input",
    "inputs": "input",
    "output": "output",
    "outputs": "output",
}


def role_named(word: str) -> Role | None:
    return _ROLES.get(word.strip().casefold())


def heading_of(cell: str) -> Heading:
    """The heading that a header cell such as `Altitude (ft, input)` declares."""
    name = "".join(filter(str.isprintable, " ".join(cell.split())))
    name = re.sub(r"^'(?=[-+=@])", "", name)  # The mark that keeps a name from being a formula.
    roles = map(role_named, _bracketed(name))
    return Heading(name, next(filter(None, roles), None))


def short_name(name: str) -> str:
    """The name up to its unit, blind to letter case and to the way words are joined."""
    return _fold(re.split(r"[(\[]", _fold(name))[0]) or _fold(name)


def split_outside_brackets(text: str, separator: str = ",") -> list[str]:
    return re.split(re.escape(separator) + r"(?![^(\[]*[)\]])", text)


def find_column(table: Table, name: str) -> int | None:
    """The column that goes by this name, taking the strictest spelling that finds any.

    Either side may omit the unit, but two different units never match.
    """
    for spelling in (str.strip, str.casefold, _fold, short_name):
        found = [
            column
            for column, heading in enumerate(table.headings)
            for known in filter(None, {heading.name, heading.alias})
            if spelling(known) == spelling(name) and _units_agree(known, name)
        ]
        if len(set(found)) > 1:
            rivals = [f"{column + 1} ({table.name(column)})" for column in found]
            raise InputError(
                f"{table.source}: {name!r} could be any of columns {listed(rivals, most=8)}. "
                "Give the full name, or rename one of them."
            )
        if found:
            return found[0]
    return None


def no_such_column(table: Table, name: str) -> InputError:
    """The error for a name that `find_column` did not find."""
    problem = f"{table.source} has no column {name!r}."
    if not table.has_header:
        count = len(table.headings)
        return InputError(f"{problem} It has no header; its columns go by number, 1 to {count}.")
    names = [heading.name for heading in table.headings if heading.name]
    by_short_name = {short_name(known): known for known in names}
    namesake = by_short_name.get(short_name(name))
    if namesake and not _units_agree(namesake, name):
        return InputError(f"{problem} It has {namesake!r}, but units are not converted.")
    close = difflib.get_close_matches(short_name(name), by_short_name, n=1)
    guess = f" Did you mean {by_short_name[close[0]]!r}?" if close else ""
    return InputError(f"{problem}{guess} Its columns are {listed(names, most=60)}.")


def select_columns(table: Table, selections: Iterable[str]) -> list[int]:
    """The columns meant by comma-separated names, numbers from 1, and ranges `first:last`."""
    chosen: list[int] = []
    for selection in selections:
        # A name may itself hold commas or colons, so the whole text has the first try.
        whole = any(selection.casefold() == known.name.casefold() for known in table.headings)
        for item in [selection] if whole else split_outside_brackets(selection):
            if item.strip():
                chosen.extend(_column_or_range(table, item.strip()))
    return list(dict.fromkeys(chosen))


def _column_or_range(table: Table, item: str) -> range:
    ends = split_outside_brackets(item, ":")
    if len(ends) != 2 or find_column(table, item) is not None:
        ends = [item, item]
    first, last = (_column(table, end.strip()) for end in ends)
    if first > last:
        raise InputError(f"The range {item!r} runs backwards in {table.source}.")
    return range(first, last + 1)


def _column(table: Table, name: str) -> int:
    if (column := find_column(table, name)) is not None:
        return column
    if name.isdecimal() and 1 <= int(name) <= len(table.headings):
        return int(name) - 1
    raise no_such_column(table, name)


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _bracketed(name: str) -> list[str]:
    return [part for group in _BRACKETS.findall(_fold(name)) for part in group.split(",")]


def _units_agree(first: str, second: str) -> bool:
    one, other = (
        [_fold(part) for part in _bracketed(name) if not role_named(part)]
        for name in (first, second)
    )
    return not one or not other or one == other
