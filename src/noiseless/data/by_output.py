"""Options that may differ by output: given once for all, by name, or in order."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Any

import numpy as np

from ..arguments import by_position, choice, limits
from ..errors import InputError
from ..wording import counted

TRANSFORMS = ("auto", "log", "none")
UNBOUNDED = (-inf, inf)


def as_transform(value: Any, argument: str = "transform") -> Any:
    return _checked(value, argument, lambda one, name: choice(one, name, TRANSFORMS), depth=0)


def as_bounds(value: Any, argument: str = "bounds") -> Any:
    return _checked(value, argument, _pair, depth=1)


def in_order(option: Any, outputs: Sequence[str], argument: str, default: Any) -> Any:
    """A checked option as one entry for all outputs if they agree, or else a tuple of theirs."""
    if isinstance(option, Mapping):
        entries = by_position(option, outputs, argument, "output")
        option = tuple(entries.get(k, default) for k in range(len(outputs)))
    elif not _differs(option, default):
        return option
    if len(option) != len(outputs):
        raise InputError(
            f"{argument} has a sequence of {len(option)} for {counted(len(outputs), 'output')}; "
            f"give one for each, or a dict by name"
        )
    return option[0] if len(set(option)) == 1 else option


def entry(option: Any, output: int, default: Any) -> Any:
    """One output's share of what `in_order` returned."""
    return option[output] if _differs(option, default) else option


def _differs(option: Any, default: Any) -> bool:
    return _depth(option) > _depth(default)


def _depth(value: Any) -> int:
    """How many sequences deep its first item lies."""
    if not isinstance(value, list | tuple):
        return 0
    return 1 + (_depth(value[0]) if value else 0)


def _checked(value: Any, argument: str, check: Callable[[Any, str], Any], depth: int) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, Mapping):
        return {str(name): check(one, f"{argument} of {name}") for name, one in value.items()}
    if isinstance(value, list | tuple) and max(map(_depth, value), default=0) >= depth:
        return tuple(check(one, f"{argument} of output {k + 1}") for k, one in enumerate(value))
    return check(value, argument)


def _pair(value: Any, argument: str) -> tuple[float, float]:
    return UNBOUNDED if value is None else limits(value, argument)
