"""A study file: which program to run, on what inputs, and until when."""

import difflib
import os
import re
import shlex
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from ..arguments import choice, number, whole
from ..domains import Box
from ..errors import InputError
from ..store.journal_study import of_program
from .program import INPUTS_FILE, PLACEHOLDER, Recipe
from .readers import Reader

_REQUIRED = ("command", "inputs", "outputs", "tol", "max_runs")
_OPTIONAL = ("templates", "timeout", "workers", "scheduler", "effort", "seed")
_PATHS = ("journal", "folder", "model", "start")


@dataclass(frozen=True)
class Study:
    path: Path
    domain: Box
    recipe: Recipe
    tol: float
    max_runs: int
    timeout: float | None
    workers: int | None
    scheduler: str | None
    effort: str
    seed: int
    journal: Path
    folder: Path
    model: Path
    start: Path | None

    @property
    def identity(self) -> dict[str, Any]:
        """How the runs are made and read. Tolerance, budget and workers may change freely."""
        recipe = self.recipe
        return of_program(self.domain, recipe.command, recipe.templates, recipe.readers)


def read_study(path: str | os.PathLike[str]) -> Study:
    try:
        return _study(Path(path).absolute(), tomllib.loads(Path(path).read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a study file in TOML: {error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _study(path: Path, keys: dict[str, Any]) -> Study:
    _table(keys, "", (*_REQUIRED, *_OPTIONAL, *_PATHS))
    if missing := [key for key in _REQUIRED if key not in keys]:
        raise InputError(f"{missing[0]} is missing; plain keys go above the first [section]")
    home, domain = path.parent, _domain(_table(keys["inputs"], "inputs"))
    readers = {
        name: _reader(entry, f"outputs.{name}")
        for name, entry in _table(keys["outputs"], "outputs").items()
    }
    templates = {
        _inside(name, "templates"): _template(home / _string(source, f"templates.{name}"))
        for name, source in _table(keys.get("templates", {}), "templates").items()
    }
    made = {INPUTS_FILE, *templates, *(reader.file for reader in readers.values())}
    recipe = Recipe(domain.names, _command(keys["command"], home, made), templates, readers)
    _check_names(recipe)

    given = {key: home / _string(keys[key], key) for key in _PATHS if key in keys}
    defaults = {"journal": ".journal", "folder": ".runs", "model": ".npz"}
    paths = {key: path.with_suffix(suffix) for key, suffix in defaults.items()} | given
    if len({each.resolve() for each in (path, *paths.values())}) <= len(paths):
        raise InputError(f"{', '.join(paths)} and the study file must be different paths")
    return Study(
        path=path,
        domain=domain,
        recipe=recipe,
        tol=number(keys["tol"], "tol"),
        max_runs=whole(keys["max_runs"], "max_runs"),
        timeout=number(keys["timeout"], "timeout") if "timeout" in keys else None,
        workers=whole(keys["workers"], "workers") if "workers" in keys else None,
        scheduler=_string(keys["scheduler"], "scheduler") if "scheduler" in keys else None,
        effort=choice(keys.get("effort", "normal"), "effort", ("low", "normal", "high")),
        seed=whole(keys.get("seed", 0), "seed", 0),
        start=paths.pop("start", None),
        **paths,
    )


def _domain(inputs: dict[str, Any]) -> Box:
    bounds, logged = {}, []
    for name, entry in inputs.items():
        entry = entry if isinstance(entry, dict) else {"bounds": entry}
        pair = _table(entry, f"inputs.{name}", ("bounds", "log")).get("bounds")
        if not (isinstance(pair, list) and [type(end) in (int, float) for end in pair] == [1, 1]):
            raise InputError(f"inputs.{name} needs bounds as [low, high], not {pair!r}")
        if not isinstance(entry.get("log", False), bool):
            raise InputError(f"inputs.{name}.log must be true or false")
        bounds[name] = pair
        logged += [name] * entry.get("log", False)
    if not bounds:
        raise InputError("inputs must name at least one input")
    return Box(bounds, logged)


def _reader(entry: Any, where: str) -> Reader:
    _table(entry, where, ("file", "pattern", "key", "column"))
    reader = Reader(**{key: _string(value, f"{where}.{key}") for key, value in entry.items()})
    _inside(reader.file, f"{where}.file")
    if len(entry.keys() - {"file"}) > 1:
        raise InputError(f"{where} takes only one of pattern, key and column")
    try:
        if reader.pattern is not None and re.compile(reader.pattern).groups != 1:
            raise InputError(f"{where}.pattern needs one group, in brackets, around the number")
    except re.error as error:
        raise InputError(f"{where}.pattern is not a regular expression: {error}") from error
    return reader


def _command(entry: Any, home: Path, made: Collection[str]) -> tuple[str, ...]:
    """The program, and a script after it, are found beside the study file if they are there."""
    try:
        words = shlex.split(entry) if isinstance(entry, str) else entry
    except ValueError as error:
        raise InputError(f"command: {error}") from error
    if not isinstance(words, list) or not words:
        raise InputError('command must be a list of words, such as ["./solver", "{length}"]')
    if any(not isinstance(word, str) or "\0" in word for word in words):
        raise InputError(f"command must hold only text in quotes, not {words!r}")

    def is_local(word: str) -> bool:
        return not os.path.isabs(word) and word not in made and os.path.isfile(home / word)

    return (*(f"{{study}}/{word}" if is_local(word) else word for word in words[:2]), *words[2:])


def _template(source: Path) -> str:
    try:
        return source.read_bytes().decode(errors="surrogateescape")  # every byte is kept
    except OSError as error:
        raise InputError(f"templates: {source} cannot be read: {error.strerror}") from error


def _check_names(recipe: Recipe) -> None:
    if not recipe.readers:
        raise InputError("outputs must name at least one output")
    for name in recipe.inputs:
        if name in ("study", "python", "run", *recipe.readers):
            raise InputError(f"inputs.{name}: an output or a placeholder already has that name")
    texts = (*recipe.command, *recipe.templates.values())
    used = {match[1] for text in texts for match in PLACEHOLDER.finditer(text)}
    unused = [name for name in recipe.inputs if name not in used]
    # A program may take all its inputs from the file that every run is given, but not just some.
    misspelt = any(difflib.get_close_matches(name, used - {"study", "run"}) for name in unused)
    if unused and (misspelt or len(unused) < len(recipe.inputs)):
        raise InputError(f"inputs.{unused[0]}: no {{{unused[0]}}} is in the command or a template")


def _table(value: Any, where: str, allowed: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{where} must be a table of keys and values, not {value!r}")
    for key in value:
        if allowed is not None and key not in allowed:
            close = difflib.get_close_matches(key, allowed, n=1)
            hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(allowed)}"
            raise InputError(f"{where}{'.' * bool(where)}{key} is not a known key; {hint}")
    return value


def _string(value: Any, where: str) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise InputError(f"{where} must be text in quotes, not {value!r}")
    return value


def _inside(name: str, where: str) -> str:
    path = PurePath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise InputError(f"{where}: {name!r} must name a file inside the run's folder")
    return name
