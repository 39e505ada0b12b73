"""What the library raises and warns with."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


class InputError(ValueError):
    """Input that cannot be used. The message names the row, column or argument."""


class AccuracyWarning(UserWarning):
    """A result is not what was asked for, or deserves less trust than usual."""


def warn(message: str, category: type[Warning] = AccuracyWarning) -> None:
    """Blames the nearest caller that is not part of this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def ignoring(category: type[Warning]) -> Iterator[None]:
    """Adds one filter and takes that one away, which threads may do in any order.

    `catch_warnings` puts back a copy of all the filters, with any that another thread had added.
    """
    filters: Any = warnings.filters
    filters.insert(0, entry := ("ignore", None, category, None, 0))
    try:
        yield
    finally:
        with suppress(ValueError):  # if the filters were reset meanwhile
            filters.remove(entry)
