"""Between the values that users see, such as level names, and the floats that models see."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arguments import is_missing, real_array
from ..errors import InputError, warn
from ..wording import listed
from .inputs import REAL, Input, Level
from .kinds import Category, near_twins, tidy

Kinds = tuple[Input, ...]


def encode(cells: np.ndarray, kinds: Kinds, names: Sequence[str], argument: str) -> np.ndarray:
    """Floats of the same shape. The last axis holds the inputs, unless there is only one."""
    if kinds.count(REAL) == len(kinds) or not cells.size:
        return real_array(cells, argument)
    if len(kinds) == 1:
        return kinds[0].encoded(cells, f"{argument}: {names[0]}")
    if cells.shape[-1:] != (len(kinds),):
        raise InputError(f"{argument} must have shape (n, {len(kinds)}), not {cells.shape}")
    columns = [
        kind.encoded(cells[..., k], f"{argument}: {name}")
        for k, (kind, name) in enumerate(zip(kinds, names, strict=True))
    ]
    return np.stack(columns, axis=-1)


def turns_in(cells: np.ndarray, x: np.ndarray, kinds: Kinds) -> np.ndarray | None:
    """How many whole turns encoding the cells as x took off each angle; None if it took none."""
    turns = np.zeros(x.shape)
    for k, kind in enumerate(kinds):
        if kind.period:
            known = np.isfinite(x[:, k])
            turns[known, k] = np.rint((cells[known, k].astype(float) - x[known, k]) / kind.period)
    return turns if turns.any() else None


def decode(points: np.ndarray, kinds: Kinds) -> np.ndarray:
    """Points, or one point, for users: objects if an input is a category, and otherwise floats."""
    return _objects(points, kinds) if any(kind.levels for kind in kinds) else points


def as_given(point: np.ndarray, kinds: Kinds) -> np.ndarray:
    """A point for the user's own code, which may count with an integer, and so gets an int."""
    return _objects(point, kinds) if any(kind.levels or kind.is_whole for kind in kinds) else point


def by_input(point: np.ndarray, kinds: Kinds, names: Sequence[str]) -> dict[str, Any]:
    """One point as plain data, with None for a blank."""
    values = zip(names, _objects(point, kinds).tolist(), strict=True)
    return {name: None if is_missing(value) else value for name, value in values}


def _objects(points: np.ndarray, kinds: Kinds) -> np.ndarray:
    rows = points.reshape(-1, len(kinds))
    cells = np.empty(rows.shape, object)
    for k, kind in enumerate(kinds):
        cells[:, k] = kind.decoded(rows[:, k])
    return cells.reshape(points.shape)


def levels_of(kinds: Kinds, names: Sequence[str]) -> dict[str, tuple[Level, ...]]:
    return {name: kind.levels for name, kind in zip(names, kinds, strict=True) if kind.levels}


def check_whole(
    x: np.ndarray, kinds: Kinds, names: Sequence[str], argument: str, rows: Any
) -> None:
    """Of runs. A model may still be asked what lies between two whole numbers."""
    for column, kind, name in zip(x.T, kinds, names, strict=False):
        if kind.is_whole and (odd := np.isfinite(column) & (column != np.round(column))).any():
            raise InputError(
                f"{argument}: {name} is declared an integer, but is {column[odd][0]} in row "
                f"{rows[odd.argmax()]}. Round it, or give {name} a range (low, high)"
            )


def is_text(cells: Sequence[Any]) -> bool:
    """Whether a column holds words or truth values, and not numbers with a few slips among them."""
    distinct = _distinct(cells)
    words = set(filter(_is_word, distinct))
    if not words or 10 * sum(cell in words for cell in cells) < len(cells):
        return False
    lead = 2 * len(words) - len(distinct)
    return lead > 0 or (lead == 0 and repeats(cells))  # as steel and 6061 may


def repeats(cells: Sequence[Any]) -> bool:
    """Whether most rows have a value, and values occur twice each on average, as no labels do."""
    filled = sum(not is_missing(cell) for cell in cells)
    return 2 * filled > len(cells) and 2 * len(_distinct(cells)) <= filled


def category_of(cells: Sequence[Any], name: str) -> Category:
    """The levels are sorted, so that the order of the runs cannot matter."""
    levels = {_tidied(cell) for cell in _distinct(cells)}
    try:
        return Category(sorted(levels, key=lambda level: (isinstance(level, str), level)))
    except (InputError, TypeError) as error:
        raise InputError(f"{name} cannot be a category ({error}); leave it out") from None


def category_of_runs(cells: Sequence[Any], name: str) -> Category:
    """Of the input with this name, with a warning of levels that may be one."""
    category = category_of(cells, f"x: {name}")
    if twins := listed(map(repr, near_twins(category.levels))):
        warn(f"Took {twins} for different levels of {name}. If not, spell them alike.")
    return category


def with_levels_in(cells: Sequence[Any], kind: Input, name: str) -> Input:
    """A category gains those that are new, after its own."""
    if not isinstance(kind, Category):
        return kind
    new = [cell for cell in _distinct(cells) if not kind.knows(cell)]
    return Category(kind.levels + category_of_runs(new, name).levels) if new else kind


def _distinct(cells: Sequence[Any]) -> list[Any]:
    try:
        return [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    except TypeError:  # lists, where the rows are ragged
        return []


def _tidied(cell: Any) -> Any:
    if isinstance(cell, str):
        return tidy(cell)
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _is_word(cell: Any) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, bool | np.bool_)
    try:
        float(cell)
    except ValueError:
        return True
    return False
