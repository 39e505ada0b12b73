"""Checks on what callers pass, with messages that name the argument."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np

from .errors import InputError
from .frames import as_frame, folded, frame_cells, is_series, named_columns
from .wording import listed

Reader = Callable[[Any, str], np.ndarray]


def real_array(value: Any, name: str) -> np.ndarray:
    """`value` as float64, sharing its memory where possible. Masked entries become NaN."""
    if isinstance(value, str):
        raise InputError(f"{name} must be real numbers in an array or data frame, not {value!r}")
    frame = as_frame(value, name)
    cells = value if frame is None else frame_cells(frame)
    try:
        array = np.asarray(cells)
        if array.dtype.kind in "cmMV":
            raise TypeError(f"got {array.dtype}")
        array = array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers in equal rows{_culprit(cells)}") from error
    return np.where(value.mask, np.nan, array) if np.ma.isMaskedArray(value) else array


def cell_array(value: Any, name: str) -> np.ndarray:
    """As `real_array`, but a value that holds text or truth values gives an array of objects."""
    frame = as_frame(value, name)
    cells = value if frame is None else frame_cells(frame, keep_truth=True)
    try:
        kind = np.asarray(cells).dtype.kind
    except ValueError:  # ragged
        kind = "f"
    is_nested = kind in "if" and type(cells) in (list, tuple) and _starts_with_truth(cells)
    if kind not in "bOSUT" and not is_nested:
        return real_array(value, name)
    array = np.asarray(np.char.decode(cells) if kind == "S" else cells, object)
    return np.where(value.mask, np.nan, array) if np.ma.isMaskedArray(value) else array


def _starts_with_truth(rows: Any) -> bool:
    """NumPy would turn True and False into numbers like their neighbours."""
    first = rows[0] if rows and type(rows[0]) in (list, tuple) else rows[:1]
    return any(isinstance(cell, bool | np.bool_) for cell in first)


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    same = cell == cell  # NaN is not, and pandas' NA will not say
    return cell is None or (same is not True and same is not np.True_)


def _culprit(value: Any) -> str:
    """Where the first cell that is not a number lies, if the value is a table at all."""
    cells = np.asarray(value, object)
    for index, cell in np.ndenumerate(cells if cells.ndim in (1, 2) else ()):
        try:
            float(cell)
        except (TypeError, ValueError):
            column = f", column {index[1] + 1}" if cells.ndim == 2 else ""
            return f"; row {index[0] + 1}{column} is {cell!r}"
    return ""


def with_names(
    value: Any, argument: str, given: Sequence[str] | None = None, read: Reader = real_array
) -> tuple[np.ndarray, Sequence[str] | None]:
    """A table as an array, and its columns' names: those given, or else its own if it has any.

    Its own names, given in another order, move the columns. A series stays a vector.
    """
    columns = named_columns(value, argument)
    if columns is None:
        return read(value, argument), given
    if given is not None and sorted(map(str, given)) == sorted(columns):
        columns = {name: columns[name] for name in map(str, given)}
    array, frame = _side_by_side(columns, argument, read), as_frame(value, argument)
    array = array[:, 0] if frame is not None and is_series(frame) else np.atleast_2d(array)
    return array, list(columns) if given is None else given


def by_name(
    value: Any,
    names: Sequence[str],
    argument: str,
    defaults: Mapping[str, Any] = {},
    or_position: bool = False,
    read: Reader = real_array,
) -> np.ndarray:
    """An array whose columns are these names, whatever their order and case in the value.

    A single record gives one point. A value without names is taken as it stands. With
    `or_position`, for names that the user never chose, so is one that lacks any of them.
    """
    columns = named_columns(value, argument, names)
    if columns is None:
        return read(value, argument)
    alike: dict[str, list[str]] = {}
    # A column that is one name exactly cannot stand for another, as t for T.
    for present in columns.keys() - set(names):
        alike.setdefault(folded(present), []).append(present)
    chosen = {}
    for name in names:
        matches = [name] if name in columns else alike.pop(folded(name), [])
        if len(matches) == 1:
            chosen[name] = columns[matches[0]]
        elif or_position:
            is_frame = as_frame(value, argument) is not None
            return read(value, argument) if is_frame else _points(columns, argument, read)
        elif matches or name not in defaults:
            raise InputError(
                f"{argument} needs one column named {name!r}; it has {listed(columns, most=60)}"
            )
        else:
            chosen[name] = defaults[name]
    return _points(chosen, argument, read)


def position_of(key: Any, names: Sequence[str], name: str) -> int:
    """Of the entry with this name, in any letter case, or position. None finds the only one."""
    if key is None and len(names) == 1:
        return 0
    if isinstance(key, str):
        if key in names:
            return names.index(key)
        if len(alike := [k for k, each in enumerate(names) if folded(each) == folded(key)]) == 1:
            return alike[0]
    elif isinstance(key, Integral) and -len(names) <= int(key) < len(names):
        return int(key) % len(names)
    instead = "" if key is None else f", not {key!r:.80}"
    raise InputError(f"{name} must name one of {listed(names, 12)}{instead}")


def finder(names: Sequence[str]) -> Callable[[str], int | None]:
    """`position_of` for many names, of which some may be none of these."""
    exact, alike = {name: k for k, name in enumerate(names)}, set(map(folded, names))

    def find(name: str) -> int | None:
        if name not in exact and folded(name) in alike:
            with suppress(InputError):
                return position_of(name, names, "")
        return exact.get(name)

    return find


def one_key(key: Any, name: str) -> str | int | None:
    """What `position_of` may take, for checking before the names are known."""
    if not isinstance(key, str | Integral | None):
        raise InputError(f"{name} must be the name or the position of one output, not {key!r:.80}")
    return int(key) if isinstance(key, Integral) else key


def by_position(
    record: Mapping[Any, Any], names: Sequence[str], argument: str, noun: str
) -> dict[int, Any]:
    """The entries under the positions of their names, which `position_of` finds."""
    exact, entries = {name: k for k, name in enumerate(names)}, {}
    for key, entry in record.items():
        try:
            k = exact[key] if key in exact else position_of(key, names, argument)
        except InputError:
            raise InputError(
                f"{argument}: there is no {noun} named {key!r}; use one of {listed(names, 12)}"
            ) from None
        if k in entries:
            raise InputError(f"{argument} names {names[k]} twice")
        entries[k] = entry
    return entries


def _points(columns: Mapping[str, Any], argument: str, read: Reader) -> np.ndarray:
    array = _side_by_side(columns, argument, read)
    return array.reshape(()) if array.shape == (1,) else array  # one point of one input


def _side_by_side(columns: Mapping[str, Any], argument: str, read: Reader) -> np.ndarray:
    """Shape (n, d), in which a number holds for every row, or (d,) if all are numbers."""
    arrays = [read(column, f"{argument}, column {name}") for name, column in columns.items()]
    shapes = {array.shape: name for name, array in zip(columns, arrays, strict=True) if array.ndim}
    if len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
        found = listed(f"{name} has shape {shape}" for shape, name in shapes.items())
        raise InputError(f"{argument} must hold columns of one length, but {found}")
    shape = next(iter(shapes), ())
    return np.stack([np.broadcast_to(array, shape) for array in arrays], axis=-1)


def as_points(value: Any, dim: int | None = None, name: str = "points") -> np.ndarray:
    """Finite points as rows. A vector is one point if `dim` exceeds one, else a column."""
    array = value if type(value) is np.ndarray and value.dtype == float else real_array(value, name)
    if array.ndim < 2:
        array = array.reshape((1, -1) if dim and dim > 1 else (-1, 1))
    if array.ndim != 2 or not array.shape[1] or array.shape[1] != (dim or array.shape[1]):
        raise InputError(f"{name} must have shape (n, {dim or 'd'}), not {np.shape(value)}")
    if len(array) < 64 and math.isfinite(np.vdot(array, array)):  # the quickest test of a few
        return array
    for start in range(0, len(array), 65536):  # in blocks, to need no memory of its own
        finite = np.isfinite(array[start : start + 65536])
        if np.count_nonzero(finite) < finite.size:
            row, column = np.argwhere(~finite)[0] + (start, 0)
            raise InputError(f"{name}: row {row + 1}, column {column + 1} is {array[row, column]}")
    return array


def number(
    value: Any, name: str, low: float = 0, high: float = np.inf, closed: bool = False
) -> float:
    """A finite number between low and high; it may equal `low` if `closed`."""
    array = np.asarray(value)
    real = array.dtype.kind in "iuf" and not array.ndim
    if not real or not (low < array < high or (closed and array == low)):
        start = f"at least {low:g}" if closed else f"greater than {low:g}"
        end = f" and less than {high:g}" if np.isfinite(high) else ""
        raise InputError(f"{name} must be a finite number {start}{end}, not {value!r}")
    return float(array)


def limits(value: Any, name: str) -> tuple[float, float]:
    """A rising pair (low, high), in which None is an open end."""
    is_pair = np.iterable(value) and not isinstance(value, str | Mapping) and len([*value]) == 2
    ends = zip(value, (-np.inf, np.inf), strict=True) if is_pair else ()
    pair = [far if end is None else end for end, far in ends]
    if pair and all(isinstance(end, Real) and not isinstance(end, bool) for end in pair):
        if pair[0] < pair[1]:
            return float(pair[0]), float(pair[1])
        if pair[0] == pair[1]:
            name += " may be a narrow band around one value, but"
    raise InputError(
        f"{name} must be (low, high), with low below high and None for an open end, not {value!r}"
    )


def whole(value: Any, name: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value
