"""What one test or several measured, matched to a model's outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...arguments import by_position, real_array
from ...errors import InputError
from ...frames import as_record, named_columns
from ...wording import counted, listed

_MOST_IN_TESTS = 2000  # measurements from several tests, whose correlation is a dense matrix


@dataclass(frozen=True, eq=False)
class Measurements:
    """Each of one output in one test, and with normal noise."""

    tests: int
    rows: np.ndarray  # (m,): in which test
    columns: np.ndarray  # (m,): of which output
    values: np.ndarray  # (m,)
    sigma: np.ndarray  # (m,): the standard deviation of the noise
    correlation: np.ndarray | None = None  # (m, m): of the noise, unless that is independent
    estimate: np.ndarray | None = None  # (m,): of sigma, if it was found and then widened

    @classmethod
    def of(cls, measured: Any, sigma: Any, outputs: Sequence[str], covariance: Any = None) -> Self:
        """With neither sigma nor a covariance, sigma is 1 until its size has been found."""
        if sigma is not None and covariance is not None:
            raise InputError("give sigma or covariance, but not both")
        values = _table(measured, outputs, "measured", shared=False)
        noise = _table(1 if sigma is None else sigma, outputs, "sigma", shared=True)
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
        if covariance is None:
            return cls(len(values), rows, columns, found, noise)
        order = [*by_position(as_record(measured, "measured"), outputs, "measured", "output")]
        matrix = _covariance(covariance, outputs, order or [*range(len(outputs))], values)
        noise = np.sqrt(matrix.diagonal())
        return cls(len(values), rows, columns, found, noise, matrix / np.outer(noise, noise))


def _covariance(
    given: Any, outputs: Sequence[str], order: list[int], values: np.ndarray
) -> np.ndarray:
    """Of the values that are there, test by test. It is given for the outputs in this order, or
    by name: for one test, for all the tests in turn, or for just those values.
    """
    if named := named_columns(given, "covariance"):
        order = [*by_position(named, outputs, "covariance", "output")]
        given = np.transpose([real_array(each, "covariance") for each in named.values()])
    matrix, (rows, columns) = real_array(given, "covariance"), np.nonzero(~np.isnan(values))
    if lacking := [outputs[k] for k in np.setdiff1d(columns, order)]:
        raise InputError(f"covariance has no column for {listed(lacking)}")
    within = np.argsort(order)[np.searchsorted(np.sort(order), columns)]
    places = rows * len(order) + within
    if matrix.shape == (len(order),) * 2:
        matrix = matrix[np.ix_(within, within)] * np.equal.outer(rows, rows)
    elif matrix.shape in ((len(values) * len(order),) * 2, (len(rows),) * 2):
        places = places.argsort().argsort() if len(matrix) == len(rows) else places
        matrix = matrix[np.ix_(places, places)]
    else:
        raise InputError(
            f"covariance must be square, with a row for each of the "
            f"{counted(len(rows), 'measurement')}, not of shape {matrix.shape}"
        )
    with np.errstate(all="ignore"):
        scaled = matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
    is_sound = np.allclose(scaled, scaled.T, 0, 1e-6) and np.isfinite(scaled).all()
    if not is_sound or np.linalg.eigvalsh(scaled)[0] < 1e-12:
        raise InputError(
            "covariance must be symmetric and positive definite. If some combination of the "
            "measurements has no noise, add a small variance of its own to each"
        )
    return (matrix + matrix.T) / 2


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
