"""Independent normal inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..arguments import number
from ..data.inputs import NormalInput
from ..errors import InputError
from ..frames import as_frame, as_record, is_series
from ..wording import listed
from .box import Box
from .domain import default_names, set_fields, taken


class Normal(Box):
    """Independent normal inputs.

    `mean` and `std` are each one number, a list with one for each input, or a dict by name. `std`
    is 1 by default. As with `Box`, the first argument may be a dict of pairs, here (mean, std).
    """

    mean: tuple[float, ...]
    std: tuple[float, ...]

    def __init__(self, mean: Any = 0.0, std: Any = None, names: Any = ()) -> None:
        mean, std = _by_name(mean, "mean"), _by_name(std, "std")
        if isinstance(mean, dict) and any(map(np.ndim, mean.values())):
            if std is not None or any(np.shape(pair) != (2,) for pair in mean.values()):
                raise InputError("mean: give each name a number, or a pair (mean, std) and no std")
            mean, std = ({name: [*pair][k] for name, pair in mean.items()} for k in (0, 1))
        std = 1.0 if std is None else std
        given = (names,) if isinstance(names, str) else tuple(map(str, names))
        names = given or next((tuple(each) for each in (mean, std) if isinstance(each, dict)), ())
        if names and not given and any(np.size(each) > 1 for each in (mean, std)):
            raise InputError("mean and std: if one has names, the other needs them too")
        names = names or default_names("x", max(np.size(mean), np.size(std)))
        mean = tuple(number(value, "mean", -np.inf) for value in _for_each(names, mean, "mean"))
        std = tuple(number(value, "std") for value in _for_each(names, std, "std"))
        super().__init__(list(map(NormalInput, mean, std)), names=names)
        set_fields(self, mean=mean, std=std)

    def reordered(self, order: Sequence[int]) -> "Normal":
        return Normal(*(taken(each, order) for each in (self.mean, self.std, self.names)))

    def __repr__(self) -> str:
        return f"Normal(mean={self.mean}, std={self.std}, names={self.names})"


def _by_name(value: Any, argument: str) -> Any:
    """A dict if the value carries names, and otherwise the value as it is."""
    if isinstance(value, Mapping):
        return {str(name): item for name, item in value.items()}
    if (frame := as_frame(value, argument)) is not None and not is_series(frame):
        raise InputError(f"{argument}: give a column of the data frame, not the whole of it")
    return (type(value) not in (list, tuple) and as_record(value, argument)) or value


def _for_each(names: tuple[str, ...], values: Any, argument: str) -> list[Any]:
    if isinstance(values, dict):
        if set(values) != set(names):
            raise InputError(
                f"{argument} names {listed(values)}, but the inputs are {listed(names)}"
            )
        return [values[name] for name in names]
    values = list(np.atleast_1d(values))
    if not values or len(values) not in (1, len(names)):
        raise InputError("mean, std and names must have the same length")
    return values * (len(names) // len(values))
