"""Everything that a fit produces, and that a model file holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from propcache.api import cached_property

from ..data.fields import Abscissa, abscissa_of
from ..data.origin import Origin
from ..domains import Cloud
from ..region.failures import FailureRegion
from ..region.region import Region
from ..runs.runs import Runs
from ..runs.screening import sentinels
from ..runs.settings import Settings
from .posterior import Posterior, Stacked
from .report import Report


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

    def region(self, outputs: Iterable[int] | None = None) -> Region:
        """That of the runs which were used, less those `failures`. It is found anew each time."""
        runs, failures = self.runs, self.failures(outputs)
        sides = failures.succeeded, failures.failed
        return Region(runs.x[self.used], runs.kinds, runs.conditions, sides)

    def failures(self, outputs: Iterable[int] | None = None, gaps: bool = False) -> FailureRegion:
        """Where the simulator gives no result, or none for one of these outputs or else of all.

        A field's `gaps` count only on request. Its model fills them, so answers may lie there.
        """
        x = self.runs.x
        lost = (self.left_out | gaps) & ~self.has_results(outputs) & np.isfinite(x).all(axis=1)
        succeeded, failed = x[self.used & ~lost], x[lost]
        if len(failed):  # a run that was made again, and then succeeded, says nothing of its place
            failed = failed[~Cloud(succeeded).contains(failed)] if len(succeeded) else failed
        return FailureRegion(
            succeeded, failed, self.runs.kinds, self.settings.domain, self.runs.conditions
        )

    def has_results(self, outputs: Iterable[int] | None = None) -> np.ndarray:
        """Whether each run was used, and gave a result for each of these outputs or else all."""
        y = self.runs.y[:, slice(None) if outputs is None else list(outputs)]
        if not y.size:
            return self.used
        lacking = ~np.isfinite(y) | np.isin(y, self.settings.failed) | sentinels(y)
        return self.used & ~lacking.any(axis=1)

    @property
    def input_names(self) -> tuple[str, ...]:
        """Those by which users know the inputs: the domain's, if the runs have none."""
        domain = self.settings.domain
        return self.runs.inputs if self.runs.named or domain is None else domain.names

    def part_holding(self, output: int) -> int:
        """Its position among the response's parts, and so among the report's accounts."""
        ends = np.cumsum([len(account.outputs) for account in self.report.accounts])
        return int(np.searchsorted(ends, output, "right"))

    def posterior_of(self, output: int) -> Posterior:
        """Of that output alone."""
        k = self.part_holding(output)
        before = sum(len(account.outputs) for account in self.report.accounts[:k])
        return self.response.parts[k].column(output - before)

    @cached_property
    def abscissa(self) -> Abscissa | None:
        return abscissa_of(self.runs.outputs, self.runs.y[self.used])

    @property
    def left_out(self) -> np.ndarray:
        """Which of the runs some output could not use, whether for NaN or for a failure code."""
        return np.isin(self.runs.rows, self.report.left_out)
