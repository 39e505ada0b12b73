"""A study file: which program to run, on what inputs, and until when."""

import difflib
import os
import shlex
import tomllib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ...domains import Box, Domain
from ...errors import InputError
from ...runs.settings import Settings
from ..approximate.goal import ToleranceGoal
from ..campaign import ENDLESS, Brief, Watcher
from ..cheap import with_cheap
from ..journal.identity import of_function, of_program
from ..program.program import INPUTS_FILE, PLACEHOLDER, Recipe
from ..program.readers import PointReader, Reader, WholeColumn
from .goal_keys import GoalKeys, read_goal
from .keys import OutputKeys, StudyFile, checked

_PATHS = ("journal", "folder", "model", "start", "cheap")


@dataclass(frozen=True)
class Study:
    path: Path
    domain: Domain
    recipe: Recipe
    goal: GoalKeys | None  # with none, the goal is a surrogate within the tolerance
    tol: float | None
    relative: bool
    max_runs: int | None
    timeout: float | None
    workers: int | None
    scheduler: str | None
    failed: float | Sequence[float]
    transform: Sequence[str]  # for each output
    bounds: Sequence[tuple[float, float]]  # for each output
    effort: str
    seed: int
    journal: Path
    folder: Path
    model: Path
    start: Path | None
    cheap: Path | None

    @property
    def identity(self) -> dict[str, Any]:
        """How the runs are made and read. Goal, budget and workers may change freely."""
        recipe = self.recipe
        if not recipe.command:
            return of_function(self.domain, self.outputs, "")
        return of_program(self.domain, recipe.command, recipe.templates, recipe.readers)

    @property
    def outputs(self) -> list[str]:
        return list(self.recipe.readers)

    def brief(self, progress: Watcher = None) -> Brief[Any]:
        settings = Settings(
            transform=self.transform,
            bounds=self.bounds,
            effort=self.effort,
            failed=self.failed,
            seed=self.seed,
        ).for_outputs(self.outputs)
        if self.goal:
            goal = self.goal.of(self.domain, self.outputs, self.tol, self.path.parent)
        else:
            goal = ToleranceGoal.of(self.tol, self.relative)
        settings = with_cheap(settings, self.cheap, self.domain, self.outputs)
        return Brief(goal, self.domain, self.max_runs or ENDLESS, settings, progress)


def read_study(path: str | os.PathLike[str]) -> Study:
    try:
        keys = tomllib.loads(Path(path).read_text("utf-8-sig"))
        return _study(Path(path).absolute(), checked(StudyFile, keys))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a study file in TOML: {error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _study(path: Path, keys: StudyFile) -> Study:
    home = path.parent
    logged = [name for name, entry in keys.inputs.items() if entry.log]
    inputs = {name: entry.entry(f"inputs.{name}") for name, entry in keys.inputs.items()}
    pairs = {(a, b): value for a, row in keys.correlation.items() for b, value in row.items()}
    domain = Box(inputs, logged, keys.constraint, correlation=pairs)
    entries = [_readers(name, entry) for name, entry in keys.outputs.items()]
    readers = dict(chain(*entries))
    if len(readers) < sum(map(len, entries)):
        twice = Counter(name for name, _ in chain(*entries)).most_common(1)[0][0]
        raise InputError(f"outputs: two of them would be named {twice}")
    templates = {name: _template(home / source) for name, source in keys.templates.items()}
    made = {INPUTS_FILE, *templates, *(reader.file for reader in readers.values())}
    command = () if keys.command is None else _command(keys.command, home, made)
    recipe = Recipe(domain.names, command, templates, readers)
    _check_names(recipe)

    given = {key: home / name for key in _PATHS if (name := getattr(keys, key))}
    defaults = {"journal": ".journal", "folder": ".runs", "model": ".npz"}
    paths = {key: path.with_suffix(suffix) for key, suffix in defaults.items()} | given
    if len({each.resolve() for each in (path, *paths.values())}) <= len(paths):
        raise InputError(f"{', '.join(paths)} and the study file must be different paths")
    plain = keys.model_dump(
        exclude={"command", "inputs", "constraint", "correlation", "outputs", "templates", *_PATHS}
    )
    plain["goal"] = None if keys.goal is None else read_goal(keys.goal)
    settings = Settings(transform=keys.transform, bounds=keys.bounds).for_outputs([*keys.outputs])
    options = (settings.options(k) for k, entry in enumerate(entries) for _ in entry)
    plain["transform"], plain["bounds"] = zip(*options, strict=True)
    return Study(path, domain, recipe, **{"start": None, "cheap": None, **paths, **plain})


def _readers(name: str, keys: OutputKeys) -> list[tuple[str, Reader]]:
    """An entry's outputs: itself, or each point of its curve."""
    if keys.column is None or not (keys.at or keys.rows):
        return [(name, Reader(keys.file, keys.pattern, keys.key, keys.column))]
    curve = WholeColumn(keys.column, keys.against, (*(keys.at or range(1, (keys.rows or 0) + 1)),))
    return [
        (output, PointReader(keys.file, column=keys.column, curve=curve, place=k))
        for k, output in enumerate(curve.outputs(name))
    ]


def _command(entry: str | list[str], home: Path, made: Collection[str]) -> tuple[str, ...]:
    """The program, and a script after it, are found beside the study file if they are there."""
    words = _words(entry) if isinstance(entry, str) else entry

    def is_local(word: str) -> bool:
        return not os.path.isabs(word) and word not in made and os.path.isfile(home / word)

    return (*(f"{{study}}/{word}" if is_local(word) else word for word in words[:2]), *words[2:])


def _words(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.sep == "\\":
        lexer.escape = ""
    try:
        if not (words := list(lexer)):
            raise ValueError("it names no program")
    except ValueError as error:
        raise InputError(f"command: {error}") from error
    return words


def _template(source: Path) -> str:
    try:
        return source.read_bytes().decode(errors="surrogateescape")  # every byte is kept
    except OSError as error:
        raise InputError(f"templates: {source} cannot be read: {error.strerror}") from error


def _check_names(recipe: Recipe) -> None:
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
