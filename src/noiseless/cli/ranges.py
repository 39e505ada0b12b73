"""Inputs as they are written on the command line, such as speed=2:8 or fuel=CH4,H2."""

import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from noiseless.errors import InputError

if TYPE_CHECKING:
    from noiseless.domains import Domain

HELP = """\b
Inputs are written as:
  speed=2:8               a range
  mass=0.1:1e3:log        a range that spans decades
  blades=2:6:int          whole numbers
  t=0.5,0.6,0.8:discrete  numbers from a catalogue
  heading=0:360:angle     an angle, and one full turn of it
  fuel=CH4,H2             the levels of a category
  "T=norm(300, 20)"       a continuous distribution of scipy.stats
  g=9.81  fuel=H2         one value
"""

_RANGE = re.compile(r"([^:]+):([^:]+)(?::(log|int|angle))?")
_CALL = re.compile(r"[A-Za-z_][\w.]*\([^()]*\)")
# A name may hold = and brackets, and so may the parameters of a distribution.
_NAMED = re.compile(rf"(?:(.+?)=)??({_CALL.pattern}|[^=]*)", re.DOTALL)


def not_a_range(text: str) -> InputError:
    return InputError(
        f"{text!r} is not a range such as speed=2:8, mass=0.1:1e3:log, blades=2:6:int or "
        f"heading=0:360:angle, nor levels such as fuel=CH4,H2."
    )


class Ties(NamedTuple):
    """What the command line says of several inputs together."""

    constraints: Sequence[str]
    correlations: Sequence[str]

    def __bool__(self) -> bool:
        return any(self)


def tie_options(command: Callable[..., None]) -> Callable[..., None]:
    """Two options, which the command gets as its argument `ties`."""

    @click.option(
        "--constraint",
        metavar="FORMULA",
        multiple=True,
        help='What the inputs must satisfy, such as "a + 2*b <= 1" or "a + b + c == 1".',
    )
    @click.option(
        "--correlation",
        metavar="A,B=VALUE",
        multiple=True,
        help="That of two inputs' normal scores, such as E,fy=0.6.",
    )
    @wraps(command)
    def with_ties(constraint: Sequence[str], correlation: Sequence[str], **rest: Any) -> None:
        command(ties=Ties(constraint, correlation), **rest)

    return with_ties


def stated_domain(ranges: Sequence[str], ties: Ties, known: Sequence[str] = ()) -> "Domain | None":
    """If names are `known`, the ties may read inputs that have no range here."""
    from noiseless.data.inputs import REAL
    from noiseless.domains import Box
    from noiseless.domains.formulas import ConstraintFormula

    domain = parse_domain(ranges, known) if ranges else None
    if not ties:
        return domain
    laws = dict(zip(domain.names, domain.inputs, strict=True)) if domain else {}
    names = list(known or laws)
    formulas = [
        ConstraintFormula.parse(text, lambda n: names.index(among(n, names)))
        for text in ties.constraints
    ]
    pairs = dict(_correlation(text, names) for text in ties.correlations)
    return Box({name: laws.get(name, REAL) for name in names}, (), formulas, correlation=pairs)


def _correlation(text: str, names: Sequence[str]) -> tuple[tuple[str, ...], float]:
    from noiseless.tables.cells import parse_number
    from noiseless.tables.names import split_names

    written, _, value = text.rpartition("=")
    pair, number = split_names(written, names), parse_number(value)
    if len(pair) != 2 or number is None:
        raise InputError(f"--correlation: {text!r} is not two inputs and a number, as E,fy=0.6 is.")
    return tuple(among(name, names) for name in pair), number


def parse_domain(ranges: Sequence[str], known: Sequence[str] = ()) -> "Domain":
    """If names are `known`, each range takes one of those, whatever its case and unit."""
    from noiseless.domains import Box, default_names

    entries, logged = {}, []
    for text, default in zip(ranges, default_names("x", len(ranges)), strict=True):
        if not (match := _NAMED.fullmatch(text)):
            raise not_a_range(text)
        # A range without a name gets a default one, which must not find an input by chance.
        if known and not match[1] and tuple(known) != default_names("x", len(ranges)):
            raise InputError(
                f"{text} needs a name, as in NAME={text}; the inputs are {', '.join(known)}."
            )
        name = match[1] or default
        if (name := among(name, known) if known else name) in entries:
            raise InputError(f"{name} is given more than one range.")
        if (entry := _entry(match[2].strip(), text)) is None:
            raise not_a_range(text)
        entries[name] = entry
        if text.endswith(":log"):
            logged.append(name)
    return Box(entries, logged)


def categories_among(ranges: Sequence[str]) -> list[str]:
    """The names of those that have levels."""
    if not (named := [text for text in ranges if "=" in text]):
        return []
    domain = parse_domain(named)
    return [name for name, kind in zip(domain.names, domain.kinds, strict=True) if kind.levels]


def among(name: str, known: Sequence[str], noun: str = "inputs") -> str:
    from noiseless.tables.names import short_name

    matches = [name] if name in known else [k for k in known if short_name(k) == short_name(name)]
    if len(matches) != 1:
        raise InputError(f"{name} is not one of the {noun}: {', '.join(known)}.")
    return matches[0]


def _entry(spec: str, text: str) -> Any:
    """As a domain takes it, or None."""
    from noiseless.data.distributions import named_distribution
    from noiseless.data.kinds import Angle, Category, Discrete, Integer
    from noiseless.tables.cells import parse_number

    if _CALL.fullmatch(spec):
        return named_distribution(spec, text.removesuffix(f"={spec}"))
    if spec.endswith(":discrete"):
        values = [parse_number(word) for word in spec.removesuffix(":discrete").split(",")]
        return None if None in values else Discrete(values)
    if match := _RANGE.fullmatch(spec):
        ends: list[Any] = [parse_number(end) for end in match.group(1, 2)]
        kind = {"int": Integer, "angle": Angle}.get(match[3])
        return None if None in ends else kind(*ends) if kind else ends
    if ":" in spec or re.fullmatch(r"[-+.\d]+(?:-|\.\.)[-+.\d]+", spec):  # as 2-8 or 2..8
        return None
    levels = [_level(word.strip()) for word in spec.split(",")]
    return None if "" in levels else Category(levels) if levels[1:] else levels[0]


def _level(word: str) -> Any:
    from noiseless.tables.cells import as_level, parse_number

    if (number := parse_number(word)) is not None:
        return int(number) if number.is_integer() else number
    return word if (level := as_level(word)) is None else level
