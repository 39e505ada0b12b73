"""What the library raises and warns with."""


class InputError(ValueError):
    """Input that cannot be used. The message names the row, column or argument."""


class AccuracyWarning(UserWarning):
    """A result is not what was asked for, or deserves less trust than usual."""
