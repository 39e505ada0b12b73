"""Gradients as users give them: an array, or columns named after inputs or like dCL/dalpha."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..arguments import finder, real_array
from ..errors import InputError
from ..frames import named_columns
from ..wording import listed

_UNIT = re.compile(r"\s*\[.*\]$|\s+\([^()]*\)$")
_DIVIDER = re.compile(r"[/_][dD]")


def _plain(name: str) -> str:
    return re.sub(r"[\s()]", "", _UNIT.sub("", name.strip())).replace("∂", "d")


def _finder(names: Sequence[str]) -> Callable[[str], int | None]:
    return finder(list(map(_plain, names)))


def derivatives_among(
    names: Sequence[str], outputs: Sequence[str], inputs: Sequence[str]
) -> dict[int, tuple[int, int]]:
    """For each name like dCL/dalpha, d(CL)/d(alpha) or dCL_dalpha: which output, in which input."""
    likely = {k: _plain(name) for k, name in enumerate(names) if name[:1] in "dD∂"}
    if not likely:
        return {}
    output_named, input_named, found = _finder(outputs), _finder(inputs), {}
    for k, name in likely.items():
        for divider in _DIVIDER.finditer(name):
            top = output_named(name[1 : divider.start()])
            bottom = input_named(name[divider.end() :])
            if top is not None and bottom is not None:
                found[k] = top, bottom
    return found


def as_gradients(value: Any, n: int, outputs: Sequence[str], inputs: Sequence[str]) -> np.ndarray:
    """(n, m, d), with NaN for whatever is not given."""
    shape = n, len(outputs), len(inputs)
    by_output = isinstance(value, Mapping) and value.keys() <= set(outputs)
    if by_output and not derivatives_among(list(value), outputs, inputs):
        whole = np.full(shape, np.nan)
        for name, own in value.items():
            whole[:, outputs.index(name)] = as_gradients(own, n, [name], inputs)[:, 0]
        return whole
    if (columns := named_columns(value, "gradients")) is not None:
        return _from_columns(columns, n, outputs, inputs)
    array = real_array(value, "gradients")
    # Axes of length one may be left out.
    if np.squeeze(array).shape != tuple(size for size in shape if size > 1):
        wanted = f"({n}, {len(inputs)})" if len(outputs) == 1 else str(shape)
        axes = "run and input" if len(outputs) == 1 else "run, output and input"
        raise InputError(
            f"gradients must have shape {wanted}, by {axes}, not {array.shape}. "
            f"Write NaN where a derivative is not known."
        )
    return array.reshape(shape).copy()


def _from_columns(
    columns: dict[str, Any], n: int, outputs: Sequence[str], inputs: Sequence[str]
) -> np.ndarray:
    whole, input_named = np.full((n, len(outputs), len(inputs)), np.nan), _finder(inputs)
    places = derivatives_among(list(columns), outputs, inputs)
    for k, (name, column) in enumerate(columns.items()):
        if k not in places and len(outputs) == 1 and (own := input_named(_plain(name))) is not None:
            places[k] = 0, own
        if k not in places:
            raise InputError(
                f"gradients: {name!r} names no derivative of {listed(outputs, 4)} in "
                f"{listed(inputs)}. Name the columns like 'd{outputs[0]}/d{inputs[0]}', or give "
                f"an array."
            )
        if (array := real_array(column, f"gradients, column {name}")).size != n:
            raise InputError(f"gradients: {name} has {array.size} rows, but x has {n}")
        whole[:, *places[k]] = array.ravel()
    return whole


def gradients_in(y: np.ndarray, outputs: Sequence[str], inputs: Sequence[str]) -> np.ndarray | None:
    """Those that are among the outputs themselves."""
    columns = {outputs[k]: y[:, k] for k in derivatives_among(outputs, outputs, inputs)}
    return _from_columns(columns, len(y), outputs, inputs) if columns else None
