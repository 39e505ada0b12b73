"""Arguments and checks that several commands share."""

import os
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import TypeVar

import click

from noiseless.errors import InputError

Command = TypeVar("Command", bound=Callable[..., None])

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".xlsx", ".xlsm", ".parquet", ".pq")
_PICTURES = (".png", ".svg", ".pdf")

# What the commands write, other than tables: the usual suffixes, and how such a file starts.
_KINDS = {
    "model file": ((".npz",), b"PK\x03\x04"),
    "web page": ((".html", ".htm"), b"<!doctype html>"),
    "C file": ((".c",), b"/* A surrogate"),
    "FMU": ((".fmu",), b"PK\x03\x04"),
    "ONNX file": ((".onnx",), b"\x08"),
}

seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="Governs every random choice.",
)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda each, option: option(each), options[::-1], command)


# Those that `read_table` and `read_blocks` take.
table_options = together(
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read."),
    click.option("--decimal-comma", is_flag=True, help="Read 1,234 in text as 1.234."),
    click.option("--encoding", metavar="NAME", help="Of a text table.  [default: UTF-8]"),
)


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


def check_picture(destination: Path, *sources: Path) -> None:
    check_destination(destination, *sources)
    if destination.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot must end in one of {', '.join(_PICTURES)}: {destination}.")


def check_kind(destination: Path, kind: str) -> None:
    """Refuse to replace a file of another kind, such as the table of runs or the simulator."""
    suffixes, start = _KINDS[kind]
    suffix = destination.suffix.lower()
    if kind == "model file" and suffix in TABLE_SUFFIXES:
        raise InputError(f"-o names the model file, such as model.npz, not a table: {destination}.")
    if suffix in suffixes or not destination.is_file():
        return
    with destination.open("rb") as file:
        found = file.read(len(start))
    if found not in (start, b""):
        raise InputError(
            f"{destination} exists and is no {kind}, so it is not replaced. "
            f"Choose a name that ends in {suffixes[0]}, or remove it first."
        )
