"""Runs that gave finite numbers, and failed all the same. The rules are those of the fit."""

from collections.abc import Sequence

import numpy as np

from ..runs.screening import sentinels
from ..wording import counted
from .records import Run

GUESSED = "so far from the rest that it was taken for a failure code"


def judged(runs: list[Run], codes: Sequence[float]) -> dict[int, str]:
    """For each run with finite outputs, by number, why it failed; "" if it did not.

    A code such as 1e30 shows only beside other values, so a later run can change the answer.
    """
    values = {
        run.number: np.atleast_1d(run.outcome.values)
        for run in runs
        if run.outcome and run.outcome.values is not None and np.isfinite(run.outcome.values).all()
    }
    failures = dict.fromkeys(values, "")
    sound: list[int] = []
    for number, row in values.items():
        if codes and (declared := row[np.isin(row, codes)]).size:
            failures[number] = f"it gave {declared[0]:g}, a declared failure code"
        elif sound and row.size != (width := values[sound[0]].size):
            failures[number] = f"it gave {counted(row.size, 'output')}, and earlier runs {width}"
        else:
            sound.append(number)
    # Until none is left, so that the fit finds nothing more to leave out.
    while sound and (huge := sentinels(np.array([values[number] for number in sound]))).any():
        for number, cells in zip(sound, huge, strict=True):
            if cells.any():
                failures[number] = f"it gave {values[number][cells][0]:g}, {GUESSED}"
        sound = [number for number in sound if not failures[number]]
    return failures
