"""What one test or several measured, matched to a model's outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...arguments import by_position, real_array
from ...errors import InputError
from ...frames import as_record
from ...wording import counted, listed

_MOST_IN_TESTS = 2000  # measurements from several tests, whose correlation is a dense matrix


@dataclass(frozen=True, eq=False)
class Measurements:
    """Each of one output in one test, and with independent normal noise."""

    tests: int
    rows: np.ndarray  # (m,): in which test
    columns: np.ndarray  # (m,): of which output
    values: np.ndarray  # (m,)
    sigma: np.ndarray  # (m,): the standard deviation of the noise

    @classmethod
    def of(cls, measured: Any, sigma: Any, outputs: Sequence[str]) -> Self:
        values = _table(measured, outputs, "measured", shared=False)
        noise = _table(sigma, outputs, "sigma", shared=True)
        if len(noise) not in (1, len(values)):
            raise InputError(f"sigma has {len(noise)} rows, but measured has {len(values)}")
        rows, columns = np.nonzero(~np.isnan(values))
        if not len(rows):
            raise InputError(f"measured has no value for any of the outputs, {listed(outputs)}")
        if len(values) > 1 and len(rows) > _MOST_IN_TESTS:
            raise InputError(
                f"measured has {len(rows):,} values in {len(values):,} rows, and the limit for "
                f"several rows is {_MOST_IN_TESTS:,}; average neighbouring readings, and divide "
                f"sigma by the root of their number"
            )
        found, noise = values[rows, columns], np.broadcast_to(noise, values.shape)[rows, columns]
        for k, value, size in zip(columns.tolist(), found, noise, strict=True):
            if np.isinf(value):
                raise InputError(f"measured: {outputs[k]} is {value}; write NaN for no value")
            if not 0 < size < np.inf:
                raise InputError(
                    f"sigma of {outputs[k]} must be the standard deviation of its measurement, a "
                    f"finite number greater than 0, not {size:g}"
                )
        return cls(len(values), rows, columns, found, noise)


def _table(value: Any, outputs: Sequence[str], argument: str, shared: bool) -> np.ndarray:
    """(tests, outputs), with NaN where there is none. If `shared`, a number may stand for many."""
    if not (record := as_record(value, argument)):
        array, count = real_array(value, argument), len(outputs)
        if shared and array.size == 1:
            return np.full((1, count), array.item())
        is_line = array.squeeze().ndim < 2 and count in (1, array.size)
        if not is_line and array.shape[1:] != (count,):
            raise InputError(
                f"{argument} has shape {array.shape}, but there are {counted(count, 'output')}; "
                f"give a number for each, with NaN where there is none, or a dict by name"
            )
        return array.reshape(-1, count)
    entries = {
        k: real_array(entry, f"{argument} of {outputs[k]}").ravel()
        for k, entry in by_position(record, outputs, argument, "output").items()
    }
    table = np.full((max(map(len, entries.values())), len(outputs)), np.nan)
    for k, column in entries.items():
        if len(column) != len(table) and not (shared and len(column) == 1):
            raise InputError(
                f"{argument} has {counted(len(column), 'value')} of {outputs[k]}, and "
                f"{len(table)} of another output; write NaN where a test has none"
            )
        table[:, k] = column
    return table
