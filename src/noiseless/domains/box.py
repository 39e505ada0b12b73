"""A box, and the dict or list of inputs that users write for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from propcache.api import cached_property

from ..arguments import cell_array, real_array
from ..data.coding import is_text
from ..data.distributions import as_distribution, is_distribution
from ..data.inputs import Fixed, Input, LogUniform, Uniform
from ..data.kinds import Category
from ..errors import InputError
from ..frames import as_frame, as_record, is_series
from .base import Constraint, Domain, Independent, default_names, set_fields


@dataclass(frozen=True)
class Box(Domain):
    """A box with the uniform measure.

    `bounds` is a list of (low, high), or a dict from each input's name to its pair. The inputs
    in `log`, given by name or position, are uniform in their logarithm. `constraint` takes one
    point and says whether it is allowed.

    In place of a pair, an input may be an `Integer`, a `Category`, an `Angle`, a continuous
    distribution of SciPy's, or one value. The result is then a domain of those inputs.
    """

    bounds: Any
    log: Sequence[Any] = ()
    constraint: Constraint | None = None
    names: tuple[str, ...] = ()

    def __new__(
        cls, bounds: Any = None, log: Any = (), constraint: Any = None, names: Any = ()
    ) -> Any:
        if not (entries := _entries(bounds)):
            return super().__new__(cls)
        names = tuple(map(str, bounds if isinstance(bounds, Mapping) else names))
        names = names or default_names("x", len(entries))
        if len(names) != len(entries):
            raise InputError(f"names has {len(names)} entries, but bounds has {len(entries)}")
        inputs = list(map(as_input, entries.values(), [f"bounds of {name}" for name in names]))
        for k in _logged(log, names, [type(one) is Uniform and one.low > 0 for one in inputs]):
            inputs[k] = LogUniform(*inputs[k].ends)
        return Independent(tuple(inputs), names, constraint)

    def __post_init__(self) -> None:
        named = _named_bounds(self.bounds)
        pairs = np.atleast_2d(real_array([*named.values()] if named else self.bounds, "bounds"))
        if pairs.ndim != 2 or pairs.shape[1] != 2:
            raise InputError(f"bounds must be a (low, high) pair for each input, not {self.bounds}")
        names = tuple(map(str, named or self.names))
        names = names or default_names("x", len(pairs))
        for name, (low, high) in zip(names, pairs, strict=True):
            if not -np.inf < low < high < np.inf:
                raise InputError(f"bounds of {name} must be finite and rising, not {low}, {high}")
        logged = _logged(self.log, names, pairs[:, 0] > 0)
        set_fields(self, bounds=tuple(map(tuple, pairs.tolist())), log=logged, names=names)

    @property
    def low(self) -> np.ndarray:
        return np.array(self.bounds)[:, 0]

    @property
    def high(self) -> np.ndarray:
        return np.array(self.bounds)[:, 1]

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        kinds = (LogUniform if k in self.log else Uniform for k in range(self.dim))
        return tuple(kind(*pair) for kind, pair in zip(kinds, self.bounds, strict=True))

    def _of_inputs(self, inputs: Any, names: tuple[str, ...], constraint: Any) -> Domain:
        log = [k for k, each in enumerate(inputs) if each.is_logarithmic]
        return Box([each.ends for each in inputs], log, constraint, names)


def as_domain(domain: Any) -> Domain:
    """A domain as it is; a list or dict of inputs stands for their product."""
    return domain if isinstance(domain, Domain) else Box(domain)


def as_input(entry: Any, name: str) -> Input:
    """What one entry of a domain stands for."""
    if isinstance(entry, Input):
        return entry
    if is_distribution(entry):
        return as_distribution(entry, name)
    if isinstance(entry, str | bool | np.bool_):
        return Category([entry])
    cells = cell_array(entry, name) if not isinstance(entry, set | type) else np.empty(0)
    if cells.dtype == float and not cells.ndim and np.isfinite(cells):
        return Fixed(float(cells))
    if cells.shape != (2,) or is_text(cells.tolist() * 2):
        raise InputError(
            f"{name} must be a pair (low, high), an Integer, Category or Angle, a SciPy "
            f"distribution or one value, not {entry!r}. A list of choices goes in Category([...])"
        )
    low, high = real_array(cells, name).tolist()
    if not -np.inf < low < high < np.inf:
        raise InputError(f"{name} must be finite and rising, not {low}, {high}")
    return Uniform(low, high)


def _entries(bounds: Any) -> Mapping[Any, Any]:
    """Each input's entry, by name or position, if they are not all pairs of numbers."""
    if isinstance(bounds, Input) or is_distribution(bounds):
        return {0: bounds}
    if isinstance(bounds, Mapping):
        entries = bounds
    elif type(bounds) in (list, tuple):
        entries = dict(enumerate(bounds))
        if all(isinstance(entry, Real) for entry in bounds):  # one pair
            return {}
    else:
        return {}
    return {} if all(map(_is_pair, entries.values())) else entries


def _is_pair(entry: Any) -> bool:
    is_sequence = hasattr(entry, "__len__") and np.iterable(entry) and not isinstance(entry, set)
    return is_sequence and len(entry) == 2 and all(_is_number(end) for end in entry)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _logged(log: Any, names: tuple[str, ...], allowed: Any) -> tuple[int, ...]:
    positions: dict[Any, int] = {key: k for k, name in enumerate(names) for key in (k, name)}
    keys = [log] if isinstance(log, str | int) else log
    for key in keys:
        if key not in positions or not allowed[positions[key]]:
            raise InputError(f"log: {key!r} is not an input with positive bounds")
    return tuple(sorted({positions[key] for key in keys}))


def _named_bounds(bounds: Any) -> Mapping[Any, Any]:
    """Each input's pair by name, or nothing if the inputs have no names."""
    if isinstance(bounds, Mapping):
        return bounds
    if (frame := as_frame(bounds, "bounds")) is not None and not is_series(frame):
        raise InputError(
            "bounds: a data frame could hold them in its rows or its columns. Give a dict from "
            "each name to (low, high), or Cloud(frame) if its rows are candidates"
        )
    # A list is the pairs in order, and a record of two numbers is one pair, whatever it calls them.
    record = {} if type(bounds) in (list, tuple) else as_record(bounds, "bounds")
    return record if all(map(np.ndim, record.values())) else {}
