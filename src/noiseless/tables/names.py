"""Column names: what they say about units and roles, and how a user's spelling finds one."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, groupby

from noiseless.errors import InputError
from noiseless.tables.cells import unguarded
from noiseless.tables.table import Heading, Role, Table
from noiseless.wording import listed

_BRACKETS = re.compile(r"[(\[]([^)\]]*)[)\]]")
_QUOTED = r'"(?:[^"]|"")*"'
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
    name = unguarded(name)
    roles = map(role_named, _bracketed(name))
    return Heading(name, next(filter(None, roles), None))


def short_name(name: str) -> str:
    """The name up to its unit, blind to letter case and to the way words are joined."""
    return _fold(re.split(r"[(\[]", _fold(name))[0]) or _fold(name)


def family_name(name: str) -> str:
    """What names such as y1 and y2, or t=0.5 and t=1, have in common."""
    return short_name(name).rstrip("0123456789. ") or name


def split_outside_brackets(text: str, separator: str = ",") -> list[str]:
    """The parts between separators, other than those whose next bracket is a closing one."""
    parts = [""]
    for stretch in re.findall(r"[^()\[\]]*[()\[\]]?", text):
        first, *rest = [stretch] if stretch.endswith((")", "]")) else stretch.split(separator)
        parts[-1] += first
        parts += rest
    return parts


class ColumnFinder:
    """Finds a table's columns by name, each in a time that does not grow with its width."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._indexes: dict[Callable[[str], str], dict[str, list[tuple[int, str]]]] = {}

    def __call__(self, name: str) -> int | None:
        """The column that goes by this name, taking the strictest spelling that finds any.

        Either side may omit the unit, but two different units never match.
        """
        table = self._table
        for spelling in (str.strip, str.casefold, _fold, short_name):
            alike = self._index(spelling).get(spelling(name), [])
            found = sorted({column for column, known in alike if _units_agree(known, name)})
            if len(found) > 1:
                rivals = [f"{column + 1} ({table.name(column)})" for column in found]
                raise InputError(
                    f"{table.source}: {name!r} could be any of columns {listed(rivals, most=8)}. "
                    "Give the full name, or rename one of them."
                )
            if found:
                return found[0]
        return None

    def _index(self, spelling: Callable[[str], str]) -> dict[str, list[tuple[int, str]]]:
        if spelling not in self._indexes:
            index = self._indexes[spelling] = {}
            for column, heading in enumerate(self._table.headings):
                for known in filter(None, {heading.name, heading.alias}):
                    index.setdefault(spelling(known), []).append((column, known))
        return self._indexes[spelling]


def no_such_column(table: Table, name: str) -> InputError:
    """The error for a name that a `ColumnFinder` did not find."""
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
    return InputError(f"{problem}{guess} Its columns are {name_list(names, most=60)}.")


def name_list(names: Iterable[str], most: int | None = None) -> str:
    """The names as a message shows them, and as `split_names` reads them."""
    items = [_quoted(name) if split_outside_brackets(name)[1:] else name for name in names]
    return listed(items, most or len(items))


def split_names(text: str, known: Iterable[str] = ()) -> list[str]:
    """The items of a list with commas between. A name that holds commas is in double quotes.

    One that is `known` needs none, since a shell takes them off `"a,v","b,v"`.
    """
    return [_unquoted(item) for item in _items(text, ",", known)]


def select_columns(table: Table, selections: Iterable[str]) -> list[int]:
    """The columns meant by comma-separated names, numbers from 1, and ranges `first:last`."""
    find, names = ColumnFinder(table), [heading.name for heading in table.headings]
    items = (item for selection in selections for item in _items(selection, ",", names))
    with_colons = [name for name in names if ":" in name]
    ranges = (_column_or_range(table, find, item, with_colons) for item in items)
    return list(dict.fromkeys(chain.from_iterable(ranges)))


def selection_of(table: Table, columns: Sequence[int]) -> str:
    """What selects these columns: by their names if that works, and else by their numbers."""

    def spelled(name: Callable[[int], str]) -> str:
        steps = groupby(enumerate(columns), lambda pair: pair[1] - pair[0])
        stretches = ([name(column) for _, column in stretch] for _, stretch in steps)
        return ",".join(f"{s[0]}:{s[-1]}" if len(s) > 3 else ",".join(s) for s in stretches)

    with suppress(InputError):
        if select_columns(table, [by_name := spelled(table.name)]) == list(columns):
            return by_name
    return spelled(lambda column: str(column + 1))


def _items(text: str, separator: str, known: Iterable[str] = ()) -> list[str]:
    """The parts between separators that are outside quotes, brackets and known names."""
    whole = sorted((name for name in known if separator in name), key=len, reverse=True)
    kept = "|".join([_QUOTED, *map(re.escape, whole)])
    masked = re.sub(
        rf"(?<![^,:])\s*(?:{kept})\s*(?![^,:])", lambda name: "_" * len(name[0]), text, flags=re.I
    )
    items, start = [], 0
    for part in split_outside_brackets(masked, separator):
        items.append(text[start : start + len(part)].strip())
        start += len(part) + 1
    return list(filter(None, items))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _unquoted(item: str) -> str:
    return item[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, item) else item


def _column_or_range(table: Table, find: ColumnFinder, item: str, whole: list[str]) -> range:
    ends = _items(item, ":", whole)
    if len(ends) != 2 or find(item) is not None:
        ends = [item, item]
    first, last = (_column(table, find, _unquoted(end)) for end in ends)
    if first > last:
        raise InputError(f"The range {item!r} runs backwards in {table.source}.")
    return range(first, last + 1)


def _column(table: Table, find: ColumnFinder, name: str) -> int:
    if (column := find(name)) is not None:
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
