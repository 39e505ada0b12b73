"""What a test measured, matched to a model's outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...arguments import real_array
from ...errors import InputError
from ...frames import as_record, folded
from ...wording import counted, listed


@dataclass(frozen=True, eq=False)
class Measurements:
    """Of some of the outputs, each with independent normal noise."""

    columns: np.ndarray  # (m,): which outputs
    values: np.ndarray  # (m,)
    sigma: np.ndarray  # (m,): the standard deviation of the noise

    @classmethod
    def of(cls, measured: Any, sigma: Any, outputs: Sequence[str]) -> Self:
        values = _for_each(measured, outputs, "measured", shared=False)
        noise = _for_each(sigma, outputs, "sigma", shared=True)
        if not (columns := np.flatnonzero(~np.isnan(values))).size:
            raise InputError(f"measured has no value for any of the outputs, {listed(outputs)}")
        for k in columns:
            if np.isinf(values[k]):
                raise InputError(f"measured: {outputs[k]} is {values[k]}; write NaN for no value")
            if not 0 < noise[k] < np.inf:
                raise InputError(
                    f"sigma of {outputs[k]} must be the standard deviation of its measurement, a "
                    f"finite number greater than 0, not {noise[k]:g}"
                )
        return cls(columns, values[columns], noise[columns])


def _for_each(value: Any, outputs: Sequence[str], argument: str, shared: bool) -> np.ndarray:
    """A number for each output, NaN where it has none. If `shared`, one may stand for all."""
    if not (record := as_record(value, argument)):
        array = real_array(value, argument).squeeze()
        if array.ndim > 1 or (array.size != len(outputs) and not (shared and array.size == 1)):
            raise InputError(
                f"{argument} has shape {array.shape}, but there are "
                f"{counted(len(outputs), 'output')}; give a number for each, with NaN where there "
                f"is none, or a dict by name"
            )
        return np.broadcast_to(array, len(outputs))
    result = np.full(len(outputs), np.nan)
    for k, entry in by_position(record, outputs, argument, "output").items():
        name = outputs[k]
        if (cells := real_array(entry, f"{argument} of {name}")).size != 1:
            raise InputError(
                f"{argument} has {cells.size} values of {name}, and takes one. For repeats of a "
                f"test, give their mean, and divide sigma by the root of their number"
            )
        result[k] = cells.item()
    return result


def by_position(
    record: Mapping[str, Any], names: Sequence[str], argument: str, noun: str
) -> dict[int, Any]:
    """The entries under the positions of their names, in whatever case those are written."""
    exact, entries = {name: k for k, name in enumerate(names)}, {}
    alike = {folded(name): k for name, k in exact.items() if name not in record}
    for name, entry in record.items():
        if (k := exact[name] if name in exact else alike.pop(folded(name), None)) is None:
            raise InputError(
                f"{argument}: there is no {noun} named {name!r}; use one of {listed(names, 12)}"
            )
        entries[k] = entry
    return entries
