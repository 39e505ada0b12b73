"""A number in what a program printed. Where there is doubt, a ValueError quotes the line."""

import re
from contextlib import suppress

from ...tables.cells import parse_number

# One number with a decimal comma or grouped digits, which could also be two numbers or more.
_WITH_COMMAS = re.compile(
    r"[-+]?(?:\d*,\d+|\d{1,3}(?:,\d{3})+(?:\.\d*)?|\d{1,3}(?:\.\d{3})+,\d+)(?:[EeDd][-+]?\d+)?"
)
_NUMERAL = re.compile(r"[-+]?[\d.,#]+(?:[EeDd]?[-+]\d+|[EeDd]\d+)?")

# Only known units may follow a number. Any other word may be a complaint, or a label with no value.
_SYMBOL = (
    r"(?:[pnuµμmckMGT]?(?:m|g|s|A|K|mol|Hz|N|Nm|Pa|J|W|Wh|V|VA|C|F|H|T|S|Wb|Ω|[oO]hms?|eV|[lL]|bar"
    r"|rad)|[kM]?psi|ksi|lb[fm]?|in|ft|kt|hp|atm|rpm|ppm|dB|h|hr|min|sec|seconds|deg[CF]?|degrees"
    r"|°[CF]?|%)(?:(?:\^|\*\*)?-?[1-4]|[²³])?"
)
_UNIT = rf"(?:1/)?{_SYMBOL}(?:[/*.· ]\(?{_SYMBOL}\)?)*"
_TRAILING_UNIT = re.compile(rf"(?<=[\d.])\s+(?:{_UNIT}|\((?:{_UNIT}|-)\)|\[(?:{_UNIT}|-)\])$")


def last_number(text: str, name: str = "") -> float:
    """The number that ends the last line, apart from its unit, for the output of this name."""
    line = text.strip().rpartition("\n")[2]
    rest = re.sub(r"(?<==)\s*([^\s=,;]+)[,;]$", r"\1", line[-200:])  # as in "drag = 1.25;"
    rest = _TRAILING_UNIT.sub("", rest)
    word = re.split(r"[\s;=]|(?<!\d):", rest)[-1]
    value = None if _WITH_COMMAS.fullmatch(word) else parse_number(word.rpartition(",")[2])
    if value is None:
        raise ValueError(f"has the last line {quoted(line)}, which does not end in a plain number")
    # As in "stopped at step 200".
    count = re.search(r"(?:^|\s)([^\W\d]\S*?)(?<!=)\s+[-+]?\d+$", rest)
    if count and count[1].rstrip(":").casefold() != name.casefold():
        raise ValueError(f"has the last line {quoted(line)}, which may end in a count or a code")
    return value


def matched_number(text: str, pattern: str) -> float:
    """The group of the last match, if that is all of a number and no later value is unreadable."""
    if not (matches := list(re.finditer(pattern, text, re.MULTILINE))):
        raise ValueError(f"has nothing that matches '{pattern}'")
    last = matches[-1]
    value = parse_number(last[1] or "")
    if value is None or _lost_its_start(last) or _lost_its_end(last) or _is_from_another_line(last):
        line = _line_at(text, last.start(), last.end())
        raise ValueError(f"has {quoted(line)}, where '{pattern}' does not find all of a number")
    if line := _later_line_without_number(text[last.end() :], pattern):
        raise ValueError(f"has {quoted(line)} after the last number that '{pattern}' finds")
    return value


def quoted(line: str) -> str:
    line = line.strip()
    return repr(line if len(line) <= 120 else f"...{line[-120:]}")


def _lost_its_start(match: re.Match[str]) -> bool:
    """Whether a wildcard took the sign or the first digits, as .* does."""
    start = match.start(1)
    by_chance = start == match.start() or _before_group(match.re.pattern).endswith(("*", "+", "?"))
    return by_chance and bool(
        re.compile(r"(?:(?<=[-\d])|(?<=\d\.))[\d.]").match(match.string, start)
    )


def _lost_its_end(match: re.Match[str]) -> bool:
    r"""As ([\d.]+) cuts 1.5e-3, 1,5 and 1.#INF. A pattern that goes on says where numbers end."""
    whole = _NUMERAL.match(match.string, match.start(1))
    if not whole or match.end() > match.end(1):
        return False
    numeral = whole[0].rstrip(".,")
    if not _WITH_COMMAS.fullmatch(numeral):
        numeral = numeral.partition(",")[0]
    return len(numeral) > len(match[1])


def _is_from_another_line(match: re.Match[str]) -> bool:
    r"""Whether \s ran on from a label with no value into a line that holds something else too."""
    before = match.string[match.start() : match.start(1)]
    ran_on = re.search(r"[=:][ \t]*\n\s*\Z", before) and not re.search(r"\\n|\n", match.re.pattern)
    return bool(ran_on) and len(_line_at(match.string, match.start(1)).split()) > 2


def _later_line_without_number(rest: str, pattern: str) -> str:
    """A solver that prints as it iterates leaves an earlier match when its last value is lost."""
    label = _before_group(pattern)
    if not re.search(r"[^\W\d]", re.sub(r"\\.|\[.*?\]|\(\?\w*", "", label)):
        return ""  # with no letter spelt out, it would match any line
    rest = "\0" + rest.replace("\n", " \n") + " "  # a space that ended a label may have been cut
    for match in re.finditer(label, rest, re.MULTILINE):
        if not re.match(r" *[-+]?(?:\d+\.?\d*|\.\d+)(?![#.\d])", rest[match.end() :][:80]):
            return _line_at(rest, match.start()).strip("\0")
    return ""


def _before_group(pattern: str) -> str:
    for bracket in re.finditer(r"\((?!\?(?!P<))", pattern):
        with suppress(re.error):  # the bracket was escaped, or lies within others
            return re.compile(pattern[: bracket.start()]).pattern
    return ""


def _line_at(text: str, start: int, end: int | None = None) -> str:
    stop = text.find("\n", start if end is None else end)
    return text[text.rfind("\n", 0, start) + 1 : stop if stop >= 0 else None]
