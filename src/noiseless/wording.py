"""Counts, lists, figures, tables and paragraphs for messages. It must not import NumPy."""

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence

_WIDTH = 100
_FEWEST_DIGITS, _MOST_DIGITS = 3, 12


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object], most: int = 10) -> str:
    """The items with commas between, cut short if there are many."""
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def each_once(phrases: Iterable[str]) -> str:
    """Joined by "and", as they may be themselves."""
    parts = (part for phrase in phrases if phrase for part in phrase.split(" and "))
    return " and ".join(dict.fromkeys(parts))


def distinct(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """The names, with underscores after any that is empty, reserved or met before."""
    taken, result = {"", *reserved}, []
    for name in names:
        while name in taken:
            name += "_"
        taken.add(name)
        result.append(name)
    return result


def digits(value: float, doubt: float) -> int:
    """How many are significant in a figure: to one past the first that is in doubt."""
    if not doubt:
        return _MOST_DIGITS
    if not (value and math.isfinite(value) and math.isfinite(doubt)):
        return _FEWEST_DIGITS
    known = math.floor(math.log10(abs(value))) - math.floor(math.log10(abs(doubt)))
    return min(max(known + 2, _FEWEST_DIGITS), _MOST_DIGITS)


def aligned(rows: Sequence[Sequence[str]], pad: Callable[[str, int], str] = str.ljust) -> list[str]:
    """The lines of a table."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "   ".join(map(pad, row, widths)).rstrip() for row in rows]


def wrapped(label: str, text: str) -> str:
    """A paragraph that hangs from its label. A name stays on one line with its value."""
    text, indent = text.replace(" = ", "\0=\0"), " " * min(len(label), 12)
    filled = textwrap.fill(
        text, _WIDTH, initial_indent=label, subsequent_indent=indent, break_on_hyphens=False
    )
    return filled.replace("\0", " ")


def assignments(point: dict[str, object], figures: int = 7) -> str:
    """As in "span = 3.2, alloy = zinc"."""
    point = {name: value for name, value in point.items() if value is not None}
    spelled = (f"{v:.{figures}g}" if isinstance(v, float) else v for v in point.values())
    return listed((f"{name} = {v}" for name, v in zip(point, spelled, strict=True)), 200)
