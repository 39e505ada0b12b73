"""A Gaussian copula: the correlation of the inputs' normal scores, whatever their own laws."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..arguments import by_name, position_of, real_array
from ..data.distributions import shifted
from ..data.inputs import Input
from ..errors import InputError
from ..frames import named_columns

Matrix = tuple[tuple[float, ...], ...]  # empty if the inputs are independent

_ROUNDING = 1e-9


def as_matrix(given: Any, names: Sequence[str], inputs: Sequence[Input]) -> Matrix:
    """From a dict by pairs of names, a matrix, or a data frame whose columns have the names."""
    if isinstance(given, Mapping):
        matrix = _of_pairs(given, names)
    elif columns := named_columns(given, "correlation"):
        rows = [position_of(name, list(columns), "correlation") for name in names]
        matrix = by_name(given, names, "correlation")[rows]
    else:
        matrix = real_array(() if given is None else given, "correlation")
    if not matrix.size:
        return ()
    if matrix.shape != (len(names),) * 2:
        raise InputError(
            f"correlation must be a dict such as {{('E', 'fy'): 0.6}}, or a matrix with a row for "
            f"each of the {len(names)} inputs, not one of shape {matrix.shape}"
        )
    if not np.allclose([matrix.T, matrix], [matrix, matrix], 0, _ROUNDING):
        raise InputError("correlation: the matrix must be finite and symmetric")
    if not np.allclose(matrix.diagonal(), 1, 0, _ROUNDING):
        raise InputError(
            "correlation: the matrix must have ones on its diagonal. If it is a covariance, "
            "divide each row and each column by its standard deviation"
        )
    matrix = (upper := np.triu(matrix, 1)) + upper.T + np.eye(len(names))
    for i, j in np.argwhere(upper):
        pair = f"correlation of {names[i]} and {names[j]}"
        if not abs(upper[i, j]) < 1:
            raise InputError(
                f"{pair} must lie between -1 and 1, not {upper[i, j]:g}. If one fixes the other, "
                f"leave it out of the inputs"
            )
        if odd := [names[k] for k in (i, j) if not inputs[k].is_continuous]:
            raise InputError(f"{pair}: only continuous inputs can have one, and {odd[0]} is not")
    if (least := np.linalg.eigvalsh(matrix)[0]) < _ROUNDING:
        raise InputError(
            f"correlation: no inputs can have all of these at once, since the matrix has the "
            f"eigenvalue {least:.2g}, and all must be positive. A pair that is not given has 0"
        )
    return tuple(map(tuple, matrix.tolist())) if upper.any() else ()


def _of_pairs(given: Mapping[Any, Any], names: Sequence[str]) -> np.ndarray:
    matrix, seen = np.eye(len(names)), dict[frozenset[int], float]()
    for key, entry in given.items():
        if not isinstance(key, tuple) or len(key) != 2:
            raise InputError(f"correlation: {key!r} is not a pair of names, such as ('E', 'fy')")
        i, j = (position_of(name, names, "correlation") for name in key)
        value = real_array(entry, argument := f"correlation of {names[i]} and {names[j]}")
        if i == j or value.ndim or seen.setdefault(frozenset((i, j)), float(value)) != value:
            raise InputError(f"{argument} must be one number, for two different inputs")
        matrix[i, j] = matrix[j, i] = value
    return matrix


def pairs_of(matrix: Matrix, names: Sequence[str]) -> dict[tuple[str, str], float]:
    if not matrix:
        return {}
    return {(names[i], names[j]): matrix[i][j] for i, j in np.argwhere(np.triu(matrix, 1))}


def with_laws(
    matrix: Matrix, inputs: Sequence[Input], laws: Mapping[int, Input]
) -> tuple[list[Input], np.ndarray]:
    """The inputs and their correlation, once some have other laws.

    One that is pinned is known, so the others take their laws given that. One that is no longer
    left to chance is independent of them.
    """
    new = [laws.get(k, own) for k, own in enumerate(inputs)]
    covariance, mean = np.array(matrix or np.eye(len(new))), np.zeros(len(new))
    for k, law in laws.items():
        if law.is_pinned and np.count_nonzero(column := covariance[k].copy()) > 1:
            surprise = inputs[k].to_score(np.clip(law.ends[:1], *inputs[k].ends))[0] - mean[k]
            mean += column * surprise / column[k]
            covariance -= np.outer(column, column) / column[k]
        if not law.is_continuous or inputs[k].is_random > law.is_random:
            covariance[k] = covariance[:, k] = mean[k] = 0
            covariance[k, k] = 1
    spread = np.sqrt(covariance.diagonal())
    return list(map(shifted, new, mean, spread)), covariance / np.outer(spread, spread)
