"""Arguments and checks that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from noiseless.errors import InputError

Command = TypeVar("Command", bound=Callable[..., None])

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


def table_options(command: Command) -> Command:
    """Add the options that `read_table` and `read_blocks` take."""
    options = [
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read."),
        click.option("--decimal-comma", is_flag=True, help="Read 1,234 in text as 1.234."),
        click.option("--encoding", metavar="NAME", help="Of a text table.  [default: UTF-8]"),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def check_destination(destination: Path, *sources: Path) -> None:
    """Refuse, before any work is done, a path that is an input or that cannot be written."""
    if destination.exists():
        for source in sources:
            if destination.samefile(source):
                raise InputError(f"Writing {destination} would overwrite the input {source}.")
    elif not destination.parent.is_dir():
        raise InputError(f"Cannot write {destination}: there is no folder {destination.parent}.")
    if not os.access(destination if destination.exists() else destination.parent, os.W_OK):
        raise InputError(f"Cannot write {destination}: permission denied.")
