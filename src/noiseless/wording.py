"""Counts, lists, names and paragraphs as messages write them. It must not import NumPy."""

import textwrap
from collections.abc import Iterable

_WIDTH = 100


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object], most: int = 10) -> str:
    """The items with commas between, cut short if there are many."""
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def distinct(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """The names, with underscores after any that is empty, reserved or met before."""
    taken, result = {"", *reserved}, []
    for name in names:
        while name in taken:
            name += "_"
        taken.add(name)
        result.append(name)
    return result


def wrapped(label: str, text: str) -> str:
    """A paragraph that hangs from its label. A name stays on one line with its value."""
    text, indent = text.replace(" = ", "\0=\0"), " " * min(len(label), 12)
    filled = textwrap.fill(
        text, _WIDTH, initial_indent=label, subsequent_indent=indent, break_on_hyphens=False
    )
    return filled.replace("\0", " ")
