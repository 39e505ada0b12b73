"""The option `--cheap`: from tables or model files of cheaper models to one surrogate."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import noiseless
from noiseless.errors import InputError
from noiseless.tables.runs import Selection


def cheap_model(
    paths: Sequence[Path], expensive: Selection, read: Callable[[Path], Selection], **options: Any
) -> noiseless.Surrogate | None:
    """The first of them, fitted with the help of those that follow."""
    if not paths:
        return None
    if paths[0].suffix.lower() == ".npz":
        if paths[1:]:
            raise InputError(f"--cheap: {paths[0]} is fitted already, so it must come last.")
        return noiseless.load(paths[0])
    runs = read(paths[0])
    cheaper = cheap_model(paths[1:], expensive, read, **options)
    levels = {name: noiseless.Category(expensive.levels[name]) for name in runs.levels}
    try:
        return noiseless.fit(
            runs.x,
            runs.y,
            gradients=runs.gradients,
            cheap=cheaper,
            inputs=runs.inputs,
            outputs=runs.outputs,
            rows=runs.rows,
            domain=levels or None,
            **options,
        )
    except InputError as error:
        raise InputError(f"--cheap {paths[0]}: {error}") from None
