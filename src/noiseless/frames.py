"""Containers that carry names: data frames, series, dicts, structured arrays and named tuples."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .errors import InputError
from .wording import listed

_NAMELESS = frozenset({list, tuple, float, int, np.float64, type(None)})


def folded(name: str) -> str:
    """The spelling in which names are compared when they do not match exactly."""
    return name.strip().casefold()


def as_frame(value: Any, argument: str) -> Any:
    """Narwhals' view of any library's data frame or series, or None for anything else."""
    if type(value) in _NAMELESS or isinstance(value, np.ndarray):
        return None
    import narwhals.stable.v2 as nw  # predictions on arrays should not wait for it

    try:
        frame = nw.from_native(value, eager_only=True, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"{argument}: {' '.join(str(error).split())}") from None
    if isinstance(frame, nw.Series) and isinstance(frame.dtype, nw.Struct):
        fields = {field.name: frame.struct.field(field.name) for field in frame.dtype.fields}
        return nw.from_dict(fields)
    if isinstance(frame, nw.DataFrame | nw.Series):
        return frame
    is_batch = hasattr(value, "__arrow_c_stream__") and hasattr(value, "column_names")
    return nw.from_arrow(value, backend="pyarrow") if is_batch else None


def is_series(frame: Any) -> bool:
    return len(frame.shape) == 1


def frame_cells(frame: Any, keep_truth: bool = False) -> np.ndarray:
    """The array of what `as_frame` gave, with NaN for each library's own missing value."""
    if not is_series(frame):
        columns = [frame_cells(column) for column in frame.iter_columns()]
        numbers = "iuf" if keep_truth else "biuf"
        numeric = all(column.dtype.kind in numbers for column in columns)
        columns = columns if numeric else [column.astype(object) for column in columns]
        return np.array(columns, float if numeric else object).T
    cells = frame.to_numpy()
    return np.where(frame.is_null().to_numpy(), np.nan, cells) if cells.dtype == object else cells


def categorical_columns(value: Any, argument: str) -> list[str]:
    """The columns that a data frame's own types mark as categories."""
    if (frame := as_frame(value, argument)) is None:
        return []
    import narwhals.stable.v2 as nw

    types = {frame.name: frame.dtype} if is_series(frame) else frame.schema
    return [str(name) for name, dtype in types.items() if dtype in (nw.Categorical, nw.Enum)]


def row_labels(value: Any) -> Any:
    """The index of a pandas object, or None."""
    index = getattr(value, "index", None)
    return index if hasattr(index, "equals") else None


def check_same_order(tables: Iterable[Any], what: str, advice: str) -> None:
    """Refuses pandas objects whose labels show that pairing them row by row is a mistake."""
    indexes = [index for index in map(row_labels, tables) if index is not None]
    for index in indexes[1:]:
        if not index.equals(indexes[0]) and set(index) == set(indexes[0]):
            raise InputError(f"{what} have the same index in different orders; {advice}")


def named_columns(value: Any, argument: str, wanted: Collection[str] = ()) -> dict[str, Any] | None:
    """Whatever stands under each name, or None if the value has no names or only positions.

    That is a vector in a table, and a number in a single record. A series can be either, and
    the `wanted` names settle which.
    """
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return _named(zip(value._fields, value, strict=True), argument)
    if isinstance(value, list | tuple):
        return _of_records(value, argument)
    if isinstance(value, np.ndarray | np.void):
        fields = value.dtype.names
        return {name: np.asanyarray(value)[name] for name in fields} if fields else None
    if isinstance(value, Mapping):
        check_same_order(value.values(), f"the columns of {argument}", "join them in a data frame")
        return _named(value.items(), argument)
    if (frame := as_frame(value, argument)) is None:
        return value.named_columns() if hasattr(value, "named_columns") else None
    if not is_series(frame):
        return _named(zip(frame.columns, frame.iter_columns(), strict=True), argument)
    if _is_row(frame.name, row_labels(value), wanted):
        return as_record(value, argument) or None
    return _named([(frame.name, frame)], argument)


def _named(items: Iterable[tuple[Any, Any]], argument: str) -> dict[str, Any] | None:
    items = list(items)
    if not any(isinstance(name, str) and name for name, _ in items):
        return None
    columns: dict[str, Any] = {}
    for name, column in items:
        if str(name) in columns:
            raise InputError(f"{argument} has the name {name!r} more than once")
        columns[str(name)] = column
    return columns


def _is_row(name: Any, labels: Any, wanted: Collection[str]) -> bool:
    """Whether a series is a row of a table, known by its labels, or a column, known by its name."""
    known = set(map(folded, wanted))
    words = labels if labels is not None and labels.dtype.kind == "O" else ()
    if any(folded(str(label)) in known for label in words):
        return True
    return len(known) > 1 and folded(str(name)) not in known


def as_record(value: Any, argument: str) -> dict[str, Any]:
    """The entries of one row by name, if it has names. A series is known by its labels."""
    if (frame := as_frame(value, argument)) is None or not is_series(frame):
        return named_columns(value, argument) or {}
    labels = row_labels(value)
    entries = () if labels is None else zip(labels, frame_cells(frame), strict=True)
    return _named(entries, argument) or {}


def _of_records(rows: Sequence[Any], argument: str) -> dict[str, Any] | None:
    """The columns of a list whose every item is a record, such as a dict or a named tuple."""
    if _NAMELESS.issuperset(map(type, rows)):
        return None
    records = [as_record(row, argument) for row in rows]
    for number, record in enumerate(records, start=1):
        if record.keys() != records[0].keys():
            raise InputError(
                f"{argument}: row {number} has the names [{listed(record)}], "
                f"but row 1 has [{listed(records[0])}]"
            )
    return {name: [record[name] for record in records] for name in records[0]} or None
