"""What a campaign remembers: its runs, and the rounds in which it chose and judged them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from ..runs.screening import sentinels
from ..wording import counted

GUESSED = "so far from the rest that it was taken for a failure code"


@dataclass(frozen=True, eq=False)
class Outcome:
    """How a run ended."""

    values: np.ndarray | None = None  # a number or a vector, as the simulator gave it
    failure: str = ""  # why the run cannot be used; empty if it can
    log: str = ""
    seconds: float = 0.0
    names: tuple[str, ...] = ()  # of the values, if they came with any, until a journal has them
    gradients: np.ndarray | None = None  # (m, d), if the simulator gave any; NaN where not known

    @property
    def width(self) -> int:
        return 0 if self.values is None else self.values.size

    @classmethod
    def of(cls, values: np.ndarray, log: str = "", seconds: float = 0.0) -> "Outcome":
        finite = np.isfinite(values).all()
        return cls(values, "" if finite else "an output is not finite", log, seconds)


@dataclass(frozen=True, eq=False)
class Run:
    number: int
    point: np.ndarray
    round: int  # in which it was chosen; 0 for a run that was taken from a table
    weight: float = 1.0  # in a check, rho over the density it was drawn from; 0 for an extreme
    outcome: Outcome | None = None  # None until it ends

    @property
    def failed(self) -> bool:
        return self.outcome is not None and bool(self.outcome.failure)

    @property
    def succeeded(self) -> bool:
        return self.outcome is not None and not self.outcome.failure


class Purpose(StrEnum):
    START = "start"  # spread runs out, with no model yet or a flat one
    REFINE = "refine"  # go where the model expects to gain most
    CHECK = "check"  # draw points at random, to measure the model's error without bias
    TWIN = "twin"  # run again right beside earlier runs, to measure the simulator's scatter


@dataclass(frozen=True, eq=False)
class Round:
    """One model, and the fresh runs against which it is measured.

    Errors are root mean squares in the measure of the tolerance, with one for each output.
    """

    number: int
    purpose: Purpose
    seen: int  # the model is fitted to the first so many runs that succeeded
    size: int  # the fresh runs that it takes to close the round
    until: int | None = None  # how many runs had succeeded when it closed
    error: np.ndarray | None = None  # an estimate for its model, from the fresh runs
    scatter: np.ndarray | None = None  # between twins
    figures: dict[str, Any] = field(default_factory=dict)  # another goal's, as plain data


def points_of(runs: list[Run], dim: int) -> np.ndarray:
    return np.reshape([run.point for run in runs], (len(runs), dim))


def values_of(runs: list[Run]) -> np.ndarray:
    """Of runs that succeeded: (n,) or (n, m)."""
    return np.array([run.outcome.values for run in runs if run.outcome])


def gradients_of(runs: list[Run], width: int) -> np.ndarray | None:
    """(n, m, d), with NaN for the runs that gave none; None if no run gave any."""
    given = [run.outcome.gradients if run.outcome and run.succeeded else None for run in runs]
    if all(each is None for each in given):
        return None
    unknown = np.full((width, len(runs[0].point)), np.nan)
    return np.array([unknown if each is None else each for each in given])


def judged(runs: list[Run], codes: Sequence[float]) -> dict[int, str]:
    """For each run with finite outputs, by number, why it failed; "" if it did not.

    The rules are those of the fit. A code such as 1e30 shows only beside other values, so a later
    run can change the answer.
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
