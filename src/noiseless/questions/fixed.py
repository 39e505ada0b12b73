"""The inputs that a question holds at known values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arguments import by_position, cell_array
from ..data.conditions import filled
from ..errors import InputError
from ..frames import as_record
from ..model.fitted import Fitted
from ..wording import counted


def fixed_values(fixed: Any, fitted: Fitted, tests: int = 0) -> dict[int, np.ndarray]:
    """By the position of each, its value in each test of a calibration, or else its one value.

    Levels are codes.
    """
    record = as_record(fixed, "fixed")
    if not record and not (fixed is None or (isinstance(fixed, Mapping) and not fixed)):
        raise InputError(f"fixed must be a dict from inputs' names to their values, not {fixed!r}")
    x, given = np.full((tests or 1, len(fitted.runs.inputs)), np.nan), {}
    for k, entry in by_position(record, fitted.input_names, "fixed", "input").items():
        name, kind = f"fixed: {fitted.input_names[k]}", fitted.runs.kinds[k]
        codes = kind.encoded(
            cell_array(entry, name).ravel() if np.ndim(entry) else np.array([entry], object), name
        )
        if len(codes) != 1 and not tests:
            raise InputError(f"{name} must be one value, not {entry!r}. A range belongs in domain")
        if len(codes) not in (1, tests):
            raise InputError(
                f"{name} has {len(codes)} values, but measured has {counted(tests, 'row')}; give "
                f"one value, or one for each row. A range belongs in domain"
            )
        x[:, k], given[k] = codes, name
    x = filled(x, fitted.runs.conditions)  # an input may be blank where it does not apply
    for k, name in given.items():
        is_whole = fitted.runs.kinds[k].is_whole
        if not np.isfinite(x[:, k]).all() or (is_whole and np.any(x[:, k] % 1)):
            raise InputError(f"{name} must be {'whole' if is_whole else 'finite'}")
    return {k: x[:, k] for k in given}
