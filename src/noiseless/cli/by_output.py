"""`--transform` and `--bounds`, each of which is for every output or for those that it names."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from noiseless.cli.options import Command, together
from noiseless.errors import InputError
from noiseless.wording import listed

Given = Sequence[tuple[str | None, Any]]  # each use of an option: its name if any, and its value


def output_options(command: Command) -> Command:
    return together(
        click.option(
            "--transform",
            multiple=True,
            metavar="[NAME=]auto|log|none",
            callback=parsed(click.Choice(["auto", "log", "none"])),
            help="Whether to model the logarithm of the outputs, or of one. May be repeated.",
        ),
        click.option(
            "--bounds",
            multiple=True,
            metavar="[NAME=]LOW:HIGH",
            callback=parsed(_ends),
            help="What the outputs, or one, cannot pass; 0: has no upper end. May be repeated.",
        ),
    )(command)


def for_each_output(
    given: Given,
    option: str,
    outputs: Sequence[str],
    defaults: Iterable[Any],
    meant: Callable[[str], list[str]] = lambda name: [name],
) -> list[Any]:
    """A value with a name overrules one without. `meant` reads a name that is no output's."""
    values = dict(zip(outputs, defaults, strict=False))
    for name, value in sorted(given, key=lambda use: use[0] is not None):
        names = outputs if name is None else [name] if name in values else meant(name)
        if not names or not values.keys() >= set(names):
            raise InputError(
                f"{option}: there is no output named {name!r}; use one of {listed(outputs, 12)}"
            )
        values.update(dict.fromkeys(names, value))
    return list(values.values())


def parsed(convert: Callable[[str], Any]) -> Callable[..., Given]:
    def parse(context: click.Context, option: click.Parameter, uses: tuple[str, ...]) -> Given:
        parts = (use.rpartition("=") for use in uses)  # a name may itself hold an equals sign
        return tuple((name if sign else None, convert(value)) for name, sign, value in parts)

    return parse


def _ends(text: str) -> tuple[float, float]:
    try:
        low, high = text.split(":")
        if (ends := (float(low or "-inf"), float(high or "inf")))[0] < ends[1]:
            return ends
    except ValueError:
        pass
    raise click.BadParameter(f"{text!r} is not LOW:HIGH with LOW below HIGH, such as 0:1 or 0:")
