"""A table of runs, as it was given."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..arguments import real_array
from ..compute import memory
from ..domains import Domain, default_names
from ..errors import InputError
from ..wording import listed

MOST_RUNS = 20_000_000
MOST_INPUTS = 200
MOST_OUTPUTS = 2_000_000


@dataclass(frozen=True, eq=False)
class Runs:
    """Inputs (n, d) and outputs (n, m), failed and repeated runs included."""

    x: np.ndarray
    y: np.ndarray
    rows: np.ndarray  # the number by which messages call each run
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    several: bool  # whether y came as columns, in which case results keep that axis
    named: bool  # whether the user named the inputs

    @classmethod
    def of(
        cls,
        x: Any,
        y: Any,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        rows: Any = None,
    ) -> Self:
        """Copies of the arrays, lists or data frames x and y."""
        points, values = real_array(x, "x"), real_array(y, "y")
        check_pairing(x, y)
        for name, array, most in (("x", points, MOST_INPUTS), ("y", values, MOST_OUTPUTS)):
            if array.ndim not in (1, 2) or not array.size:
                raise InputError(f"{name} must have one row for each run, not shape {array.shape}")
            if len(array) > MOST_RUNS or array[0].size > most:
                raise InputError(
                    f"{name} has shape {array.shape}; the limits are {MOST_RUNS:,} rows "
                    f"and {most:,} columns"
                )
        n = len(points)
        copies = 8 * (6 * points.size + 6 * values.size + 8 * n)  # sorted, screened and rescaled
        memory.require(copies, f"a fit to {n:,} runs", "use fewer runs or outputs")
        numbers = np.arange(1, n + 1) if rows is None else np.array(rows, int)
        for name, array in (("y", values), ("rows", numbers)):
            if len(array) != n:
                raise InputError(f"x has {n} rows but {name} has {len(array)}")
        inputs = column_names(x) if inputs is None else inputs
        outputs = column_names(y) if outputs is None else outputs
        return cls(
            x=np.array(points.reshape(n, -1), order="C"),
            y=np.array(values.reshape(n, -1), order="C"),
            rows=numbers,
            inputs=_names(inputs, "x", points[0].size, "inputs"),
            outputs=_names(outputs, "y", values[0].size, "outputs"),
            several=values.ndim == 2,
            named=inputs is not None,
        )

    def matched(self, domain: Domain) -> Domain:
        """The domain with its inputs in the runs' order: by name, if both have names."""
        if domain.dim != len(self.inputs):
            raise InputError(
                f"domain has {domain.dim} inputs, but the model has {len(self.inputs)}"
            )
        if domain.names == default_names("x", domain.dim):
            return domain
        for spelling in (str, str.casefold):
            theirs, ours = (list(map(spelling, names)) for names in (domain.names, self.inputs))
            if theirs == ours:
                return domain
            if len(set(ours)) == len(ours) and set(theirs) == set(ours):
                return domain.reordered([theirs.index(name) for name in ours])
        if self.named:
            raise InputError(
                f"domain names {listed(domain.names)}, but the inputs are {listed(self.inputs)}"
            )
        return domain


def check_pairing(x: Any, y: Any) -> None:
    """Refuses data frames whose labels show that pairing them row by row would be a mistake."""
    if not all(hasattr(getattr(table, "index", None), "equals") for table in (x, y)):
        return
    if not x.index.equals(y.index) and set(x.index) == set(y.index):
        raise InputError(
            "x and y have the same index in different orders; pass y.loc[x.index] to pair the "
            "rows by label, or y.to_numpy() to pair them as they stand"
        )
    if both := sorted({*(column_names(x) or ())} & {*(column_names(y) or ())}):
        raise InputError(f"{listed(both)} is a column of both x and y; drop it from x")


def column_names(table: Any) -> list[str] | None:
    """The names of a data frame's columns, or of a series, unless they are mere positions."""
    names = list(getattr(table, "columns", [getattr(table, "name", None)]))
    return names if all(isinstance(name, str) for name in names) else None


def _names(given: Sequence[str] | None, stem: str, count: int, argument: str) -> tuple[str, ...]:
    if given is None:
        return default_names(stem, count)
    names = (given,) if isinstance(given, str) else tuple(map(str, given))
    if len(names) != count:
        raise InputError(f"{argument} has {len(names)} names, but {stem} has {count} columns")
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise InputError(f"{argument}: {uses} columns are named {name!r}")
    return names


def by_name(table: Any, names: Sequence[str], argument: str, defaults: dict[str, float]) -> Any:
    """A data frame's columns in the order of `names`, whatever their case. Others pass through."""
    present = column_names(table) if hasattr(table, "columns") else None
    if present is None:
        return table
    columns = []
    for name in names:
        alike = [c for c in present if c.strip().casefold() == name.strip().casefold()]
        matches = [c for c in alike if c == name] or alike
        if len(matches) == 1:
            columns.append(real_array(table[matches[0]], f"{argument}, column {name}"))
        elif not matches and name in defaults:
            columns.append(np.full(len(table), defaults[name]))
        else:
            raise InputError(f"{argument} needs one column named {name!r}; it has {present}")
    return np.column_stack(columns)
