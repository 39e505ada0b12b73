"""Everything that a fit produces, and that a model file holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from propcache.api import cached_property

from ..data.columns import Abscissa, abscissa_of
from ..data.origin import Origin
from ..data.region import Region
from ..data.runs import Runs
from ..data.settings import Settings
from .report import Report
from .response import Posterior, Stacked


@dataclass(frozen=True, eq=False)
class Fitted:
    response: Stacked
    runs: Runs
    settings: Settings
    report: Report
    used: np.ndarray  # (n,): which of the runs some output was fitted to
    held_out: np.ndarray  # (n, m): each run as predicted without it; NaN where there is none
    deviations: np.ndarray  # (m,): of each output over its usable runs; the unit of relative errors
    answer: dict[str, Any] | None = None  # what its campaign's goal found, as plain data
    origin: Origin | None = None  # of the runs, if they were read from a file

    def region(self) -> Region:
        """That of the runs which were used. It is found anew at each call."""
        return Region(self.runs.x[self.used], self.runs.kinds, self.runs.conditions)

    def part_holding(self, output: int) -> int:
        """Its position among the response's parts, and so among the report's accounts."""
        ends = np.cumsum([len(account.outputs) for account in self.report.accounts])
        return int(np.searchsorted(ends, output, "right"))

    def place_of(self, output: int) -> tuple[Posterior, int, int]:
        """The part that holds an output, its column there, and how many columns that part has."""
        widths = [len(account.outputs) for account in self.report.accounts]
        k = self.part_holding(output)
        return self.response.parts[k], output - sum(widths[:k]), widths[k]

    @cached_property
    def abscissa(self) -> Abscissa | None:
        return abscissa_of(self.runs.outputs, self.runs.y[self.used])

    @property
    def left_out(self) -> np.ndarray:
        """Which of the runs some output could not use, whether for NaN or for a failure code."""
        return np.isin(self.runs.rows, self.report.left_out)
