"""A surrogate's columns as the variables of a system model."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ..data.inputs import REAL, Input
from ..surrogate import Surrogate
from ..tables.header import name_and_unit
from ..wording import distinct


@dataclass(frozen=True)
class Variable:
    column: str  # as the surrogate calls it
    name: str  # without the unit, in a spelling that the system allows, and unique
    unit: str | None
    low: float  # in the runs
    high: float
    start: float  # at a run near the middle of their ranges
    kind: Input  # a category's numbers above are positions among its levels

    @property
    def is_discrete(self) -> bool:
        return self.kind.is_whole or bool(self.kind.levels)

    @property
    def nominal(self) -> float:
        return max(abs(self.low), abs(self.high)) or 1.0


@dataclass(frozen=True)
class Variables:
    inputs: list[Variable]
    outputs: list[Variable]
    flag: str  # the name of the output which says that a point is outside the runs


def variables_of(
    surrogate: Surrogate, spelled: Callable[[str], str], reserved: Iterable[str] = ()
) -> Variables:
    """`spelled` rewrites a name as the system allows. No variable gets a `reserved` name."""
    fitted, columns = surrogate.fitted, [*surrogate.inputs, *surrogate.outputs]
    short, units = zip(*map(name_and_unit, columns), strict=True)
    # Two columns that differ only in their units keep them in their names.
    uses = Counter(short)
    names = [a if uses[a] == 1 else b for a, b in zip(short, columns, strict=True)]
    # A name that needs no respelling comes first, so that `T` never stands for the column `T'`.
    order = sorted(range(len(names)), key=lambda k: spelled(names[k]) != names[k])
    *unique, flag = distinct([*(spelled(names[k]) for k in order), "outside"], reserved)
    names = [name for _, name in sorted(zip(order, unique, strict=True))]

    x, y = fitted.runs.x[fitted.used], fitted.runs.y[fitted.used]
    sound = np.isfinite(y) & ~np.isin(y, fitted.settings.failed)
    runs = np.ma.hstack([x, np.ma.array(y, mask=~sound)])
    t = fitted.region().unit(x)
    middle = runs[np.linalg.norm(t - (t.min(axis=0) + t.max(axis=0)) / 2, axis=1).argmin()]
    numbers = (a.filled(0).tolist() for a in (runs.min(axis=0), runs.max(axis=0), middle))
    kinds = [*fitted.runs.kinds, *[REAL] * y.shape[1]]
    every = [Variable(*each) for each in zip(columns, names, units, *numbers, kinds, strict=True)]
    return Variables(every[: x.shape[1]], every[x.shape[1] :], flag)
