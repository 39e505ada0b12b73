"""What the library raises and warns with."""

import sys
import warnings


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
