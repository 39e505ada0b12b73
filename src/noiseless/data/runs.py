"""A table of runs, as it was given."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..arguments import with_names
from ..compute import memory
from ..domains import Domain, default_names
from ..errors import InputError
from ..frames import check_same_order, named_columns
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
        """Copies of x and y, with the names that they carry unless others are given."""
        points, inputs = with_names(x, "x", inputs)
        values, outputs = with_names(y, "y", outputs)
        check_pairing(x, y)
        if both := sorted({*(named_columns(x, "x") or ())} & {*(named_columns(y, "y") or ())}):
            raise InputError(f"{listed(both)} is a column of both x and y; drop it from x")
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
        numbers = np.arange(1, n + 1) if rows is None else np.array(rows, int).ravel()
        for name, array in (("y", values), ("rows", numbers)):
            if len(array) != n:
                raise InputError(f"x has {n} rows but {name} has {len(array)}")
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
    check_same_order(
        (x, y),
        "x and y",
        "pass y.loc[x.index] to pair the rows by label, or y.to_numpy() to pair them as they stand",
    )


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
